package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
)

// access is what a route asks of its caller. Each route declares it where it is registered.
type access struct {
	role api.Role
	// changesNothing keeps a route that only computes an answer out of the audit trail, though it is not a GET.
	changesNothing bool
}

// Roles in the project that the route's path leads to.
var (
	viewer   = access{role: api.Viewer}
	operator = access{role: api.Operator}
	editor   = access{role: api.Editor}
	owner    = access{role: api.Owner}
)

// What a route needs if it belongs to no project.
var (
	anyone        = access{role: "anyone"} // it is a way to sign in
	anyUser       = access{role: "user"}   // it shows, or touches, only what the caller may
	wholeUser     = access{role: "unscoped user"}
	anyViewer     = access{role: "viewer of some project"}
	anyOperator   = access{role: "operator of some project"}
	administrator = access{role: "administrator"}
)

func (a access) readOnly() access {
	a.changesNothing = true
	return a
}

// accessKey is where an operation's metadata holds its access.
const accessKey = "access"

// accessOf is what a route has declared. Without a declaration it has no role, and check refuses everyone.
func accessOf(op *huma.Operation) access {
	declared, _ := op.Metadata[accessKey].(access)
	return declared
}

// permit checks a request's caller, and enters it in the audit trail if it could change anything.
func (r routes) permit(request huma.Context, next func(huma.Context)) {
	ctx, op := request.Context(), request.Operation()
	need := accessOf(op)
	if need.role == anyone.role {
		next(request)
		return
	}
	project, err := r.projectOf(request)
	if err == nil && op.Method != http.MethodGet && !need.changesNothing {
		var answered func(int, api.Effect)
		address := request.URL()
		if answered, err = r.service.Auth.Audit(ctx, actor(ctx), op.Summary, project, address.RequestURI()); err == nil {
			effect := &api.Effect{}
			request = huma.WithValue(request, effectKey{}, effect)
			defer func() { answered(request.Status(), *effect) }()
		}
	}
	if err == nil {
		err = check(ctx, need.role, project)
	}
	if err == nil {
		next(request)
		return
	}
	r.refuse(request, err)
}

func (r routes) projectOf(request huma.Context) (string, error) {
	switch path := request.Operation().Path; {
	case strings.HasPrefix(path, "/runs/{id}"):
		return r.service.Runs.ProjectOfRun(request.Context(), request.Param("id"))
	case strings.HasPrefix(path, "/backfills/{id}"):
		return r.service.Schedules.ProjectOfBackfill(request.Context(), request.Param("id"))
	}
	return request.Param("project"), nil
}

// check refuses a caller who lacks what a route needs.
func check(ctx context.Context, need api.Role, project string) error {
	caller := auth.CallerOf(ctx)
	if len(caller.Groups) > 0 {
		return api.Forbidden("a worker's token is good only for working")
	}
	switch need {
	case api.Viewer, api.Operator, api.Editor, api.Owner:
		return auth.Authorize(ctx, project, need)
	case anyUser.role:
		return nil
	case wholeUser.role:
		return forbidUnless(!caller.Scoped, "a token that is limited to a project or a role cannot manage credentials")
	case anyViewer.role:
		return forbidUnless(caller.MaySomewhere(api.Viewer), "this needs the role of "+string(need))
	case anyOperator.role:
		return forbidUnless(caller.MaySomewhere(api.Operator), "this needs the role of "+string(need))
	case administrator.role:
		return forbidUnless(caller.Admin, "this is for administrators")
	}
	return api.Forbidden("this route declares no role")
}

func forbidUnless(allowed bool, reason string) error {
	if allowed {
		return nil
	}
	return api.Forbidden("%s", reason)
}

// actor is who is making a request.
func actor(ctx context.Context) string { return auth.CallerOf(ctx).User }
