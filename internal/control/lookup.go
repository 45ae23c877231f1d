package control

import (
	"errors"
	"os"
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

// mistake is an error in a pipeline or its values. It fails a task, where any
// other error is the platform's and only delays it.
type mistake struct{ error }

func asMistake(err error) (string, bool) {
	if m, ok := errors.AsType[mistake](err); ok {
		return m.Error(), true
	}
	return "", false
}

// evaluate lets use expand the entry's references, without secrets. Its error
// comes back as a mistake, unless the database caused it.
func (e entry) evaluate(use func(*pipeline.Scope) error) error {
	settings, err := e.settings()
	if err != nil {
		return err
	}
	return e.evaluateWith(e.inputs(settings), use)
}

func (l ledger) evaluateWith(in pipeline.Inputs, use func(*pipeline.Scope) error) error {
	var fault error
	err := use(pipeline.NewScope(in, activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		found, err := l.lookup(subject, name)
		if err != nil && !api.Refused(err) {
			fault = err
		}
		return found, err
	}), nil))
	if fault == nil && err != nil {
		return mistake{err}
	}
	return fault
}
