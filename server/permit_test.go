package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
)

// declarations gives the access of each route in the router, by a pattern such as "GET /runs/{id}".
func declarations(t *testing.T) map[string]access {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	document := registerAPI(router, Options{}).api.OpenAPI()
	declared := map[string]access{}
	for _, item := range document.Paths {
		for _, op := range []*huma.Operation{item.Get, item.Put, item.Post, item.Delete, item.Patch} {
			if op != nil {
				declared[op.Method+" "+op.Path] = accessOf(op)
			}
		}
	}
	// Workers' calls check their own tokens, and the API's description is public.
	served := slices.DeleteFunc(router.Routes(), func(route gin.RouteInfo) bool {
		return strings.HasPrefix(route.Path, api.Prefix+"/worker/") || strings.HasPrefix(route.Path, api.Prefix+"/openapi")
	})
	require.Len(t, declared, len(served), "a route was added past the check of roles")
	return declared
}

func TestEveryRouteDeclaresARole(t *testing.T) {
	inProject := []api.Role{viewer.role, operator.role, editor.role, owner.role}
	outsideProjects := []api.Role{anyUser.role, wholeUser.role, anyViewer.role, anyOperator.role, administrator.role}
	for pattern, need := range declarations(t) {
		method, path, _ := strings.Cut(pattern, " ")
		leadsToProject := slices.ContainsFunc([]string{"/projects/{project}", "/runs/{id}", "/backfills/{id}"}, func(prefix string) bool {
			return strings.HasPrefix(path, prefix)
		})
		switch {
		case strings.HasPrefix(path, "/auth/"):
			assert.Equal(t, anyone, need, pattern)
		case leadsToProject:
			assert.Contains(t, append(inProject, administrator.role), need.role, pattern)
		default:
			assert.Contains(t, outsideProjects, need.role, pattern)
		}
		if need.changesNothing {
			assert.Equal(t, http.MethodPost, method, pattern)
			assert.Regexp(t, `/preview$|^/imports/`, path, "it is left out of the audit trail")
		}
	}
}

func TestRoutesThatAnOverloadedServerTakesExist(t *testing.T) {
	declared := declarations(t)
	for _, pattern := range relief {
		assert.Contains(t, declared, pattern)
	}
}

func TestWhoPassesEachRole(t *testing.T) {
	with := func(project string, role api.Role) *api.Caller {
		return &api.Caller{Roles: map[string]api.Role{project: role}}
	}
	callers := map[string]*api.Caller{
		"admin":    {Admin: true},
		"owner":    with("sales", api.Owner),
		"editor":   with("sales", api.Editor),
		"operator": with("sales", api.Operator),
		"viewer":   with("sales", api.Viewer),
		"outsider": with("other", api.Owner),
		"scoped":   {Scoped: true, Roles: map[string]api.Role{api.EveryProject: api.Viewer}},
		"nobody":   {},
		"worker":   {Scoped: true, Groups: []string{"default"}},
	}
	for need, want := range map[access]string{
		{}:            "",
		administrator: "admin",
		owner:         "admin owner",
		editor:        "admin owner editor",
		operator:      "admin owner editor operator",
		viewer:        "admin owner editor operator viewer scoped",
		anyOperator:   "admin owner editor operator outsider",
		anyViewer:     "admin owner editor operator viewer outsider scoped",
		wholeUser:     "admin owner editor operator viewer outsider nobody",
		anyUser:       "admin owner editor operator viewer outsider scoped nobody",
	} {
		var passed []string
		for name, caller := range callers {
			if check(auth.WithCaller(t.Context(), caller), need.role, "sales") == nil {
				passed = append(passed, name)
			}
		}
		assert.ElementsMatch(t, strings.Fields(want), passed, need.role)
	}
}
