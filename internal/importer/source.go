package importer

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Open returns the files of an upload: those in a zip, or else the one file itself.
func Open(name string, upload io.Reader) (fs.FS, error) {
	name = path.Base(name)
	data, err := io.ReadAll(io.LimitReader(upload, pipeline.MaxProjectBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > pipeline.MaxProjectBytes {
		return nil, refuse(name, 1, "the file exceeds the limit of %d MiB", pipeline.MaxProjectBytes>>20)
	} else if !bytes.HasPrefix(data, []byte("PK")) && !strings.EqualFold(path.Ext(name), ".zip") {
		return fstest.MapFS{name: {Data: data}}, nil
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, refuse(name, 1, "%v", err)
	}
	entries, err := listZip(name, archive)
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for file, entry := range entries {
		content, err := readEntry(entry)
		if err != nil {
			return nil, refuse(name, 1, "cannot read %s: %v", file, err)
		}
		files[file] = &fstest.MapFile{Data: content, Mode: entry.Mode().Perm()}
	}
	return unwrap(files), nil
}

// listZip checks every entry before any is expanded. The reader holds each to its stated size.
func listZip(name string, archive *zip.Reader) (map[string]*zip.File, error) {
	entries := map[string]*zip.File{}
	var size uint64
	for _, entry := range archive.File {
		written := strings.ReplaceAll(entry.Name, `\`, "/")
		file := norm.NFC.String(path.Clean(written)) // macOS writes accents apart from their letters
		switch {
		case !utf8.ValidString(file):
			return nil, refuse(name, 1, "the name %q is not UTF-8; unpack the zip and import the folder", entry.Name)
		case file != "/" && (!fs.ValidPath(file) || strings.HasPrefix(file[1:], ":")):
			return nil, refuse(name, 1, "the entry %q leads outside the project", entry.Name)
		case strings.HasSuffix(written, "/") || entry.Mode().IsDir() || slices.ContainsFunc(strings.Split(file, "/"), pipeline.Ignored):
			continue
		case !entry.Mode().IsRegular():
			return nil, refuse(
				name,
				1,
				"the entry %q is a link, which could lead outside the project; put the file itself in the zip",
				entry.Name,
			)
		case entries[file] != nil:
			return nil, refuse(name, 1, "the zip holds %q twice", file)
		case len(entries) == pipeline.MaxProjectFiles:
			return nil, refuse(name, 1, "the zip exceeds the limit of 20,000 files")
		case entry.UncompressedSize64 > pipeline.MaxProjectBytes-size:
			return nil, refuse(name, 1, "with %s, the zip expands past the limit of %d MiB", file, pipeline.MaxProjectBytes>>20)
		}
		entries[file], size = entry, size+entry.UncompressedSize64
	}
	for file := range entries {
		for dir := file; dir != "."; {
			dir = path.Dir(dir)
			if entries[dir] != nil {
				return nil, refuse(name, 1, "the zip holds %q as both a file and a folder", dir)
			}
		}
	}
	return entries, nil
}

func readEntry(entry *zip.File) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(content)
	return data, errors.Join(err, content.Close())
}

// unwrap takes away a folder that holds everything, unless a flow's commands
// name it: in Flow 2.0 they start from the root of the zip.
func unwrap(files fstest.MapFS) fstest.MapFS {
	inner, wrapper := fstest.MapFS{}, ""
	for name, file := range files {
		top, rest, nested := strings.Cut(name, "/")
		if !nested || (wrapper != "" && top != wrapper) {
			return files
		}
		wrapper, inner[rest] = top, file
	}
	named := regexp.MustCompile(`(?:[\s"'=,]|\./|\}/)` + regexp.QuoteMeta(wrapper) + `/([^\s"',]+)`)
	for name, file := range inner {
		if path.Ext(name) == ".flow" &&
			slices.ContainsFunc(named.FindAllSubmatch(file.Data, -1), func(m [][]byte) bool { return inner[string(m[1])] != nil }) {
			return files
		}
	}
	return inner
}

// readAll reads a source within the limits of a project. A script is marked
// executable, which a zip from Windows cannot do.
func readAll(source fs.FS) (fstest.MapFS, error) {
	names, err := pipeline.ListFiles(source)
	if err != nil {
		return nil, refuse(".", 1, "%v", err)
	}
	files := fstest.MapFS{}
	for _, name := range names {
		data, readErr := fs.ReadFile(source, name)
		info, statErr := fs.Stat(source, name)
		if err := errors.Join(readErr, statErr); err != nil {
			return nil, refuse(name, 1, "%v", err)
		}
		files[name] = &fstest.MapFile{Data: data, Mode: 0o644}
		if info.Mode()&0o100 != 0 || bytes.HasPrefix(data, []byte("#!")) {
			files[name].Mode = 0o755
		}
	}
	return files, nil
}
