package projects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Object names something that pipelines use.
type Object struct {
	Kind api.Kind
	Name string
}

// String names the object in a message, as in: alert group "oncall".
func (o Object) String() string {
	return fmt.Sprintf("%s %q", strings.ReplaceAll(string(o.Kind), "_", " "), o.Name)
}

// DefinedIn reports whether some settings define the object. They define no secret, worker group or project.
func (o Object) DefinedIn(settings pipeline.Settings) bool {
	var defined bool
	switch o.Kind {
	case "connection":
		_, defined = settings.Connections[o.Name]
	case "environment":
		_, defined = settings.Environments[o.Name]
	case "pool":
		_, defined = settings.Pools[o.Name]
	case "calendar":
		_, defined = settings.Calendars[o.Name]
	case "schedule":
		_, defined = settings.Schedules[o.Name]
	case "alert_group":
		_, defined = settings.AlertGroups[o.Name]
	case "repository":
		_, defined = settings.Repositories[o.Name]
	}
	return defined
}

// UsedBy reports whether a pipeline names the object, itself or through its schedule or business date.
func (o Object) UsedBy(p *pipeline.Pipeline, settings pipeline.Settings) bool {
	clock, _ := p.Clock(settings) // one that is broken names nothing
	inTask := func(field func(*pipeline.Task) string) bool {
		return slices.ContainsFunc(p.Tasks, func(t *pipeline.Task) bool { return field(t) == o.Name })
	}
	switch o.Kind {
	case api.KindSecret:
		return p.Refs.Secret(o.Name)
	case "connection":
		return slices.Contains(p.Refs.Connections, o.Name)
	case "repository":
		return slices.ContainsFunc(p.Tasks, func(t *pipeline.Task) bool {
			return slices.ContainsFunc(t.Resources, func(r pipeline.Resource) bool { return r.Repository == o.Name })
		})
	case api.KindWorkerGroup:
		return p.WorkerGroup == o.Name || clock.Spec.WorkerGroup == o.Name || inTask(func(t *pipeline.Task) string { return t.WorkerGroup })
	case "environment":
		return p.Environment == o.Name || clock.Spec.Environment == o.Name || inTask(func(t *pipeline.Task) string { return t.Environment })
	case "pool":
		return inTask(func(t *pipeline.Task) string { return t.Pool })
	case "schedule":
		return p.Schedule != nil && p.Schedule.Name == o.Name
	case "calendar":
		return clock.Calendar == o.Name || clock.Spec.Calendar == o.Name
	case "alert_group":
		return p.Notify.Group == o.Name || clock.Spec.AlertGroup == o.Name
	}
	return false
}

// CheckUnused refuses if any of some projects uses an object, and names the pipelines and settings that do.
func (s *Service) CheckUnused(tx txn.Tx, o Object, projects ...string) error {
	published, err := s.Published(tx, func(row *models.Pipeline) bool { return slices.Contains(projects, row.Project) })
	if err != nil {
		return err
	}
	var users []string
	for _, project := range projects {
		settings, err := s.Settings(tx, project)
		if err != nil && !api.Refused(err) {
			return err
		}
		if o.Kind == api.KindSecret && settings.RefersToSecret(o.Name) {
			users = append(users, "the settings of "+project)
		}
		for _, p := range published[project] {
			if o.UsedBy(p, settings) {
				users = append(users, project+"/"+p.Name)
			}
		}
	}
	if len(users) > 0 {
		return api.Conflict("%s is used by %s", o, txn.Abridge(users))
	}
	return nil
}
