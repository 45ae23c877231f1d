package runs

import (
	"cmp"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/models"
)

// checkWorkerTrust refuses a task of an untrusted project, unless its worker group
// is shared. Whether the project is granted that group is for checkGroup to say.
func (t Task) checkWorkerTrust() error {
	if onServer(t.Def) || t.Def.Kind == pipeline.KindNoop {
		return nil
	}
	group := t.Run.Group(t.Def)
	if group == api.DefaultGroup {
		return t.s.projects.CheckTrust(t.Tx, t.Run.Row.Project, "the built-in worker or any other in the group default")
	}
	shared, err := t.Tx.Rows.SharedObjects(api.KindWorkerGroup, group)
	if err != nil || len(shared) > 0 {
		return err
	}
	return t.s.projects.CheckTrust(t.Tx, t.Run.Row.Project, "the unshared "+projects.Object{Kind: api.KindWorkerGroup, Name: group}.String())
}

// failIfUntrusted fails a task before it is sent to a group, where it might wait for a worker only to be refused.
func (t Task) failIfUntrusted() (api.Status, error) {
	refusal := t.checkWorkerTrust()
	if !api.Refused(refusal) || t.Row.State.Ended() {
		return api.Status{State: pipeline.Running}, refusal
	}
	return api.Status{State: pipeline.Failed}, t.fail(refusal.Error())
}

// endIfUntrusted ends an open attempt that is claimed again after its project lost trust,
// since the claim would hand the worker the project's newest settings.
func (t Task) endIfUntrusted(a *models.Attempt) error {
	if a.Ended > 0 {
		return nil
	}
	refusal := t.checkWorkerTrust()
	switch {
	case !api.Refused(refusal):
		return refusal
	case a.Polled || a.Worker == "": // nothing of it is running
		return t.endAttempt(a, api.Outcome{State: pipeline.Failed, Error: refusal.Error(), Final: true})
	}
	return t.loseAttempt(a, refusal.Error())
}

// checkLookupTrust keeps what an editor has just changed from an attempt that the built-in worker had already begun.
func (r Run) checkLookupTrust(subject api.Subject) error {
	switch subject {
	case api.SubjectConnection, api.SubjectRepository, api.SubjectUpload, api.SubjectSecret:
		return r.s.projects.CheckTrust(r.Tx, r.Row.Project, "the built-in worker")
	}
	return nil
}

// linked finds a pipeline that the run calls or waits for.
func (r Run) linked(name string) (*models.Pipeline, error) {
	project, name := pipeline.SplitName(name)
	project = cmp.Or(project, r.Row.Project)
	if project != r.Row.Project {
		if err := r.s.projects.CheckGrant(r.Tx, r.Row.Project, projects.Object{Kind: api.KindProject, Name: project}); err != nil {
			return nil, err
		}
	}
	return r.s.projects.FindPipeline(r.Tx, project, name)
}

// checkGrants refuses an attempt that needs something which its project has lost since it was published.
func (t Task) checkGrants() error {
	environment := cmp.Or(t.Run.Row.Launch.Environment, t.Def.Environment, t.Run.Def.Environment)
	if environment != "" || t.Run.pool(t.Def) != "" {
		settings, err := t.Run.Settings()
		if err != nil {
			return err
		}
		if _, ok := settings.Environments[environment]; !ok && environment != "" {
			return api.Forbidden("project %q no longer has, or is no longer granted, environment %q", t.Run.Row.Project, environment)
		}
		if _, ok := settings.Pools[t.Def.Pool]; !ok && t.Run.pool(t.Def) != "" {
			// One that has merely left the project limits nothing.
			if shared, err := t.Tx.Rows.SharedObjects("pool", t.Def.Pool); len(shared) > 0 || err != nil {
				return cmp.Or(err, projects.NotGranted(t.Run.Row.Project, projects.Object{Kind: "pool", Name: t.Def.Pool}))
			}
		}
	}
	if err := t.checkWorkerTrust(); err != nil {
		return err
	}
	return t.s.projects.CheckGroup(t.Tx, t.Run.Row.Project, t.Run.Group(t.Def))
}
