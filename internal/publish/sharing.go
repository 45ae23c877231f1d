package publish

import (
	"context"
	"fmt"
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
	rows := s.db.Store.Read(ctx)
	objects, err := rows.SharedObjects("", "")
	if err != nil {
		return nil, err
	}
	shared := []api.Shared{}
	for _, object := range objects {
		grants, err := rows.Grants(models.Grant{Project: project, Kind: object.Kind, Name: object.Name})
		if err != nil {
			return nil, err
		}
		if project == "" || len(grants) > 0 {
			shared = append(shared, api.Shared{Kind: object.Kind, Name: object.Name, Projects: append([]string{}, projectsOf(grants)...)})
		}
	}
	return shared, nil
}

// Share creates or replaces an object of the server's. Its value is a secret's
// text, or else YAML as it would stand in project.yaml.
func (s *Service) Share(ctx context.Context, kind api.Kind, name, value string) error {
	if err := pipeline.CheckName(name); err != nil {
		return api.Invalid("%v", err)
	}
	if kind == api.KindWorkerGroup && name == api.DefaultGroup {
		return api.Invalid("the group %s belongs to every project", name)
	}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		row := &models.SharedObject{Kind: kind, Name: name}
		if err := s.setSharedValue(tx, row, auth.CallerOf(ctx).User, value); err != nil {
			return err
		}
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
		if err := s.projects.DropUnusedSharedSecrets(tx); err != nil {
			return err
		}
		grants, err := tx.Rows.Grants(models.Grant{Kind: kind, Name: name})
		if err != nil {
			return err
		}
		return s.followGrants(tx, projectsOf(grants)...)
	})
}

// setSharedValue gives a shared object its value. Secrets, and passwords typed into settings, are stored sealed.
func (s *Service) setSharedValue(tx txn.Tx, row *models.SharedObject, user, value string) error {
	switch row.Kind {
	case api.KindWorkerGroup: // it has only a name
		return nil
	case api.KindSecret:
		return s.projects.PutSecrets(tx, "", user, map[string]string{row.Name: value})
	}
	settings, err := s.parseShared(tx, row.Kind, row.Name, value)
	if err != nil {
		return err
	}
	passwords := map[string]string{}
	row.Settings = projects.SealSettings(settings, passwords)
	_, err = s.projects.PutTypedSecrets(tx, "", user, passwords, false)
	return err
}

// parseShared reads an object by loading a project that has nothing else. A schedule may name a shared calendar.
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
	indented := strings.ReplaceAll(value, "\n", "\n    ")
	tree := fstest.MapFS{
		"project.yaml":    {Data: fmt.Appendf(nil, "%s:\n  %q:\n    %s\n", key, name, indented)},
		"p.pipeline.yaml": {Data: []byte("tasks: [{name: a, noop: {}}]")},
	}
	project, problems := pipeline.Load(tree, pipeline.LoadOptions{Name: "shared", Granted: calendars})
	if problems.HasErrors() {
		messages := derive.Each(problems, func(problem pipeline.Diagnostic) string { return problem.Message })
		return pipeline.Settings{}, api.Invalid("%s", strings.Join(messages, "; "))
	}
	return project.Settings, nil
}

// checkIsShared refuses an object that the server does not have.
func checkIsShared(tx txn.Tx, object projects.Object) error {
	rows, err := tx.Rows.SharedObjects(object.Kind, object.Name)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return api.NotFound("there is no shared %s", object)
	}
	return nil
}

// Unshare deletes an object of the server's with its grants, unless it is in use.
func (s *Service) Unshare(ctx context.Context, kind api.Kind, name string) error {
	object := projects.Object{Kind: kind, Name: name}
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if err := checkIsShared(tx, object); err != nil {
			return err
		}
		if err := checkUnusedByShared(tx, object); err != nil {
			return err
		}
		grants, err := tx.Rows.Grants(models.Grant{Kind: kind, Name: name})
		if err != nil {
			return err
		}
		grantees := projectsOf(grants)
		if err := s.projects.CheckUnused(tx, object, grantees...); err != nil {
			return err
		}
		if kind == api.KindSecret {
			if err := tx.Rows.DeleteSecret("", name); err != nil {
				return err
			}
		}
		if err := models.Delete(tx.Rows, models.Grant{Kind: kind, Name: name}); err != nil {
			return err
		}
		if err := models.Delete(tx.Rows, models.SharedObject{Kind: kind, Name: name}); err != nil {
			return err
		}
		if err := s.projects.DropUnusedSharedSecrets(tx); err != nil {
			return err
		}
		return s.followGrants(tx, grantees...)
	})
}

// checkUnusedByShared refuses a secret or a calendar that another shared object uses.
func checkUnusedByShared(tx txn.Tx, object projects.Object) error {
	others, err := tx.Rows.SharedObjects("", "")
	if err != nil {
		return err
	}
	for _, other := range others {
		usesSecret := object.Kind == api.KindSecret && other.Settings.RefersToSecret(object.Name)
		usesCalendar := object.Kind == "calendar" && other.Settings.Schedules[other.Name].Calendar == object.Name
		if usesSecret || usesCalendar {
			return api.Conflict("%s is used by the shared %s", object, projects.Object{Kind: other.Kind, Name: other.Name})
		}
	}
	return nil
}
