package projects

import (
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// NotGranted is the refusal of an object to a project that lacks a grant of it.
func NotGranted(project string, o Object) error {
	if o.Kind == api.KindProject {
		const message = "project %q has not granted %q its pipelines; " +
			"its owner can, in the web UI's settings or with `tideway projects grant %[1]s %[2]s`"
		return api.Forbidden(message, o.Name, project)
	}
	return api.Forbidden("%s is not granted to project %q", o, project)
}

// Granted reports whether a project is granted a shared object, or another project's pipelines.
func (s *Service) Granted(tx txn.Tx, project string, kind api.Kind, name string) (bool, error) {
	grants, err := tx.Rows.Grants(models.Grant{Project: project, Kind: kind, Name: name})
	return len(grants) > 0, err
}

// CheckGroup refuses a project a worker group that is shared, and not granted to it.
// It does not check trust, which a group that is not shared needs: see [Service.CheckTrust].
func (s *Service) CheckGroup(tx txn.Tx, project, group string) error {
	if group == "" || group == api.DefaultGroup {
		return nil
	}
	shared, err := tx.Rows.SharedObjects(api.KindWorkerGroup, group)
	if err != nil {
		return fmt.Errorf("look up worker group %q: %w", group, err)
	}
	if len(shared) == 0 {
		return nil
	}
	return s.CheckGrant(tx, project, Object{Kind: api.KindWorkerGroup, Name: group})
}

// CheckGrant refuses a project an object that it is not granted.
func (s *Service) CheckGrant(tx txn.Tx, project string, o Object) error {
	granted, err := s.Granted(tx, project, o.Kind, o.Name)
	if err != nil {
		return fmt.Errorf("read the grants of project %q: %w", project, err)
	}
	if !granted {
		return NotGranted(project, o)
	}
	return nil
}
