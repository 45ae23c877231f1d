package control

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/models"
)

// Administrator is the user that a new server begins with.
const Administrator = "admin"

type callerKey struct{}

// WithCaller has what is done with ctx done as a caller, and no more than the caller may.
func WithCaller(ctx context.Context, caller *api.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf is who is acting. Without a caller it is the process itself, which may do anything.
func CallerOf(ctx context.Context) *api.Caller {
	if caller, ok := ctx.Value(callerKey{}).(*api.Caller); ok {
		return caller
	}
	return &api.Caller{User: Administrator, Admin: true}
}

// Authorize refuses a caller who lacks a role in a project.
func Authorize(ctx context.Context, project string, role api.Role) error {
	if caller := CallerOf(ctx); !caller.May(project, role) {
		return api.Forbidden("this needs the role %s in project %q, which %s lacks or this token does not allow", role, project, caller.User)
	}
	return nil
}

// visible narrows the queries of a list to the projects that the caller may view.
func (s *Service) visible(ctx context.Context) *models.Tx {
	tx, caller := s.o.Store.Read(ctx), CallerOf(ctx)
	if caller.May(api.EveryProject, api.Viewer) {
		return tx
	}
	return tx.Within(slices.Collect(maps.Keys(caller.Roles)))
}

// ProjectOfRun tells whose a run is.
func (s *Service) ProjectOfRun(ctx context.Context, id string) (string, error) {
	l, err := s.read(ctx).ledger(id)
	if err != nil {
		return "", err
	}
	return l.run.Project, nil
}

// ProjectOfBackfill tells whose a backfill is.
func (s *Service) ProjectOfBackfill(ctx context.Context, id string) (string, error) {
	b, err := s.read(ctx).backfill(id)
	if err != nil {
		return "", err
	}
	return b.Project, nil
}

// Audit enters a request in the trail before it is carried out, so that none can go unrecorded.
// The returned function adds how it was answered.
func (s *Service) Audit(ctx context.Context, actor, action, project, target string) (answered func(status int), err error) {
	clean := strings.NewReplacer("\x00", "").Replace
	row := &models.Audit{Actor: clean(actor), Action: action, Project: clean(strings.ToValidUTF8(project, "")), Target: target, Created: models.At(s.o.Now())}
	put := func(d desk) error { return models.Put(d.tx, row) }
	return func(status int) {
		row.Status = status
		if err := s.write(context.WithoutCancel(ctx), put); err != nil {
			s.o.Logger.Warn("an answer was not added to the audit trail", "action", action, "error", err)
		}
	}, s.write(ctx, put)
}

// Audits lists the trail, of one project or of all, newest first.
func (s *Service) Audits(ctx context.Context, project, actor string, paging api.Paging) (api.List[api.Audit], error) {
	return list(paging, func(page models.Page) ([]models.Audit, error) {
		return s.o.Store.Read(ctx).Audits(models.Audit{Project: project, Actor: actor}, page)
	}, func(a *models.Audit) (api.Audit, int64) {
		return api.Audit{At: a.Created.Time(), Actor: a.Actor, Action: a.Action, Project: a.Project, Target: a.Target, Status: a.Status}, a.ID
	})
}
