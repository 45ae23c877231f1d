package catalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Resolve finds the one dataset, or column, that a person means.
func (s *Service) Resolve(tx txn.Tx, q api.DatasetQuery) (lineage.Node, error) {
	atlas, name, column := tx.Rows.Lineage(models.ScopeOf(q.Debug)), strings.TrimSpace(q.Dataset), q.Column
	found, err := candidates(atlas, name)
	if dot := strings.LastIndexByte(name, '.'); len(found) == 0 && err == nil && dot > 0 && column == "" {
		found, err = candidates(atlas, name[:dot])
		if len(found) > 0 {
			name, column = name[:dot], name[dot+1:]
		}
	}
	switch {
	case err != nil:
		return lineage.Node{}, err
	case len(found) == 0:
		return lineage.Node{}, unknownDataset(atlas, name)
	case len(found) > 1:
		return lineage.Node{}, api.Invalid("%q could be any of: %s", name, txn.Abridge(addresses(found)))
	}
	node := lineage.Node{Dataset: found[0].Key(), Column: strings.ToLower(column)}
	if column == "" {
		return node, nil
	}
	known, err := s.columnsOf(tx, atlas, &found[0])
	if err == nil && len(known) > 0 && !slices.Contains(known, node.Column) {
		err = api.NotFound(
			"%s has no column %q%s",
			node.Dataset.Label(),
			column,
			cmp.Or(pipeline.Suggest(column, known), "; it has "+txn.Abridge(known)),
		)
	}
	return node, err
}

func addresses(rows []models.Dataset) []string {
	return derive.Each(rows, func(row models.Dataset) string { return row.Key().String() })
}

func candidates(atlas models.Lineage, name string) ([]models.Dataset, error) {
	rows, err := atlas.DatasetsEndingIn(lineage.LastPart(name))
	if i := slices.Index(addresses(rows), name); i >= 0 {
		return rows[i : i+1], err
	}
	return slices.DeleteFunc(rows, func(row models.Dataset) bool { return !row.Key().Answers(name) }), err
}

func unknownDataset(atlas models.Lineage, name string) error {
	// Its end is either a table's name or a column's.
	for _, guess := range []string{name, name[:max(strings.LastIndexByte(name, '.'), 0)]} {
		last := lineage.LastPart(guess)
		if rows, err := atlas.DatasetsEndingIn(last); len(rows) > 0 || err != nil {
			return cmp.Or(err, api.NotFound("unknown dataset %q; did you mean %s?", name, txn.Abridge(addresses(rows))))
		}
		parts, err := atlas.LastParts(utf8.RuneCountInString(last))
		if near := pipeline.Suggest(last, parts); near != "" || err != nil {
			return cmp.Or(err, api.NotFound("unknown dataset %q%s", name, near))
		}
	}
	if rows, err := atlas.Datasets(lineage.LastPart(name), lineage.Dataset{}, 5); len(rows) > 0 || err != nil {
		return cmp.Or(err, api.NotFound("unknown dataset %q; did you mean %s?", name, txn.Abridge(addresses(rows))))
	}
	return api.NotFound("unknown dataset %q; a dataset is known once a run has used it", name)
}

// columnsOf lists the columns that a table has or had. It gives none if they are not known.
func (s *Service) columnsOf(tx txn.Tx, atlas models.Lineage, row *models.Dataset) ([]string, error) {
	known := derive.Each(row.Columns, func(f lineage.Field) string { return strings.ToLower(f.Name) })
	if len(known) == 0 {
		return nil, nil
	}
	changes, err := tx.Rows.SchemaChanges(row.Key(), models.Page{Limit: 1000})
	for i := 0; i < len(changes) && atlas.Scope == models.Production; i++ {
		if old := changes[i].Change.Column().Column; old != "" {
			known = append(known, old)
		}
	}
	return lineage.Distinct(known), err
}

// Lineage gives what lies upstream or downstream of a table or a column.
func (s *Service) Lineage(ctx context.Context, direction lineage.Direction, q api.GraphQuery) (g lineage.Graph, err error) {
	tx := s.db.Read(ctx)
	atlas := tx.Rows.Lineage(models.ScopeOf(q.Debug))
	if day, err := calendar.ParseDate(q.AsOf); err == nil {
		atlas.AsOf = models.At(day.AddDays(1).In(time.UTC)) - 1
	} else if atlas.AsOf = models.At(lineage.ParseTime(q.AsOf)); atlas.AsOf == 0 && q.AsOf != "" {
		return g, api.Invalid("as of: %q is neither a date such as 2027-03-01 nor an instant such as 2027-03-01T02:00:00Z", q.AsOf)
	}
	root, err := s.Resolve(tx, q.DatasetQuery)
	if err != nil {
		return g, err
	}
	if g, err = lineage.Walk(atlas.Edges, root, direction, q.Depth); err != nil {
		return g, err
	}
	datasets := []lineage.Dataset{root.Dataset}
	for _, e := range g.Edges {
		_, far := direction.Ends(e)
		datasets = append(datasets, far.Dataset)
	}
	g.Unknown, err = GapsAlong(atlas, direction, g.Jobs(), datasets)
	ScreenEdges(ctx, g.Edges)
	ScreenGaps(ctx, g.Unknown)
	for _, e := range g.Edges {
		if e.Role == lineage.RoleUnknown && !slices.ContainsFunc(g.Unknown, func(gap lineage.Gap) bool { return gap.Job == e.Job }) {
			g.Unknown = append(g.Unknown, lineage.Gap{Job: e.Job, Reasons: []string{"its columns are not known"}})
		}
	}
	return g, err
}

// GapsAlong lists the jobs with unknown lineage among some, and among those next to some datasets.
func GapsAlong(
	atlas models.Lineage,
	direction lineage.Direction,
	jobs []lineage.Job,
	datasets []lineage.Dataset,
) (gaps []lineage.Gap, err error) {
	rows, err := atlas.JobsWithGaps()
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	edges, err := atlas.Edges(direction, datasets, false)
	met := map[lineage.Job]bool{}
	for _, job := range append(derive.Each(edges, func(e lineage.Edge) lineage.Job { return e.Job }), jobs...) {
		met[job] = true
	}
	for _, row := range rows {
		if met[row.Job()] {
			gaps = append(gaps, lineage.Gap{Job: row.Job(), Reasons: row.Gaps})
		}
	}
	return gaps, err
}

func describeUse(u models.DatasetUse) api.DatasetUse {
	return api.DatasetUse{
		Use: u.Use, Job: lineage.Job{Project: u.Project, Pipeline: u.Pipeline, Task: u.Task},
		Run: u.RunID, Item: u.Item, Attempt: u.Attempt, Date: u.Date, At: u.Ended.Time(),
	}
}

func describeDatasets(ctx context.Context, atlas models.Lineage, rows []models.Dataset) ([]api.DatasetState, error) {
	checks, err := atlas.Checks(derive.Each(rows, models.Dataset.Key))
	quality := map[lineage.Dataset][]api.Quality{}
	for _, c := range checks {
		key, job := lineage.Dataset{Namespace: c.Namespace, Name: c.Name}, lineage.Job{Project: c.Project, Pipeline: c.Pipeline, Task: c.Task}
		found := api.Quality{Job: job, Run: c.RunID, Date: c.Date, At: c.Ended.Time(), Results: c.Results}
		screenQuality(ctx, &found)
		quality[key] = append(quality[key], found)
	}
	return derive.Each(rows, func(row models.Dataset) api.DatasetState {
		return api.DatasetState{Dataset: row.Key(), Owner: row.Owner, Columns: row.Columns, LastWrite: row.Written, Quality: quality[row.Key()]}
	}), err
}

// Datasets lists by name the datasets whose names hold some text.
func (s *Service) Datasets(ctx context.Context, text string, debug bool, paging api.Paging) (page api.List[api.DatasetState], err error) {
	cursor, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil {
		return page, txn.ErrBadCursor
	}
	var after lineage.Dataset
	after.Name, after.Namespace, _ = strings.Cut(string(cursor), "\x00")
	atlas, limit := s.db.Store.Read(ctx).Lineage(models.ScopeOf(debug)), cmp.Or(paging.Limit, txn.DefaultPageSize)
	rows, err := atlas.Datasets(strings.ToLower(text), after, limit)
	if err != nil {
		return page, err
	} else if len(rows) == limit {
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(rows[limit-1].Name + "\x00" + rows[limit-1].Namespace))
	}
	states, err := describeDatasets(ctx, atlas, rows)
	page.Items = append([]api.DatasetState{}, states...)
	return page, err
}

// Dataset tells how fresh and how sound a dataset is, with its latest uses and changes.
func (s *Service) Dataset(ctx context.Context, q api.DatasetQuery) (state api.DatasetState, err error) {
	const latest = 20
	tx := s.db.Read(ctx)
	node, err := s.Resolve(tx, q)
	if err != nil {
		return state, err
	}
	atlas := tx.Rows.Lineage(models.ScopeOf(q.Debug))
	if state, err = stateOf(ctx, atlas, node.Dataset); err != nil {
		return state, err
	}
	uses, err := atlas.Uses(node.Dataset, latest)
	state.Uses = derive.Each(uses, describeUse)
	if err != nil || q.Debug {
		return state, err
	}
	changes, err := tx.Rows.SchemaChanges(node.Dataset, models.Page{Limit: latest})
	state.Changes = derive.Each(changes, func(c models.SchemaChange) lineage.SchemaChange { return c.Change })
	return state, err
}

func stateOf(ctx context.Context, atlas models.Lineage, dataset lineage.Dataset) (api.DatasetState, error) {
	row, err := atlas.Dataset(dataset)
	if err != nil {
		return api.DatasetState{}, err
	}
	states, err := describeDatasets(ctx, atlas, []models.Dataset{*row})
	return states[0], err
}
