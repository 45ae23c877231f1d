package control

import (
	"context"
	"maps"
	"slices"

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
