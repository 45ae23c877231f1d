package projects

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// ProjectsWhere gives the projects in which a caller has a role. The nil set stands for every project.
func ProjectsWhere(caller *api.Caller, role api.Role) models.ProjectSet {
	if caller.May(api.EveryProject, role) {
		return nil
	}
	projects := models.ProjectSet{}
	for _, project := range derive.Keys(caller.Roles) {
		if caller.May(project, role) {
			projects = append(projects, project)
		}
	}
	return projects
}

// MayWrite reports whether lineage counts a project's writes to the datasets that the project owner owns.
func (s *Service) MayWrite(tx txn.Tx, project, owner string) (bool, error) {
	if owner == "" || owner == project {
		return true, nil
	}
	grants, err := tx.Rows.Grants(models.Grant{Project: project, Name: owner})
	return slices.ContainsFunc(grants, GrantsWrites), err
}

// GrantsWrites reports whether a grant lets a project write the datasets of the project that it names.
func GrantsWrites(g models.Grant) bool {
	return g.Kind == api.KindProject || g.Kind == api.KindDatasets
}

// GrantWrites lets a project write the datasets that the project owner owns.
func (s *Service) GrantWrites(tx txn.Tx, project, owner string) error {
	return models.Put(tx.Rows, &models.Grant{Project: project, Kind: api.KindDatasets, Name: owner})
}

// RevokeWrites stops a project's writes of an owner's datasets from counting, and from being waited for.
func (s *Service) RevokeWrites(tx txn.Tx, project, owner string) error {
	if err := models.Delete(tx.Rows, models.Grant{Project: project, Kind: api.KindDatasets, Name: owner}); err != nil {
		return err
	}
	publishers, err := tx.Rows.Publishers(project, "")
	if err != nil {
		return err
	}
	for i := range publishers {
		publishers[i].Revoked = lineage.Distinct(append(publishers[i].Revoked, owner))
	}
	if err := models.PutAll(tx.Rows, publishers); err != nil {
		return err
	}
	return tx.Rows.EndUngrantedWrites(owner, tx.Instant())
}

// narrowPublishers limits the rights that are recorded for a project's publishers to those that the caller has too.
// Else whoever changes the project could steer its writes under an earlier publisher's rights.
func (s *Service) narrowPublishers(tx txn.Tx, caller *api.Caller, project string) error {
	publishers, err := tx.Rows.Publishers(project, "")
	if err != nil {
		return err
	}
	owns := ProjectsWhere(caller, api.Owner)
	for i := range publishers {
		publishers[i].Owns = publishers[i].Owns.Intersection(owns)
	}
	return models.PutAll(tx.Rows, publishers)
}
