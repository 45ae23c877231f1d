package catalog_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/lineage"
)

const (
	now     = "2027-03-02T00:00:00Z"
	date    = "2027-03-01"
	oneTask = "tasks: [{name: t, shell: 'true'}]"
)

func did(sql string) controltest.Outcome { return controltest.Outcome{Task: "t", SQL: sql} }

func as(t *testing.T, project string, role api.Role) context.Context {
	return auth.WithCaller(t.Context(), &api.Caller{User: "someone", Roles: map[string]api.Role{project: role}})
}

// sources names the tables upstream of a table, nearest first.
func sources(s *controltest.Server, table, asOf string) []string {
	query := api.GraphQuery{DatasetQuery: api.DatasetQuery{Dataset: table}, AsOf: asOf}
	graph, err := s.Catalog.Lineage(s.T.Context(), lineage.Upstream, query)
	require.NoError(s.T, err)
	var names []string
	for _, edge := range graph.Edges {
		if edge.Reads() {
			names = append(names, edge.From.Name)
		}
	}
	return names
}

func runsOf(s *controltest.Server, name string) []api.Run {
	list, err := s.Runs.List(s.T.Context(), api.RunFilter{Pipeline: name})
	require.NoError(s.T, err)
	return list.Items
}

func goOnline(s *controltest.Server, project, name string) {
	_, err := s.Publish.SetOnline(s.T.Context(), project, name, "", true)
	require.NoError(s.T, err)
}

func TestOnlyASuccessReplacesATasksEdges(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask})
		s.RunWith("x", "p", date, did("INSERT INTO total SELECT n FROM first"))
		before := s.Now().Format("2006-01-02T15:04:05Z")
		s.RunWith("x", "p", date, controltest.Outcome{Task: "t", SQL: "INSERT INTO total SELECT n FROM broken", Error: "no"})
		assert.Equal(t, []string{"first"}, sources(s, "total", ""))

		s.RunWith("x", "p", date, did("INSERT INTO total SELECT n FROM second"))
		assert.Equal(t, []string{"second"}, sources(s, "total", ""))
		assert.Equal(t, []string{"first"}, sources(s, "total", before))

		require.NoError(t, s.Publish.DeletePipeline(t.Context(), "x", "p", ""))
		assert.Empty(t, sources(s, "total", ""))
	})
}

func TestAWriteOfAnotherProjectsDatasetDoesNotCount(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("owner", controltest.Files{"p.pipeline.yaml": oneTask, "next.pipeline.yaml": "on_update: [total]\n" + oneTask})
	other := controltest.Files{"p.pipeline.yaml": oneTask}
	_, err := s.Publish.Apply(as(t, "other", api.Owner), "someone", "other", other.Tree(), api.ApplyOptions{})
	require.NoError(t, err)
	s.RunWith("owner", "p", "2027-02-28", did("INSERT INTO total SELECT n FROM own"))
	goOnline(s, "owner", "next")

	id := s.RunWith("other", "p", date, did("INSERT INTO total SELECT n FROM theirs"))
	state, err := s.Catalog.Dataset(t.Context(), api.DatasetQuery{Dataset: "total"})
	require.NoError(t, err)
	assert.Equal(t, "owner", state.Owner)
	assert.Equal(t, "owner", state.LastWrite.Job.Project)
	assert.Equal(t, []string{"own"}, sources(s, "total", ""))
	assert.Empty(t, runsOf(s, "next"))
	run, err := s.Runs.Get(t.Context(), id)
	require.NoError(t, err)
	assert.Contains(t, run.Tasks[0].Warnings[0], "tideway projects grant owner other")

	require.NoError(t, s.Publish.Grant(t.Context(), "other", api.KindProject, "owner", true))
	s.RunWith("other", "p", date, did("INSERT INTO total SELECT n FROM theirs"))
	assert.Empty(t, runsOf(s, "next"), "the owner's task has yet to write")
	s.RunWith("owner", "p", date, did("INSERT INTO total SELECT n FROM own"))
	assert.Len(t, runsOf(s, "next"), 1)
	assert.ElementsMatch(t, []string{"own", "theirs"}, sources(s, "total", ""))
}

func TestADropOfAnotherProjectsTableDoesNotCount(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("owner", controltest.Files{"p.pipeline.yaml": oneTask, "next.pipeline.yaml": oneTask})
	other := controltest.Files{"p.pipeline.yaml": oneTask}
	_, err := s.Publish.Apply(as(t, "other", api.Owner), "someone", "other", other.Tree(), api.ApplyOptions{})
	require.NoError(t, err)
	s.RunWith("owner", "p", date, did("CREATE TABLE total AS SELECT n FROM own"))
	s.RunWith("owner", "next", date, did("CREATE TABLE report AS SELECT n FROM total"))

	id := s.RunWith("other", "p", date, did("DROP TABLE total"))
	run, err := s.Runs.Get(t.Context(), id)
	require.NoError(t, err)
	require.Len(t, run.Tasks[0].Warnings, 1)
	assert.Contains(t, run.Tasks[0].Warnings[0], "tideway projects grant owner other")
	why, err := s.Catalog.Why(t.Context(), "report", date)
	require.NoError(t, err)
	assert.Nil(t, why.Cause)
}

func TestATriggerWaitsForEveryDatasetAndFiresOnceForADate(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", controltest.Files{
			"a.pipeline.yaml": oneTask, "b.pipeline.yaml": oneTask,
			"both.pipeline.yaml": "on_update: [a, b]\n" + oneTask,
		})
		goOnline(s, "x", "both")
		s.RunWith("x", "a", date, did("INSERT INTO a VALUES (1)"))
		s.RunWith("x", "b", "2027-02-28", did("INSERT INTO b VALUES (1)"))
		require.Empty(t, runsOf(s, "both"))

		for range 2 {
			s.RunWith("x", "b", date, did("INSERT INTO b VALUES (1)"))
		}
		started := runsOf(s, "both")
		require.Len(t, started, 1)
		assert.Equal(t, api.OriginUpdate, started[0].Origin)
	})
}

func TestWhyFindsTheFailureUpstreamAndHidesItsErrorFromOutsiders(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"load.pipeline.yaml": oneTask, "report.pipeline.yaml": oneTask})
	s.RunWith("x", "load", "2027-02-28", did("INSERT INTO orders VALUES (1)"))
	s.RunWith("x", "report", "2027-02-28", did("INSERT INTO total SELECT n FROM orders"))
	failed := s.RunWith("x", "load", date, controltest.Outcome{Task: "t", Error: "disk full"})

	healthy, err := s.Catalog.Why(t.Context(), "total", "2027-02-28")
	require.NoError(t, err)
	assert.Nil(t, healthy.Cause)

	why, err := s.Catalog.Why(t.Context(), "total", "")
	require.NoError(t, err)
	require.NotNil(t, why.Cause)
	assert.Equal(t, []any{date, lineage.Failed, failed}, []any{why.Date, why.Cause.Kind, why.Cause.Run})
	assert.Equal(t, []string{"x/load:t", "orders", "x/report:t", "total"}, why.Path)
	assert.Contains(t, why.Sentence, "disk full")

	why, err = s.Catalog.Why(as(t, "other", api.Viewer), "total", date)
	require.NoError(t, err)
	assert.Equal(t, lineage.Failed, why.Cause.Kind)
	assert.NotContains(t, why.Sentence, "disk full")
}

func TestWhyBlamesADroppedColumn(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"p.pipeline.yaml": oneTask})
	orders := func(columns ...lineage.Field) map[string]lineage.Described {
		return map[string]lineage.Described{"orders": {Dataset: controltest.Warehouse.Table("orders"), Columns: columns}}
	}
	id, amount := lineage.Field{Name: "id", Type: "int"}, lineage.Field{Name: "amount", Type: "real"}
	const sql = "INSERT INTO total (n) SELECT amount FROM orders"
	s.RunWith("x", "p", "2027-02-28", controltest.Outcome{Task: "t", SQL: sql, Tables: orders(id, amount)})
	run := s.RunWith("x", "p", date, controltest.Outcome{Task: "t", SQL: sql, Tables: orders(id), Error: "no such column: amount"})

	why, err := s.Catalog.WhyTask(t.Context(), run, "")
	require.NoError(t, err)
	require.Equal(t, lineage.SchemaChanged, why.Cause.Kind)
	assert.Equal(t, "orders.amount", why.Cause.Change.Column().Label())
}
