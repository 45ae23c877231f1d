package pipeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
)

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive("-- shop/project.yaml --\n-- shop/daily/job.yml --\n-- loose/job.yml --\n")))
	for name, want := range map[string][2]string{
		"shop": {"shop", ""}, "shop/project.yaml": {"shop", ""}, "shop/daily": {"shop", "daily"},
		"shop/daily/job.yml": {"shop", "daily/job.yml"}, "loose/job.yml": {"loose", "job.yml"},
	} {
		root, entry, err := Locate(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, [2]string{filepath.Join(dir, want[0]), want[1]}, [2]string{root, entry}, name)
	}
}

func TestListFiles(t *testing.T) {
	names, err := ListFiles(archive("-- a/x.sh --\n-- a/._x.sh --\n-- .git/HEAD --\n-- .DS_Store --\n-- .env --\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{".env", "a/x.sh"}, names)

	many, large, block := fstest.MapFS{}, fstest.MapFS{}, &fstest.MapFile{Data: make([]byte, 1<<20)}
	for i := range MaxProjectFiles + 1 {
		many[fmt.Sprint(i)] = &fstest.MapFile{}
	}
	for i := range MaxProjectBytes>>20 + 1 {
		large[fmt.Sprint(i)] = block
	}
	_, err = ListFiles(many)
	assert.ErrorContains(t, err, "20,000 files")
	_, err = ListFiles(large)
	assert.ErrorContains(t, err, "512 MiB")
}

func TestDamagedFilesGetPositions(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 1500 {
		files := archive(fullProject)
		file := files[derive.Keys(files)[r.IntN(len(files))]]
		for range r.IntN(3) + 1 {
			start := r.IntN(len(file.Data) + 1)
			end := min(start+r.IntN(12), len(file.Data))
			slip := noise(r, 1, "[]", "{}", "null", "~", ",", ": ", "\n", "- ", "${", "*base", `"`, "\xff", "0")
			file.Data = []byte(string(file.Data[:start]) + slip + string(file.Data[end:]))
		}
		require.NotPanics(t, func() {
			_, diagnostics := Load(files, LoadOptions{Kinds: testKinds})
			for _, d := range diagnostics {
				require.Contains(t, files, d.File)
				require.Positive(t, min(d.Line, d.Column), d)
			}
		}, string(file.Data))
	}
}
