package control

import (
	"cmp"
	"maps"
	"os"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// SecretFromEnvironment finds a secret in its TIDEWAY_SECRET_ variable.
func SecretFromEnvironment(name string) (string, bool) { return os.LookupEnv(SecretVariable(name)) }

// SecretVariable names the environment variable that holds a secret.
func SecretVariable(name string) string {
	return "TIDEWAY_SECRET_" + strings.ToUpper(pipeline.EnvName(name))
}

// lookup answers a reference of the run.
func (l ledger) lookup(subject api.Subject, name string) (api.Found, error) {
	switch subject {
	case api.SubjectTask:
		return l.lookupTask(name)
	case api.SubjectPrev:
		return l.lookupPrev()
	}
	return l.lookupIn(l.run.Project, subject, name)
}

func (l ledger) lookupTask(name string) (api.Found, error) {
	if l.def.Task(name) == nil {
		return api.Found{}, nil
	}
	e, err := l.entry(name, 0)
	if err != nil {
		return api.Found{}, err
	}
	secrets, err := l.unseal(e.row.Secrets)
	if err != nil {
		return api.Found{}, api.Conflict("%v", err)
	}
	return api.Found{Task: &pipeline.Result{State: e.row.Seen(), Outputs: e.row.Outputs, Secrets: secrets}}, nil
}

func (l ledger) lookupPrev() (api.Found, error) {
	run, err := l.tx.PreviousSuccess(l.run.PipelineID, l.run.Time)
	if run == nil {
		return api.Found{}, err
	}
	date, err := calendar.ParseDate(run.Date)
	return api.Found{Prev: &pipeline.Prev{Date: date, Time: run.Time.Time().In(l.zone()), Outputs: run.Outputs}}, err
}

// lookupIn answers a reference to something of a project's.
func (d desk) lookupIn(project string, subject api.Subject, name string) (found api.Found, err error) {
	settings, err := d.settingsOf(project)
	if err != nil {
		return found, err
	}
	var ok bool
	switch subject {
	case api.SubjectSecret:
		found.Secret, err = d.secret(project, name)
		return found, err
	case api.SubjectConnection:
		found.Connection, ok = settings.Connections[name]
	case api.SubjectCalendar:
		found.Calendar, ok = settings.Calendars[name]
	}
	if !ok {
		return found, api.NotFound("project %q has, and is granted, no %s %q", project, subject, name)
	}
	return found, nil
}

// sourceIn answers references to a project's things, outside any run.
func (d desk) sourceIn(project string) pipeline.Source {
	return activities.Source(func(subject api.Subject, name string) (api.Found, error) { return d.lookupIn(project, subject, name) })
}

// lookupFor answers what only an attempt can ask, and then any reference of the run.
func (l ledger) lookupFor(ask api.Lookup) (api.Found, error) {
	found := api.Found{Pin: l.run.Pins[pinKey(ask.Subject, ask.Name)]}
	switch ask.Subject {
	case api.SubjectHistory:
		return l.history(ask.Ref)
	case api.SubjectUpload:
		if found.Pin != "" {
			return found, nil
		}
		// One that was missing when the run began can be uploaded, and the run retried.
		rows, err := l.tx.Uploads(l.run.Project, path.Clean(ask.Name))
		if len(rows) == 0 {
			return found, cmp.Or(err, api.NotFound("it has not been uploaded; upload it in the web UI's settings or with `tideway uploads put %s FILE %s`", l.run.Project, ask.Name))
		}
		return api.Found{Pin: rows[0].Digest}, nil
	case api.SubjectRepository:
		settings, err := l.settings()
		if found.Repository = settings.Repositories[ask.Name]; err == nil && found.Repository.URL == "" {
			err = api.NotFound("project %q has no repository %q", l.run.Project, ask.Name)
		}
		return found, err
	}
	return l.lookup(ask.Subject, ask.Name)
}

func (l ledger) history(ref api.Ref) (found api.Found, err error) {
	e, err := l.entry(ref.Task, ref.Item)
	if err != nil {
		return found, err
	}
	rows, err := l.tx.EarlierSuccesses(l.run, ref.Task, e.row.Position, api.MaxHistory)
	for _, row := range rows {
		// An item's place in the list may have been another's then.
		if maps.EqualFunc(row.ItemValues, e.row.ItemValues, func(a, b pipeline.Value) bool { return a.String() == b.String() }) {
			found.History = append(found.History, row.Outputs)
		}
	}
	return found, err
}
