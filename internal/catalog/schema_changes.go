package catalog

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const eventSchemaChange pipeline.Event = "schema_change"

// compareSchema takes in a sight of a table's columns, and tells of what has changed. The caller saves the row.
func (s *Service) compareSchema(tx txn.Tx, f entry, row *models.Dataset, sight lineage.SchemaSnapshot) error {
	if sight.Gone {
		return s.handleMissingTable(tx, f, row, sight)
	}
	alike := row.SchemaSource == sight.Source || row.SchemaSource == lineage.BeforeDrop && sight.Source == lineage.ByCatalogue
	trusted := sight.Source == lineage.ByCatalogue || row.Columns == nil || !f.failed && (sight.Own || alike)
	// What a failed script meant to do to a table may not have happened.
	if !trusted || f.failed && sight.Source == lineage.ByScript || row.SchemaSeen.At.After(f.at.Time()) {
		return nil
	}
	before, old := row.SchemaSeen, row.Columns
	row.Columns, row.SchemaSource, row.SchemaSeen = sight.Columns, sight.Source, lineage.Moment{Run: f.ref.Run, At: f.at.Time()}
	if f.trial || old == nil || sight.Columns == nil {
		return nil
	}
	return s.reportChanges(tx, f, row, sight, before, lineage.Diff(old, sight.Columns, alike))
}

// handleMissingTable tells of a table that a failed task has missed, unless some job is known to have dropped it.
func (s *Service) handleMissingTable(tx txn.Tx, f entry, row *models.Dataset, sight lineage.SchemaSnapshot) error {
	switch {
	case row.SchemaSource != lineage.ByCatalogue,
		row.Columns == nil,
		row.SchemaSeen.At.After(f.at.Time()),
		f.failed && sight.Source == lineage.ByScript:
	case sight.Own: // its columns are kept, to be compared with those that it is made with next
		row.SchemaSource = lineage.BeforeDrop
	case f.failed && !f.trial:
		before := row.SchemaSeen
		row.Columns, row.SchemaSeen = nil, lineage.Moment{Run: f.ref.Run, At: f.at.Time()}
		return s.reportChanges(tx, f, row, sight, before, []lineage.ColumnChange{{Kind: lineage.Gone}})
	}
	return nil
}

// reportChanges stores the differences that a sight has shown, and alerts those whom they concern.
func (s *Service) reportChanges(
	tx txn.Tx,
	f entry,
	row *models.Dataset,
	sight lineage.SchemaSnapshot,
	before lineage.Moment,
	differences []lineage.ColumnChange,
) error {
	var changes []lineage.SchemaChange
	for _, difference := range differences {
		change := lineage.SchemaChange{Dataset: sight.Dataset, ColumnChange: difference, Before: before, After: row.SchemaSeen}
		if sight.Own {
			change.By = f.Job
		}
		changes = append(changes, change)
		if err := models.Put(
			tx.Rows,
			&models.SchemaChange{Namespace: row.Namespace, Name: row.Name, Date: f.date, Noticed: f.at, Change: change},
		); err != nil {
			return err
		}
	}
	return s.alertUsers(tx, changes, f.audience)
}

// usersOf finds the jobs that read or write the columns which some changes of one table took away.
func usersOf(source lineage.Source, changes []lineage.SchemaChange) (map[lineage.Job][]lineage.SchemaChange, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(c lineage.SchemaChange) bool { return c.Kind == lineage.Added })
	if len(changes) == 0 {
		return nil, nil
	}
	users := map[lineage.Job][]lineage.SchemaChange{}
	for _, direction := range []lineage.Direction{lineage.Downstream, lineage.Upstream} {
		edges, err := source(direction, []lineage.Dataset{changes[0].Dataset}, changes[0].Kind != lineage.Gone)
		if err != nil {
			return nil, err
		}
		for _, e := range edges {
			near, _ := direction.Ends(e)
			for _, c := range changes {
				uses := near == c.Column() || near.Column == lineage.AnyColumn && e.Role != lineage.RoleUnknown
				if uses && e.Job != c.By && !slices.Contains(users[e.Job], c) {
					users[e.Job] = append(users[e.Job], c)
				}
			}
		}
	}
	return users, nil
}

// alertUsers sends one message to each pipeline of some projects that uses a changed column.
func (s *Service) alertUsers(tx txn.Tx, changes []lineage.SchemaChange, audience models.ProjectSet) error {
	users, err := usersOf(tx.Rows.Lineage(models.Production).Edges, changes)
	if err != nil {
		return err
	}
	lines := map[lineage.Job][]string{}
	for _, job := range slices.SortedFunc(maps.Keys(users), lineage.Job.Compare) {
		for _, c := range users[job] {
			lines[job.Sibling("")] = append(lines[job.Sibling("")], fmt.Sprintf("%s Task %s uses it.", lineage.Sentence(c.String()), job.Task))
		}
	}
	sv := s.NewSurvey(tx, "", "")
	for whole, text := range lines {
		def := sv.Pipelines(whole)
		if def == nil || def.Notify.Group == "" || !audience.Has(whole.Project) {
			continue
		}
		settings, err := s.projects.Settings(tx, whole.Project)
		if err != nil {
			return err
		}
		m := alert.Message{
			Event: eventSchemaChange, Title: fmt.Sprintf("%s uses columns of %s that have changed", whole.Path(), changes[0].Dataset.Label()),
			Text: strings.Join(text, "\n"), Project: whole.Project, Pipeline: whole.Pipeline, At: tx.Now,
		}
		if changes[0].Kind == lineage.Gone {
			m.Title = fmt.Sprintf("%s uses %s, which no longer exists", whole.Path(), changes[0].Dataset.Label())
		}
		if s.o.URL != "" {
			m.Link = s.o.URL + "/lineage?dataset=" + url.QueryEscape(changes[0].Dataset.String())
		}
		if err := s.notify.Queue(tx, def.Notify.Group, settings.AlertGroups[def.Notify.Group], m, api.Ref{}); err != nil {
			return err
		}
	}
	return sv.Err
}

// SchemaChanges lists the changes of columns, newest first: one dataset's, or with no name, all.
func (s *Service) SchemaChanges(ctx context.Context, name string, paging api.Paging) (changes api.List[lineage.SchemaChange], err error) {
	tx := s.db.Read(ctx)
	var node lineage.Node
	if name != "" {
		if node, err = s.Resolve(tx, api.DatasetQuery{Dataset: name}); err != nil {
			return changes, err
		}
	}
	return txn.List(paging, func(page models.Page) ([]models.SchemaChange, error) {
		return tx.Rows.SchemaChanges(node.Dataset, page)
	},
		func(row *models.SchemaChange) (lineage.SchemaChange, int64) { return row.Change, row.ID })
}
