package server

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
)

// AuditQuery selects from the audit trail.
type AuditQuery struct {
	Actor string `query:"actor"`
	api.Paging
}

func (r routes) people() {
	s := r.service
	route(
		r,
		anyUser,
		"GET /me",
		"Tell who you are",
		func(ctx context.Context, _ *struct{}) (*api.Caller, error) { return auth.CallerOf(ctx), nil },
	)
	route(
		r,
		administrator,
		"GET /users",
		"List users",
		func(ctx context.Context, _ *struct{}) (api.List[api.User], error) { return whole(s.Auth.Users(ctx)) },
	)
	route(r, administrator, "PUT /users/{name}", "Create or change a user", func(ctx context.Context, in *struct {
		Name string `path:"name"`
		Body api.UserChange
	}) (api.User, error) {
		return s.Auth.SetUser(ctx, in.Name, in.Body)
	})

	route(
		r,
		viewer,
		"GET /projects/{project}/members",
		"List members",
		func(ctx context.Context, in *InProject) (api.List[api.Member], error) {
			return whole(s.Auth.Members(ctx, in.Project))
		},
	)
	// The role is in the query so that the audit trail, which keeps no bodies, shows it.
	action(r, owner, "PUT /projects/{project}/members/{name}", "Give a role", func(ctx context.Context, in *struct {
		OnNamed
		NewProject
		Role api.Role `query:"role" required:"true" enum:"viewer,operator,editor,owner"`
	}) error {
		if err := r.checkSpelling(ctx, in.Project, in.NewProject); err != nil {
			return err
		}
		return s.Auth.SetRole(ctx, in.Project, in.Name, in.Role)
	})
	action(r, owner, "DELETE /projects/{project}/members/{name}", "Remove a member", func(ctx context.Context, in *OnNamed) error {
		return s.Auth.SetRole(ctx, in.Project, in.Name, "")
	})

	route(
		r,
		wholeUser,
		"GET /tokens",
		"List tokens",
		func(ctx context.Context, _ *struct{}) (api.List[api.Token], error) { return whole(s.Auth.Tokens(ctx)) },
	)
	register(
		r,
		creating(wholeUser, "POST /tokens", "Make a token"),
		func(ctx context.Context, in *struct {
			NewProject
			Body api.TokenRequest
		}) (*struct{ Body api.Token }, error) {
			if err := r.checkSpelling(ctx, in.Body.Project, in.NewProject); err != nil {
				return nil, err
			}
			token, err := s.Auth.CreateToken(ctx, in.Body)
			return &struct{ Body api.Token }{token}, err
		},
	)
	action(
		r,
		wholeUser,
		"DELETE /tokens/{id}",
		"Revoke a token",
		func(ctx context.Context, in *OnID) error { return s.Auth.RevokeToken(ctx, in.ID) },
	)

	route(r, administrator, "GET /audit", "Read the audit trail", func(ctx context.Context, in *AuditQuery) (api.List[api.Audit], error) {
		return s.Auth.Audits(ctx, "", in.Actor, in.Paging)
	})
	route(r, owner, "GET /projects/{project}/audit", "Read a project's audit trail", func(ctx context.Context, in *struct {
		InProject
		AuditQuery
	}) (api.List[api.Audit], error) {
		return s.Auth.Audits(ctx, in.Project, in.Actor, in.Paging)
	})
}
