package importer

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func openZip(t *testing.T, fill func(*zip.Writer)) (fs.FS, error) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	fill(w)
	require.NoError(t, w.Close())
	return Open("upload.zip", &data)
}

func add(t *testing.T, w *zip.Writer, name string, data []byte) {
	file, err := w.Create(name)
	require.NoError(t, err)
	_, err = file.Write(data)
	require.NoError(t, err)
}

func TestZipsFromAnywhere(t *testing.T) {
	_, source := fixture(t, "azkaban_flow1")
	want, err := Import(Azkaban, source, options)
	require.NoError(t, err)
	files, err := openZip(t, func(w *zip.Writer) {
		add(t, w, "My project/", nil)
		add(t, w, "__MACOSX/My project/._system.job", []byte{0, 5})
		add(t, w, ".DS_Store", nil)
		for name, file := range source {
			add(t, w, string(bytes.ReplaceAll([]byte("./My project/"+name), []byte("/"), []byte(`\`))), file.Data)
		}
	})
	require.NoError(t, err)
	got, err := Import(Azkaban, files, options)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, fs.FileMode(0o755), got.Files["daily/report.sh"].Mode)
}

func TestAFolderThatCommandsNameStays(t *testing.T) {
	files, err := openZip(t, func(w *zip.Writer) {
		add(t, w, "etl/f.flow", []byte("command: sh etl/run.sh"))
		add(t, w, "etl/run.sh", nil)
	})
	require.NoError(t, err)
	all, err := readAll(files)
	require.NoError(t, err)
	assert.Equal(t, []string{"etl/f.flow", "etl/run.sh"}, derive.Keys(all))
}

func TestZipRefusals(t *testing.T) {
	names := func(names ...string) func(*zip.Writer) {
		return func(w *zip.Writer) {
			for _, name := range names {
				add(t, w, name, nil)
			}
		}
	}
	raw := func(header *zip.FileHeader, mode fs.FileMode, data string) func(*zip.Writer) {
		return func(w *zip.Writer) {
			header.SetMode(mode)
			file, err := w.CreateRaw(header)
			require.NoError(t, err)
			_, err = file.Write([]byte(data))
			require.NoError(t, err)
		}
	}
	for want, fill := range map[string]func(*zip.Writer){
		`"a/../../x" leads outside`: names("a/../../x"),
		`"..\\x" leads outside`:     names(`..\x`),
		`"/x" leads outside`:        names("/x"),
		`"C:\\x" leads outside`:     names(`C:\x`),
		"is not UTF-8":              names("\xb6\xa9.job"),
		"twice":                     names("a", "./a"),
		"both a file and a folder":  names("a", "a/b"),
		"is a link":                 raw(&zip.FileHeader{Name: "a"}, fs.ModeSymlink, ""),
		"limit of 512 MiB":          raw(&zip.FileHeader{Name: "a", UncompressedSize64: pipeline.MaxProjectBytes + 1}, 0, ""),
		"cannot read a":             raw(&zip.FileHeader{Name: "a", UncompressedSize64: 1, CompressedSize64: 4}, 0, "more"),
	} {
		_, err := openZip(t, fill)
		assert.ErrorContains(t, err, want)
	}
	_, err := Open("upload.zip", bytes.NewReader([]byte("PK\x03\x04 cut short")))
	assert.ErrorContains(t, err, "upload.zip:1:1: zip: not a valid zip file")
}
