package catalog

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// A grid's rows are shared among a few readers, each of which reads the runs that its rows need.
const maxGridReaders, minGridShare = 4, 50

// Grid tells how the datasets that are written stand on some dates, a page of them by name.
func (s *Service) Grid(ctx context.Context, q api.GridQuery) (api.Grid, error) {
	var grid api.Grid
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return grid, err
	}
	if err := s.CatchUp(ctx); err != nil {
		return grid, err
	}
	tx := s.db.Read(ctx)
	if grid.Dates, err = gridDates(tx, q); err != nil {
		return grid, err
	}
	limit := cmp.Or(q.Limit, txn.DefaultPageSize)
	grid.Items = []api.GridRow{}
	for len(grid.Items) < limit {
		rows, err := tx.Rows.Lineage(models.Production).WrittenDatasets(strings.ToLower(q.Search), q.Project, after, limit)
		if err != nil {
			return grid, fmt.Errorf("list datasets: %w", err)
		}
		lines, err := s.gridLines(ctx, rows, grid.Dates)
		if err != nil {
			return grid, err
		}
		grid.Items = append(grid.Items, slices.DeleteFunc(lines, func(line api.GridRow) bool {
			return q.Trouble && !slices.ContainsFunc(line.States, isTrouble)
		})...)
		if len(rows) < limit {
			break
		}
		after = rows[limit-1].Key()
	}
	if len(grid.Items) >= limit {
		grid.Items, grid.Next = grid.Items[:limit], cursorAfter(grid.Items[limit-1].Dataset)
	}
	return grid, nil
}

func isTrouble(state api.DataState) bool {
	return state == api.DataMissing || state == api.DataRejected || state == api.DataStale
}

func (s *Service) gridLines(ctx context.Context, rows []models.Dataset, dates []string) ([]api.GridRow, error) {
	lines := make([]api.GridRow, len(rows))
	facts, err := readFacts(s.db.Read(ctx), rows, lines)
	if err != nil {
		return nil, fmt.Errorf("look for the datasets' writers: %w", err)
	}
	// The tables of a pipeline go to one reader, so that its runs are read once.
	slices.SortFunc(facts, func(a, b *datasetFacts) int { return a.writer().Compare(b.writer()) })
	group, ctx := errgroup.WithContext(ctx)
	for share := range slices.Chunk(facts, max(len(rows)/min(runtime.GOMAXPROCS(0), maxGridReaders)+1, minGridShare)) {
		group.Go(func() error { return s.fillGrid(s.db.Read(ctx), share, dates) })
	}
	return lines, group.Wait()
}

// datasetFacts is what a grid reads for all its datasets at once, and the line that is to be filled for one.
type datasetFacts struct {
	*models.Dataset
	declared []models.DeclaredUse
	edges    []lineage.Edge
	line     *api.GridRow
}

// writer is one of the jobs that have written the dataset.
func (f *datasetFacts) writer() lineage.Job {
	if len(f.edges) == 0 {
		return lineage.Job{}
	}
	return f.edges[0].Job
}

func readFacts(tx txn.Tx, rows []models.Dataset, lines []api.GridRow) ([]*datasetFacts, error) {
	keys := derive.Each(rows, func(row models.Dataset) lineage.Dataset { return row.Key() })
	declared, err := tx.Rows.DeclaredUsesOfEach(keys, lineage.Written, models.Guarded)
	if err != nil {
		return nil, err
	}
	edges, err := tx.Rows.Lineage(models.Production).Edges(lineage.Upstream, keys, false)
	into := map[lineage.Dataset][]lineage.Edge{}
	for _, edge := range edges {
		into[edge.To.Dataset] = append(into[edge.To.Dataset], edge)
	}
	facts := make([]*datasetFacts, len(rows))
	for i, key := range keys {
		facts[i] = &datasetFacts{&rows[i], declared[key], into[key], &lines[i]}
	}
	return facts, err
}

// fillGrid works out the line of each of some datasets.
func (s *Service) fillGrid(tx txn.Tx, rows []*datasetFacts, dates []string) error {
	first, last := dates[0], dates[len(dates)-1]
	stored := s.NewRecord(tx)
	stored.shareRuns(s.NewJobLookup(tx, first, last))
	stored.ahead = map[lineage.Dataset]*datasetFacts{}
	for _, row := range rows {
		stored.ahead[row.Key()] = row
	}
	flagged := map[lineage.Dataset][]*builds.Build{}
	for _, b := range stored.Decode(tx.Rows.FlaggedBuilds(first, last)) {
		for _, out := range b.Outputs {
			flagged[out.Dataset] = append(flagged[out.Dataset], b)
		}
	}
	for _, row := range rows {
		t, err := s.newTimeline(stored, row.Key(), stored.ownerOfRow(row.Dataset))
		if err != nil {
			return err
		}
		states, err := t.states(first, last, flagged[row.Key()])
		if err != nil {
			return err
		}
		stateOn := func(date string) api.DataState { return states[date].State }
		*row.line = api.GridRow{Dataset: row.Key(), Owner: row.Owner, States: derive.Each(dates, stateOn)}
	}
	return nil
}

// latestDate is that of the latest run. One for a date that is yet to come anywhere counts only if there are no others.
func latestDate(tx txn.Tx, project string) (string, error) {
	today := calendar.DateOf(tx.Now)
	for _, until := range []string{today.AddDays(1).String(), lastDate} {
		if date, err := tx.Rows.LatestRunDate(project, until); date != "" || err != nil {
			return date, err
		}
	}
	built, err := tx.Rows.LastBuiltDate() // by another tool
	return cmp.Or(built, today.String()), err
}

func gridDates(tx txn.Tx, q api.GridQuery) (_ []string, err error) {
	date := q.Last
	if date == "" {
		if date, err = latestDate(tx, q.Project); err != nil {
			return nil, err
		}
	}
	last, err := calendar.ParseDate(date)
	if err != nil {
		return nil, api.Invalid("%v", err)
	}
	dates := make([]string, max(q.Days, 1))
	for i := range dates {
		dates[i] = last.AddDays(i + 1 - len(dates)).String()
	}
	return dates, nil
}
