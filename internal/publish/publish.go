package publish

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// publication is a release on its way into the database.
type publication struct {
	s  *Service
	tx txn.Tx
	release
	row      *models.Project
	existing []models.Pipeline
	settings pipeline.Settings // all that the project may use once it is published
}

func (s *Service) publish(tx txn.Tx, r release, applied *api.Applied) (err error) {
	p := publication{s: s, tx: tx, release: r}
	name := r.loaded.Name
	p.row, err = tx.Rows.Project(name)
	if errors.Is(err, models.ErrNotFound) {
		p.row, p.keepsSettings = &models.Project{Name: name}, false
	} else if err != nil {
		return err
	}
	if err := txn.CheckETag(r.IfMatch, "project "+name, p.row.Revision); err != nil {
		return err
	}
	if r.base != nil && r.base.project.Revision != p.row.Revision {
		return errProjectChanged
	}
	if p.existing, err = tx.Rows.Pipelines(models.PipelineFilter{Project: name}); err != nil {
		return err
	}
	own, writtenPools := p.withResizedPools()
	if p.keepsSettings {
		own = p.row.Settings
	}
	if p.settings, err = s.projects.WithGranted(tx, name, own); err != nil {
		return err
	}
	if err := p.check(); err != nil {
		return err
	}
	if err := p.fireDueTicks(); err != nil {
		return err
	}
	if !p.keepsSettings && p.row.Revision > 0 {
		if applied.Changes, err = p.changedSettings(own); err != nil {
			return err
		}
	}
	changed, err := p.takeSettings(own, writtenPools)
	if err != nil {
		return err
	}
	if applied.Pipelines, err = p.store(); err != nil {
		return err
	}
	changed = changed || len(applied.Changes) > 0 ||
		slices.ContainsFunc(applied.Pipelines, func(a api.AppliedPipeline) bool { return a.Change != api.Unchanged && a.Change != api.Kept })
	applied.Revision = p.row.Revision
	if !changed || r.DryRun {
		return nil
	}
	if err := s.projects.NoteChange(tx, r.caller, name); err != nil {
		return err
	}
	p.row.Revision++
	applied.Revision++
	if err := models.Put(tx.Rows, p.row); err != nil {
		return err
	}
	s.runs.TopicChanged(tx, runs.ProjectTopic(name))
	return s.runs.RefillPools(tx)
}

// fireDueTicks serves the ticks that are due under the old schedules, which a change would otherwise lose.
func (p publication) fireDueTicks() error {
	for i := range p.existing {
		if row := &p.existing[i]; !p.DryRun && row.NextTick > 0 && row.NextTick <= p.tx.Instant() {
			if err := p.s.schedules.FireDueTicks(p.tx, row); err != nil {
				return err
			}
			p.s.schedules.WakeAfterCommit(p.tx, row)
			if err := models.Put(p.tx.Rows, row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r release) inPlace() bool { return r.base == nil }

// withResizedPools gives the release's settings with the sizes that were set by hand, and the sizes
// written for those pools. A size set by hand ends when the written one changes, and, unless
// it has closed the pool, when a folder is applied.
func (p publication) withResizedPools() (settings pipeline.Settings, written map[string]int) {
	settings, written = p.loaded.Settings, map[string]int{}
	settings.Pools = maps.Clone(settings.Pools)
	for name, size := range p.loaded.Settings.Pools {
		present, exists := p.row.Settings.Pools[name]
		before, resized := p.row.WrittenPools[name]
		closed := exists && present == 0
		if (closed || resized && p.edited != nil) && (!resized || before == size) {
			settings.Pools[name], written[name] = present, size
		}
	}
	return settings, written
}

func (p publication) takeSettings(own pipeline.Settings, writtenPools map[string]int) (changed bool, err error) {
	if p.keepsSettings {
		return false, nil
	}
	newSecrets, err := p.takeTypedSecrets()
	if err != nil {
		return false, err
	}
	if err := p.forgetRemovedDates(); err != nil {
		return false, err
	}
	before, err := json.Marshal(p.row)
	if err != nil {
		return false, err
	}
	p.row.Settings = own
	p.row.WrittenPools = writtenPools
	if len(writtenPools) == 0 {
		p.row.WrittenPools = nil
	}
	if !p.inPlace() { // a run in place must not make a later apply forget its profile
		p.row.Profile, p.row.Tree = p.Profile, p.tree
	}
	after, err := json.Marshal(p.row)
	return newSecrets || p.row.Revision == 0 || string(before) != string(after), err
}

// forgetRemovedDates lets a business date that is added again begin at its start.
func (p publication) forgetRemovedDates() error {
	if p.DryRun {
		return nil
	}
	kept := slices.DeleteFunc(derive.Keys(p.settings.BusinessDates), func(name string) bool {
		_, had := p.row.Settings.BusinessDates[name]
		return !had
	})
	return p.tx.Rows.KeepBusinessDates(p.row.Name, kept)
}

// check refuses a release that would break a pipeline that it leaves as it is, in any project.
func (p publication) check() error {
	if p.Draft {
		return nil
	}
	kept := func(row *models.Pipeline) bool {
		return row.Project != p.loaded.Name || !p.Prune && p.loaded.Pipeline(row.Name) == nil
	}
	projects, err := p.s.projects.Published(p.tx, kept)
	if err != nil || p.ownLinks {
		return err
	}
	for _, def := range p.loaded.Pipelines {
		if err := p.s.checkGrants(p.tx, p.caller, p.loaded.Name, def, p.settings, p.DryRun); err != nil {
			return err
		}
	}
	var problems []error
	for _, old := range projects[p.loaded.Name] {
		if err := cmp.Or(fits(old, p.settings), p.takenFrom(old)); err != nil && !p.keepsSettings {
			problems = append(problems, fmt.Errorf("pipeline %q, which the server has and this change leaves as it is: %w", old.Name, err))
		}
	}
	projects[p.loaded.Name] = append(projects[p.loaded.Name], p.loaded.Pipelines...)
	if err := errors.Join(append(problems, pipeline.CheckLinks(projects, p.loaded.Name))...); err != nil {
		return api.Invalid("%v", err)
	}
	return nil
}

// takenFrom reports a connection or repository that a pipeline uses and the release removes.
func (p publication) takenFrom(old *pipeline.Pipeline) error {
	var removed []projects.Object
	for name := range p.row.Settings.Connections {
		if _, ok := p.settings.Connections[name]; !ok {
			removed = append(removed, projects.Object{Kind: "connection", Name: name})
		}
	}
	for name := range p.row.Settings.Repositories {
		if _, ok := p.settings.Repositories[name]; !ok {
			removed = append(removed, projects.Object{Kind: "repository", Name: name})
		}
	}
	if i := slices.IndexFunc(removed, func(o projects.Object) bool { return o.UsedBy(old, p.settings) }); i >= 0 {
		return fmt.Errorf("unknown %s", removed[i])
	}
	return nil
}

// fits reports a setting that a pipeline names and the project lacks.
func fits(p *pipeline.Pipeline, settings pipeline.Settings) error {
	if _, ok := settings.AlertGroups[p.Notify.Group]; !ok && p.Notify.Group != "" {
		return fmt.Errorf("unknown alert group %q", p.Notify.Group)
	}
	for _, t := range p.Tasks {
		if _, ok := settings.Pools[t.Pool]; !ok && t.Pool != "" {
			return fmt.Errorf("unknown pool %q", t.Pool)
		}
		for _, name := range []string{t.Environment, p.Environment} {
			if _, ok := settings.Environments[name]; !ok && name != "" {
				return fmt.Errorf("unknown environment %q", name)
			}
		}
	}
	_, err := p.Clock(settings)
	return err
}

// store writes the release's pipelines, and keeps or deletes the project's others.
func (p publication) store() (results []api.AppliedPipeline, err error) {
	for i, def := range p.loaded.Pipelines {
		row, err := p.tx.Rows.Pipeline(p.row.Name, def.Name)
		if errors.Is(err, models.ErrNotFound) {
			row = &models.Pipeline{Project: p.row.Name, Name: def.Name}
		} else if err != nil {
			return nil, err
		}
		result, err := p.storeOne(row, def, p.versions[i])
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	for i := range p.existing {
		if row := &p.existing[i]; p.loaded.Pipeline(row.Name) == nil {
			result, err := p.leave(row)
			if err != nil {
				return nil, err
			} else if p.Entry == "" {
				results = append(results, result)
			}
		}
	}
	return results, nil
}

func (p publication) storeOne(row *models.Pipeline, def *pipeline.Pipeline, v models.Version) (result api.AppliedPipeline, err error) {
	result = api.AppliedPipeline{Name: def.Name, Change: api.Created, Version: row.Version + 1}
	if row.Version > 0 && !row.Deleted {
		current, err := p.s.projects.Definition(p.tx, row.VersionID)
		if err != nil {
			return result, err
		}
		result.Change = api.Updated
		if old := current.Version; old.Definition == v.Definition && old.Source == v.Source && old.Files == v.Files && old.Root == v.Root {
			result.Change, result.Version = api.Unchanged, row.Version
		}
	}
	if p.Draft && (result.Change != api.Unchanged || row.DraftID != 0) {
		result.Change, result.Version = api.Drafted, row.Version
	}
	if p.DryRun {
		return result, nil
	}
	if !p.Draft && row.RolledBack && !p.rolledBack[def.Name] {
		row.RolledBack = false
		if err := models.Put(p.tx.Rows, row); err != nil {
			return result, err
		}
	}
	if result.Change == api.Unchanged {
		return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
	}
	if !p.Draft {
		v.Number = result.Version
	}
	if err := p.s.addVersion(p.tx, row, def, v, p.settings); err != nil {
		return result, err
	}
	if draft, ok := p.drafts[def.Name]; ok {
		return result, p.s.addVersion(p.tx, row, draft.Pipeline, draft.version, p.settings)
	}
	return result, nil
}

// addVersion makes v the pipeline's newest version or, if it has no number, its draft.
func (s *Service) addVersion(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline, v models.Version, settings pipeline.Settings) error {
	if row.ID == 0 {
		if err := models.Put(tx.Rows, row); err != nil {
			return err
		}
	}
	v.ID, v.PipelineID, v.Created = 0, row.ID, tx.Instant()
	if err := models.Put(tx.Rows, &v); err != nil {
		return err
	}
	row.Deleted = false
	row.Revision++
	if v.Number == 0 {
		row.DraftID = v.ID
		return models.Put(tx.Rows, row)
	}
	row.Version, row.VersionID, row.Description, row.DraftID = v.Number, v.ID, def.Description, 0
	if _, err := s.schedules.UpdateClock(tx, row, def, settings); err != nil {
		return err
	}
	if err := errors.Join(tx.Rows.SetLabels(row.ID, def.Labels), s.catalog.UpdateForVersion(tx, row, def)); err != nil {
		return err
	}
	return models.Put(tx.Rows, row)
}

func (p publication) leave(row *models.Pipeline) (api.AppliedPipeline, error) {
	result := api.AppliedPipeline{Name: row.Name, Change: api.Kept, Version: row.Version}
	if p.Prune {
		result.Change = api.Deleted
	}
	switch {
	case p.DryRun:
		return result, nil
	case p.Prune:
		p.s.markDeleted(p.tx, row)
		return result, errors.Join(p.s.catalog.UpdateForVersion(p.tx, row, nil), models.Put(p.tx.Rows, row))
	}
	return result, p.s.schedules.FollowSettings(p.tx, row, p.settings)
}

// markDeleted deletes a pipeline, but for its versions and runs. The caller saves the row.
func (s *Service) markDeleted(tx txn.Tx, row *models.Pipeline) {
	if row.Online {
		s.schedules.WakeAfterCommit(tx, row)
	}
	row.Deleted, row.Online, row.RolledBack, row.DraftID, row.Ticked = true, false, false, 0, 0
	row.Revision++
}

// takeTypedSecrets makes the typed secrets of a release its project's only ones.
func (p publication) takeTypedSecrets() (changed bool, err error) {
	changed, err = p.s.projects.PutTypedSecrets(p.tx, p.row.Name, p.caller.User, p.passwords, p.DryRun)
	// A run in place leaves the stored project.yaml, whose words it has not seen.
	if err != nil || p.DryRun || p.inPlace() && p.row.Tree != "" {
		return changed, err
	}
	return changed, p.s.projects.DropTypedSecrets(p.tx, p.row.Name, p.passwords)
}
