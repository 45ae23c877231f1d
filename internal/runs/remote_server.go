package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// RemoteServer is the service as a worker on another machine sees it: one that
// may touch only the attempts that it was given, in the groups of its token.
func (s *Service) RemoteServer(worker string) activities.Server {
	return remoteServer{localServer{s}, worker}
}

type remoteServer struct {
	local  localServer
	worker string
}

// CheckWorker refuses a caller who may not act as a worker, or not as one that is known already.
func (s *Service) CheckWorker(ctx context.Context, id string, groups ...string) error {
	if err := pipeline.CheckName(id); err != nil {
		return api.Invalid("the worker's id: %v", err)
	}
	known, err := s.db.Store.Read(ctx).Worker(id)
	if known != nil {
		groups = append(slices.Clone(groups), known.Serves...)
	}
	if caller := auth.CallerOf(ctx); err == nil && !caller.Serves(groups...) {
		return api.Forbidden(
			"this token is not a worker's token for the groups %s; it serves [%s]. Choose with --group, or see `tideway tokens create NAME --group GROUP`",
			strings.Join(groups, ", "),
			strings.Join(caller.Groups, ", "),
		)
	}
	return err
}

func (server remoteServer) PollCommands(ctx context.Context, status api.WorkerStatus) ([]api.WorkerCommand, error) {
	status.Worker = server.worker
	if len(status.Groups) == 0 {
		return nil, api.Invalid("a worker serves at least one group")
	}
	if err := server.local.s.CheckWorker(ctx, server.worker, status.Groups...); err != nil {
		return nil, err
	}
	return server.local.PollCommands(ctx, status)
}

// task finds a task that the caller's groups run.
func (server remoteServer) task(ctx context.Context, ref api.Ref) (Task, error) {
	t, err := server.local.s.FindTask(server.local.s.db.Read(ctx), ref)
	if err == nil && (onServer(t.Def) || !auth.CallerOf(ctx).Serves(t.Run.Group(t.Def))) {
		err = api.Forbidden("task %q is not for this token's groups", ref.Task)
	}
	return t, err
}

// ownAttempt finds an attempt that is this worker's.
func (server remoteServer) ownAttempt(ctx context.Context, ref api.Ref, mustBeOpen bool) (Task, error) {
	t, err := server.task(ctx, ref)
	if err != nil {
		return t, err
	}
	a, err := t.attempt(ref.Attempt)
	if a == nil || a.Worker != server.worker || mustBeOpen && a.Ended > 0 {
		return t, cmp.Or(err, api.Forbidden("attempt %d of %s is not this worker's to work on", ref.Attempt, ref.Label()))
	}
	return t, nil
}

func (server remoteServer) Claim(ctx context.Context, claim api.Claim) (api.Grant, error) {
	if _, err := server.task(ctx, claim.Ref); err != nil {
		return api.Grant{}, err
	}
	claim.Worker = server.worker
	return server.local.Claim(ctx, claim)
}

func (server remoteServer) Lookup(ctx context.Context, lookup api.Lookup) (api.Found, error) {
	t, err := server.ownAttempt(ctx, lookup.Ref, true)
	if err == nil && lookup.Subject == api.SubjectSecret {
		err = t.checkMentions(lookup.Name)
	}
	if err != nil {
		return api.Found{}, err
	}
	if lookup.Subject == api.SubjectOverwritten {
		return server.local.s.overwritten(ctx, lookup)
	}
	return t.Run.lookupFor(lookup)
}

// checkMentions refuses a secret that nothing which the task expands refers to.
func (t Task) checkMentions(secret string) error {
	settings, err := t.Run.Settings()
	settings.AlertGroups = nil
	if err != nil || t.Run.Def.Refs.SecretFor(t.Def.Name, secret) || settings.RefersToSecret(secret) {
		return err
	}
	manifest, err := t.s.o.Blobs.Manifest(t.Run.Def.Version.Files)
	if err != nil {
		return fmt.Errorf("list the run's files: %w", err)
	}
	for name, file := range manifest {
		// A file's name may itself be a reference, so every SQL file counts.
		ext := path.Ext(name)
		if ext != ".sql" && ext != ".hql" && !strings.Contains(string(t.Def.Options), path.Base(name)) {
			continue
		}
		text, err := t.s.o.Blobs.ReadHead(file.Digest, pipeline.MaxFileBytes)
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		if pipeline.RefersToSecret(string(text), secret) {
			return nil
		}
	}
	return api.Forbidden("task %q does not refer to secret %q", t.Def.Name, secret)
}

func (server remoteServer) File(ctx context.Context, ref api.Ref, digest string) (io.ReadCloser, error) {
	t, err := server.ownAttempt(ctx, ref, true)
	if err != nil {
		return nil, err
	}
	if ok, err := t.mayFetch(digest); !ok {
		return nil, cmp.Or(err, api.Forbidden("that file is no part of the run"))
	}
	return server.local.File(ctx, ref, digest)
}

func (t Task) mayFetch(digest string) (bool, error) {
	manifest := t.Run.Def.Version.Files
	digests, ok := t.s.manifests.Get(manifest)
	if !ok {
		entries, err := t.s.o.Blobs.Manifest(manifest)
		if err != nil {
			return false, err
		}
		digests = map[string]bool{manifest: true}
		for _, entry := range entries {
			digests[entry.Digest] = true
		}
		t.s.manifests.Add(manifest, digests)
	}
	if digests[digest] || slices.Contains(slices.Collect(maps.Values(t.Run.Row.Pins)), digest) {
		return true, nil
	}
	for _, resource := range t.Def.Resources {
		if found, err := t.Run.lookupFor(api.Lookup{Subject: api.SubjectUpload, Name: resource.Upload}); err == nil && found.Pin == digest {
			return true, nil
		}
	}
	return false, nil
}

func (server remoteServer) WriteLog(ctx context.Context, piece api.LogPiece) error {
	if _, err := server.ownAttempt(ctx, piece.Ref, true); err != nil {
		return err
	}
	return server.local.WriteLog(ctx, piece)
}

func (server remoteServer) Note(ctx context.Context, note api.Note) error {
	if _, err := server.ownAttempt(ctx, note.Ref, false); err != nil {
		return err
	}
	return server.local.Note(ctx, note)
}

func (server remoteServer) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	if _, err := server.ownAttempt(ctx, report.Ref, false); err != nil {
		return api.Status{}, err
	}
	ends := []pipeline.State{pipeline.Succeeded, pipeline.Failed, pipeline.Cancelled, pipeline.Skipped}
	if !slices.Contains(ends, report.Outcome.State) {
		return api.Status{}, api.Invalid("an attempt cannot end as %q", report.Outcome.State)
	}
	return server.local.Finish(ctx, report)
}

func (server remoteServer) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return server.local.KeptRuns(ctx, runs)
}

func (server remoteServer) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return server.local.LiveRuns(ctx, runs)
}
