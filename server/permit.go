package server

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
)

// What a route may need, besides a role in the project that its path leads to.
const (
	anyone        api.Role = "anyone" // it is a way to sign in
	anyUser       api.Role = "user"   // it shows, or touches, only what the caller may
	wholeUser     api.Role = "unscoped user"
	anyViewer     api.Role = "viewer of some project"
	anyOperator   api.Role = "operator of some project"
	administrator api.Role = "administrator"
)

// needs lists the routes that depart from the rule in needOf, by how they begin.
var needs = map[api.Role][]string{
	wholeUser: {"GET /tokens", "POST /tokens", "DELETE /tokens/", "POST /sign-in-links", "PUT /me/password"},
	anyUser: {
		"GET /me ", "GET /projects ", "GET /pipelines ", "GET /runs ", "GET /backfills ", "GET /alerts ", "GET /workers ",
		"GET /schemas/", "POST /imports/",
	},
	// Lineage crosses projects by design. Control keeps a repair to those where the caller may run.
	anyViewer:   {"GET /lineage/", "GET /repairs", "POST /repairs/preview"},
	anyOperator: {"POST /lineage", "POST /repairs ", "POST /repairs/{id}"},
	api.Viewer: {
		"POST " + pipelinePath + "/backfills/preview", "POST " + taskPath + "/approve", "POST " + taskPath + "/reject", // control checks the approver
	},
	api.Operator: {
		"POST " + pipelinePath + "/runs", "POST " + pipelinePath + "/backfills ", "POST " + pipelinePath + "/online", "POST " + pipelinePath + "/offline",
		"PUT /projects/{project}/pools/", "PUT /projects/{project}/business-dates/", "POST /projects/{project}/alert-groups/",
	},
	api.Owner: {
		"PUT /projects/{project}/members/", "DELETE /projects/{project}/members/", "PUT /projects/{project}/grants/", "DELETE /projects/{project}/grants/",
		"GET /projects/{project}/audit",
	},
}

// unaudited lists the routes that use POST, and change nothing that a person decided.
var unaudited = []string{
	"POST " + pipelinePath + "/preview", "POST " + pipelinePath + "/backfills/preview", "POST /projects/{project}/file/preview",
	"POST /imports/", "POST /lineage", "POST /repairs/preview",
}

func begins(op *huma.Operation, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(op.Method+" "+op.Path+" ", prefix) })
}

// needOf is what a route needs. Unless it is listed, reading in a project takes
// a viewer, steering an operator, any other change an editor, and whatever
// belongs to no project an administrator.
func needOf(op *huma.Operation) api.Role {
	for need, prefixes := range needs {
		if begins(op, prefixes) {
			return need
		}
	}
	byID := strings.HasPrefix(op.Path, "/runs/{id}") || strings.HasPrefix(op.Path, "/backfills/{id}")
	switch {
	case strings.HasPrefix(api.Prefix+op.Path, authPath):
		return anyone
	case !byID && !strings.HasPrefix(op.Path, "/projects/{project}"):
		return administrator
	case op.Method == http.MethodGet:
		return api.Viewer
	case byID:
		return api.Operator
	}
	return api.Editor
}

// permit checks a request's caller, and enters it in the audit trail if it could change anything.
func (r routes) permit(request huma.Context, next func(huma.Context)) {
	ctx, op := request.Context(), request.Operation()
	need := needOf(op)
	if need == anyone {
		next(request)
		return
	}
	project, err := r.projectOf(request)
	if err == nil && op.Method != http.MethodGet && !begins(op, unaudited) {
		var answered func(int)
		address := request.URL()
		if answered, err = r.service.Audit(ctx, actor(ctx), op.Summary, project, address.RequestURI()); err == nil {
			defer func() { answered(request.Status()) }()
		}
	}
	if err == nil {
		err = check(ctx, need, project)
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
		return r.service.ProjectOfRun(request.Context(), request.Param("id"))
	case strings.HasPrefix(path, "/backfills/{id}"):
		return r.service.ProjectOfBackfill(request.Context(), request.Param("id"))
	}
	return request.Param("project"), nil
}

func check(ctx context.Context, need api.Role, project string) error {
	switch caller := control.CallerOf(ctx); {
	case len(caller.Groups) > 0:
		return api.Forbidden("a worker's token is good only for working")
	case need == administrator && !caller.Admin:
		return api.Forbidden("this is for administrators")
	case need == wholeUser && caller.Scoped:
		return api.Forbidden("a token that is limited to a project or a role cannot manage credentials")
	case need == anyViewer && !caller.MaySomewhere(api.Viewer), need == anyOperator && !caller.MaySomewhere(api.Operator):
		return api.Forbidden("this needs the role of %s", need)
	case slices.Contains([]api.Role{administrator, wholeUser, anyUser, anyViewer, anyOperator}, need):
		return nil
	}
	return control.Authorize(ctx, project, need)
}

// actor is who is making a request.
func actor(ctx context.Context) string { return control.CallerOf(ctx).User }
