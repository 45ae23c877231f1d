package instance

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/runfiles"
)

// workArchiver adds the folders of the built-in worker's runs to a backup, as tasks left them.
type workArchiver struct {
	zip     *zip.Writer
	dataDir string
	// unreadable are the files that a task has kept the server's user from reading.
	unreadable []string
}

func (w *workArchiver) addAll(to *zip.Writer) error {
	w.zip = to
	runs, err := runfiles.Runs(filepath.Join(w.dataDir, workerDir))
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := w.addRun(path.Join(workerDir, runfiles.RunsDir, run)); err != nil {
			return err
		}
	}
	// The store comes after the runs that name its files. With its id, the worker is still the one that same_worker chose.
	return errors.Join(w.addTree(path.Join(workerDir, runfiles.StoreDir), ""), w.addTree(path.Join(workerDir, "id"), ""))
}

// addRun adds a run's folder, which the worker may pack or unpack meanwhile.
// The mark of either moment names the files that the walk may have missed.
func (w *workArchiver) addRun(dir string) error {
	mark := path.Join(dir, runfiles.PackedFile)
	packed, _ := os.ReadFile(filepath.Join(w.dataDir, mark)) // without one, it is not packed
	if err := w.addTree(dir, mark); err != nil {
		return err
	}
	if after, err := os.ReadFile(filepath.Join(w.dataDir, mark)); err == nil {
		packed = after
	}
	if len(packed) == 0 {
		return nil
	}
	entry, err := w.zip.Create(mark)
	if err == nil {
		_, err = entry.Write(packed)
	}
	return err
}

func (w *workArchiver) addTree(top, except string) error {
	start := filepath.Join(w.dataDir, top)
	return filepath.WalkDir(start, func(file string, _ fs.DirEntry, err error) error {
		name := top + filepath.ToSlash(file[len(start):])
		if err == nil && name != except {
			err = w.add(name, file)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // not made yet, or just removed
			return nil
		case errors.Is(err, fs.ErrPermission):
			w.unreadable = append(w.unreadable, file)
			return nil
		}
		return err
	})
}

// add adds a file, a folder or a link. Sockets and the like hold nothing.
func (w *workArchiver) add(name, file string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	var content io.Reader
	switch {
	case info.IsDir():
		name, content = name+"/", strings.NewReader("")
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		content = strings.NewReader(target)
	case info.Mode().IsRegular():
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer func() { _ = opened.Close() }()
		content = io.LimitReader(opened, info.Size()) // a running task may be adding to it
	default:
		return nil
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	entry, err := w.zip.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}

// unpack writes a backup's entries into a folder, with their modes and times. No entry or link can lead it elsewhere.
func unpack(backup *zip.Reader, dir string) (err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	for _, entry := range backup.File {
		if err := unpackEntry(root, entry); err != nil {
			return err
		}
	}
	// A folder's mode may forbid writing, so it is set after its files'.
	for _, entry := range slices.Backward(backup.File) {
		if entry.Mode()&fs.ModeSymlink != 0 {
			continue
		}
		name := filepath.Clean(entry.Name)
		if err := errors.Join(root.Chtimes(name, entry.Modified, entry.Modified), root.Chmod(name, entry.Mode().Perm())); err != nil {
			return err
		}
	}
	return nil
}

func unpackEntry(root *os.Root, entry *zip.File) (err error) {
	name := filepath.Clean(entry.Name)
	if entry.Mode().IsDir() {
		return root.MkdirAll(name, 0o700)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	if entry.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, 4<<10))
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
