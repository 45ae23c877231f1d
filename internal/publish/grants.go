package publish

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// grantByPublishing lets a pipeline write the datasets of the other projects that its publisher owns:
// at once for those that it declares and that have an owner, and for the rest when a run writes them.
func (s *Service) grantByPublishing(tx txn.Tx, caller *api.Caller, project string, p *pipeline.Pipeline, settings pipeline.Settings) error {
	owns := projects.ProjectsWhere(caller, api.Owner)
	if owns != nil && !slices.ContainsFunc(owns, func(other string) bool { return other != project }) {
		return nil
	}
	if err := models.Put(tx.Rows, &models.Publisher{Project: project, Pipeline: p.Name, Actor: caller.User, Owns: owns}); err != nil {
		return err
	}
	var declared []pipeline.Dataset
	for _, t := range p.Tasks {
		declared = append(declared, t.Writes...)
	}
	for _, wanted := range lineage.Distinct(declared) {
		rows, err := s.catalog.DatasetsNamed(tx, project, catalog.StaticPipeline{Pipeline: p, Settings: settings}, wanted)
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0].Owner == "" || rows[0].Owner == project || !owns.Has(rows[0].Owner) {
			continue
		}
		if err := s.projects.GrantWrites(tx, project, rows[0].Owner); err != nil {
			return err
		}
	}
	return nil
}

// checkGrants refuses a pipeline that uses what its project is not granted,
// where loading could not tell. Whoever owns the other project too grants it by publishing.
func (s *Service) checkGrants(
	tx txn.Tx,
	caller *api.Caller,
	project string,
	p *pipeline.Pipeline,
	settings pipeline.Settings,
	dryRun bool,
) error {
	shared, err := tx.Rows.SharedObjects("", "")
	for i := 0; i < len(shared) && err == nil; i++ {
		switch o := (projects.Object{Kind: shared[i].Kind, Name: shared[i].Name}); {
		case o.Kind == api.KindWorkerGroup && o.UsedBy(p, settings):
			err = s.projects.CheckGroup(tx, project, o.Name)
		case o.Kind == api.KindSecret && (o.UsedBy(p, settings) || settings.RefersToSecret(o.Name)):
			var own *models.Secret
			own, err = tx.Rows.Secret(project, o.Name)
			if own == nil && err == nil {
				err = s.projects.CheckSharedSecret(tx, project, o.Name)
			}
		}
	}
	for _, link := range p.Links() {
		switch {
		case err != nil, link.Project == "", link.Project == project:
		case !caller.May(link.Project, api.Owner):
			err = s.projects.CheckGrant(tx, project, projects.Object{Kind: api.KindProject, Name: link.Project})
		case !dryRun:
			err = models.Put(tx.Rows, &models.Grant{Project: project, Kind: api.KindProject, Name: link.Project})
		}
	}
	if api.Refused(err) {
		return api.Forbidden("pipeline %q: %v", p.Name, err)
	}
	if err != nil || dryRun {
		return err
	}
	return s.grantByPublishing(tx, caller, project, p, settings)
}
