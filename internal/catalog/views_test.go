package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func TestTheGraphPassesThroughViewsAndPartitionsMadeElsewhere(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{"mart.pipeline.yaml": oneTask, "load.pipeline.yaml": oneTask})
	described := func(name, definition string, parent *lineage.Partition) lineage.Described {
		return lineage.Described{
			Dataset: controltest.Warehouse.Table(name), Columns: []lineage.Field{{Name: "n"}},
			View: definition != "", Definition: definition, Parent: parent, Complete: true,
		}
	}
	s.RunWith(
		"x",
		"mart",
		date,
		controltest.Outcome{Task: "t", SQL: "INSERT INTO mart SELECT n FROM outer_view", Tables: map[string]lineage.Described{
			"outer_view": described("outer_view", "CREATE VIEW outer_view AS SELECT n FROM inner_view", nil),
			"inner_view": described("inner_view", "CREATE VIEW inner_view AS SELECT n FROM fct_mar", nil),
			"fct_mar":    described("fct_mar", "", &lineage.Partition{Of: controltest.Warehouse.Table("fct")}),
		}},
	)
	// This task is told nothing by the catalogue, as one that gives its SQL to a client is not.
	s.RunWith("x", "load", date, did("INSERT INTO fct_mar SELECT n FROM raw"))
	var want []string
	for _, name := range []string{"outer_view", "inner_view", "fct", "raw"} {
		want = append(want, controltest.Warehouse.Table(name).Name)
	}
	require.ElementsMatch(t, want, sources(s, "mart", ""))
}
