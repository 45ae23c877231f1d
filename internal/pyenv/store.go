package pyenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// Life is how long an environment stays without being used.
const Life = 30 * 24 * time.Hour

// readyFile names the build that has succeeded. Each build has a folder of its own,
// so one that outlives its worker cannot disturb the next.
const readyFile = "ready"

// Store is a folder of environments, which several processes may share.
type Store struct{ Dir string }

// Env is the folder of a virtual environment.
type Env string

// Bin is the folder of the environment's programs.
func (e Env) Bin() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(string(e), "Scripts")
	}
	return filepath.Join(string(e), "bin")
}

// Python is the environment's interpreter.
func (e Env) Python() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(e.Bin(), "python.exe")
	}
	return filepath.Join(e.Bin(), "python")
}

// Get finds an environment, or builds it. Of those who ask at once, one builds and the others wait.
func (s Store) Get(ctx context.Context, spec Spec, uv UV) (Env, error) {
	digest, err := spec.fingerprint()
	if err != nil {
		return "", fmt.Errorf("read its requirements: %w", err)
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", err
	}
	dir := filepath.Join(s.Dir, digest.key())
	lock := flock.New(dir + ".lock")
	defer func() { _ = lock.Close() }()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for another task to build it: %w", err)
	}
	if name, err := os.ReadFile(filepath.Join(dir, readyFile)); err == nil {
		env := Env(filepath.Join(dir, string(name)))
		if _, err := os.Stat(env.Python()); err == nil { // the Python that it links to may have been removed
			return env, os.Chtimes(dir, time.Time{}, time.Now())
		}
	}
	_ = os.RemoveAll(dir) // what is left of a broken build only takes room
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := rand.Text()[:8]
	env := Env(filepath.Join(dir, name))
	if err := uv.build(ctx, env, spec, digest); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return env, os.WriteFile(filepath.Join(dir, readyFile), []byte(name), 0o600)
}

// Prune removes the environments that have not been used for their Life.
func (s Store) Prune() error {
	entries, _ := os.ReadDir(s.Dir) // there may be none
	var failures []error
	for _, entry := range entries {
		if dir := filepath.Join(s.Dir, entry.Name()); entry.IsDir() && expired(dir) {
			failures = append(failures, removeExpired(dir))
		}
	}
	return errors.Join(failures...)
}

func expired(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && time.Since(info.ModTime()) > Life
}

// removeExpired leaves the lock's file, which a task may have opened already.
func removeExpired(dir string) error {
	lock := flock.New(dir + ".lock")
	defer func() { _ = lock.Close() }()
	locked, err := lock.TryLock()
	if !locked || !expired(dir) {
		return err
	}
	_ = os.Remove(filepath.Join(dir, readyFile)) // first, so that half an environment is never used
	return os.RemoveAll(dir)
}
