package control

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// RemoteHost is the service as a worker on another machine sees it: one that
// may touch only the attempts that it was given, in the groups of its token.
func (s *Service) RemoteHost(worker string) activities.Host { return remoteHost{host{s}, worker} }

type remoteHost struct {
	host   host
	worker string
}

// CheckWorker refuses a caller who may not act as a worker, or not as one that is known already.
func (s *Service) CheckWorker(ctx context.Context, id string, groups ...string) error {
	if err := pipeline.CheckName(id); err != nil {
		return api.Invalid("the worker's id: %v", err)
	}
	known, err := s.o.Store.Read(ctx).Worker(id)
	if known != nil {
		groups = append(slices.Clone(groups), known.Serves...)
	}
	if caller := CallerOf(ctx); err == nil && !caller.Serves(groups...) {
		return api.Forbidden("this token is not a worker's token for the groups %s; it serves [%s]. Choose with --group, or see `tideway tokens create NAME --group GROUP`",
			strings.Join(groups, ", "), strings.Join(caller.Groups, ", "))
	}
	return err
}

func (h remoteHost) Orders(ctx context.Context, hello api.Hello) ([]api.Order, error) {
	if hello.Worker = h.worker; len(hello.Groups) == 0 {
		return nil, api.Invalid("a worker serves at least one group")
	}
	if err := h.host.CheckWorker(ctx, h.worker, hello.Groups...); err != nil {
		return nil, err
	}
	return h.host.Orders(ctx, hello)
}

// task finds a task that the caller's groups run.
func (h remoteHost) task(ctx context.Context, ref api.Ref) (entry, error) {
	e, err := h.host.read(ctx).entryOf(ref)
	if err == nil && (onServer(e.task) || !CallerOf(ctx).Serves(e.group(e.task))) {
		err = api.Forbidden("task %q is not for this token's groups", ref.Task)
	}
	return e, err
}

// given finds an attempt that is this worker's, or a poll, which is any worker's in its group.
func (h remoteHost) given(ctx context.Context, ref api.Ref, mustBeOpen bool) (entry, error) {
	e, err := h.task(ctx, ref)
	if err != nil {
		return e, err
	}
	a, err := e.attempt(ref.Attempt)
	if a == nil || a.Worker != "" && a.Worker != h.worker || mustBeOpen && a.Ended > 0 {
		return e, cmp.Or(err, api.Forbidden("attempt %d of %s is not this worker's to work on", ref.Attempt, ref.Label()))
	}
	return e, nil
}

func (h remoteHost) Claim(ctx context.Context, claim api.Claim) (api.Grant, error) {
	if _, err := h.task(ctx, claim.Ref); err != nil {
		return api.Grant{}, err
	} else if claim.Worker != "" {
		claim.Worker = h.worker
	}
	return h.host.Claim(ctx, claim)
}

func (h remoteHost) Lookup(ctx context.Context, lookup api.Lookup) (api.Found, error) {
	e, err := h.given(ctx, lookup.Ref, true)
	if err == nil && lookup.Subject == api.SubjectSecret {
		err = e.checkMentions(lookup.Name)
	}
	if err != nil {
		return api.Found{}, err
	}
	return e.lookupFor(lookup)
}

// checkMentions refuses a secret that nothing which the task expands refers to.
func (e entry) checkMentions(secret string) error {
	settings, err := e.settings()
	settings.AlertGroups = nil
	if err != nil || e.def.Refs.SecretFor(e.task.Name, secret) || mentionsSecret(jsonOf(settings), secret) {
		return err
	}
	manifest, err := e.o.Blobs.Manifest(e.def.version.Files)
	for name, file := range manifest {
		// A file's name may itself be a reference, so every SQL file counts.
		if ext := path.Ext(name); err == nil && (ext == ".sql" || ext == ".hql" || strings.Contains(string(e.task.Options), path.Base(name))) {
			var text []byte
			if text, err = e.o.Blobs.ReadHead(file.Digest, pipeline.MaxFileBytes); mentionsSecret(string(text), secret) {
				return nil
			}
		}
	}
	return cmp.Or(err, api.Forbidden("task %q does not refer to secret %q", e.task.Name, secret))
}

func (h remoteHost) File(ctx context.Context, ref api.Ref, digest string) (io.ReadCloser, error) {
	e, err := h.given(ctx, ref, true)
	if err != nil {
		return nil, err
	}
	if ok, err := e.mayFetch(digest); !ok {
		return nil, cmp.Or(err, api.Forbidden("that file is no part of the run"))
	}
	return h.host.File(ctx, ref, digest)
}

func (e entry) mayFetch(digest string) (bool, error) {
	manifest := e.def.version.Files
	digests, ok := e.manifests.Get(manifest)
	if !ok {
		entries, err := e.o.Blobs.Manifest(manifest)
		if err != nil {
			return false, err
		}
		digests = map[string]bool{manifest: true}
		for _, entry := range entries {
			digests[entry.Digest] = true
		}
		e.manifests.Add(manifest, digests)
	}
	if digests[digest] || slices.Contains(slices.Collect(maps.Values(e.run.Pins)), digest) {
		return true, nil
	}
	for _, resource := range e.task.Resources {
		if found, err := e.lookupFor(api.Lookup{Subject: api.SubjectUpload, Name: resource.Upload}); err == nil && found.Pin == digest {
			return true, nil
		}
	}
	return false, nil
}

func (h remoteHost) WriteLog(ctx context.Context, piece api.LogPiece) error {
	if _, err := h.given(ctx, piece.Ref, true); err != nil {
		return err
	}
	return h.host.WriteLog(ctx, piece)
}

func (h remoteHost) Note(ctx context.Context, note api.Note) error {
	if _, err := h.given(ctx, note.Ref, false); err != nil {
		return err
	}
	return h.host.Note(ctx, note)
}

func (h remoteHost) Finish(ctx context.Context, report api.Report) (api.Status, error) {
	if _, err := h.given(ctx, report.Ref, false); err != nil {
		return api.Status{}, err
	}
	if state := report.Outcome.State; state != pipeline.Succeeded && state != pipeline.Failed && state != pipeline.Cancelled {
		return api.Status{}, api.Invalid("an attempt cannot end as %q", state)
	}
	return h.host.Finish(ctx, report)
}

func (h remoteHost) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return h.host.KeptRuns(ctx, runs)
}

func (h remoteHost) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return h.host.LiveRuns(ctx, runs)
}
