package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// ProjectOfRun tells whose a run is.
func (s *Service) ProjectOfRun(ctx context.Context, id string) (string, error) {
	r, err := s.FindRun(s.db.Read(ctx), id)
	if err != nil {
		return "", err
	}
	return r.Row.Project, nil
}

// List lists runs without their tasks, newest first.
func (s *Service) List(ctx context.Context, f api.RunFilter) (api.List[api.Run], error) {
	return txn.List(f.Paging, func(page models.Page) ([]models.Run, error) {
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
		return auth.Visible(ctx, s.db).Runs(filter, page)
	}, func(run *models.Run) (api.Run, int64) { return describeRun(run), run.Seq })
}

func describeRun(run *models.Run) api.Run {
	return api.Run{
		ID:         run.ID,
		Project:    run.Project,
		Pipeline:   run.Pipeline,
		Version:    run.Version,
		State:      run.State,
		Date:       run.Date,
		Time:       run.Time.Time().In(ZoneOf(run)),
		Origin:     run.Origin,
		StartedBy:  run.Actor,
		Launch:     run.Launch,
		Parent:     run.ParentID,
		Backfill:   run.BackfillID,
		Outputs:    run.Outputs.Shown(),
		Error:      run.Error,
		WaitingFor: run.WaitingFor,
		Pruned:     run.Pruned,
		CreatedAt:  run.Created.Time(),
		StartedAt:  txn.TimeOf(run.Started),
		EndedAt:    txn.TimeOf(run.Ended),
	}
}

// Await is Run, once the run has ended or patience has run out. The tasks' outputs, which may be large, are optional.
func (s *Service) Await(ctx context.Context, id string, patience time.Duration, outputs bool) (*api.Run, error) {
	var r Run
	err := s.db.Notifier.Await(ctx, patience, func() (_ bool, err error) {
		r, err = s.FindRun(s.db.Read(ctx), id)
		return err == nil && r.Row.Ended > 0, err
	}, endKey(id))
	if err != nil {
		return nil, err
	}
	if err := s.hooks.Lineage.Await(ctx, txn.TimeOf(r.Row.Ended)); err != nil {
		return nil, err
	}
	return r.describe(outputs)
}

// Get gives a run with its tasks and what people did to it.
func (s *Service) Get(ctx context.Context, id string) (*api.Run, error) {
	r, err := s.FindRun(s.db.Read(ctx), id)
	if err != nil {
		return nil, err
	}
	return r.describe(true)
}

func (r Run) describe(outputs bool) (_ *api.Run, err error) {
	run := describeRun(r.Row)
	if run.Pruned {
		return &run, nil
	}
	if run.Tasks, err = r.describeTasks(outputs); err != nil {
		return nil, err
	}
	events, err := r.Tx.Rows.Events(run.ID)
	run.Events = derive.Each(events, func(e models.Event) api.Event {
		return api.Event{Action: e.Action, Task: e.Task, Detail: e.Detail, Actor: e.Actor, At: e.Created.Time()}
	})
	return &run, err
}

func (r Run) describeTasks(outputs bool) ([]api.Task, error) {
	read := r.Tx.Rows.TaskProgress
	if outputs {
		read = r.Tx.Rows.TaskRuns
	}
	rows, err := read(r.Row.ID)
	if err != nil {
		return nil, err
	}
	tasks, byName := make([]api.Task, len(r.Def.Tasks)), make(map[string]*api.Task, len(r.Def.Tasks))
	for i, t := range r.Def.Tasks {
		row := rows[t.Name]
		if row == nil {
			row = &models.TaskRun{State: pipeline.Pending}
		}
		tasks[i], byName[t.Name] = describeTask(t, row), &tasks[i]
		if t.Foreach != nil && row.Started > 0 {
			if tasks[i].Items, err = r.Tx.Rows.CountItems(r.Row.ID, t.Name); err != nil {
				return nil, err
			}
		}
	}
	if r.Row.State == pipeline.Running || r.Row.State == pipeline.Paused && r.Row.Started > 0 {
		if err := r.explainWaits(byName); err != nil {
			return nil, err
		}
	}
	return tasks, r.s.hooks.Lineage.AddToTasks(r, byName)
}

func describeTask(t *pipeline.Task, row *models.TaskRun) api.Task {
	task := api.Task{
		Name: t.Name, Type: t.Kind, Needs: t.Needs, Item: row.Position, Values: row.ItemValues.Shown(),
		State: row.State, Attempts: row.Attempts, Outputs: row.Outputs.Shown(), Error: row.Error,
		Held: row.WaitingFor == workflows.AtBreakpoint, StartedAt: txn.TimeOf(row.Started), EndedAt: txn.TimeOf(row.Ended),
	}
	if row.WaitingFor != "" {
		task.WaitingFor = &row.WaitingFor
	}
	return task
}

// explainWaits gives a reason to each task that is ready but has not begun.
// These are worked out when someone asks, since storing them would double a task's writes.
func (r Run) explainWaits(tasks map[string]*api.Task) error {
	slots, err := r.s.liveSlots(r.Tx)
	seats := 0 // as max_parallel counts them
	for _, t := range r.Def.Tasks {
		if task := tasks[t.Name]; t.Foreach != nil {
			seats += task.Items[pipeline.Running]
		} else if task.State == pipeline.Running || task.WaitingFor != nil && *task.WaitingFor == poolReason(t.Pool) {
			seats++
		}
	}
	for _, t := range r.Def.Tasks {
		task, group := tasks[t.Name], r.Group(t)
		mode := r.s.Mode(t)
		unserved := (mode == workflows.OnWorker || mode == workflows.Polled) && slots[group] == 0
		ready := task.State == pipeline.Pending && !slices.ContainsFunc(t.Needs, func(need string) bool { return !tasks[need].State.Ended() })
		stalled := task.State == pipeline.Running && t.Foreach != nil && task.Items[pipeline.Running] == 0
		ready = ready || stalled && task.Items[pipeline.Pending] > 0 && task.Items[pipeline.Waiting] == 0
		var reason string
		switch {
		case unserved && (ready || task.State == pipeline.Waiting && r.pool(t) != "" && *task.WaitingFor == poolReason(t.Pool)):
			reason = fmt.Sprintf("a worker in group %q; none is in contact", group)
			seats++
		case stalled && task.Items[pipeline.Waiting] > 0:
			items, itemsErr := r.Tx.Rows.Items(r.Row.ID, t.Name, 0, 1, pipeline.Waiting)
			if len(items) == 0 {
				err = cmp.Or(err, itemsErr)
				continue
			}
			reason = fmt.Sprintf("%s (item %d)", items[0].WaitingFor, items[0].Position)
		case !ready:
			continue
		case r.Row.State == pipeline.Paused:
			reason = api.AwaitingResume
		case r.Def.MaxParallel > 0 && seats >= r.Def.MaxParallel:
			reason = fmt.Sprintf("another task to end, as max_parallel is %d", r.Def.MaxParallel)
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
	t, err := s.findTaskAt(s.db.Read(ctx), ref)
	if err != nil {
		return nil, err
	}
	return t.Row.Outputs.Shown(), nil
}

// Items lists the items of a fan-out in order.
func (s *Service) Items(ctx context.Context, runID, task string, paging api.Paging) (api.List[api.Task], error) {
	t, err := s.FindTask(s.db.Read(ctx), api.Ref{Run: runID, Task: task})
	if err != nil {
		return api.List[api.Task]{}, err
	}
	return txn.List(paging, func(page models.Page) ([]models.TaskRun, error) {
		return t.Tx.Rows.Items(runID, task, int(page.Before), page.Limit)
	}, func(row *models.TaskRun) (api.Task, int64) { return describeTask(t.Def, row), int64(row.Position) })
}

// Attempts lists every attempt of a task or an item, those before a retry of the run included.
func (s *Service) Attempts(ctx context.Context, ref api.Ref) ([]api.Attempt, error) {
	t, err := s.findTaskAt(s.db.Read(ctx), ref)
	if err != nil {
		return nil, err
	}
	attempts, err := t.Tx.Rows.Attempts(t.Row.Key())
	return derive.Each(attempts, func(a models.Attempt) api.Attempt {
		return api.Attempt{
			Number: a.Number, State: a.State, Worker: a.Worker, Error: a.Error, Child: a.ChildID, Remote: a.Remote, Link: a.Link,
			StartedAt: txn.TimeOf(a.Started), EndedAt: txn.TimeOf(a.Ended),
		}
	}), err
}

// CountRuns counts, by state, the runs that are live or have ended lately.
func (s *Service) CountRuns(ctx context.Context, lately time.Duration) (map[pipeline.State]int, error) {
	return s.db.Store.Read(ctx).CountRuns(models.At(s.db.Now().Add(-lately)))
}

// AwaitLineage lets whoever has seen some runs end find their lineage, but not at any price.
func (s *Service) AwaitLineage(ctx context.Context, ended *time.Time) error {
	return s.hooks.Lineage.Await(ctx, ended)
}
