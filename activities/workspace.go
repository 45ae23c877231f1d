package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runfiles"
)

// workspaces are what the tasks of one run share on a worker: a copy of the
// version's files, and the secrets seen so far.
type workspaces struct {
	RunnerOptions
	mu     sync.Mutex
	recent *simplelru.LRU[string, *workspace]
	// unpacked are those in use, or waiting for their run to end.
	unpacked map[string]*workspace
}

type workspace struct {
	secrets  masker
	filling  sync.Mutex
	manifest string // the manifest that the folder is known to have
	users    int    // attempts; guarded by workspaces.mu
}

func newWorkspaces(o RunnerOptions) *workspaces {
	recent, _ := simplelru.NewLRU[string, *workspace](4096, nil) // fails only for a size below 1
	return &workspaces{RunnerOptions: o, recent: recent, unpacked: map[string]*workspace{}}
}

func (w *workspaces) of(run string) *workspace {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.find(run)
}

func (w *workspaces) find(run string) *workspace {
	if space := w.unpacked[run]; space != nil {
		return space
	}
	space, ok := w.recent.Get(run)
	if !ok {
		space = &workspace{}
		w.recent.Add(run, space)
	}
	return space
}

// use keeps a run's folder from being packed until release is called.
func (w *workspaces) use(run string) (release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	space := w.find(run)
	space.users++
	w.unpacked[run] = space
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		space.users--
	}
}

func (w *workspaces) secretsOf(run string) *masker { return &w.of(run).secrets }

func (w *workspaces) folder(run string) runfiles.Folder {
	return runfiles.Folder{Worker: w.Dir, Run: run}
}

func (w *workspaces) runDir(run string) string { return w.folder(run).Dir() }

func (w *workspaces) projectsDir() string { return filepath.Join(w.Dir, "projects") }

// projectDataDir is the folder for a project's data that must outlive a run.
func (w *workspaces) projectDataDir(spec *api.Spec) string {
	if spec.Root != "" {
		return spec.Root
	}
	return filepath.Join(w.projectsDir(), spec.Inputs.Project)
}

// open gives the root of the run's copy of its project, which it makes on first
// use. If the run has moved to another version, the new files are laid over
// the old, so that what earlier tasks left there stays.
func (w *workspaces) open(ctx context.Context, ref api.Ref, spec *api.Spec) (string, error) {
	if spec.Root != "" {
		return spec.Root, nil
	}
	folder := w.folder(ref.Run)
	root, marker := folder.Project(), filepath.Join(folder.Dir(), "manifest")
	space := w.of(ref.Run)
	space.filling.Lock()
	defer space.filling.Unlock()
	if space.manifest == spec.Files {
		return root, nil
	}
	if err := folder.Unpack(); err != nil {
		return "", err
	}
	if held, err := os.ReadFile(marker); err != nil || string(held) != spec.Files {
		if err := w.fill(ctx, ref, spec, root); err != nil {
			return "", err
		}
		if err := os.WriteFile(marker, []byte(spec.Files), 0o600); err != nil {
			return "", err
		}
	}
	space.manifest = spec.Files
	return root, nil
}

func (w *workspaces) fill(ctx context.Context, ref api.Ref, spec *api.Spec, root string) error {
	if err := os.MkdirAll(filepath.Join(root, filepath.FromSlash(spec.Folder)), 0o700); err != nil {
		return err
	}
	var manifest files.Manifest
	err := w.fetch(ctx, ref, spec.Files, func(content io.Reader) error { return json.NewDecoder(content).Decode(&manifest) })
	if err != nil {
		return err
	}
	var given []string
	for _, name := range derive.Keys(manifest) {
		entry := manifest[name]
		local, err := filepath.Localize(name)
		if err != nil {
			return fmt.Errorf("file %q: %w", name, err)
		}
		if filepath.Base(local) == pipeline.FolderMarker {
			if err := os.MkdirAll(filepath.Join(root, filepath.Dir(local)), 0o700); err != nil {
				return err
			}
			continue
		}
		err = w.fetch(ctx, ref, entry.Digest, func(content io.Reader) error {
			return files.Replace(filepath.Join(root, local), content, entry.Mode())
		})
		if err != nil {
			return err
		}
		given = append(given, local)
	}
	return w.folder(ref.Run).NoteGiven(given)
}

// fetch gives a file of the server's to use, and again from its start if the download breaks off.
func (w *workspaces) fetch(ctx context.Context, ref api.Ref, digest string, use func(io.Reader) error) error {
	var useErr error
	err := retrySend(ctx, w.Logger, func() error {
		content, err := w.Server.File(ctx, ref, digest)
		if err != nil {
			return err
		}
		d := &download{Reader: content}
		useErr = errors.Join(use(d), content.Close())
		return d.broken
	})
	return cmp.Or(err, useErr)
}

// download tells a failure to receive a file from a failure to store it.
type download struct {
	io.Reader
	broken error
}

func (d *download) Read(into []byte) (int, error) {
	n, err := d.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		d.broken = err
	}
	return n, err
}
