package workertest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"strings"
	"testing/iotest"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func (r *Rig) PollCommands(ctx context.Context, status api.WorkerStatus) (commands []api.WorkerCommand, err error) {
	if !status.Returning {
		select {
		case command := <-r.commands:
			return []api.WorkerCommand{command}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for ref, a := range r.attempts {
		if a.claimed && !a.ended {
			commands = append(commands, api.WorkerCommand{Ref: ref})
		}
	}
	return commands, nil
}

func (r *Rig) Claim(_ context.Context, claim api.Claim) (api.Grant, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[claim.Ref]
	if a.ended {
		return api.Grant{Status: api.Status{State: a.State}}, nil
	}
	spec := a.Spec
	spec.Memo, spec.Resumed = maps.Clone(spec.Memo), a.claimed
	a.claimed = !spec.Polled // a look is never resumed
	return api.Grant{Spec: &spec}, nil
}

func (r *Rig) Lookup(_ context.Context, ask api.Lookup) (found api.Found, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ok := true
	switch settings := r.Project.Settings; ask.Subject {
	case api.SubjectSecret:
		found.Secret, ok = r.Secrets[ask.Name]
	case api.SubjectConnection:
		found.Connection, ok = settings.Connections[ask.Name]
	case api.SubjectRepository:
		found.Repository, found.Pin = settings.Repositories[ask.Name], r.Commits[ask.Name]
	case api.SubjectUpload:
		_, ok = r.Uploads[ask.Name]
		found.Pin = files.Digest([]byte(r.Uploads[ask.Name]))
	case api.SubjectOverwritten:
		found.Overwritten = r.Overwritten
	case api.SubjectHistory:
		found.History = r.History
	case api.SubjectTask:
		if result, ok := r.results[ask.Name]; ok {
			found.Task = &result
		}
	}
	if !ok {
		return api.Found{}, api.NotFound("there is no %s %q", ask.Subject, ask.Name)
	}
	return found, nil
}

func (r *Rig) File(_ context.Context, _ api.Ref, digest string) (io.ReadCloser, error) {
	for _, content := range r.Uploads {
		if files.Digest([]byte(content)) != digest {
			continue
		}
		r.Outages--
		if r.Outages >= 0 {
			return io.NopCloser(io.MultiReader(strings.NewReader(content[:1]), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
		}
		return io.NopCloser(strings.NewReader(content)), nil
	}
	return nil, api.NotFound("there is no file %s", digest)
}

func (r *Rig) WriteLog(_ context.Context, piece api.LogPiece) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[piece.Ref]
	a.log = append(bytes.Clone(a.log[:piece.Offset]), piece.Data...)
	return nil
}

func (r *Rig) Note(_ context.Context, note api.Note) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[note.Ref]
	a.progress = cmp.Or(note.Progress, a.progress)
	a.remote, a.link, a.Spec.WaitingFor = cmp.Or(note.Remote, a.remote), cmp.Or(note.Link, a.link), cmp.Or(note.WaitingFor, a.Spec.WaitingFor)
	maps.Copy(a.Spec.Memo, note.Memo)
	a.nodes = append(a.nodes, note.Nodes...)
	for name, commit := range note.Commits {
		r.Commits[name] = cmp.Or(r.Commits[name], commit)
	}
	return nil
}

func (r *Rig) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	if ctx.Err() != nil {
		return api.Status{}, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.attempts[report.Ref]
	if !a.ended {
		a.Outcome, a.ended = report.Outcome, true
		r.results[a.Ref.Task] = pipeline.Result{State: a.State, Outputs: a.Outputs, Secrets: a.Secrets}
		close(a.done)
	}
	return api.Status{State: a.State}, nil
}

func (*Rig) KeptRuns(_ context.Context, runs []string) ([]string, error) { return runs, nil }

func (*Rig) LiveRuns(_ context.Context, runs []string) ([]string, error) { return runs, nil }

// forgetfulServer knows of no open attempt, and has no commands.
type forgetfulServer struct{ *Rig }

func (forgetfulServer) PollCommands(ctx context.Context, status api.WorkerStatus) ([]api.WorkerCommand, error) {
	if !status.Returning {
		<-ctx.Done()
	}
	return nil, ctx.Err()
}
