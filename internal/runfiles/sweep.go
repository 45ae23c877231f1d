package runfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Runs lists the runs that have a folder on a worker.
func Runs(worker string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(worker, RunsDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	runs := make([]string, len(entries))
	for i, entry := range entries {
		runs[i] = entry.Name()
	}
	return runs, err
}

// Sweep removes from a worker's store what no packed run needs. It must not overlap a Pack.
func Sweep(worker string) error {
	runs, err := Runs(worker)
	if err != nil {
		return err
	}
	needed, read := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		folder := Folder{worker, run}
		digest, err := folder.packedList()
		if err != nil {
			return err
		}
		if digest == "" || read[digest] {
			continue
		}
		list, err := folder.readList(digest)
		if err != nil {
			return err
		}
		needed[digest], read[digest] = true, true
		for _, file := range list {
			needed[file.Digest] = true
		}
	}
	store := filepath.Join(worker, StoreDir)
	entries, _ := os.ReadDir(store) // there may be none
	for _, entry := range entries {
		if !needed[entry.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(store, entry.Name())))
		}
	}
	return err
}
