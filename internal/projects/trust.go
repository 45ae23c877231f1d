package projects

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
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
	return s.db.Write(ctx, func(tx txn.Tx) error {
		if err := s.checkProjectIsExpected(tx, project); err != nil {
			return err
		}
		return models.Put(tx.Rows, &models.Trust{Project: project, Trusted: trusted, Actor: auth.CallerOf(ctx).User, Updated: tx.Instant()})
	})
}

// checkProjectIsExpected refuses a name that has neither a project nor members, so that a misspelt name does not pass for success.
func (s *Service) checkProjectIsExpected(tx txn.Tx, project string) error {
	members, err := tx.Rows.Members(models.Member{Project: project})
	if err != nil || len(members) > 0 {
		return err
	}
	_, err = s.FindProject(tx, project)
	return err
}

// NoteChange ends the trust in a project when anyone but an administrator changes it, unless an
// administrator has decided on its trust. It belongs in every write that changes what a project's tasks
// run or read. An administrator's token that is limited to a project or a role is not an administrator.
func (s *Service) NoteChange(tx txn.Tx, caller *api.Caller, project string) error {
	if caller.Admin {
		return nil
	}
	if err := s.narrowPublishers(tx, caller, project); err != nil {
		return err
	}
	trust, err := tx.Rows.Trust(project)
	if err != nil || trust != nil {
		return err
	}
	return models.Put(tx.Rows, &models.Trust{Project: project, Actor: caller.User, Updated: tx.Instant()})
}

// Trusted reports whether an administrator has trusted a project, or only administrators have changed it.
func (s *Service) Trusted(tx txn.Tx, project string) (bool, error) {
	trust, err := tx.Rows.Trust(project)
	if err != nil {
		return false, err
	}
	return trust == nil || trust.Trusted, nil
}

// CheckTrust refuses something of the server's to a project that is not trusted.
func (s *Service) CheckTrust(tx txn.Tx, project, what string) error {
	trusted, err := s.Trusted(tx, project)
	if err != nil || trusted {
		return err
	}
	const message = "project %q is not trusted, so it may not use %s; an administrator can run `tideway projects trust %[1]s`"
	return api.Forbidden(message, project, what)
}

// readSecretVariable reads a secret from the server's environment. An object that
// the project is granted brings the variables that it refers to.
func (s *Service) readSecretVariable(tx txn.Tx, project, name string) (value string, found bool, err error) {
	value, found = s.secretVariable(name)
	if !found {
		return "", false, nil
	}
	err = s.CheckTrust(tx, project, "the server's variable "+SecretVariable(name))
	if api.Refused(err) && s.CheckSharedSecret(tx, project, name) == nil {
		err = nil
	}
	if err != nil {
		return "", false, err
	}
	return value, true, nil
}
