package files

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Pack writes the named files of a tree as a zip archive. Links are followed.
func Pack(to io.Writer, tree fs.FS, names []string) error {
	archive := zip.NewWriter(to)
	for _, name := range names {
		if err := AddFile(archive, name, tree, name); err != nil {
			return err
		}
	}
	return archive.Close()
}

// AddFile puts a tree's file in an archive, under a name.
func AddFile(archive *zip.Writer, name string, tree fs.FS, path string) error {
	info, err := fs.Stat(tree, path)
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode().Perm())
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	file, err := tree.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, file)
	return errors.Join(err, file.Close())
}

// Spool copies an upload to a temporary file, since a zip archive is read from its end.
// Its errors from reading the upload are the reader's; those of a bad archive wrap ErrArchive.
func Spool(upload io.Reader) (_ *zip.Reader, remove func(), err error) {
	file, err := os.CreateTemp("", "tideway-upload-")
	if err != nil {
		return nil, nil, err
	}
	remove = func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
	size, err := io.Copy(file, upload)
	if err != nil {
		remove()
		return nil, nil, err
	}
	archive, err := openArchive(file, size)
	if err != nil {
		remove()
		return nil, nil, errors.Join(ErrArchive, err)
	}
	return archive, remove, nil
}

// openArchive refuses an archive with a name that would lead out of the folder that it is unpacked in.
func openArchive(file io.ReaderAt, size int64) (*zip.Reader, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, err
	}
	for _, entry := range archive.File {
		if !filepath.IsLocal(entry.Name) {
			return nil, errors.New(entry.Name + " lies outside it")
		}
	}
	return archive, nil
}

// ErrArchive marks an upload that cannot be used.
var ErrArchive = errors.New("the upload is not a usable zip archive")
