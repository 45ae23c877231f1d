package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// ledger is one run on the desk, with the version that it executes.
type ledger struct {
	desk
	run *models.Run
	def *definition
}

func (d desk) ledger(runID string) (ledger, error) {
	run, err := d.tx.Run(runID)
	if errors.Is(err, models.ErrNotFound) {
		return ledger{}, api.NotFound("unknown run %q; check its id in the list of runs", runID)
	} else if err != nil {
		return ledger{}, err
	}
	def, err := d.definition(run.VersionID)
	return ledger{d, run, def}, err
}

// writeRun changes a run, and then tells those who follow it.
func (s *Service) writeRun(ctx context.Context, runID string, change func(ledger) error) error {
	return s.write(ctx, func(d desk) error {
		l, err := d.ledger(runID)
		if err != nil {
			return err
		}
		l.announce()
		return change(l)
	})
}

// announce tells those who follow the run, once the write has committed.
func (l ledger) announce() { l.tx.OnCommit(func() { l.bells.ring(runBell(l.run.ID)) }) }

func (l ledger) save() error { return models.Put(l.tx, l.run) }

func (l ledger) settings() (pipeline.Settings, error) { return l.settingsOf(l.run.Project) }

// date and zone were checked when the run was made.
func (l ledger) date() calendar.Date {
	date, _ := calendar.ParseDate(l.run.Date)
	return date
}

func (l ledger) zone() *time.Location { return zoneOf(l.run) }

func zoneOf(run *models.Run) *time.Location {
	zone, _ := calendar.LoadZone(run.Timezone)
	return cmp.Or(zone, time.UTC)
}

func (l ledger) time() time.Time { return l.run.Time.Time().In(l.zone()) }

// entry is a task, or an item of a fan-out, in a ledger.
type entry struct {
	ledger
	task *pipeline.Task
	row  *models.TaskRun
}

func (l ledger) entry(name string, item int) (entry, error) {
	task := l.def.Task(name)
	if task == nil {
		names := derive.Each(l.def.Tasks, func(t *pipeline.Task) string { return t.Name })
		return entry{}, api.NotFound("the run has no task %q%s", name, pipeline.Suggest(name, names))
	}
	row, err := l.tx.TaskRun(models.TaskKey{RunID: l.run.ID, Task: name, Item: item})
	return entry{l, task, row}, err
}

func (d desk) entryOf(ref api.Ref) (entry, error) {
	l, err := d.ledger(ref.Run)
	if err != nil {
		return entry{}, err
	}
	return l.entry(ref.Task, ref.Item)
}

// entryAt is entryOf for a user's reference, which names an item by its position.
func (d desk) entryAt(ref api.Ref) (entry, error) {
	e, err := d.entryOf(api.Ref{Run: ref.Run, Task: ref.Task})
	if err != nil || ref.Item == 0 {
		return e, err
	}
	e.row, err = d.tx.ItemAt(ref.Run, ref.Task, ref.Item)
	if e.row == nil && err == nil {
		err = api.NotFound("task %q has no item %d; `tideway runs items` lists those that it has", ref.Task, ref.Item)
	}
	return e, err
}

// positionOf is the number by which users know an item; 0 for one that has left its list.
func (d desk) positionOf(key models.TaskKey) (int, error) {
	if key.Item == 0 {
		return 0, nil
	}
	row, err := d.tx.TaskRun(key)
	if err != nil {
		return 0, err
	}
	return row.Position, nil
}

// writeTask is writeRun for one task.
func (s *Service) writeTask(ctx context.Context, ref api.Ref, change func(entry) error) error {
	return s.writeRun(ctx, ref.Run, func(l ledger) error {
		e, err := l.entry(ref.Task, ref.Item)
		if err != nil {
			return err
		}
		return change(e)
	})
}

func (e entry) save() error { return models.Put(e.tx, e.row) }

// ref names the entry's latest attempt.
func (e entry) ref() api.Ref {
	return api.Ref{Run: e.run.ID, Task: e.row.Name, Item: e.row.Item, Attempt: e.row.Attempts}
}

// mode says where a task's attempts happen.
func (s *Service) mode(t *pipeline.Task) workflows.Mode {
	i := slices.IndexFunc(s.kinds, func(k pipeline.Kind) bool { return k.Name == t.Kind })
	switch {
	case t.Kind == pipeline.KindNoop:
		return workflows.Instant
	case onServer(t):
		return workflows.OnServer
	case i >= 0 && s.kinds[i].Polls:
		return workflows.Polled
	}
	return workflows.OnWorker
}

func onServer(t *pipeline.Task) bool {
	return t.Switch != nil || t.Call != nil || t.Approval != nil || t.WaitFor != nil || t.AdvanceDate != ""
}

// group is the worker group of a task. A run in place has only its own worker.
func (l ledger) group(t *pipeline.Task) string {
	if l.def.version.Root != "" {
		return api.DefaultGroup
	}
	return cmp.Or(l.run.Launch.WorkerGroup, t.WorkerGroup, l.def.WorkerGroup, api.DefaultGroup)
}

// pool is the pool in which a task needs a slot, if any.
func (l ledger) pool(t *pipeline.Task) string {
	if t.Pool == "" || l.run.Launch.DryRun || l.mode(t) != workflows.OnWorker {
		return ""
	}
	return t.Pool
}

func (l ledger) rank() int { return cmp.Or(l.run.Launch.Priority, l.def.Priority).Rank() }

// inputs are what the run's references stand for, outside any task.
func (l ledger) inputs(settings pipeline.Settings) pipeline.Inputs {
	in := pipeline.Inputs{
		RunID: l.run.ID, Project: l.run.Project, Pipeline: l.run.Pipeline,
		Date: l.date(), Time: l.time(), Timezone: l.run.Timezone,
		Params: l.def.Params, Launch: l.run.Launch.Params, DryRun: l.run.Launch.DryRun,
	}
	// A schedule that has left the project since the run began takes only its calendar along.
	if clock, err := l.def.Clock(settings); err == nil {
		in.Calendar = clock.Calendar
	}
	return in
}

func (e entry) inputs(settings pipeline.Settings) pipeline.Inputs {
	in := e.ledger.inputs(settings)
	in.Task, in.Item, in.Attempt = e.task.Name, e.row.ItemValues, e.row.Attempts
	in.Snippets = e.task.Foreach.Snippets()
	if !e.row.Open {
		in.Attempt++
	}
	if len(e.task.Params) > 0 {
		in.Params = derive.Overlay(in.Params, e.task.Params)
		in.OwnParams = derive.Keys(e.task.Params)
	}
	return in
}
