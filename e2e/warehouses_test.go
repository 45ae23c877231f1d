//go:build unix

package e2e

import (
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/internal/warehouses"
)

var (
	warehouseSeeds = flag.Uint64("warehouses", 4, "how many random warehouses to repair")
	firstWarehouse = flag.Uint64("first-warehouse", 0, "the seed of the first")
)

// served drives a warehouse on a real server.
type served struct {
	*testbed.Project
	t *testing.T
	// namespace keeps its tables apart from those of other tests.
	namespace string
	// crashing, if set, is killed in the middle of the repair.
	crashing *testbed.Server
}

func (s served) ended(id string) api.Run {
	for {
		run, err := api.Get[api.Run](s.t.Context(), s.Client, api.Path("runs", id), api.Wait(30*time.Second))
		require.NoError(s.t, err)
		if run.EndedAt != nil {
			require.Equal(s.t, pipeline.Succeeded, run.State, run.Error)
			return run
		}
	}
}

func (s served) Play(name string, at time.Time) string {
	path := api.Name{Project: s.Name, Pipeline: name}.Path("runs")
	run, err := api.Send[api.Run](s.t.Context(), s.Client, api.Post(path, ""), api.Start{Launch: pipeline.Launch{Time: at}})
	require.NoError(s.t, err)
	return s.ended(run.ID).ID
}

func (s served) Rerun(id string) { s.Must("runs", "rerun", id, "--wait") }

func (s served) Stale() []api.WrongData {
	return testbed.JSON[[]api.WrongData](s.Project, "lineage", "stale", s.Name)
}

func (s served) Why(table, date string) lineage.Explanation {
	return testbed.JSON[lineage.Explanation](s.Project, "lineage", "why", s.namespace+lineage.LastPart(table), "--date", date)
}

func (s served) Repair(request api.RepairRequest) *api.Repair {
	if request.Stale {
		request.Project = s.Name
	} else {
		request.Dataset = s.namespace + request.Dataset
	}
	repair, err := api.Send[api.Repair](s.t.Context(), s.Client, api.Post("/repairs", ""), request)
	if err != nil {
		require.ErrorContains(s.t, err, "nothing to rerun")
		return nil
	}
	show := func(wait time.Duration) {
		repair, err = api.Get[api.Repair](s.t.Context(), s.Client, api.Path("repairs", repair.ID), api.Wait(wait))
		require.NoError(s.t, err)
	}
	if s.crashing != nil {
		testbed.Eventually(s.t, func() (bool, string) {
			show(0)
			halfway := slices.IndexFunc(repair.Steps, func(step api.RepairStep) bool { return !step.State.Ended() }) >= len(repair.Steps)/2
			return halfway || repair.EndedAt != nil, "it is not halfway"
		})
		s.crashing.Signal(os.Kill)
		s.crashing.Start()
	}
	for resumed := s.crashing == nil; ; {
		show(30 * time.Second)
		if repair.State == pipeline.Failed && !resumed { // a statement whose commit was cut off is not repeated unasked
			resumed = true
			s.Must("repairs", "resume", repair.ID)
		} else if repair.EndedAt != nil {
			return &repair
		}
	}
}

// Of each four warehouses, two are on SQLite and two on PostgreSQL, and in one of each the server is killed.
func TestARepairEqualsARebuild(t *testing.T) {
	t.Parallel()
	for seed := *firstWarehouse; seed < *firstWarehouse+*warehouseSeeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := served{t: t}
			client := shared(t).Client
			if seed%4 == 1 || seed%4 == 2 {
				s.crashing = testbed.NewServer(t).Start()
				client = s.crashing.Client
			}
			s.Project = testbed.NewProject(t, client, nil)
			file := filepath.Join(s.Scratch, "dw.db")
			driver, source, address := "sqlite", file+"?_pragma=busy_timeout(30000)", "sqlite:"+file
			s.namespace = file + "/"
			if seed%4 >= 2 {
				address = testenv.Postgres(t)
				driver, source = "pgx", address
			}
			db, err := sql.Open(driver, source)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, db.Close()) })
			if driver == "pgx" {
				require.NoError(t, db.QueryRowContext(t.Context(), "SELECT current_database() || '.public.'").Scan(&s.namespace))
			}
			trial := warehouses.NewTrial(t, seed, true)
			s.Write(trial.Files())
			s.Write(files{"project.yaml": "name: " + s.Name + "\nconnections: {db: {url: '" + address + "'}}"})
			s.Must("apply", s.Dir)
			trial.Run(s, db)
		})
	}
}
