// Package runfiles keeps ended runs from each holding a copy of their project.
//
// A run's folder has the files that it was given, and those that its tasks left.
// Packing moves the given files that are unchanged to a store that all runs
// share, by content; unpacking puts them back. What tasks left, changed or
// deleted stays as it is. Either step may be cut off, and repeated.
package runfiles

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideway-dev/tideway/internal/files"
)

// Names in a worker's folder.
const (
	RunsDir  = "runs"
	StoreDir = "packed"
)

// Names in a run's folder.
const (
	// PackedFile exists while given files may be missing. It holds the digest of their list.
	PackedFile = "packed"

	projectDir = "project"
	givenFile  = "given"    // a line of JSON for each given file
	tempFile   = "incoming" // a file on its way in
)

// Folder is a run's folder on a worker. Its methods must not be called at the same time.
type Folder struct {
	// Worker is the worker's own folder.
	Worker string
	Run    string
}

// Dir is the folder's path.
func (f Folder) Dir() string { return filepath.Join(f.Worker, RunsDir, f.Run) }

// Project is the root of the run's copy of its project.
func (f Folder) Project() string { return f.path(projectDir) }

func (f Folder) path(name string) string { return filepath.Join(f.Dir(), name) }

func (f Folder) store() files.Blobs { return files.Blobs{Dir: filepath.Join(f.Worker, StoreDir)} }

// given is a file as it was put in the project.
type given struct {
	Name     []byte `json:"name"` // which need not be UTF-8
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in seconds, which is what a backup keeps
}

// packed is a file that is in the store.
type packed struct {
	Name   []byte      `json:"name"`
	Digest string      `json:"digest"`
	Mode   fs.FileMode `json:"mode"`
}

// NoteGiven records files that were just put in the project, by their paths in it.
func (f Folder) NoteGiven(names []string) error {
	lines := bytes.NewBufferString("\n") // in case an earlier write was cut short
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(f.Project(), name))
		if err != nil {
			continue // a task has removed it already
		}
		if err := json.NewEncoder(lines).Encode(given{[]byte(name), info.Size(), info.ModTime().Unix()}); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(f.path(givenFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

// Packable reports whether the folder holds given files.
func (f Folder) Packable() bool {
	_, err := os.Stat(f.path(givenFile))
	return err == nil
}

// Pack moves the given files that are unchanged to the store. No task may be using the folder.
func (f Folder) Pack() (err error) {
	if !f.Packable() {
		return nil
	}
	if err := f.Unpack(); err != nil { // in case an earlier Pack was cut off
		return err
	}
	root, err := os.OpenRoot(f.Project())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	list, err := f.storeUnchanged(root)
	if err != nil {
		return err
	}
	if err := f.markPacked(list); err != nil {
		return err
	}
	for _, file := range list {
		// A folder goes with its last file. What cannot be removed merely takes room.
		for name := string(file.Name); name != "." && root.Remove(name) == nil; {
			name = filepath.Dir(name)
		}
	}
	return os.Remove(f.path(givenFile))
}

// storeUnchanged copies the unchanged files to the store, and lists them in order.
func (f Folder) storeUnchanged(root *os.Root) (list []packed, err error) {
	lines, err := os.ReadFile(f.path(givenFile))
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for line := range bytes.Lines(lines) {
		var file given
		if json.Unmarshal(line, &file) != nil || listed[string(file.Name)] {
			continue
		}
		name := string(file.Name)
		info, err := root.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || info.Size() != file.Size || info.ModTime().Unix() != file.Modified {
			continue
		}
		digest, err := f.storeFile(root, name)
		if errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return nil, err
		}
		listed[name] = true
		list = append(list, packed{file.Name, digest, info.Mode().Perm()})
	}
	return list, nil
}

// storeFile reads a file twice only if its content is new, which is rare.
func (f Folder) storeFile(root *os.Root, name string) (digest string, err error) {
	file, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return f.storeContent(file)
}

func (f Folder) storeContent(content io.ReadSeeker) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return "", err
	}
	digest := hex.EncodeToString(hash.Sum(nil))
	if _, err := os.Stat(filepath.Join(f.store().Dir, digest)); err == nil {
		return digest, nil
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	return f.store().Put(content)
}

// markPacked keeps the list in the store too, since most runs of a version have the same one.
func (f Folder) markPacked(list []packed) error {
	data, err := json.Marshal(list)
	if err != nil {
		return err
	}
	digest, err := f.storeContent(bytes.NewReader(data))
	if err != nil {
		return err
	}
	file, err := os.Create(f.path(tempFile))
	if err != nil {
		return err
	}
	_, err = file.WriteString(digest)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path(PackedFile))
}

// packedList gives the digest of the folder's list, or "" if it is not packed.
func (f Folder) packedList() (string, error) {
	digest, err := os.ReadFile(f.path(PackedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(digest), err
}

func (f Folder) readList(digest string) (list []packed, err error) {
	data, err := f.store().Read(digest)
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	return list, err
}

// Unpack puts back the files that Pack has moved, if any.
func (f Folder) Unpack() error {
	digest, err := f.packedList()
	if digest == "" {
		return err
	}
	list, err := f.readList(digest)
	if err != nil {
		return fmt.Errorf("read the list of the run's files: %w", err)
	}
	var names []string
	for _, file := range list {
		restored, err := f.putBack(file)
		if err != nil {
			return fmt.Errorf("put back %s: %w", file.Name, err)
		}
		if restored {
			names = append(names, string(file.Name))
		}
	}
	if err := f.NoteGiven(names); err != nil {
		return err
	}
	return os.Remove(f.path(PackedFile))
}

// putBack leaves a file that is there, and otherwise makes it whole or not at all.
func (f Folder) putBack(file packed) (restored bool, err error) {
	path := filepath.Join(f.Project(), string(file.Name))
	if _, err := os.Lstat(path); err == nil {
		return false, nil
	}
	content, err := f.store().Open(file.Digest)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	temp, err := os.Create(f.path(tempFile))
	if err != nil {
		return false, err
	}
	_, err = io.Copy(temp, content)
	if err := errors.Join(err, temp.Chmod(file.Mode), temp.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return false, errors.Join(err, os.Remove(temp.Name()))
	}
	return true, os.Rename(temp.Name(), path)
}
