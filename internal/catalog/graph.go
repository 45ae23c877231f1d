package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/models"
)

// Lineage gives what lies upstream or downstream of a table or a column.
func (s *Service) Lineage(ctx context.Context, direction lineage.Direction, q api.GraphQuery) (lineage.Graph, error) {
	asOf, err := parseAsOf(q.AsOf)
	if err != nil {
		return lineage.Graph{}, err
	}
	if err := s.ReadDeclarations(ctx); err != nil {
		return lineage.Graph{}, err
	}
	tx := s.db.Read(ctx)
	root, err := s.Resolve(tx, q.DatasetQuery)
	if err != nil {
		return lineage.Graph{}, err
	}
	graph := tx.Rows.Lineage(models.ScopeOf(q.Debug))
	graph.AsOf = asOf
	result, err := lineage.Walk(graph.Edges, root, direction, q.Depth)
	if err != nil {
		return lineage.Graph{}, fmt.Errorf("walk %s from %s: %w", direction, root, err)
	}
	reached := []lineage.Dataset{root.Dataset}
	for _, edge := range result.Edges {
		_, far := direction.Ends(edge)
		reached = append(reached, far.Dataset)
	}
	result.Unknown, err = GapsAlong(graph, direction, result.Jobs(), reached)
	if err != nil {
		return lineage.Graph{}, err
	}
	RedactEdges(ctx, result.Edges)
	RedactGaps(ctx, result.Unknown)
	for _, edge := range result.Edges {
		ofThisJob := func(gap lineage.Gap) bool { return gap.Job == edge.Job }
		if edge.Role == lineage.RoleUnknown && !slices.ContainsFunc(result.Unknown, ofThisJob) {
			gap := lineage.Gap{Job: edge.Job, Kind: lineage.GapInJob, Reasons: []string{"its columns are not known"}}
			result.Unknown = append(result.Unknown, gap)
		}
	}
	return result, nil
}

// parseAsOf reads an instant, or a date as its last instant in UTC. An empty text gives 0, which means now.
func parseAsOf(text string) (models.Instant, error) {
	if day, err := calendar.ParseDate(text); err == nil {
		return models.At(day.AddDays(1).In(time.UTC)) - 1, nil
	}
	instant := models.At(lineage.ParseTime(text))
	if instant == 0 && text != "" {
		return 0, api.Invalid("as of: %q is neither a date such as 2027-03-01 nor an instant such as 2027-03-01T02:00:00Z", text)
	}
	return instant, nil
}

// GapsAlong lists the gaps that could make a walk incomplete: those of the given
// jobs, and of the jobs one step in the walk's direction from the given datasets.
func GapsAlong(graph models.Lineage, direction lineage.Direction, jobs []lineage.Job, datasets []lineage.Dataset) ([]lineage.Gap, error) {
	rows, err := graph.JobsWithGaps()
	if err != nil {
		return nil, fmt.Errorf("list the jobs with gaps: %w", err)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	edges, err := graph.Edges(direction, datasets, false)
	if err != nil {
		return nil, fmt.Errorf("read the edges %s: %w", direction, err)
	}
	met := map[lineage.Job]bool{}
	for _, job := range jobs {
		met[job] = true
	}
	for _, edge := range edges {
		met[edge.Job] = true
	}
	var gaps []lineage.Gap
	for _, row := range rows {
		if met[row.Job()] {
			gaps = append(gaps, row.Gap())
		}
	}
	return gaps, nil
}

// inputsOf lists the datasets that some edges read, each once.
func inputsOf(edges []lineage.Edge) []lineage.Dataset {
	var inputs []lineage.Dataset
	for _, edge := range edges {
		if edge.Reads() {
			inputs = append(inputs, edge.From.Dataset)
		}
	}
	return lineage.Distinct(inputs)
}

// outputsOf lists the datasets that some edges write, each once.
func outputsOf(edges []lineage.Edge) []lineage.Dataset {
	var outputs []lineage.Dataset
	for _, edge := range edges {
		if edge.Writes() {
			outputs = append(outputs, edge.To.Dataset)
		}
	}
	return lineage.Distinct(outputs)
}
