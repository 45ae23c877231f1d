package catalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

func describeUse(u models.DatasetUse) api.DatasetUse {
	return api.DatasetUse{
		Use: u.Use, Job: lineage.Job{Project: u.Project, Pipeline: u.Pipeline, Task: u.Task},
		Run: u.RunID, Item: u.Item, Attempt: u.Attempt, Date: u.Date, At: u.Ended.Time(),
	}
}

// describeDatasets gives each dataset's state, with the latest results of its checks.
func describeDatasets(ctx context.Context, graph models.Lineage, rows []models.Dataset) ([]api.DatasetState, error) {
	checks, err := graph.Checks(derive.Each(rows, models.Dataset.Key))
	if err != nil {
		return nil, fmt.Errorf("read the results of checks: %w", err)
	}
	byDataset := map[lineage.Dataset][]api.Quality{}
	for _, check := range checks {
		dataset := lineage.Dataset{Namespace: check.Namespace, Name: check.Name}
		job := lineage.Job{Project: check.Project, Pipeline: check.Pipeline, Task: check.Task}
		quality := api.Quality{Job: job, Run: check.RunID, Date: check.Date, At: check.Ended.Time(), Results: check.Results}
		redactQuality(ctx, &quality)
		byDataset[dataset] = append(byDataset[dataset], quality)
	}
	states := make([]api.DatasetState, len(rows))
	for i, row := range rows {
		states[i] = api.DatasetState{
			Dataset: row.Key(), Owner: row.Owner, Columns: row.Columns, LastWrite: row.Written, Quality: byDataset[row.Key()],
		}
	}
	return states, nil
}

// Datasets lists by name the datasets whose names hold some text.
func (s *Service) Datasets(ctx context.Context, text string, debug bool, paging api.Paging) (api.List[api.DatasetState], error) {
	var page api.List[api.DatasetState]
	after, err := parseCursor(paging.Cursor)
	if err != nil {
		return page, err
	}
	graph := s.db.Read(ctx).Rows.Lineage(models.ScopeOf(debug))
	limit := cmp.Or(paging.Limit, txn.DefaultPageSize)
	rows, err := graph.Datasets(strings.ToLower(text), after, limit)
	if err != nil {
		return page, fmt.Errorf("list datasets: %w", err)
	}
	if len(rows) == limit {
		page.Next = cursorAfter(rows[limit-1].Key())
	}
	page.Items, err = describeDatasets(ctx, graph, rows)
	return page, err
}

// cursorAfter is the cursor of the page that follows a dataset.
func cursorAfter(dataset lineage.Dataset) string {
	return base64.RawURLEncoding.EncodeToString([]byte(dataset.Name + "\x00" + dataset.Namespace))
}

func parseCursor(cursor string) (lineage.Dataset, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return lineage.Dataset{}, txn.ErrBadCursor
	}
	name, namespace, _ := strings.Cut(string(decoded), "\x00")
	return lineage.Dataset{Namespace: namespace, Name: name}, nil
}

// Dataset tells when a dataset was last written and how its checks went, with its latest uses and schema changes.
func (s *Service) Dataset(ctx context.Context, q api.DatasetQuery) (api.DatasetState, error) {
	const latest = 20
	if err := s.CatchUp(ctx); err != nil {
		return api.DatasetState{}, err
	}
	tx := s.db.Read(ctx)
	node, err := s.Resolve(tx, q)
	if err != nil {
		return api.DatasetState{}, err
	}
	graph := tx.Rows.Lineage(models.ScopeOf(q.Debug))
	state, err := stateOf(ctx, graph, node.Dataset)
	if err != nil {
		return api.DatasetState{}, err
	}
	uses, err := graph.Uses(node.Dataset, latest)
	if err != nil {
		return api.DatasetState{}, fmt.Errorf("read the uses of %s: %w", node.Dataset, err)
	}
	state.Uses = derive.Each(uses, describeUse)
	if q.Debug {
		return state, nil // only production's changes are stored
	}
	state.Dates, err = s.recentDates(tx, node.Dataset)
	if err != nil {
		return api.DatasetState{}, err
	}
	changes, err := tx.Rows.SchemaChanges(node.Dataset, models.Page{Limit: latest})
	if err != nil {
		return api.DatasetState{}, fmt.Errorf("read the schema changes of %s: %w", node.Dataset, err)
	}
	state.Changes = derive.Each(changes, func(row models.SchemaChange) lineage.SchemaChange { return row.Change })
	return state, nil
}

func stateOf(ctx context.Context, graph models.Lineage, dataset lineage.Dataset) (api.DatasetState, error) {
	row, err := graph.Dataset(dataset)
	if err != nil {
		return api.DatasetState{}, err
	}
	states, err := describeDatasets(ctx, graph, []models.Dataset{*row})
	if err != nil {
		return api.DatasetState{}, err
	}
	return states[0], nil
}
