package warehouses

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // for the rebuild

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Server is the product, with a design's project published.
type Server interface {
	// Play runs a pipeline at a tick to its end, and gives the run's id.
	Play(pipeline string, at time.Time) string
	// Rerun runs an ended run again, to its end.
	Rerun(id string)
	Stale() []api.WrongData
	Why(table, date string) lineage.Explanation
	// Repair carries a repair out to its end. It gives nil if there is nothing to do.
	Repair(api.RepairRequest) *api.Repair
}

// Trial is one warehouse with one bad day.
type Trial struct {
	*Design
	t      *testing.T
	seed   uint64
	badDay string
	// good has the feed's values for each date, by key.
	good map[string][]int
}

// NewTrial makes the trial of a seed. With engine it may have calls, fan-outs and outputs.
func NewTrial(t *testing.T, seed uint64, engine bool) *Trial {
	random := rand.New(rand.NewPCG(seed, 18))
	trial := &Trial{Design: newDesign(random, engine), t: t, seed: seed, good: map[string][]int{}}
	trial.badDay = firstDay.AddDate(0, 0, 1+random.IntN(days-2)).Format(time.DateOnly)
	for n := range days {
		date := firstDay.AddDate(0, 0, n).Format(time.DateOnly)
		for range 1 + random.IntN(3) {
			trial.good[date] = append(trial.good[date], 1+random.IntN(50))
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, bad day %s:\n%s", seed, trial.badDay, trial.Design)
		}
	})
	return trial
}

func (trial *Trial) exec(db *sql.DB, script string) {
	_, err := db.ExecContext(trial.t.Context(), script)
	require.NoError(trial.t, err, script)
}

// liveThrough has each day's rows arrive, and then each pipeline run. On a spoilt day the feed's values are far too large.
func (trial *Trial) liveThrough(db *sql.DB, spoiltDay string, run func(Pipeline, time.Time)) {
	trial.exec(db, strings.Join(trial.setup, "; "))
	for n := range days {
		day := firstDay.AddDate(0, 0, n)
		date := day.Format(time.DateOnly)
		for k, v := range trial.good[date] {
			if date == spoiltDay {
				v += 9000
			}
			trial.exec(db, fmt.Sprintf("INSERT INTO feed VALUES ('%s', 0, %d, %d); INSERT INTO calm VALUES ('%[1]s', 0, %[2]d, 3)", date, k, v))
		}
		for _, p := range trial.Pipelines {
			for _, at := range p.ticks(day) {
				run(p, at)
			}
		}
	}
}

// rebuild gives the tables as SQLite alone makes them.
func (trial *Trial) rebuild(spoiltDay string) map[string][]string {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(trial.t, err)
	defer func() { require.NoError(trial.t, db.Close()) }()
	db.SetMaxOpenConns(1)
	trial.liveThrough(db, spoiltDay, func(p Pipeline, at time.Time) {
		scripts := p.Scripts
		switch p.kind.shape {
		case called, fannedOut:
			scripts = []string{scripts[0], p.twinScript()}
		case passesOutput:
			scripts = []string{strings.Replace(scripts[1], "${t0:total}", "("+scripts[0]+")", 1)}
		}
		for _, script := range scripts {
			rendered, err := pipeline.Render(script, at)
			require.NoError(trial.t, err)
			trial.exec(db, rendered)
		}
	})
	return trial.contents(db)
}

func (trial *Trial) contents(db *sql.DB) map[string][]string {
	tables := map[string][]string{}
	for _, table := range trial.Tables {
		rows, err := db.QueryContext(trial.t.Context(), "SELECT day || ' ' || h || ' ' || k || ' ' || v FROM "+table)
		require.NoError(trial.t, err)
		for rows.Next() {
			var row string
			require.NoError(trial.t, rows.Scan(&row))
			tables[table] = append(tables[table], row)
		}
		require.NoError(trial.t, rows.Err())
		slices.Sort(tables[table])
	}
	return tables
}

// differing lists the tables that are not as they should be.
func (trial *Trial) differing(db *sql.DB, truth map[string][]string) []string {
	got := trial.contents(db)
	return slices.DeleteFunc(slices.Clone(trial.Tables), func(table string) bool { return slices.Equal(got[table], truth[table]) })
}

func tablesOf(wrong []api.WrongData) []string {
	return derive.Each(wrong, func(w api.WrongData) string { return lineage.LastPart(w.Name) })
}

// Run lives through the bad day on a server, and mends the feed. An even seed then names the feed in a repair; an odd one
// reloads the day and repairs what is stale. Every table must be as a rebuild has it, or be named as wrong.
func (trial *Trial) Run(server Server, db *sql.DB) *api.Repair {
	t := trial.t
	truth := trial.rebuild("")
	var loader string
	trial.liveThrough(db, trial.badDay, func(p Pipeline, at time.Time) {
		id := server.Play(p.Name, at)
		if p.Name == "raw" && at.Format(time.DateOnly) == trial.badDay {
			loader = id
		}
	})
	require.Equal(t, trial.rebuild(trial.badDay), trial.contents(db), "the tables before the repair")
	require.Empty(t, server.Stale(), "ordinary days leave nothing stale")
	trial.exec(db, "UPDATE feed SET v = v - 9000 WHERE day = '"+trial.badDay+"'")

	request := api.RepairRequest{Dataset: "feed", Dates: api.Dates{Date: trial.badDay}}
	if trial.seed%2 == 1 {
		server.Rerun(loader)
		stale := server.Stale()
		require.Subset(t, tablesOf(stale), trial.differing(db, truth), "every wrong table is stale")
		require.NotContains(t, tablesOf(stale), "raw")
		require.NotContains(t, tablesOf(stale), "apart")
		for _, wrong := range stale {
			require.NotNil(t, server.Why(wrong.Name, wrong.Dates[0]).Cause, "why of %s", wrong.Name)
		}
		request = api.RepairRequest{Stale: true}
	}
	repair := server.Repair(request)
	if repair == nil {
		require.Empty(t, trial.differing(db, truth), "there was nothing to repair")
		return nil
	}
	named := tablesOf(repair.Wrong)
	require.Subset(t, named, trial.differing(db, truth), "a table is right, or named as wrong")
	require.ElementsMatch(t, named, tablesOf(server.Stale()), "what is left wrong stays stale")
	require.Equal(t, map[bool]pipeline.State{true: pipeline.Succeeded, false: api.Incomplete}[len(named) == 0], repair.State, repair.Error)
	if !trial.lossy {
		require.Empty(t, repair.Wrong, "held: %+v", repair.Held)
	}
	for _, step := range repair.Steps {
		require.NotEqual(t, "apart", step.Pipeline)
	}
	return repair
}
