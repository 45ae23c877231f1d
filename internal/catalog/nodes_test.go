package catalog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/txn"
)

var dbtProject = controltest.Files{
	"build.pipeline.yaml": "params: {sel: all}\ntasks: [{name: t, dbt: {select: '${sel}'}}]",
	"dbt_project.yml":     "name: shop",
}

// built is an attempt that made some tables, each from a source of its own.
func built(s *controltest.Server, tables ...string) controltest.Outcome {
	evidence := &lineage.Evidence{}
	for _, table := range tables {
		sql := "CREATE TABLE " + table + " AS SELECT n FROM raw_" + table
		evidence.Nodes = append(evidence.Nodes, lineage.NodeEvidence{
			ID: "model.shop." + table, Began: s.Now(), Ended: s.Now(),
			Evidence: &lineage.Evidence{Scripts: []lineage.Script{{SQL: sql, Dialect: sqlparse.SQLite, Place: controltest.Warehouse}}},
		})
	}
	return controltest.Outcome{Task: "t", Evidence: evidence}
}

// without adds a table that the attempt failed on, or did not select.
func without(o controltest.Outcome, table string, failed bool) controltest.Outcome {
	parents := []lineage.Dataset{controltest.Warehouse.Table("raw_" + table)}
	o.Evidence.Unbuilt = append(
		o.Evidence.Unbuilt,
		lineage.UnbuiltTable{Dataset: controltest.Warehouse.Table(table), Parents: parents, Selected: failed},
	)
	if failed {
		o.Error = "model " + table + " failed"
	}
	return o
}

// lacks says what a reader of a table would wait for.
func lacks(s *controltest.Server, table, date string) (lacking string) {
	reader := &builds.Build{Job: lineage.Job{Project: "x", Pipeline: "read", Task: "r"}, Date: date}
	reader.Inputs = []lineage.Input{{Dataset: controltest.Warehouse.Table(table)}}
	s.Write(func(tx txn.Tx) error {
		missing, _, err := s.Catalog.MissingInputs(runs.Task{Tx: tx}, reader.Expect())
		lacking = strings.Join(missing, "; ")
		return err
	})
	return lacking
}

func TestATaskIsTheProducerOfWhatItDidNotBuild(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", dbtProject)
		narrowly := func(date string) {
			day, err := calendar.ParseDate(date)
			require.NoError(t, err)
			launch := pipeline.Launch{Date: day, Params: pipeline.Values{"sel": pipeline.TextValue("a")}}
			run, err := s.Runs.Start(t.Context(), "test", "x", "build", "", api.Start{Launch: launch})
			require.NoError(t, err)
			s.EndWith(run.ID, without(built(s, "a"), "b", false))
		}
		s.RunWith("x", "build", "2027-02-01", without(built(s), "b", true))
		require.Contains(t, lacks(s, "b", "2027-02-01"), "(failed)", "it has never been built")
		s.RunWith("x", "build", "2027-02-02", built(s, "a", "b"))
		require.Empty(t, lacks(s, "b", "2027-02-02"))

		s.RunWith("x", "build", "2027-02-03", without(built(s, "a"), "b", true))
		require.Contains(t, lacks(s, "b", "2027-02-03"), "(failed)")
		why, err := s.Catalog.Why(t.Context(), "b", "2027-02-03")
		require.NoError(t, err)
		require.Equal(t, []string{"x/build:t", controltest.Warehouse.Table("b").Label()}, why.Path)
		narrowly("2027-02-03")
		require.Contains(t, lacks(s, "b", "2027-02-03"), "(failed)", "a run that left it out mends nothing")
		require.Empty(t, lacks(s, "a", "2027-02-03"))

		s.RunWith("x", "build", "2027-02-03", built(s, "a", "b"))
		narrowly("2027-02-04")
		require.Contains(t, lacks(s, "b", "2027-02-04"), "(no run)")
		require.Contains(t, lacks(s, "b", "2027-02-05"), "(no run)")
		require.Equal(t, []string{controltest.Warehouse.Table("raw_b").Name}, sources(s, "b", ""))
		s.RunWith("x", "build", "2027-02-05", built(s, "a", "b"))
		require.Empty(t, lacks(s, "b", "2027-02-05"))

		s.RunWith("x", "build", "2027-02-06", built(s, "a"))
		require.Empty(t, lacks(s, "b", "2027-02-07"), "its model has been removed")
	})
}

func TestARetryIsToldWhatOthersHaveOverwritten(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		s.Apply("x", dbtProject)
		s.RunWith("x", "build", "2027-01-31", built(s, "a", "b", "c"))
		s.StopAt(s.Now().Add(time.Second))
		began := s.Now()
		run := s.RunWith("x", "build", "2027-02-01", without(built(s, "a", "b"), "c", true))
		overwritten := func(since time.Time) []string {
			ask := api.Lookup{Ref: api.Ref{Run: run, Task: "t"}, Subject: api.SubjectOverwritten, Name: since.Format(time.RFC3339Nano)}
			found, err := s.Runs.Server().Lookup(t.Context(), ask)
			require.NoError(t, err)
			return derive.Each(found.Overwritten, lineage.LastPart)
		}
		require.Empty(t, overwritten(began))
		s.RunWith("x", "build", "2027-02-02", built(s, "b", "c"))
		require.Equal(t, []string{"b"}, overwritten(began))
		require.Empty(t, overwritten(s.Now()))
	})
}
