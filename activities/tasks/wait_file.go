package tasks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sftp"
	"github.com/tideway-dev/tideway/internal/transfer/store"
)

type waitFileOptions struct {
	Path       pipeline.Text           `json:"path" required:"true" shorthand:"true" doc:"A file or folder, or a pattern with *, ? and [a-z]."`
	Connection pipeline.ConnectionName `json:"connection,omitempty" doc:"An ssh:// or s3:// connection. Default: the worker's own files."`
	Count      int                     `json:"count,omitempty" min:"1" doc:"How many must match. Default: 1."`
	Settle     pipeline.Duration       `json:"settle,omitzero" doc:"How long their sizes and times must have stayed the same."`
	Every      pipeline.Duration       `json:"every,omitzero" doc:"The pause between two looks. Default: 10s."`
}

func (o waitFileOptions) Check(c *pipeline.Checker) {
	if o.Connection != "" {
		checkScheme(c, "connection", o.Connection, store.Schemes...)
	}
	checkPattern(c, "path", o.Path)
}

// checkPattern checks the name of a file, which may be a pattern.
func checkPattern(c *pipeline.Checker, field string, name pipeline.Text) {
	switch pattern := string(name); {
	case strings.Contains(pattern, "://"):
		c.Errorf(field, "this is a file's path, not a URL; for SFTP or S3, give a connection and the path within it")
	case strings.Contains(pattern, "**"):
		c.Errorf(field, "a * stands for part of one name, and there is no **; write a * for each folder")
	case isLiteral(name):
		if _, err := path.Match(pattern, ""); err != nil {
			c.Errorf(field, "%q is not a valid pattern; write [[] for a [", pattern)
		}
	}
}

func planWaitFile(t *activities.Task, o waitFileOptions) (activities.Step, error) {
	pattern, err := t.Text(o.Path)
	return activities.Step{Preview: "wait for " + pattern, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		if o.Connection == "" {
			return o.look(a, store.Local(a.Dir), pattern)
		}
		address, err := a.LocateConnection(o.Connection)
		if err != nil {
			return nil, err
		}
		looking, cancel := context.WithTimeout(ctx, activities.PollTimeout)
		defer cancel()
		client, err := store.Connect(looking, address)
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

func (o waitFileOptions) look(a *activities.Attempt, files store.Store, pattern string) (pipeline.Values, error) {
	matches, err := store.Match(files, pattern)
	if err != nil {
		return nil, err
	}
	var found []pipeline.Value
	state := sha256.New()
	for _, file := range matches {
		found = append(found, pipeline.TextValue(file.Name))
		fmt.Fprintln(state, file.Name, file.Size(), file.ModTime().UnixNano())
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
