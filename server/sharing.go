package server

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
)

// OnShared is the path of one of the server's objects.
type OnShared struct {
	Kind api.Kind `path:"kind" enum:"connection,secret,worker_group,environment,pool,calendar,schedule,alert_group,repository"`
	Name string   `path:"name"`
}

// NewProject lets a request name a project that does not exist, though its name looks mistyped.
type NewProject struct {
	IsNew bool `query:"new_project" doc:"The project that it is for is yet to be published, and its name is no slip."`
}

func (r routes) checkSpelling(ctx context.Context, project string, in NewProject) error {
	if project == "" {
		return nil
	}
	return r.service.Projects.CheckSpelling(ctx, project, in.IsNew)
}

func (r routes) sharing() {
	s := r.service
	route(
		r,
		viewer,
		"GET /projects/{project}/secrets",
		"List secrets",
		func(ctx context.Context, in *InProject) (api.List[api.Secret], error) {
			return whole(s.Projects.Secrets(ctx, in.Project))
		},
	)
	action(r, editor, "PUT /projects/{project}/secrets/{name}", "Set a secret", func(ctx context.Context, in *struct {
		OnNamed
		Body api.Content
	}) error {
		return s.Projects.SetSecret(ctx, in.Project, in.Name, in.Body.Value)
	})
	action(r, editor, "DELETE /projects/{project}/secrets/{name}", "Delete a secret", func(ctx context.Context, in *OnNamed) error {
		return s.Projects.DeleteSecret(ctx, in.Project, in.Name)
	})
	route(
		r,
		administrator,
		"POST /secrets/reseal",
		"Seal every secret with the newest key",
		func(ctx context.Context, _ *struct{}) (api.Resealed, error) { return s.Projects.Reseal(ctx) },
	)

	route(r, administrator, "GET /shared", "List shared objects", func(ctx context.Context, _ *struct{}) (api.List[api.Shared], error) {
		return whole(s.Publish.Shared(ctx, ""))
	})
	route(
		r,
		viewer,
		"GET /projects/{project}/shared",
		"List what a project is granted",
		func(ctx context.Context, in *InProject) (api.List[api.Shared], error) {
			return whole(s.Publish.Shared(ctx, in.Project))
		},
	)
	action(r, administrator, "PUT /shared/{kind}/{name}", "Share an object", func(ctx context.Context, in *struct {
		OnShared
		Body api.Content
	}) error {
		return s.Publish.Share(ctx, in.Kind, in.Name, in.Body.Value)
	})
	action(
		r,
		administrator,
		"DELETE /shared/{kind}/{name}",
		"Delete a shared object",
		func(ctx context.Context, in *OnShared) error { return s.Publish.Unshare(ctx, in.Kind, in.Name) },
	)

	route(
		r,
		viewer,
		"GET /projects/{project}/grants",
		"List the projects that may use a project",
		func(ctx context.Context, in *InProject) (api.List[string], error) {
			return whole(s.Publish.Grantees(ctx, in.Project))
		},
	)
	for method, verb := range map[string]string{"PUT": "Grant", "DELETE": "Revoke"} {
		grant := func(ctx context.Context, project string, kind api.Kind, name string, in NewProject) error {
			granted := method == "PUT"
			if granted {
				if err := r.checkSpelling(ctx, project, in); err != nil {
					return err
				}
			}
			return s.Publish.Grant(ctx, project, kind, name, granted)
		}
		action(
			r,
			administrator,
			method+" /shared/{kind}/{name}/grants/{project}",
			verb+" a shared object",
			func(ctx context.Context, in *struct {
				OnShared
				InProject
				NewProject
			}) error {
				return grant(ctx, in.Project, in.Kind, in.Name, in.NewProject)
			},
		)
		action(
			r,
			owner,
			method+" /projects/{project}/grants/{name}",
			verb+" a project's pipelines",
			func(ctx context.Context, in *struct {
				OnNamed
				NewProject
			}) error {
				return grant(ctx, in.Name, api.KindProject, in.Project, in.NewProject)
			},
		)
	}
}
