package store

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Local is this machine's files, as a task in a folder names them.
func Local(dir string) Store { return local(dir) }

type local string

func (l local) path(name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(l), name)
}

func (l local) Stat(name string) (fs.FileInfo, error)   { return os.Stat(l.path(name)) }
func (l local) Open(name string) (io.ReadCloser, error) { return os.Open(l.path(name)) }
func (l local) Close() error                            { return nil }

func (l local) Glob(pattern string) ([]string, error) {
	if filepath.IsAbs(pattern) {
		return filepath.Glob(pattern)
	}
	names, err := filepath.Glob(filepath.Join(globMarks.Replace(string(l)), pattern))
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		names[i], err = filepath.Rel(string(l), name)
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Replace writes through a link, which a rename would replace.
func (l local) Replace(name string, content *os.File, commit func() error) error {
	if target, err := filepath.EvalSymlinks(l.path(name)); err == nil {
		name = target
	}
	return replaceByRename(l, filepath.ToSlash(name), content, commit)
}

func (l local) mkdirAll(dir string) error    { return os.MkdirAll(l.path(dir), 0o777) }
func (l local) rename(from, to string) error { return os.Rename(l.path(from), l.path(to)) }
func (l local) remove(name string) error     { return os.Remove(l.path(name)) }

func (l local) create(name string, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(l.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return fill(file, mode, content, file.Sync)
}
