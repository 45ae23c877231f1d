package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// settingsKeys gives the key in project.yaml of each kind that has one.
var settingsKeys = map[api.Kind]string{
	"connection": "connections", "environment": "environments", "pool": "pools", "calendar": "calendars",
	"schedule": "schedules", "alert_group": "alert_groups", "repository": "repositories",
}

// Shared lists the server's objects with the projects that they are granted to, or just one project's.
func (s *Service) Shared(ctx context.Context, project string) ([]api.Shared, error) {
	tx := s.db.Store.Read(ctx)
	objects, err := tx.SharedObjects("", "")
	shared := []api.Shared{}
	for i := 0; i < len(objects) && err == nil; i++ {
		var grants []models.Grant
		grants, err = tx.Grants(models.Grant{Project: project, Kind: objects[i].Kind, Name: objects[i].Name})
		if project == "" || len(grants) > 0 {
			shared = append(shared, api.Shared{Kind: objects[i].Kind, Name: objects[i].Name, Projects: append([]string{}, projectsOf(grants)...)})
		}
	}
	return shared, err
}

func projectsOf(grants []models.Grant) []string {
	return derive.Each(grants, func(g models.Grant) string { return g.Project })
}

// Share creates or replaces an object of the server's. Its value is a secret's
// text, or else YAML as it would stand in project.yaml.
func (s *Service) Share(ctx context.Context, kind api.Kind, name, value string) error {
	if err := pipeline.CheckName(name); err != nil {
		return api.Invalid("%v", err)
	} else if kind == api.KindWorkerGroup && name == api.DefaultGroup {
		return api.Invalid("the group %s belongs to every project", name)
	}
	return s.db.Write(ctx, func(tx txn.Tx) (err error) {
		row, secrets := &models.SharedObject{Kind: kind, Name: name}, map[string]string{}
		switch kind {
		case api.KindWorkerGroup:
		case api.KindSecret:
			secrets[name] = value
		default:
			if row.Settings, err = s.parseShared(tx, kind, name, value); err != nil {
				return err
			}
			typed := map[string]string{}
			row.Settings = projects.SealSettings(row.Settings, typed)
			if _, err := s.projects.PutTypedSecrets(tx, "", auth.CallerOf(ctx).User, typed, false); err != nil {
				return err
			}
		}
		if err := errors.Join(s.projects.PutSecrets(tx, "", auth.CallerOf(ctx).User, secrets), models.Put(tx.Rows, row)); err != nil {
			return err
		}
		if err := s.projects.DropUnusedSharedSecrets(tx); err != nil {
			return err
		}
		grants, err := tx.Rows.Grants(models.Grant{Kind: kind, Name: name})
		if err != nil {
			return err
		}
		return s.refresh(tx, projectsOf(grants)...)
	})
}

// parseShared reads an object by loading a project that has nothing else.
func (s *Service) parseShared(tx txn.Tx, kind api.Kind, name, value string) (pipeline.Settings, error) {
	key, ok := settingsKeys[kind]
	if !ok {
		return pipeline.Settings{}, api.Invalid("a %s cannot be shared", kind)
	}
	objects, err := tx.Rows.SharedObjects("calendar", "")
	if err != nil {
		return pipeline.Settings{}, err
	}
	calendars := projects.MergeShared(objects)
	if kind == "calendar" {
		delete(calendars.Calendars, name)
	}
	project, problems := pipeline.Load(fstest.MapFS{
		"project.yaml": {
			Data: fmt.Appendf(nil, "%s:\n  %s:\n    %s\n", key, strconv.Quote(name), strings.ReplaceAll(value, "\n", "\n    ")),
		},
		"p.pipeline.yaml": {Data: []byte("tasks: [{name: a, noop: {}}]")},
	}, pipeline.LoadOptions{Name: "shared", Granted: calendars})
	if problems.HasErrors() {
		messages := derive.Each(problems, func(p pipeline.Diagnostic) string { return p.Message })
		return project.Settings, api.Invalid("%s", strings.Join(messages, "; "))
	}
	return project.Settings, nil
}

// refresh has projects follow a change in what they are granted.
func (s *Service) refresh(tx txn.Tx, projects ...string) error {
	for _, project := range projects {
		if err := s.revise(tx, project); api.Refused(err) { // it has not been applied yet
			continue
		} else if err != nil {
			return err
		}
		// The revision may yet be undone, so the cache must not see it.
		row, err := s.projects.FindProject(tx, project)
		if err != nil {
			return err
		}
		settings, err := s.projects.WithGranted(tx, project, row.Settings)
		if err != nil {
			return err
		}
		rows, err := tx.Rows.Pipelines(models.PipelineFilter{Project: project})
		for i := 0; i < len(rows) && err == nil; i++ {
			err = s.schedules.FollowSettings(tx, &rows[i], settings)
		}
		if err != nil {
			return err
		}
	}
	return s.runs.RefillPools(tx)
}

func (s *Service) checkShared(tx txn.Tx, o projects.Object) error {
	if found, err := tx.Rows.SharedObjects(o.Kind, o.Name); len(found) == 0 {
		return cmp.Or(err, api.NotFound("there is no shared %s", o))
	}
	return nil
}

// Unshare deletes an object of the server's, unless it is in use.
func (s *Service) Unshare(ctx context.Context, kind api.Kind, name string) error {
	o := projects.Object{Kind: kind, Name: name}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		grants, grantsErr := tx.Rows.Grants(models.Grant{Kind: kind, Name: name})
		others, othersErr := tx.Rows.SharedObjects("", "")
		if err := cmp.Or(grantsErr, othersErr, s.checkShared(tx, o)); err != nil {
			return err
		}
		for _, other := range others {
			if kind == api.KindSecret && other.Settings.RefersToSecret(name) ||
				kind == "calendar" && other.Settings.Schedules[other.Name].Calendar == name {
				return api.Conflict("%s is used by the shared %s", o, projects.Object{Kind: other.Kind, Name: other.Name})
			}
		}
		err := s.projects.CheckUnused(tx, o, projectsOf(grants)...)
		if err == nil && kind == api.KindSecret {
			err = tx.Rows.DeleteSecret("", name)
		}
		if err != nil {
			return err
		}
		if err := errors.Join(
			models.Delete(tx.Rows, models.Grant{Kind: kind, Name: name}),
			models.Delete(tx.Rows, models.SharedObject{Kind: kind, Name: name}),
		); err != nil {
			return err
		}
		if err := s.projects.DropUnusedSharedSecrets(tx); err != nil {
			return err
		}
		return s.refresh(tx, projectsOf(grants)...)
	})
}

// Grant lets a project use a shared object or another project's pipelines, or stops it at once.
// The project need not exist yet, since one that uses them could not be published without the grant.
func (s *Service) Grant(ctx context.Context, project string, kind api.Kind, name string, granted bool) error {
	if err := cmp.Or(pipeline.CheckName(project), pipeline.CheckName(name)); err != nil {
		return api.Invalid("%v", err)
	}
	grant, o := models.Grant{Project: project, Kind: kind, Name: name}, projects.Object{Kind: kind, Name: name}
	return s.db.Write(ctx, func(tx txn.Tx) (err error) {
		if kind != api.KindProject {
			err = s.checkShared(tx, o)
		}
		switch {
		case err != nil:
		case !granted:
			err = models.Delete(tx.Rows, grant)
			if err == nil && kind == api.KindProject {
				err = s.projects.RevokeWrites(tx, project, name)
			}
		default:
			if err = s.checkNameIsFree(tx, project, o); err == nil {
				err = models.Put(tx.Rows, &grant)
			}
		}
		if err != nil {
			return err
		}
		return s.refresh(tx, project)
	})
}

func (s *Service) checkNameIsFree(tx txn.Tx, project string, o projects.Object) error {
	row, err := tx.Rows.Project(project)
	if err != nil {
		row = &models.Project{}
	}
	secret, secretErr := tx.Rows.Secret(project, o.Name)
	if err := errors.Join(txn.Ignore(err, models.ErrNotFound), secretErr); err != nil {
		return err
	}
	if o.DefinedIn(row.Settings) || o.Kind == api.KindSecret && secret != nil {
		return api.Conflict("project %q has a %s of its own", project, o)
	}
	return nil
}

// Grantees lists the projects that may use a project's pipelines, or only write its datasets.
func (s *Service) Grantees(ctx context.Context, project string) ([]string, error) {
	grants, err := s.db.Store.Read(ctx).Grants(models.Grant{Name: project})
	grants = slices.DeleteFunc(grants, func(g models.Grant) bool { return !projects.GrantsWrites(g) })
	return slices.Compact(projectsOf(grants)), err
}
