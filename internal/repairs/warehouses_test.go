package repairs_test

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/warehouses"
	"github.com/tideway-dev/tideway/models"
)

var (
	seeds     = flag.Uint64("seeds", 16, "how many random warehouses to repair")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
)

// engineless stands in for the workflows and the workers of a warehouse's runs.
type engineless struct {
	*controltest.Server
	design *warehouses.Design
	db     *sql.DB
}

func (s engineless) Play(name string, at time.Time) string {
	run, err := s.Runs.Start(s.T.Context(), "test", "dw", name, "", api.Start{Launch: pipeline.Launch{Time: at}})
	require.NoError(s.T, err)
	s.execute(run.ID)
	return run.ID
}

// execute runs a live run's pending tasks in order, and ends it.
func (s engineless) execute(id string) {
	run, err := s.Runs.Get(s.T.Context(), id)
	require.NoError(s.T, err)
	p := s.design.Pipelines[slices.IndexFunc(s.design.Pipelines, func(p warehouses.Pipeline) bool { return p.Name == run.Pipeline })]
	var outcomes []controltest.Outcome
	for i, task := range run.Tasks {
		if task.State != pipeline.Pending {
			continue
		}
		script, err := pipeline.Render(p.Scripts[i], run.Time)
		require.NoError(s.T, err)
		_, err = s.db.ExecContext(s.T.Context(), script)
		require.NoError(s.T, err)
		outcomes = append(outcomes, controltest.Outcome{Task: task.Name, SQL: script, Tables: s.views()})
	}
	s.EndWith(id, outcomes...)
}

// views is what a worker would learn from the catalogue.
func (s engineless) views() map[string]lineage.Described {
	rows, err := s.db.QueryContext(s.T.Context(), "SELECT name, sql FROM sqlite_schema WHERE type = 'view'")
	require.NoError(s.T, err)
	views := map[string]lineage.Described{}
	for rows.Next() {
		var name, statement string
		require.NoError(s.T, rows.Scan(&name, &statement))
		views[name] = lineage.Described{
			Dataset: controltest.Warehouse.Table(name), View: true, Complete: true, Definition: statement,
			Columns: []lineage.Field{{Name: "day"}, {Name: "h"}, {Name: "k"}, {Name: "v"}},
		}
	}
	require.NoError(s.T, rows.Err())
	return views
}

func (s engineless) Rerun(id string) {
	_, err := s.Runs.Steer(s.T.Context(), id, api.Command{Action: api.Rerun, Actor: "test"})
	require.NoError(s.T, err)
	s.execute(id)
}

func (s engineless) Stale() []api.WrongData {
	stale, err := s.Catalog.Stale(s.T.Context(), "")
	require.NoError(s.T, err)
	return stale
}

func (s engineless) Why(table, date string) lineage.Explanation {
	why, err := s.Catalog.Why(s.T.Context(), table, date)
	require.NoError(s.T, err)
	return why
}

// Repair always runs next the step that was started last, so that any order which the plan forgot shows.
func (s engineless) Repair(request api.RepairRequest) *api.Repair {
	repair, err := s.Repairs.StartRepair(s.T.Context(), "test", "", request)
	if api.KindOf(err) == api.ErrorConflict {
		return nil
	}
	require.NoError(s.T, err)
	for {
		next, err := s.Repairs.AdvanceRepair(s.T.Context(), repair.ID)
		require.NoError(s.T, err)
		if next.Done {
			repair, err = s.Repairs.Repair(s.T.Context(), repair.ID)
			require.NoError(s.T, err)
			return repair
		}
		live, err := s.DB.Read(s.T.Context()).Rows.LiveRuns(models.Page{Limit: 1})
		require.NoError(s.T, err)
		for _, run := range live {
			s.execute(run.ID)
		}
	}
}

func TestARepairEqualsARebuild(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			db, err := sql.Open("sqlite", ":memory:")
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, db.Close()) })
			db.SetMaxOpenConns(1)
			trial := warehouses.NewTrial(t, seed, false)
			s := engineless{controltest.New(t, now), trial.Design, db}
			files := controltest.Files{"project.yaml": "connections: {db: {url: '" + controltest.Warehouse.Namespace + "'}}"}
			maps.Copy(files, trial.Files())
			s.Apply("dw", files)
			trial.Run(s, db)
		})
	}
}
