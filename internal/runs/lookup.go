package runs

import (
	"cmp"
	"path"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// lookup answers a reference of the run.
func (r Run) lookup(subject api.Subject, name string) (api.Found, error) {
	switch subject {
	case api.SubjectTask:
		return r.lookupTask(name)
	case api.SubjectPrev:
		return r.lookupPrev()
	}
	return r.s.projects.Lookup(r.Tx, r.Row.Project, subject, name)
}

func (r Run) lookupTask(name string) (api.Found, error) {
	if r.Def.Task(name) == nil {
		return api.Found{}, nil
	}
	t, err := r.Task(name, 0)
	if err != nil {
		return api.Found{}, err
	}
	secrets, err := r.s.projects.Unseal(t.Row.Secrets)
	if err != nil {
		return api.Found{}, api.Conflict("%v", err)
	}
	return api.Found{Task: &pipeline.Result{State: t.Row.Seen(), Outputs: t.Row.Outputs, Secrets: secrets}}, nil
}

func (r Run) lookupPrev() (api.Found, error) {
	run, err := r.Tx.Rows.PreviousSuccess(r.Row.PipelineID, r.Row.Series, r.Row.Time)
	if run == nil {
		return api.Found{}, err
	}
	date, err := calendar.ParseDate(run.Date)
	return api.Found{Prev: &pipeline.Prev{Date: date, Time: run.Time.Time().In(r.zone()), Outputs: run.Outputs}}, err
}

// lookupFor answers what only an attempt can ask, and then any reference of the run.
func (r Run) lookupFor(ask api.Lookup) (api.Found, error) {
	found := api.Found{Pin: r.Row.Pins[pinKey(ask.Subject, ask.Name)]}
	switch ask.Subject {
	case api.SubjectHistory:
		return r.history(ask.Ref)
	case api.SubjectUpload:
		if found.Pin != "" {
			return found, nil
		}
		// One that was missing when the run began can be uploaded, and the run retried.
		rows, err := r.Tx.Rows.Uploads(r.Row.Project, path.Clean(ask.Name))
		if len(rows) == 0 {
			return found, cmp.Or(
				err,
				api.NotFound(
					"it has not been uploaded; upload it in the web UI's settings or with `tideway uploads put %s FILE %s`",
					r.Row.Project,
					ask.Name,
				),
			)
		}
		return api.Found{Pin: rows[0].Digest}, nil
	case api.SubjectRepository:
		settings, err := r.Settings()
		found.Repository = settings.Repositories[ask.Name]
		if err == nil && found.Repository.URL == "" {
			err = api.NotFound("project %q has no repository %q", r.Row.Project, ask.Name)
		}
		return found, err
	}
	return r.lookup(ask.Subject, ask.Name)
}

func (r Run) history(ref api.Ref) (found api.Found, err error) {
	t, err := r.Task(ref.Task, ref.Item)
	if err != nil {
		return found, err
	}
	caller := t.asCaller()
	series, whole := caller.ItemSeries()
	rows, err := r.Tx.Rows.EarlierSuccesses(r.Row, t.Row, whole, api.MaxHistory)
	for _, row := range rows {
		caller.Item = row.ItemValues
		if earlier, _ := caller.ItemSeries(); earlier == series { // its place in the list may have been another's then
			found.History = append(found.History, row.Outputs)
		}
	}
	return found, err
}
