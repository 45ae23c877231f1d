package control

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// object names something that pipelines use.
type object struct {
	kind api.Kind
	name string
}

func (o object) String() string {
	return fmt.Sprintf("%s %q", strings.ReplaceAll(string(o.kind), "_", " "), o.name)
}

// jsonOf is for searching what has come from JSON or will be stored as it, and so cannot fail.
func jsonOf[Value any](value Value) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// usedBy reports whether a pipeline names the object, itself or through its schedule or business date.
func (o object) usedBy(p *pipeline.Pipeline, settings pipeline.Settings) bool {
	clock, _ := p.Clock(settings) // one that is broken names nothing
	inTask := func(field func(*pipeline.Task) string) bool {
		return slices.ContainsFunc(p.Tasks, func(t *pipeline.Task) bool { return field(t) == o.name })
	}
	switch o.kind {
	case api.KindSecret:
		return p.Refs.Secret(o.name)
	case "connection":
		return slices.Contains(p.Refs.Connections, o.name)
	case "repository":
		return slices.ContainsFunc(p.Tasks, func(t *pipeline.Task) bool {
			return slices.ContainsFunc(t.Resources, func(r pipeline.Resource) bool { return r.Repository == o.name })
		})
	case api.KindWorkerGroup:
		return p.WorkerGroup == o.name || clock.Spec.WorkerGroup == o.name || inTask(func(t *pipeline.Task) string { return t.WorkerGroup })
	case "environment":
		return p.Environment == o.name || clock.Spec.Environment == o.name || inTask(func(t *pipeline.Task) string { return t.Environment })
	case "pool":
		return inTask(func(t *pipeline.Task) string { return t.Pool })
	case "schedule":
		return p.Schedule != nil && p.Schedule.Name == o.name
	case "calendar":
		return clock.Calendar == o.name || clock.Spec.Calendar == o.name
	case "alert_group":
		return p.Notify.Group == o.name || clock.Spec.AlertGroup == o.name
	}
	return false
}

// checkUnused refuses to let go of an object that any of some projects uses, and names the users.
func (d desk) checkUnused(o object, projects ...string) error {
	published, err := d.published(func(row *models.Pipeline) bool { return slices.Contains(projects, row.Project) })
	if err != nil {
		return err
	}
	var users []string
	for _, project := range projects {
		settings, err := d.settingsOf(project)
		if err != nil && !api.Refused(err) {
			return err
		}
		if o.kind == api.KindSecret && mentionsSecret(jsonOf(settings), o.name) {
			users = append(users, "the settings of "+project)
		}
		for _, p := range published[project] {
			if o.usedBy(p, settings) {
				users = append(users, project+"/"+p.Name)
			}
		}
	}
	if len(users) > 0 {
		return api.Conflict("%s is used by %s", o, abridge(users))
	}
	return nil
}

func notGranted(project string, o object) error {
	if o.kind == api.KindProject {
		return api.Forbidden("project %q has not granted %q its pipelines; its owner can, in the web UI's settings or with `tideway projects grant %[1]s %[2]s`", o.name, project)
	}
	return api.Forbidden("%s is not granted to project %q", o, project)
}

func (d desk) granted(project string, kind api.Kind, name string) (bool, error) {
	grants, err := d.tx.Grants(models.Grant{Project: project, Kind: kind, Name: name})
	return len(grants) > 0, err
}

// checkGroup lets any project use a worker group, until an administrator shares it.
func (d desk) checkGroup(project, group string) error {
	if group == "" || group == api.DefaultGroup {
		return nil
	}
	if shared, err := d.tx.SharedObjects(api.KindWorkerGroup, group); len(shared) == 0 {
		return err
	}
	return d.checkGrant(project, object{api.KindWorkerGroup, group})
}

func (d desk) checkGrant(project string, o object) error {
	if ok, err := d.granted(project, o.kind, o.name); !ok {
		return cmp.Or(err, notGranted(project, o))
	}
	return nil
}

// linked finds a pipeline that the run calls or waits for.
func (l ledger) linked(name string) (*models.Pipeline, error) {
	project, name := pipeline.SplitName(name)
	if project = cmp.Or(project, l.run.Project); project != l.run.Project {
		if err := l.checkGrant(l.run.Project, object{api.KindProject, project}); err != nil {
			return nil, err
		}
	}
	return l.pipeline(project, name)
}

// checkGrants refuses a pipeline that uses what its project is not granted,
// where loading could not tell. Whoever owns the other project too grants it by publishing.
func (d desk) checkGrants(caller *api.Caller, project string, p *pipeline.Pipeline, settings pipeline.Settings, dryRun bool) error {
	shared, err := d.tx.SharedObjects("", "")
	for i := 0; i < len(shared) && err == nil; i++ {
		switch o := (object{shared[i].Kind, shared[i].Name}); {
		case o.kind == api.KindWorkerGroup && o.usedBy(p, settings):
			err = d.checkGroup(project, o.name)
		case o.kind == api.KindSecret && (o.usedBy(p, settings) || mentionsSecret(jsonOf(settings), o.name)):
			var own *models.Secret
			if own, err = d.tx.Secret(project, o.name); own == nil && err == nil {
				err = d.checkSharedSecret(project, o.name)
			}
		}
	}
	for _, link := range p.Links() {
		switch {
		case err != nil, link.Project == "", link.Project == project:
		case !caller.May(link.Project, api.Owner):
			err = d.checkGrant(project, object{api.KindProject, link.Project})
		case !dryRun:
			err = models.Put(d.tx, &models.Grant{Project: project, Kind: api.KindProject, Name: link.Project})
		}
	}
	if api.Refused(err) {
		return api.Forbidden("pipeline %q: %v", p.Name, err)
	}
	if err != nil || dryRun {
		return err
	}
	return d.grantByPublishing(caller, project, p, settings)
}

// checkGrants refuses an attempt that needs something which its project has lost since it was published.
func (e entry) checkGrants() error {
	environment := cmp.Or(e.run.Launch.Environment, e.task.Environment, e.def.Environment)
	if environment != "" || e.pool(e.task) != "" {
		settings, err := e.settings()
		if err != nil {
			return err
		}
		if _, ok := settings.Environments[environment]; !ok && environment != "" {
			return api.Forbidden("project %q no longer has, or is no longer granted, environment %q", e.run.Project, environment)
		}
		if _, ok := settings.Pools[e.task.Pool]; !ok && e.pool(e.task) != "" {
			// One that has merely left the project limits nothing.
			if shared, err := e.tx.SharedObjects("pool", e.task.Pool); len(shared) > 0 || err != nil {
				return cmp.Or(err, notGranted(e.run.Project, object{"pool", e.task.Pool}))
			}
		}
	}
	if err := e.checkWorkerTrust(); err != nil {
		return err
	}
	return e.checkGroup(e.run.Project, e.group(e.task))
}
