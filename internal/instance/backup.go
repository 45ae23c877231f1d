package instance

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/models"
)

// Backup writes an archive of a data folder, which a server may be using.
// The engine is left out: the database alone is enough to carry every run on.
// So is the key, which is to be kept apart from the database.
func Backup(ctx context.Context, dir, to string) error {
	if _, err := os.Stat(filepath.Join(dir, databaseFile)); err != nil {
		return fmt.Errorf("%s is not the data folder of a server on SQLite: %w", dir, err)
	}
	if _, err := os.Stat(to); err == nil {
		return fmt.Errorf("%s exists; a backup replaces nothing", to)
	}
	// An archive that is cut short must not pass for a backup.
	scratch, err := os.MkdirTemp(filepath.Dir(to), ".tideway-backup-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := models.CopySQLite(ctx, filepath.Join(dir, databaseFile), filepath.Join(scratch, databaseFile)); err != nil {
		return fmt.Errorf("copy the database: %w", err)
	}
	file, err := os.CreateTemp(scratch, "archive-")
	if err != nil {
		return err
	}
	if err := errors.Join(archive(file, os.DirFS(scratch), os.DirFS(dir)), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), to)
}

// archive takes the files after the database, so that it has all that the database names.
func archive(to io.Writer, snapshot, data fs.FS) error {
	w := zip.NewWriter(to)
	if err := files.AddFile(w, databaseFile, snapshot, databaseFile); err != nil {
		return err
	}
	for _, top := range []string{blobsDir, logsDir, workerDir + "/projects"} {
		err := fs.WalkDir(data, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				err = files.AddFile(w, name, data, name)
			}
			if errors.Is(err, fs.ErrNotExist) { // not made yet, or just pruned
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return w.Close()
}

// Restore unpacks a backup into a data folder that is new or empty.
func Restore(from, dir string) error {
	backup, err := zip.OpenReader(from)
	if err != nil {
		return fmt.Errorf("%s is not a backup: %w", from, err)
	}
	defer func() { _ = backup.Close() }()
	if _, err := fs.Stat(backup, databaseFile); err != nil {
		return fmt.Errorf("%s is not a backup: it holds no database", from)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; restore into a new folder", dir)
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	if err := errors.Join(writeSynced(filepath.Join(dir, restoredFile), ""), os.CopyFS(dir, backup)); err != nil {
		// The folder was empty, and half a backup must not be served.
		return errors.Join(fmt.Errorf("unpack %s: %w", from, err), os.RemoveAll(dir))
	}
	return nil
}
