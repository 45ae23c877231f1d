package control

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Whoever can change a project can run any code wherever its tasks run. So what
// is open to every project (the built-in worker, unshared worker groups and the
// server's secret variables) is open only to those that an administrator answers for.

// SetTrust trusts a project with whatever its editors will publish, or takes that back.
// The project need not exist yet.
func (s *Service) SetTrust(ctx context.Context, project string, trusted bool) error {
	if err := pipeline.CheckName(project); err != nil {
		return api.Invalid("%v", err)
	}
	return s.write(ctx, func(d desk) error {
		if err := d.checkProjectIsExpected(project); err != nil {
			return err
		}
		return models.Put(d.tx, &models.Trust{Project: project, Trusted: trusted, Actor: CallerOf(ctx).User, Updated: d.instant()})
	})
}

// checkProjectIsExpected refuses a name that has neither a project nor members, so that a slip does not pass for success.
func (d desk) checkProjectIsExpected(project string) error {
	members, err := d.tx.Members(models.Member{Project: project})
	if err != nil || len(members) > 0 {
		return err
	}
	_, err = d.project(project)
	return err
}

// noteChange belongs in every write that changes what a project's tasks run or read.
// An administrator's token that is limited to a project or a role is not an administrator.
func (d desk) noteChange(caller *api.Caller, project string) error {
	if caller.Admin {
		return nil
	}
	if err := d.narrowPublishers(caller, project); err != nil {
		return err
	}
	trust, err := d.tx.Trust(project)
	if err != nil || trust != nil {
		return err
	}
	return models.Put(d.tx, &models.Trust{Project: project, Actor: caller.User, Updated: d.instant()})
}

func (d desk) trusted(project string) (bool, error) {
	trust, err := d.tx.Trust(project)
	if err != nil {
		return false, err
	}
	return trust == nil || trust.Trusted, nil
}

// checkTrust refuses something of the server's to a project that is not trusted.
func (d desk) checkTrust(project, what string) error {
	trusted, err := d.trusted(project)
	if err != nil || trusted {
		return err
	}
	return api.Forbidden("project %q is not trusted, so it may not use %s; an administrator can run `tideway projects trust %[1]s`", project, what)
}

// checkWorkerTrust refuses a task of an untrusted project, unless its worker group
// is shared. Whether the project is granted that group is for checkGroup to say.
func (e entry) checkWorkerTrust() error {
	if onServer(e.task) || e.task.Kind == pipeline.KindNoop {
		return nil
	}
	group := e.group(e.task)
	if group == api.DefaultGroup {
		return e.checkTrust(e.run.Project, "the built-in worker or any other in the group default")
	}
	shared, err := e.tx.SharedObjects(api.KindWorkerGroup, group)
	if err != nil || len(shared) > 0 {
		return err
	}
	return e.checkTrust(e.run.Project, "the unshared "+object{api.KindWorkerGroup, group}.String())
}

// failIfUntrusted fails a task before it is sent to a group, where it might wait for a worker only to be refused.
func (e entry) failIfUntrusted() (api.Status, error) {
	refusal := e.checkWorkerTrust()
	if !api.Refused(refusal) || e.row.State.Ended() {
		return api.Status{State: pipeline.Running}, refusal
	}
	return api.Status{State: pipeline.Failed}, e.fail(refusal.Error())
}

// endIfUntrusted ends an open attempt that is claimed again after its project lost trust,
// since the claim would hand the worker the project's newest settings.
func (e entry) endIfUntrusted(a *models.Attempt) error {
	if a.Ended > 0 {
		return nil
	}
	refusal := e.checkWorkerTrust()
	switch {
	case !api.Refused(refusal):
		return refusal
	case a.Worker == "": // a poll, of which nothing is running
		return e.conclude(a, api.Outcome{State: pipeline.Failed, Error: refusal.Error(), Final: true})
	}
	return e.lose(a, refusal.Error())
}

// checkLookupTrust keeps what an editor has just changed from an attempt that the built-in worker had already begun.
func (l ledger) checkLookupTrust(subject api.Subject) error {
	switch subject {
	case api.SubjectConnection, api.SubjectRepository, api.SubjectUpload, api.SubjectSecret:
		return l.checkTrust(l.run.Project, "the built-in worker")
	}
	return nil
}

// secretVariable reads a secret from the server's environment. An object that
// the project is granted brings the variables that it refers to.
func (d desk) secretVariable(project, name string) (value string, found bool, err error) {
	value, found = d.o.Secret(name)
	if !found {
		return "", false, nil
	}
	err = d.checkTrust(project, "the server's variable "+SecretVariable(name))
	if api.Refused(err) && d.checkSharedSecret(project, name) == nil {
		err = nil
	}
	if err != nil {
		return "", false, err
	}
	return value, true, nil
}
