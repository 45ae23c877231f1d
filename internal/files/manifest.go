package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"testing/fstest"
)

// Manifest lists a version's files by their slash-separated paths.
type Manifest map[string]Entry

// Entry is one file of a manifest.
type Entry struct {
	Digest     string `json:"digest"`
	Executable bool   `json:"executable,omitempty"`
}

// Mode is the permission that a copy of the file should have.
func (e Entry) Mode() fs.FileMode {
	if e.Executable {
		return 0o755
	}
	return 0o644
}

// PutFile stores one file of a tree.
func (b Blobs) PutFile(tree fs.FS, path string) (Entry, error) {
	info, err := fs.Stat(tree, path)
	if err != nil {
		return Entry{}, err
	}
	file, err := tree.Open(path)
	if err != nil {
		return Entry{}, err
	}
	digest, err := b.Put(file)
	return Entry{Digest: digest, Executable: info.Mode()&0o100 != 0}, errors.Join(err, file.Close())
}

// PutManifest stores a manifest. Equal manifests have the same digest.
func (b Blobs) PutManifest(m Manifest) (string, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	return b.Put(bytes.NewReader(data))
}

// Manifest reads a stored manifest. The empty digest names an empty one.
func (b Blobs) Manifest(digest string) (Manifest, error) {
	m := Manifest{}
	if digest == "" {
		return m, nil
	}
	data, err := b.Read(digest)
	if err != nil {
		return nil, err
	}
	return m, json.Unmarshal(data, &m)
}

// Tree presents a manifest as a file system, reading contents only when they are opened.
func (b Blobs) Tree(m Manifest) fs.FS {
	folders := make(fstest.MapFS, len(m))
	for path, entry := range m {
		folders[path] = &fstest.MapFile{Mode: entry.Mode()}
	}
	return tree{b, m, folders}
}

type tree struct {
	blobs    Blobs
	manifest Manifest
	folders  fs.FS // the same names with no contents, to list folders from
}

// Stat gives a file's own mode, which its stored content lacks.
func (t tree) Stat(path string) (fs.FileInfo, error) { return fs.Stat(t.folders, path) }

func (t tree) Open(path string) (fs.File, error) {
	entry, ok := t.manifest[path]
	if !ok {
		return t.folders.Open(path)
	}
	file, err := t.blobs.Open(entry.Digest)
	if err != nil {
		return nil, err
	}
	return file, nil
}
