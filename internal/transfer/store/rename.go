package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"
)

// renamer is a store in which a file is written under a hidden name, and then given its own.
type renamer interface {
	Store
	mkdirAll(dir string) error
	// create writes a new file to its disk. With a mode of 0 it gets the usual one.
	create(name string, mode fs.FileMode, content io.Reader) error
	rename(from, to string) error
	remove(name string) error
}

// replaceByRename also removes what earlier writers of the file left when they were killed.
func replaceByRename(s renamer, name string, content io.Reader, commit func() error) (err error) {
	var mode fs.FileMode
	if old, err := s.Stat(name); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s exists, and is not a file", name)
	} else if err == nil {
		mode = old.Mode().Perm()
	}
	dir := path.Dir(name)
	if err := s.mkdirAll(dir); err != nil {
		return fmt.Errorf("make the folder %s: %w", dir, err)
	}
	sum := sha256.Sum256([]byte(path.Base(name)))
	prefix := fmt.Sprintf(".tideway-%x-", sum[:8])
	hidden, began := path.Join(dir, prefix+rand.Text()[:12]), time.Now()
	defer func() {
		if err != nil {
			_ = s.remove(hidden) // or else the next writer does
		}
	}()
	if err := s.create(hidden, mode, content); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	if err := s.rename(hidden, name); err != nil {
		return err
	}
	left, _ := s.Glob(path.Join(globMarks.Replace(dir), prefix+"*")) // the file is in place, whatever fails from here on
	for _, name := range left {
		if info, err := s.Stat(name); err == nil && info.ModTime().Before(began) {
			_ = s.remove(name)
		}
	}
	return nil
}

// newFile is what the files of package os and of SFTP have in common.
type newFile interface {
	io.WriteCloser
	Chmod(fs.FileMode) error
}

// fill writes a file and closes it.
func fill(file newFile, mode fs.FileMode, content io.Reader, sync func() error) (err error) {
	defer func() { err = cmp.Or(err, file.Close()) }()
	if mode != 0 {
		if err := file.Chmod(mode); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return sync()
}
