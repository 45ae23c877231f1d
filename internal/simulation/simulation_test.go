package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/control/controltest"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

var (
	oneSeed  = flag.Uint64("seed", 0, "run only this seed")
	seeds    = flag.Uint64("seeds", 60, "run the seeds from 1 to this")
	postgres = flag.Bool("postgres", false, "run them on PostgreSQL")
)

const (
	// faultySteps are taken under commands and faults. Then everything must end within calmSteps.
	faultySteps = 400
	calmSteps   = 4000
)

func TestPromisesHoldInAnyOrder(t *testing.T) {
	first, last := uint64(1), *seeds
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	listed := map[bool]int{}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := simulate(t, seed)
			for chained, count := range w.workers.listed {
				listed[chained] += count
			}
			if w.failure != "" {
				t.Fatalf("%s\n%s\n\nRepeat this with -seed %d: %s", w.files["main.pipeline.yaml"], strings.Join(w.trace, "\n"), seed, w.failure)
			}
		})
	}
	t.Logf("%d attempts followed another in a chain, and %d in a list", listed[true], listed[false])
	if last-first >= 50 {
		require.Positive(t, min(listed[true], listed[false]))
	}
}

func TestASeedRepeatsItsSteps(t *testing.T) {
	for seed := range uint64(3) {
		require.Equal(t, simulate(t, seed).trace, simulate(t, seed).trace)
	}
}

// world is a server with all that surrounds it.
type world struct {
	*scheduler
	t       *testing.T
	server  *controltest.Server
	engine  *engine
	workers *workers
	faulty  bool
	failure string

	silentWorkerCheck func(context.Context) error

	files    controltest.Files
	poolSize int
	backfill string
	commands int
	unused   map[api.Action]bool

	cancelsGiven, cancelsTaken, checked map[round]bool
}

func simulate(t *testing.T, seed uint64) *world {
	cryptotest.SetGlobalRandom(t, seed) // for the ids of runs
	w := &world{
		scheduler: &scheduler{random: rand.New(rand.NewPCG(seed, 0))}, t: t,
		cancelsGiven: map[round]bool{}, cancelsTaken: map[round]bool{}, checked: map[round]bool{},
	}
	w.engine = &engine{world: w, open: map[string]*execution{}}
	w.workers = &workers{world: w, processes: map[api.Ref]*process{}, listed: map[bool]int{}}
	newServer := controltest.New
	if *postgres {
		newServer = controltest.NewOnPostgres
	}
	w.server = newServer(t, "2027-03-01T00:00:00Z", func(o *control.Options) {
		o.Temporal, o.WorkerTimeout, o.HistoryLimit = w.engine, 8*time.Second, pick(w.scheduler, []int{6, 20, 4000})
	})
	w.silentWorkerCheck = w.server.Runs.SilentWorkerCheck()
	w.now = w.server.Now()
	w.server.Follow(func() time.Time { return w.now })
	w.server.DB.Background.Scheduler = w.scheduler

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(w.server.Options.Logger))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Hour)
	env.SetWorkerOptions(
		worker.Options{DeadlockDetectionTimeout: time.Hour, Interceptors: []interceptor.WorkerInterceptor{&interception{w: w}}},
	)
	env.ExecuteWorkflow(w.play)
	if panicked, ok := errors.AsType[*temporal.PanicError](env.GetWorkflowError()); ok {
		w.failf("panic: %v\n%s", panicked, panicked.StackTrace())
	}
	w.must(env.GetWorkflowError())
	return w
}

func (w *world) play(ctx workflow.Context) error {
	w.root = ctx
	w.files = w.randomProject()
	w.server.Apply(project, w.files)
	w.leaveOutActions()
	w.workers.add()
	w.workers.add()
	w.startRun()
	if w.chance(30) {
		w.startBackfill()
	}

	w.faulty = true
	for i := 0; i < faultySteps && w.failure == ""; i++ {
		w.disturb()
		w.step()
	}
	w.faulty = false
	w.logf("the faults end")
	for i := 0; w.failure == "" && (len(w.pending) > 0 || !w.atRest()); i++ {
		if i == calmSteps {
			w.failf("accepted work does not finish: %s", w.describeLiveRuns())
		}
		if len(w.pending) == 0 {
			w.unblock()
		}
		w.step()
	}
	w.checkRest()
	return nil
}

func (w *world) disturb() {
	switch roll := w.random.IntN(1000); {
	case roll < 70:
		w.randomCommand()
	case roll < 73:
		w.startRun()
	case roll < 76:
		w.workers.lose()
	case roll < 90:
		w.workers.missHeartbeat()
	case roll < 95 && len(w.engine.open) > 0:
		w.engine.forget(pick(w.scheduler, slices.Sorted(maps.Keys(w.engine.open))))
	}
}

// step takes a pending step or, now and then and whenever there is none, lets time pass.
func (w *world) step() {
	if len(w.pending) > 0 && !w.chance(2) {
		w.takeStep()
	} else {
		w.skipTime(12 * time.Second)
		w.workers.checkIn()
		if w.faulty || !w.atRest() {
			w.reconcile()
		}
	}
	w.settle()
	w.checkAlways()
}

func (w *world) reconcile() {
	s := w.server
	chores := []func(context.Context) error{
		s.Runs.StartAccepted,
		s.Runs.ResendCommands,
		s.Runs.LostWorkflowCheck(),
		s.Runs.RepeatWakes,
		w.silentWorkerCheck,
		s.Runs.ReviewAll,
		s.Schedules.WakeBackfills,
		func(ctx context.Context) error {
			return s.DB.Write(ctx, func(tx txn.Tx) error { return s.Runs.RefillPools(tx) })
		},
	}
	for _, chore := range chores {
		if w.chance(25) {
			w.spawn("the reconciler does a chore", func() { _ = chore(w.t.Context()) }) // one that fails is done again
		}
	}
}

func (w *world) fault(percent int) bool { return w.faulty && w.chance(percent) }

// failf keeps the first failure, and ends the simulation after the present step.
func (w *world) failf(format string, args ...any) {
	if w.failure == "" {
		w.failure = fmt.Sprintf(format, args...)
		w.logf("FAILED: %s", w.failure)
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}

func (w *world) mayRefuse(err error) {
	if !api.Refused(err) {
		w.must(err)
	}
}

func (w *world) rows() *models.Tx { return w.server.DB.Store.Read(context.Background()) }

func (w *world) allRuns() []models.Run {
	all, err := w.rows().Runs(models.RunFilter{}, models.Page{Limit: 1000})
	w.must(err)
	return all
}

func (w *world) find(runID string) runs.Run {
	r, err := w.server.Runs.FindRun(w.server.DB.Read(context.Background()), runID)
	w.must(err)
	return r
}

func (w *world) tasksOf(runID string) map[string]*models.TaskRun {
	rows, err := w.rows().TaskProgress(runID)
	w.must(err)
	return rows
}

func (w *world) describeLiveRuns() string {
	var text strings.Builder
	for _, run := range w.allRuns() {
		if run.Ended > 0 {
			continue
		}
		fmt.Fprintf(&text, "\n%s of %s is %s %s:", run.ID, run.Pipeline, run.State, run.WaitingFor)
		rows := w.tasksOf(run.ID)
		for _, name := range slices.Sorted(maps.Keys(rows)) {
			fmt.Fprintf(&text, " %s=%s %s;", name, rows[name].State, rows[name].WaitingFor)
		}
	}
	return text.String()
}
