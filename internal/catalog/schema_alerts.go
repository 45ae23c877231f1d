package catalog

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const eventSchemaChange pipeline.Event = "schema_change"

// jobsUsing finds the jobs that read or write the columns which some changes of one table took away or retyped.
// The job that made a change is not among that change's users.
func jobsUsing(source lineage.Source, changes []lineage.SchemaChange) (map[lineage.Job][]lineage.SchemaChange, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), func(change lineage.SchemaChange) bool { return change.Kind == lineage.Added })
	if len(changes) == 0 {
		return nil, nil
	}
	table := changes[0].Dataset
	byColumn := changes[0].Kind != lineage.Gone
	users := map[lineage.Job][]lineage.SchemaChange{}
	for _, direction := range []lineage.Direction{lineage.Downstream, lineage.Upstream} {
		edges, err := source(direction, []lineage.Dataset{table}, byColumn)
		if err != nil {
			return nil, fmt.Errorf("look for the jobs that use %s: %w", table, err)
		}
		for _, edge := range edges {
			near, _ := direction.Ends(edge)
			usesEveryColumn := near.Column == lineage.AnyColumn && edge.Role != lineage.RoleUnknown
			for _, change := range changes {
				uses := usesEveryColumn || near == change.Column()
				if uses && edge.Job != change.By && !slices.Contains(users[edge.Job], change) {
					users[edge.Job] = append(users[edge.Job], change)
				}
			}
		}
	}
	return users, nil
}

// alertPipelines sends one message to each of the audience's pipelines that uses a changed column of one table.
func (s *Service) alertPipelines(tx txn.Tx, changes []lineage.SchemaChange, audience models.ProjectSet) error {
	users, err := jobsUsing(tx.Rows.Lineage(models.Production).Edges, changes)
	if err != nil {
		return err
	}
	linesByPipeline := map[lineage.Job][]string{}
	for _, job := range slices.SortedFunc(maps.Keys(users), lineage.Job.Compare) {
		name := job.Whole()
		for _, change := range users[job] {
			line := fmt.Sprintf("%s Task %s uses it.", lineage.Sentence(change.String()), job.Task)
			linesByPipeline[name] = append(linesByPipeline[name], line)
		}
	}
	lookup := s.NewJobLookup(tx, "", "")
	for name, lines := range linesByPipeline {
		def := lookup.Pipeline(name)
		if def == nil || def.Notify.Group == "" || !audience.Has(name.Project) {
			continue
		}
		settings, err := s.projects.Settings(tx, name.Project)
		if err != nil {
			return err
		}
		message := s.schemaAlert(name, changes[0], lines, tx.Now)
		if err := s.notify.Queue(tx, def.Notify.Group, settings.AlertGroups[def.Notify.Group], message, api.Ref{}); err != nil {
			return err
		}
	}
	return lookup.Err()
}

// schemaAlert words the alert for one pipeline, given the first of the table's changes.
func (s *Service) schemaAlert(name lineage.Job, first lineage.SchemaChange, lines []string, now time.Time) alert.Message {
	message := alert.Message{
		Event:    eventSchemaChange,
		Title:    fmt.Sprintf("%s uses columns of %s that have changed", name.Path(), first.Dataset.Label()),
		Text:     strings.Join(lines, "\n"),
		Project:  name.Project,
		Pipeline: name.Pipeline,
		At:       now,
	}
	if first.Kind == lineage.Gone {
		message.Title = fmt.Sprintf("%s uses %s, which no longer exists", name.Path(), first.Dataset.Label())
	}
	if s.o.URL != "" {
		message.Link = s.o.URL + "/lineage?dataset=" + url.QueryEscape(first.Dataset.String())
	}
	return message
}
