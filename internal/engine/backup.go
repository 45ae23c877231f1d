package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the database in dir, as of one instant, into the folder to, which
// it creates. An engine may be running in dir, in any process, and is not held
// up. To restore, start an engine in that folder or a copy of it.
func Backup(ctx context.Context, dir, to string) error {
	if err := backup(ctx, filepath.Join(dir, databaseFile), filepath.Join(to, databaseFile)); err != nil {
		return fmt.Errorf("back up the engine: %w", err)
	}
	return nil
}

func backup(ctx context.Context, source, target string) error {
	if _, err := os.Stat(source); err != nil {
		return err
	}
	if _, err := os.Stat(target); err == nil {
		return &fs.PathError{Op: "create", Path: target, Err: fs.ErrExist}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	// A copy that is cut short must not pass for a backup.
	partial, err := os.CreateTemp(filepath.Dir(target), databaseFile+".partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(snapshot(ctx, source, partial.Name()), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), target)
}

func snapshot(ctx context.Context, source, target string) error {
	db, err := connect(source)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", "file:"+uriPath(target))
	return errors.Join(err, db.Close())
}
