package publish

import (
	"io/fs"
	"maps"
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
)

// edits are a change to some of a project's files, made on the server.
type edits struct {
	written fstest.MapFS
	removed []string
	// executable, if it is set, says whether the written files are. Otherwise one that was stays so.
	executable *bool
	// sparesDrafts refuses the edits if a draft would no longer load.
	sparesDrafts bool
}

func (e edits) paths() []string { return append(derive.Keys(e.written), e.removed...) }

func oneFile(name, content string) fstest.MapFS { return fstest.MapFS{name: {Data: []byte(content)}} }

// treeWith gives a manifest's tree after some edits. What they write stays
// in memory, since it may hold a password that is not sealed yet.
func (s *Service) treeWith(manifest files.Manifest, e edits) fs.FS {
	manifest = maps.Clone(manifest)
	for _, file := range e.removed {
		delete(manifest, file)
	}
	for file, content := range e.written {
		executable := manifest[file].Executable || content.Mode&0o100 != 0
		if e.executable != nil {
			executable = *e.executable
		}
		manifest[file] = files.Entry{Executable: executable}
	}
	return editedTree{stored: s.o.Blobs.Tree(manifest), written: e.written}
}

// editedTree is a stored tree in which some files' contents come from memory.
type editedTree struct {
	stored  fs.FS
	written fstest.MapFS
}

// Stat implements [fs.StatFS].
func (t editedTree) Stat(path string) (fs.FileInfo, error) { return fs.Stat(t.stored, path) }

// Open implements [fs.FS].
func (t editedTree) Open(path string) (fs.File, error) {
	if t.written[path] != nil {
		return t.written.Open(path)
	}
	return t.stored.Open(path)
}
