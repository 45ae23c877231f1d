package runfiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func write(t *testing.T, f Folder, name, content string, mode fs.FileMode) {
	t.Helper()
	path := filepath.Join(f.Project(), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// contents gives each file's mode and text.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, _ := entry.Info()
		data, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = fmt.Sprintf("%s %s", info.Mode(), data)
		return err
	}))
	return found
}

func usedFolder(t *testing.T, worker, run string) Folder {
	f := Folder{worker, run}
	names := []string{"bin/job.sh", "lib/deep/job.jar", "changed", "deleted"}
	for _, name := range names {
		write(t, f, name, "given "+name, 0o700)
	}
	require.NoError(t, f.NoteGiven(names))
	write(t, f, "changed", "by a task", 0o600)
	write(t, f, "bin/left", "by "+run, 0o600)
	require.NoError(t, os.Remove(filepath.Join(f.Project(), "deleted")))
	return f
}

func TestUnpackGivesBackTheFolderAsTasksLeftIt(t *testing.T) {
	f := usedFolder(t, t.TempDir(), "one")
	before := contents(t, f.Project())
	for range 2 {
		require.NoError(t, f.Pack())
		require.Equal(t, map[string]string{"changed": before["changed"], "bin/left": before["bin/left"]}, contents(t, f.Project()))
		require.NoDirExists(t, filepath.Join(f.Project(), "lib"))
		require.NoError(t, Sweep(f.Worker))
		require.NoError(t, f.Unpack())
		require.Equal(t, before, contents(t, f.Project()))
	}
}

func TestRunsShareTheStoreUntilTheLastIsGone(t *testing.T) {
	worker := t.TempDir()
	folders := []Folder{usedFolder(t, worker, "one"), usedFolder(t, worker, "two")}
	for _, f := range folders {
		require.NoError(t, f.Pack())
	}
	for _, f := range folders {
		require.Len(t, contents(t, filepath.Join(worker, StoreDir)), 3, "two files and their list")
		require.NoError(t, os.RemoveAll(f.Dir()))
		require.NoError(t, Sweep(worker))
	}
	require.Empty(t, contents(t, filepath.Join(worker, StoreDir)))
}
