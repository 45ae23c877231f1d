package tasks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sftp"
)

type waitFileOptions struct {
	Path       pipeline.Text           `json:"path" required:"true" shorthand:"true" doc:"A file or folder, or a pattern with *, ? and [a-z]."`
	Connection pipeline.ConnectionName `json:"connection,omitempty" doc:"An ssh:// connection. Default: the worker's own files."`
	Count      int                     `json:"count,omitempty" min:"1" doc:"How many must match. Default: 1."`
	Settle     pipeline.Duration       `json:"settle,omitzero" doc:"How long their sizes and times must have stayed the same."`
	Every      pipeline.Duration       `json:"every,omitzero" doc:"The pause between two looks. Default: 10s."`
}

func (o waitFileOptions) Check(c *pipeline.Checker) {
	if o.Connection != "" {
		checkScheme(c, "connection", o.Connection, "ssh", "sftp")
	}
	switch pattern := string(o.Path); {
	case strings.Contains(pattern, "://"):
		c.Errorf("path", "path is a file's, not a URL; for SFTP give a connection, and for other stores use wait_shell")
	case strings.Contains(pattern, "**"):
		c.Errorf("path", "a * stands for part of one name, and there is no **; write a * for each folder")
	case isLiteral(o.Path):
		if _, err := path.Match(pattern, ""); err != nil {
			c.Errorf("path", "%q is not a valid pattern; write [[] for a [", pattern)
		}
	}
}

// fileSystem is what the worker's own files and an SFTP server have in common.
type fileSystem interface {
	Glob(pattern string) ([]string, error)
	Stat(name string) (fs.FileInfo, error)
}

// workingFolder is the worker's files, as a task in that folder names them.
type workingFolder struct{ *activities.Attempt }

var globMarks = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

func (w workingFolder) Stat(name string) (fs.FileInfo, error) { return os.Stat(w.InDir(name)) }

func (w workingFolder) Glob(pattern string) ([]string, error) {
	if filepath.IsAbs(pattern) {
		return filepath.Glob(pattern)
	}
	names, err := filepath.Glob(filepath.Join(globMarks.Replace(w.Dir), pattern))
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		names[i], err = filepath.Rel(w.Dir, name)
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

func planWaitFile(t *activities.Task, o waitFileOptions) (activities.Step, error) {
	pattern, err := t.Text(o.Path)
	return activities.Step{Preview: "wait for " + pattern, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		if o.Connection == "" {
			return o.look(a, workingFolder{a}, pattern)
		}
		address, err := a.LocateConnection(o.Connection)
		if err != nil {
			return nil, err
		}
		looking, cancel := context.WithTimeout(ctx, activities.PollTimeout)
		defer cancel()
		client, err := sftp.Dial(looking, address)
		if errors.Is(err, sftp.ErrHostKey) {
			return nil, fmt.Errorf("connection %q: %w", o.Connection, err)
		} else if err != nil {
			return nil, a.KeepWaiting(ctx, fmt.Errorf("connection %q: %w", o.Connection, err), o.Every)
		}
		defer func() { _ = client.Close() }() // it has only read
		outputs, err := o.look(a, client, pattern)
		if _, waiting := errors.AsType[*activities.NotYet](err); err != nil && !waiting && !errors.Is(err, fs.ErrPermission) {
			err = a.KeepWaiting(ctx, fmt.Errorf("connection %q: %w", o.Connection, err), o.Every)
		}
		return outputs, err
	}}, err
}

// settling is the memo of what the files were last like, and since when.
const settling = "wait_file.settling"

func (o waitFileOptions) look(a *activities.Attempt, files fileSystem, pattern string) (pipeline.Values, error) {
	names, err := files.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	if _, err := files.Stat(pattern); err == nil {
		names = []string{pattern} // its name may only look like a pattern
	} else if errors.Is(err, fs.ErrPermission) { // which Glob passes over
		return nil, fmt.Errorf("%s: %w", pattern, fs.ErrPermission)
	}
	slices.Sort(names)
	var found []pipeline.Value
	state := sha256.New()
	for _, name := range names {
		// As in a shell, * passes over hidden files, which is how uploads under way are often named.
		hidden := strings.HasPrefix(filepath.Base(name), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		if info, err := files.Stat(name); err == nil && !hidden {
			found = append(found, pipeline.TextValue(name))
			fmt.Fprintln(state, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	switch {
	case len(found) == 0:
		return nil, &activities.NotYet{WaitingFor: "the file " + pattern, Every: o.Every}
	case len(found) < o.Count:
		return nil, &activities.NotYet{
			WaitingFor: fmt.Sprintf("%d files like %s, of which there are %d", o.Count, pattern, len(found)),
			Every:      o.Every,
		}
	case o.Settle > 0:
		now := fmt.Sprintf("%x", state.Sum(nil))
		before, stamp, _ := strings.Cut(a.Spec.Memo[settling], " ")
		since, err := time.Parse(time.RFC3339Nano, stamp)
		if before != now || err != nil {
			since = time.Now()
			if err := a.Remember(settling, now+" "+since.Format(time.RFC3339Nano)); err != nil {
				return nil, err
			}
		}
		if time.Since(since) < time.Duration(o.Settle) {
			return nil, &activities.NotYet{WaitingFor: fmt.Sprintf("%s to stay unchanged for %s", pattern, o.Settle), Every: o.Every}
		}
	}
	outputs := pipeline.Values{"path": found[0], "count": number(int64(len(found))), "paths": pipeline.ListValue(found)}
	if !activities.OutputsFit(outputs) {
		a.Logf("there is no paths output, as %d files are too many to list", len(found))
		delete(outputs, "paths")
	}
	return outputs, nil
}
