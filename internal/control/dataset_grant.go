package control

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// projectsWhere gives the projects in which a caller has a role.
func projectsWhere(caller *api.Caller, role api.Role) models.ProjectSet {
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

// mayWrite reports whether a project's writes of an owner's datasets count.
func (d desk) mayWrite(project, owner string) (bool, error) {
	if owner == "" || owner == project {
		return true, nil
	}
	grants, err := d.tx.Grants(models.Grant{Project: project, Name: owner})
	return slices.ContainsFunc(grants, grantsWrites), err
}

func grantsWrites(g models.Grant) bool {
	return g.Kind == api.KindProject || g.Kind == api.KindDatasets
}

func (d desk) grantWrites(project, owner string) error {
	return models.Put(d.tx, &models.Grant{Project: project, Kind: api.KindDatasets, Name: owner})
}

// revokeWrites stops a project's writes of an owner's datasets from counting, and from being waited for.
func (d desk) revokeWrites(project, owner string) error {
	if err := models.Delete(d.tx, models.Grant{Project: project, Kind: api.KindDatasets, Name: owner}); err != nil {
		return err
	}
	publishers, err := d.tx.Publishers(project, "")
	if err != nil {
		return err
	}
	for i := range publishers {
		publishers[i].Revoked = lineage.Distinct(append(publishers[i].Revoked, owner))
	}
	if err := models.PutAll(d.tx, publishers); err != nil {
		return err
	}
	return d.tx.EndUngrantedWrites(owner, d.instant())
}

// grantByPublishing lets a pipeline write the datasets of the other projects that its publisher owns:
// at once for those that it declares and that have an owner, and for the rest when a run writes them.
func (d desk) grantByPublishing(caller *api.Caller, project string, p *pipeline.Pipeline, settings pipeline.Settings) error {
	owns := projectsWhere(caller, api.Owner)
	if owns != nil && !slices.ContainsFunc(owns, func(other string) bool { return other != project }) {
		return nil
	}
	if err := models.Put(d.tx, &models.Publisher{Project: project, Pipeline: p.Name, Actor: caller.User, Owns: owns}); err != nil {
		return err
	}
	var declared []pipeline.Dataset
	for _, t := range p.Tasks {
		declared = append(declared, t.Writes...)
	}
	for _, wanted := range lineage.Distinct(declared) {
		rows, err := d.datasetsNamed(project, foresight{Pipeline: p, settings: settings}, wanted)
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0].Owner == "" || rows[0].Owner == project || !owns.Has(rows[0].Owner) {
			continue
		}
		if err := d.grantWrites(project, rows[0].Owner); err != nil {
			return err
		}
	}
	return nil
}

// narrowPublishers keeps someone who changes a project from steering its writes under an earlier publisher's rights.
func (d desk) narrowPublishers(caller *api.Caller, project string) error {
	publishers, err := d.tx.Publishers(project, "")
	if err != nil {
		return err
	}
	owns := projectsWhere(caller, api.Owner)
	for i := range publishers {
		publishers[i].Owns = publishers[i].Owns.Intersection(owns)
	}
	return models.PutAll(d.tx, publishers)
}

// takePublishersGrant grants the run's project an owner's datasets, if the run does what an owner of those published.
func (l ledger) takePublishersGrant(owner string) (bool, error) {
	if l.def.version.Root != "" { // whoever runs a folder in place has the whole data folder
		return true, l.grantWrites(l.run.Project, owner)
	}
	publishers, err := l.tx.Publishers(l.run.Project, l.run.Pipeline)
	if err != nil || len(publishers) == 0 {
		return false, err
	}
	publisher := publishers[0]
	if !publisher.Owns.Has(owner) || slices.Contains(publisher.Revoked, owner) {
		return false, nil
	}
	row, err := l.tx.PipelineByID(l.run.PipelineID)
	if err != nil || row.VersionID != l.run.VersionID {
		return false, err
	}
	// A parameter may name the dataset, so those that someone else has chosen are not covered.
	if len(l.run.Launch.Params) > 0 && l.run.Actor != publisher.Actor {
		user, err := l.tx.User(l.run.Actor)
		if err != nil || user != nil && !user.Admin {
			return false, err
		}
	}
	return true, l.grantWrites(l.run.Project, owner)
}
