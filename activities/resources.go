package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/git"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// cacheLife is how long an upload or a repository stays on a worker that does not use it.
const cacheLife = 30 * 24 * time.Hour

func (w *workspaces) cacheDir() string { return filepath.Join(w.Dir, "cache") }

// gatherResources puts the task's uploads and repositories in the run's folder.
func (a *Attempt) gatherResources(ctx context.Context) error {
	if a.Previewing() {
		return nil
	}
	// A run's first tasks pin every repository, also those that only later ones need.
	for _, name := range a.Spec.Unpinned {
		pinning, cancel := context.WithTimeout(ctx, 15*time.Second)
		_, _, _ = a.pin(pinning, name) // the task that needs it will try again, and report why it cannot
		cancel()
	}
	for _, resource := range a.Spec.Task.Resources {
		if resource.Repository != "" {
			if err := a.gatherRepository(ctx, resource); err != nil {
				return fmt.Errorf("repository %q: %w", resource.Repository, err)
			}
		} else if err := a.gatherUpload(resource); err != nil {
			return fmt.Errorf("upload %q: %w", resource.Upload, err)
		}
	}
	return nil
}

// pin gives a repository, and the commit that the whole run takes from it.
func (a *Attempt) pin(ctx context.Context, name string) (repository git.Repository, commit string, err error) {
	found, err := a.lookup(api.SubjectRepository, name)
	if err != nil {
		return repository, "", err
	}
	address, err := a.URL(found.Repository.URL)
	if err != nil {
		return repository, "", err
	}
	repository = git.Repository{URL: address, Dir: a.root, Env: workerEnvironment()}
	variables, err := a.variables()
	if err != nil {
		return repository, "", err
	}
	for name, value := range variables { // such as GIT_SSH_COMMAND
		repository.Env = append(repository.Env, name+"="+value)
	}
	repository.Cache = filepath.Join(a.runner.workspaces.cacheDir(), "git-"+files.Digest([]byte(a.Spec.Inputs.Project+"\n"+repository.URL)))
	if found.Pin != "" {
		return repository, found.Pin, nil
	}
	commit, err = repository.Resolve(ctx, found.Repository.Ref)
	if err != nil {
		return repository, "", err
	}
	if err := a.Note(api.Note{Commits: map[string]string{name: commit}}); err != nil {
		return repository, "", err
	}
	found, err = a.lookup(api.SubjectRepository, name) // another task may have been first
	return repository, found.Pin, err
}

func (a *Attempt) gatherRepository(ctx context.Context, resource pipeline.Resource) error {
	repository, commit, err := a.pin(ctx, resource.Repository)
	if err != nil {
		return err
	}
	from := path.Clean(resource.Path)
	a.Logf("repository %s is at commit %s", resource.Repository, commit)
	return a.place(cmp.Or(resource.To, resource.Path, resource.Repository), commit+":"+from, func() (string, error) {
		tree, err := os.MkdirTemp(a.privateDir, "tree-")
		if err != nil {
			return "", err
		}
		return filepath.Join(tree, filepath.FromSlash(from)), repository.Export(ctx, commit, from, tree)
	})
}

func (a *Attempt) gatherUpload(resource pipeline.Resource) error {
	found, err := a.lookup(api.SubjectUpload, resource.Upload)
	to, own := cmp.Or(resource.To, resource.Upload), filepath.Join(a.root, filepath.FromSlash(resource.Upload))
	if api.Refused(err) {
		// The project's own file of that name stands in, as it must where there is no server.
		info, statErr := os.Stat(own)
		if statErr != nil {
			return err
		} else if path.Join(a.Spec.Folder, to) == path.Clean(resource.Upload) {
			return nil
		}
		return a.place(to, fmt.Sprint(info.Size(), info.ModTime()), func() (string, error) { return own, nil })
	} else if err != nil {
		return err
	}
	return a.place(to, found.Pin, func() (string, error) {
		w := a.runner.workspaces
		cached := filepath.Join(w.cacheDir(), found.Pin)
		if os.Chtimes(cached, time.Time{}, time.Now()) == nil {
			return cached, nil
		}
		return cached, w.fetch(a.runner.alive, a.Ref, found.Pin, func(content io.Reader) error {
			// A download that was cut short is stored under another digest, and so never used.
			_, err := files.Blobs{Dir: w.cacheDir()}.Put(content)
			return cmp.Or(err, os.Chmod(cached, 0o700)) // it may be a program
		})
	})
}

// place copies a file or a folder into the pipeline's folder, unless that version of it is there.
func (a *Attempt) place(to, version string, obtain func() (source string, err error)) (err error) {
	root, err := os.OpenRoot(a.root)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	target := filepath.FromSlash(path.Join(a.Spec.Folder, to))
	const records = ".tideway"
	record := filepath.Join(records, files.Digest([]byte(target))[:16])
	there := func() bool {
		placed, _ := root.ReadFile(record) // without a record, it is not
		_, err := root.Lstat(target)
		return err == nil && string(placed) == version
	}
	if there() {
		return nil
	}
	source, err := obtain()
	if err != nil {
		return err
	}
	space := a.runner.workspaces.of(a.Ref.Run)
	space.filling.Lock()
	defer space.filling.Unlock()
	if there() {
		return nil
	}
	_, exists := root.Lstat(target)
	if _, placed := root.Lstat(record); a.Spec.Root != "" && exists == nil && placed != nil {
		return fmt.Errorf("it would overwrite the project's own %s; choose another place with to", target)
	}
	// The empty record claims the place, and the full one says that the copy is whole.
	if err := errors.Join(root.MkdirAll(records, 0o700), root.WriteFile(record, nil, 0o600)); err != nil {
		return err
	}
	copied, err := copyTree(root, target, source)
	if err == nil && a.Spec.Root == "" {
		err = a.runner.workspaces.folder(a.Ref.Run).NoteGiven(copied)
	}
	if err != nil {
		return err
	}
	return root.WriteFile(record, []byte(version), 0o600)
}

// copyTree lays a file, or a folder's contents, over target. The root keeps links from leading it elsewhere.
func copyTree(root *os.Root, target, source string) (copied []string, err error) {
	err = filepath.WalkDir(source, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		to := filepath.Join(target, from[len(source):])
		copied = append(copied, to)
		info, err := entry.Info()
		if err := errors.Join(err, root.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
			return err
		}
		if err := root.Remove(to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if link, err := os.Readlink(from); err == nil {
			return root.Symlink(link, to)
		}
		in, err := os.Open(from)
		if err != nil {
			return err
		}
		out, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		if err == nil {
			_, err = io.Copy(out, in)
			err = errors.Join(err, out.Close())
		}
		return errors.Join(err, in.Close())
	})
	return copied, err
}

// pruneCache removes what has not been used for long.
func (w *workspaces) pruneCache() error {
	entries, _ := os.ReadDir(w.cacheDir()) // there may be none
	var failures []error
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			failures = append(failures, os.RemoveAll(filepath.Join(w.cacheDir(), entry.Name())))
		}
	}
	return errors.Join(failures...)
}
