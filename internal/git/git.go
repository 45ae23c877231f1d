// Package git takes files from repositories, through the git program and a cache of its own.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Repository is a remote repository and its local copy.
type Repository struct {
	// URL may hold a password, which is kept off command lines and out of the cache.
	URL string
	// Cache is the folder for the copy, and Dir is where a relative URL starts.
	Cache, Dir string
	// Env is git's whole environment.
	Env []string
}

var (
	fullCommit  = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
	// fetching holds a channel for each cache, as git lets only one fetch update a ref.
	fetching sync.Map
)

// Resolve gives the commit that a branch, a tag or a commit's prefix now stands for. "" is the default branch.
func (r Repository) Resolve(ctx context.Context, ref string) (string, error) {
	ref = cmp.Or(ref, "HEAD")
	if fullCommit.MatchString(ref) {
		return ref, nil
	}
	// An annotated tag is listed twice, and the line with ^{} has its commit.
	names := []string{"refs/heads/" + ref, "refs/tags/" + ref + "^{}", "refs/tags/" + ref, ref + "^{}", ref}
	listing, err := r.remote(ctx, "ls-remote", names...)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		for line := range strings.Lines(listing) {
			if commit, listed, _ := strings.Cut(strings.TrimSpace(line), "\t"); listed == name {
				return commit, nil
			}
		}
	}
	if shortCommit.MatchString(ref) {
		if err := r.fetch(ctx, ref); err != nil {
			return "", err
		}
		return r.commit(ctx, ref)
	}
	return "", fmt.Errorf("it has no branch or tag %q", ref)
}

// Export writes a commit's file or folder, or with "." all of it, to the same path under an empty folder.
func (r Repository) Export(ctx context.Context, commit, path, under string) error {
	if err := r.fetch(ctx, commit); err != nil {
		return err
	}
	index := filepath.Join(under, ".git")
	r.Env = append(slices.Clip(r.Env), "GIT_INDEX_FILE="+index, "GIT_WORK_TREE="+under, "GIT_LITERAL_PATHSPECS=1")
	r.Dir = under
	if _, err := r.git(ctx, "-c", "core.bare=false", "checkout", "--quiet", commit, "--", path); err != nil {
		if strings.Contains(err.Error(), "did not match") {
			return fmt.Errorf("commit %.12s has no %q", commit, path)
		}
		return err
	}
	return os.Remove(index)
}

func (r Repository) commit(ctx context.Context, name string) (string, error) {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("it has no commit %s", name)
	}
	return strings.TrimSpace(commit), nil
}

// fetch brings a commit into the cache, unless it is there.
func (r Repository) fetch(ctx context.Context, commit string) error {
	turn, _ := fetching.LoadOrStore(r.Cache, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, err := r.commit(ctx, commit); err == nil {
		return os.Chtimes(r.Cache, time.Time{}, time.Now()) // so that it is seen to be in use
	}
	if err := os.MkdirAll(r.Cache, 0o700); err != nil {
		return err
	}
	if _, err := r.git(ctx, "init", "--quiet", "--bare"); err != nil {
		return err
	}
	// Not every server gives out a commit by its name.
	if _, err := r.remote(ctx, "fetch", "+"+commit+":refs/pins/"+commit); err == nil {
		return nil
	}
	if _, err := r.remote(ctx, "fetch", "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return err
	}
	_, err := r.commit(ctx, commit)
	return err
}

const credentialHelper = `credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$GIT_LOGIN" "$GIT_LOGIN_PASSWORD"; }; f`

// remote runs a command that takes the repository's address.
func (r Repository) remote(ctx context.Context, command string, args ...string) (string, error) {
	var settings []string
	if address, err := url.Parse(r.URL); err == nil && address.User != nil && strings.HasPrefix(address.Scheme, "http") {
		password, _ := address.User.Password()
		r.Env = append(slices.Clip(r.Env), "GIT_LOGIN="+address.User.Username(), "GIT_LOGIN_PASSWORD="+password)
		address.User = nil
		r.URL, settings = address.String(), []string{"-c", "credential.helper=", "-c", credentialHelper}
	}
	return r.git(ctx, slices.Concat(settings, []string{command, "--quiet", "--", r.URL}, args)...)
}

func (r Repository) git(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", args...)
	var complaint bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = r.Dir, &complaint, time.Second
	command.Env = append(slices.Clip(r.Env), "GIT_DIR="+r.Cache, "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	output, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git was not found; put it on the worker's PATH")
	case err != nil && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("git: %s", cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error()))
	}
	return string(output), nil
}
