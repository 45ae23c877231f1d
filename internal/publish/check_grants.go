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

// grantCheck checks what a project's pipelines use of the server's and of other projects, where loading could not tell.
type grantCheck struct {
	s        *Service
	tx       txn.Tx
	caller   *api.Caller
	project  string
	settings pipeline.Settings
	dryRun   bool
}

// run refuses a pipeline that uses what its project is not granted.
// A caller who owns the other project too makes the grant by publishing.
func (c grantCheck) run(def *pipeline.Pipeline) error {
	forbid := func(err error) error {
		if api.Refused(err) {
			return api.Forbidden("pipeline %q: %v", def.Name, err)
		}
		return err
	}
	shared, err := c.tx.Rows.SharedObjects("", "")
	if err != nil {
		return err
	}
	for _, row := range shared {
		if err := c.checkSharedObject(def, projects.Object{Kind: row.Kind, Name: row.Name}); err != nil {
			return forbid(err)
		}
	}
	for _, link := range def.Links() {
		if err := c.checkLink(link); err != nil {
			return forbid(err)
		}
	}
	if c.dryRun {
		return nil
	}
	return c.grantWrites(def)
}

// checkSharedObject refuses a pipeline's use of a shared worker group or secret without a grant.
func (c grantCheck) checkSharedObject(def *pipeline.Pipeline, object projects.Object) error {
	switch object.Kind {
	case api.KindWorkerGroup:
		if object.UsedBy(def, c.settings) {
			return c.s.projects.CheckGroup(c.tx, c.project, object.Name)
		}
	case api.KindSecret:
		if !object.UsedBy(def, c.settings) && !c.settings.RefersToSecret(object.Name) {
			return nil
		}
		own, err := c.tx.Rows.Secret(c.project, object.Name)
		if err != nil || own != nil {
			return err
		}
		return c.s.projects.CheckSharedSecret(c.tx, c.project, object.Name)
	}
	return nil
}

// checkLink refuses a wait for, or a call of, another project's pipeline without a grant.
func (c grantCheck) checkLink(link pipeline.Link) error {
	if link.Project == "" || link.Project == c.project {
		return nil
	}
	if !c.caller.May(link.Project, api.Owner) {
		return c.s.projects.CheckGrant(c.tx, c.project, projects.Object{Kind: api.KindProject, Name: link.Project})
	}
	if c.dryRun {
		return nil
	}
	return models.Put(c.tx.Rows, &models.Grant{Project: c.project, Kind: api.KindProject, Name: link.Project})
}

// grantWrites lets a pipeline write the datasets of the other projects that its publisher owns:
// at once for those that it declares and that have an owner, and for the rest when a run writes them.
func (c grantCheck) grantWrites(def *pipeline.Pipeline) error {
	owned := projects.ProjectsWhere(c.caller, api.Owner)
	ownsOthers := owned == nil || slices.ContainsFunc(owned, func(project string) bool { return project != c.project })
	if !ownsOthers {
		return nil
	}
	publisher := &models.Publisher{Project: c.project, Pipeline: def.Name, Actor: c.caller.User, Owns: owned}
	if err := models.Put(c.tx.Rows, publisher); err != nil {
		return err
	}
	var declared []pipeline.Dataset
	for _, task := range def.Tasks {
		declared = append(declared, task.Writes...)
	}
	for _, dataset := range lineage.Distinct(declared) {
		rows, err := c.s.catalog.DatasetsNamed(c.tx, c.project, catalog.StaticPipeline{Def: def, Settings: c.settings}, dataset)
		if err != nil {
			return err
		}
		if len(rows) != 1 {
			continue
		}
		owner := rows[0].Owner
		if owner == "" || owner == c.project || !owned.Has(owner) {
			continue
		}
		if err := c.s.projects.GrantWrites(c.tx, c.project, owner); err != nil {
			return err
		}
	}
	return nil
}
