package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Run is one run in a transaction, with the version that it executes.
type Run struct {
	Tx  txn.Tx
	Row *models.Run
	Def *projects.Definition
	s   *Service
}

// NewRun gives the Run of a row that is at hand.
func (s *Service) NewRun(tx txn.Tx, row *models.Run, def *projects.Definition) Run {
	return Run{Tx: tx, Row: row, Def: def, s: s}
}

// FindRun reads a run and its version.
func (s *Service) FindRun(tx txn.Tx, runID string) (Run, error) {
	run, err := tx.Rows.Run(runID)
	if errors.Is(err, models.ErrNotFound) {
		return Run{}, api.NotFound("unknown run %q; check its id in the list of runs", runID)
	} else if err != nil {
		return Run{}, err
	}
	def, err := s.projects.Definition(tx, run.VersionID)
	return s.NewRun(tx, run, def), err
}

// WriteRun changes a run, and then tells those who follow it.
func (s *Service) WriteRun(ctx context.Context, runID string, change func(Run) error) error {
	return s.db.Write(ctx, func(tx txn.Tx) error {
		r, err := s.FindRun(tx, runID)
		if err != nil {
			return err
		}
		r.NotifyChanged()
		return change(r)
	})
}

// NotifyChanged tells those who follow the run, once the write has committed.
func (r Run) NotifyChanged() { r.Tx.Notify(runKey(r.Row.ID)) }

// Job names one of the run's tasks in lineage.
func (r Run) Job(task string) lineage.Job {
	return lineage.Job{Project: r.Row.Project, Pipeline: r.Row.Pipeline, Task: task, Series: r.Row.Series}
}

// Save stores the run's row.
func (r Run) Save() error { return models.Put(r.Tx.Rows, r.Row) }

// Settings gives the present settings of the run's project.
func (r Run) Settings() (pipeline.Settings, error) { return r.s.projects.Settings(r.Tx, r.Row.Project) }

// date and zone were checked when the run was made.
func (r Run) date() calendar.Date {
	date, _ := calendar.ParseDate(r.Row.Date)
	return date
}

func (r Run) zone() *time.Location { return ZoneOf(r.Row) }

// ZoneOf is a run's time zone.
func ZoneOf(run *models.Run) *time.Location {
	zone, _ := calendar.LoadZone(run.Timezone)
	return cmp.Or(zone, time.UTC)
}

// Time is the moment that the run is for, in its zone.
func (r Run) Time() time.Time { return r.Row.Time.Time().In(r.zone()) }

// Task is a task of a Run, or an item of a fan-out.
type Task struct {
	Tx  txn.Tx
	Run Run
	Def *pipeline.Task
	Row *models.TaskRun
	s   *Service
}

func (r Run) taskWith(def *pipeline.Task, row *models.TaskRun) Task {
	return Task{Tx: r.Tx, Run: r, Def: def, Row: row, s: r.s}
}

// Task reads a task of the run or, if item is not 0, one of its items.
func (r Run) Task(name string, item int) (Task, error) {
	task := r.Def.Task(name)
	if task == nil {
		names := derive.Each(r.Def.Tasks, func(t *pipeline.Task) string { return t.Name })
		return Task{}, api.NotFound("the run has no task %q%s", name, pipeline.Suggest(name, names))
	}
	row, err := r.Tx.Rows.TaskRun(models.TaskKey{RunID: r.Row.ID, Task: name, Item: item})
	return r.taskWith(task, row), err
}

// FindTask reads a task or an item, with its run.
func (s *Service) FindTask(tx txn.Tx, ref api.Ref) (Task, error) {
	r, err := s.FindRun(tx, ref.Run)
	if err != nil {
		return Task{}, err
	}
	return r.Task(ref.Task, ref.Item)
}

// findTaskAt is FindTask for a user's reference, which names an item by its position.
func (s *Service) findTaskAt(tx txn.Tx, ref api.Ref) (Task, error) {
	t, err := s.FindTask(tx, api.Ref{Run: ref.Run, Task: ref.Task})
	if err != nil || ref.Item == 0 {
		return t, err
	}
	t.Row, err = tx.Rows.ItemAt(ref.Run, ref.Task, ref.Item)
	if t.Row == nil && err == nil {
		err = api.NotFound("task %q has no item %d; `tideway runs items` lists those that it has", ref.Task, ref.Item)
	}
	return t, err
}

// PositionOf is the number by which users know an item; 0 for one that has left its list.
func (s *Service) PositionOf(tx txn.Tx, key models.TaskKey) (int, error) {
	if key.Item == 0 {
		return 0, nil
	}
	row, err := tx.Rows.TaskRun(key)
	if err != nil {
		return 0, err
	}
	return row.Position, nil
}

// writeTask is WriteRun for one task.
func (s *Service) writeTask(ctx context.Context, ref api.Ref, change func(Task) error) error {
	return s.WriteRun(ctx, ref.Run, func(r Run) error {
		t, err := r.Task(ref.Task, ref.Item)
		if err != nil {
			return err
		}
		return change(t)
	})
}

// Save stores the task's row.
func (t Task) Save() error { return models.Put(t.Tx.Rows, t.Row) }

// attemptRef names the task's latest attempt.
func (t Task) attemptRef() api.Ref {
	return api.Ref{Run: t.Run.Row.ID, Task: t.Row.Name, Item: t.Row.Item, Attempt: t.Row.Attempts}
}

// Mode says where a task's attempts happen.
func (s *Service) Mode(t *pipeline.Task) workflows.Mode {
	i := slices.IndexFunc(s.o.TaskTypes.Kinds(), func(k pipeline.Kind) bool { return k.Name == t.Kind })
	switch {
	case t.Kind == pipeline.KindNoop:
		return workflows.Instant
	case onServer(t):
		return workflows.OnServer
	case i >= 0 && s.o.TaskTypes.Kinds()[i].Polls:
		return workflows.Polled
	}
	return workflows.OnWorker
}

func onServer(t *pipeline.Task) bool {
	return t.Switch != nil || t.Call != nil || t.Approval != nil || t.WaitFor != nil || t.AdvanceDate != ""
}

// Group is the worker group of a task. A run in place has only its own worker.
func (r Run) Group(t *pipeline.Task) string {
	if r.Def.Version.Root != "" {
		return api.DefaultGroup
	}
	return cmp.Or(r.Row.Launch.WorkerGroup, t.WorkerGroup, r.Def.WorkerGroup, api.DefaultGroup)
}

// pool is the pool in which a task needs a slot, if any.
func (r Run) pool(t *pipeline.Task) string {
	if t.Pool == "" || r.Row.Launch.DryRun || r.s.Mode(t) != workflows.OnWorker {
		return ""
	}
	return t.Pool
}

func (r Run) rank() int { return cmp.Or(r.Row.Launch.Priority, r.Def.Priority).Rank() }

// inputs are what the run's references stand for, outside any task.
func (r Run) inputs(settings pipeline.Settings) pipeline.Inputs {
	in := pipeline.Inputs{
		RunID: r.Row.ID, Project: r.Row.Project, Pipeline: r.Row.Pipeline,
		Date: r.date(), Time: r.Time(), Timezone: r.Row.Timezone,
		Params: r.Def.Params, Types: r.Def.ParamTypes, Launch: r.Row.Launch.Params, DryRun: r.Row.Launch.DryRun,
	}
	// A schedule that has left the project since the run began takes only its calendar along.
	if clock, err := r.Def.Clock(settings); err == nil {
		in.Calendar = clock.Calendar
	}
	return in
}

// Inputs are what the references of the task's current or next attempt stand for.
func (t Task) Inputs(settings pipeline.Settings) pipeline.Inputs {
	in := t.Run.inputs(settings)
	in.Task, in.Item, in.Attempt = t.Def.Name, t.Row.ItemValues, t.Row.Attempts
	in.Snippets = t.Def.Foreach.Snippets()
	if !t.Row.Open {
		in.Attempt++
	}
	if len(t.Def.Params) > 0 {
		in.Params = derive.Overlay(in.Params, t.Def.Params)
		in.Types = derive.Overlay(in.Types, t.Def.ParamTypes)
		in.OwnParams = derive.Keys(t.Def.Params)
	}
	return in
}
