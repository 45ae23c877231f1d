package auth

import (
	"context"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Administrator is the user that a new server begins with.
const Administrator = "admin"

type callerKey struct{}

// WithCaller marks ctx as acting for a caller, whose roles then limit what is done with it.
func WithCaller(ctx context.Context, caller *api.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf gives the caller that ctx acts for. Without one it is the process itself, which may do anything.
func CallerOf(ctx context.Context) *api.Caller {
	if caller, ok := ctx.Value(callerKey{}).(*api.Caller); ok {
		return caller
	}
	return &api.Caller{User: Administrator, Admin: true}
}

// Authorize refuses a caller who lacks a role in a project.
func Authorize(ctx context.Context, project string, role api.Role) error {
	caller := CallerOf(ctx)
	if !caller.May(project, role) {
		return api.Forbidden("this needs the role %s in project %q, which %s lacks or this token does not allow", role, project, caller.User)
	}
	return nil
}

// Visible narrows the queries of a list to the projects that the caller may view.
func Visible(ctx context.Context, db *txn.DB) *models.Tx {
	tx := db.Store.Read(ctx)
	caller := CallerOf(ctx)
	if caller.May(api.EveryProject, api.Viewer) {
		return tx
	}
	return tx.Within(slices.Collect(maps.Keys(caller.Roles)))
}
