package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// Runs lists runs without their tasks, newest first.
func (s *Service) Runs(ctx context.Context, f api.RunFilter) (api.List[api.Run], error) {
	return list(f.Paging, func(page models.Page) ([]models.Run, error) {
		filter := models.RunFilter{
			Project: f.Project, Pipeline: f.Pipeline, Label: f.Label, BackfillID: f.Backfill, ParentID: f.Parent, Asking: f.Asking,
			States: derive.Each(f.State, func(state string) pipeline.State { return pipeline.State(state) }),
		}
		for bound, text := range map[*string]string{&filter.FirstDate: f.First, &filter.LastDate: f.Last} {
			var date calendar.Date
			if err := date.UnmarshalText([]byte(text)); err != nil {
				return nil, api.Invalid("%v", err)
			}
			*bound = date.String()
		}
		return s.visible(ctx).Runs(filter, page)
	}, func(run *models.Run) (api.Run, int64) { return describeRun(run), run.Seq })
}

func describeRun(run *models.Run) api.Run {
	return api.Run{
		ID: run.ID, Project: run.Project, Pipeline: run.Pipeline, Version: run.Version, State: run.State,
		Date: run.Date, Time: run.Time.Time().In(zoneOf(run)), Origin: run.Origin, StartedBy: run.Actor, Launch: run.Launch,
		Parent: run.ParentID, Backfill: run.BackfillID, Outputs: run.Outputs.Shown(), Error: run.Error, WaitingFor: run.WaitingFor, Pruned: run.Pruned,
		CreatedAt: run.Created.Time(), StartedAt: timeOf(run.Started), EndedAt: timeOf(run.Ended),
	}
}

// AwaitRun is Run, once the run has ended or patience has run out. The tasks' outputs, which may be large, are optional.
func (s *Service) AwaitRun(ctx context.Context, id string, patience time.Duration, outputs bool) (*api.Run, error) {
	var l ledger
	err := s.bells.await(ctx, patience, func() (_ bool, err error) {
		l, err = s.read(ctx).ledger(id)
		return err == nil && l.run.Ended > 0, err
	}, endBell(id))
	if err != nil {
		return nil, err
	}
	if err := s.awaitLineage(ctx, timeOf(l.run.Ended)); err != nil {
		return nil, err
	}
	return l.describe(outputs)
}

// Run gives a run with its tasks and what people did to it.
func (s *Service) Run(ctx context.Context, id string) (*api.Run, error) {
	l, err := s.read(ctx).ledger(id)
	if err != nil {
		return nil, err
	}
	return l.describe(true)
}

func (l ledger) describe(outputs bool) (_ *api.Run, err error) {
	run := describeRun(l.run)
	if run.Pruned {
		return &run, nil
	}
	if run.Tasks, err = l.describeTasks(outputs); err != nil {
		return nil, err
	}
	events, err := l.tx.Events(run.ID)
	run.Events = derive.Each(events, func(e models.Event) api.Event {
		return api.Event{Action: e.Action, Task: e.Task, Detail: e.Detail, Actor: e.Actor, At: e.Created.Time()}
	})
	return &run, err
}

func (l ledger) describeTasks(outputs bool) ([]api.Task, error) {
	read := l.tx.TaskProgress
	if outputs {
		read = l.tx.TaskRuns
	}
	rows, err := read(l.run.ID)
	if err != nil {
		return nil, err
	}
	tasks, byName := make([]api.Task, len(l.def.Tasks)), make(map[string]*api.Task, len(l.def.Tasks))
	for i, t := range l.def.Tasks {
		row := rows[t.Name]
		if row == nil {
			row = &models.TaskRun{State: pipeline.Pending}
		}
		tasks[i], byName[t.Name] = describeTask(t, row), &tasks[i]
		if t.Foreach != nil && row.Started > 0 {
			if tasks[i].Items, err = l.tx.CountItems(l.run.ID, t.Name); err != nil {
				return nil, err
			}
		}
	}
	if l.run.State == pipeline.Running || l.run.State == pipeline.Paused && l.run.Started > 0 {
		if err := l.explainWaits(byName); err != nil {
			return nil, err
		}
	}
	return tasks, l.showLineage(byName)
}

func describeTask(t *pipeline.Task, row *models.TaskRun) api.Task {
	task := api.Task{
		Name: t.Name, Type: t.Kind, Needs: t.Needs, Item: row.Position, Values: row.ItemValues.Shown(),
		State: row.State, Attempts: row.Attempts, Outputs: row.Outputs.Shown(), Error: row.Error,
		Held: row.WaitingFor == workflows.AtBreakpoint, StartedAt: timeOf(row.Started), EndedAt: timeOf(row.Ended),
	}
	if row.WaitingFor != "" {
		task.WaitingFor = &row.WaitingFor
	}
	return task
}

// explainWaits gives a reason to each task that is ready but has not begun.
// These are worked out when someone asks, since storing them would double a task's writes.
func (l ledger) explainWaits(tasks map[string]*api.Task) error {
	slots, err := l.liveSlots()
	seats := 0 // as max_parallel counts them
	for _, t := range l.def.Tasks {
		if task := tasks[t.Name]; t.Foreach != nil {
			seats += task.Items[pipeline.Running]
		} else if task.State == pipeline.Running || task.WaitingFor != nil && *task.WaitingFor == poolReason(t.Pool) {
			seats++
		}
	}
	for _, t := range l.def.Tasks {
		task, group := tasks[t.Name], l.group(t)
		mode := l.mode(t)
		unserved := (mode == workflows.OnWorker || mode == workflows.Polled) && slots[group] == 0
		ready := task.State == pipeline.Pending && !slices.ContainsFunc(t.Needs, func(need string) bool { return !tasks[need].State.Ended() })
		stalled := task.State == pipeline.Running && t.Foreach != nil && task.Items[pipeline.Running] == 0
		ready = ready || stalled && task.Items[pipeline.Pending] > 0 && task.Items[pipeline.Waiting] == 0
		var reason string
		switch {
		case unserved && (ready || task.State == pipeline.Waiting && l.pool(t) != "" && *task.WaitingFor == poolReason(t.Pool)):
			reason = fmt.Sprintf("a worker in group %q; none is in contact", group)
			seats++
		case stalled && task.Items[pipeline.Waiting] > 0:
			items, itemsErr := l.tx.Items(l.run.ID, t.Name, 0, 1, pipeline.Waiting)
			if len(items) == 0 {
				err = cmp.Or(err, itemsErr)
				continue
			}
			reason = fmt.Sprintf("%s (item %d)", items[0].WaitingFor, items[0].Position)
		case !ready:
			continue
		case l.run.State == pipeline.Paused:
			reason = api.AwaitingResume
		case l.def.MaxParallel > 0 && seats >= l.def.MaxParallel:
			reason = fmt.Sprintf("another task to end, as max_parallel is %d", l.def.MaxParallel)
		case mode == workflows.OnWorker:
			reason = api.AwaitingSlot + strconv.Quote(group)
		default:
			continue
		}
		task.State, task.WaitingFor = pipeline.Waiting, &reason
	}
	return err
}

// Outputs gives what a task or an item has output.
func (s *Service) Outputs(ctx context.Context, ref api.Ref) (pipeline.Values, error) {
	e, err := s.read(ctx).entryAt(ref)
	if err != nil {
		return nil, err
	}
	return e.row.Outputs.Shown(), nil
}

// Items lists the items of a fan-out in order.
func (s *Service) Items(ctx context.Context, runID, task string, paging api.Paging) (api.List[api.Task], error) {
	e, err := s.read(ctx).entryOf(api.Ref{Run: runID, Task: task})
	if err != nil {
		return api.List[api.Task]{}, err
	}
	return list(paging, func(page models.Page) ([]models.TaskRun, error) {
		return e.tx.Items(runID, task, int(page.Before), page.Limit)
	}, func(row *models.TaskRun) (api.Task, int64) { return describeTask(e.task, row), int64(row.Position) })
}

// Attempts lists every attempt of a task or an item, those before a retry of the run included.
func (s *Service) Attempts(ctx context.Context, ref api.Ref) ([]api.Attempt, error) {
	e, err := s.read(ctx).entryAt(ref)
	if err != nil {
		return nil, err
	}
	attempts, err := e.tx.Attempts(e.row.Key())
	return derive.Each(attempts, func(a models.Attempt) api.Attempt {
		return api.Attempt{
			Number: a.Number, State: a.State, Worker: a.Worker, Error: a.Error, Child: a.ChildID, Remote: a.Remote, Link: a.Link,
			StartedAt: timeOf(a.Started), EndedAt: timeOf(a.Ended),
		}
	}), err
}

// CountRuns counts, by state, the runs that are live or have ended lately.
func (s *Service) CountRuns(ctx context.Context, lately time.Duration) (map[pipeline.State]int, error) {
	return s.o.Store.Read(ctx).CountRuns(models.At(s.o.Now().Add(-lately)))
}
