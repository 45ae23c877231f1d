package runs

import (
	"context"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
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
	tx, clocks := s.db.Read(ctx), clocks{}
	return txn.List(f.Paging, func(page models.Page) ([]models.Run, error) {
		filter := models.RunFilter{
			Project: f.Project, Pipeline: f.Pipeline, Label: f.Label, BackfillID: f.Backfill, ParentID: f.Parent, Asking: f.Asking,
			Production: f.Production,
			States:     derive.Each(f.State, func(state string) pipeline.State { return pipeline.State(state) }),
		}
		for bound, text := range map[*string]string{&filter.FirstDate: f.First, &filter.LastDate: f.Last} {
			var date calendar.Date
			if err := date.UnmarshalText([]byte(text)); err != nil {
				return nil, api.Invalid("%v", err)
			}
			*bound = date.String()
		}
		return auth.Visible(ctx, s.db).Runs(filter, page)
	}, func(run *models.Run) (api.Run, int64) { return s.describeRun(tx, run, clocks), run.Seq })
}

func (s *Service) describeRun(tx txn.Tx, run *models.Run, known clocks) api.Run {
	launch := run.Launch
	if len(launch.Params) > 0 {
		launch.Params = launch.Params.Shown()
	}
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
		Launch:     launch,
		Partial:    run.Partial,
		Tick:       tickOf(run, s.scheduleOf(tx, run, known)),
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

// Await is Get, once the run has ended or the timeout has passed. The tasks' outputs, which may be large, are optional.
func (s *Service) Await(ctx context.Context, id string, timeout time.Duration, outputs bool) (*api.Run, error) {
	var r Run
	err := s.db.Notifier.Await(ctx, timeout, func() (_ bool, err error) {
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
	run := r.s.describeRun(r.Tx, r.Row, clocks{})
	if run.Pruned {
		return &run, nil
	}
	tasks, byName, err := r.taskStates(outputs)
	if err != nil {
		return nil, err
	}
	if err := r.s.hooks.Lineage.AddToTasks(r, byName); err != nil {
		return nil, err
	}
	run.Tasks, run.Cause = tasks, r.causeAmong(tasks)
	events, err := r.Tx.Rows.Events(run.ID)
	run.Events = derive.Each(events, func(e models.Event) api.Event {
		return api.Event{Action: e.Action, Task: e.Task, Detail: e.Detail, Actor: e.Actor, At: e.Created.Time()}
	})
	return &run, err
}

// causeAmong names the task that failed first, of those that fail a run.
func (r Run) causeAmong(tasks []api.Task) (name string) {
	var first *time.Time
	for i, task := range tasks {
		failed := task.State == pipeline.Failed && !r.Def.Tasks[i].AllowFailure && task.EndedAt != nil
		if failed && (first == nil || task.EndedAt.Before(*first)) {
			name, first = task.Name, task.EndedAt
		}
	}
	return name
}

// taskStates tells how the tasks stand, in the order of their definitions and by name.
func (r Run) taskStates(outputs bool) ([]api.Task, map[string]*api.Task, error) {
	read := r.Tx.Rows.TaskProgress
	if outputs {
		read = r.Tx.Rows.TaskRuns
	}
	rows, err := read(r.Row.ID)
	if err != nil {
		return nil, nil, err
	}
	tasks, byName := make([]api.Task, len(r.Def.Tasks)), make(map[string]*api.Task, len(r.Def.Tasks))
	for i, t := range r.Def.Tasks {
		row := rows[t.Name]
		if row == nil {
			row = &models.TaskRun{State: pipeline.Pending}
		}
		tasks[i], byName[t.Name] = describeTask(t, row), &tasks[i]
		tasks[i].Breakpoint = r.breaksAt(t) && !row.Released
		if t.Foreach != nil && row.Started > 0 {
			if tasks[i].Items, err = r.Tx.Rows.CountItems(r.Row.ID, t.Name); err != nil {
				return nil, nil, err
			}
		} else if t.Foreach == nil && row.Started > 0 && r.s.o.TaskTypes.HasNodes(t) {
			tasks[i].HasNodes = true
			if tasks[i].Items, err = r.Tx.Rows.CountNodes(row.Key()); err != nil {
				return nil, nil, err
			}
		}
	}
	if r.Row.State == pipeline.Running || r.Row.State == pipeline.Paused && r.Row.Started > 0 {
		if err := r.explainWaits(byName); err != nil {
			return nil, nil, err
		}
	}
	return tasks, byName, nil
}

func describeTask(t *pipeline.Task, row *models.TaskRun) api.Task {
	task := api.Task{
		Name: t.Name, Type: t.Kind, Needs: t.Needs, Inferred: t.Inferred, InferredFor: t.InferredFor, Uses: t.Uses,
		Item: row.Position, Values: row.ItemValues.Shown(),
		State: row.State, Attempts: row.Attempts, Outputs: row.Outputs.Shown(), Error: row.Error,
		Unchanged: row.Unchanged && row.State == pipeline.Succeeded, Why: row.Why,
		WaitKind: row.WaitKind, Held: row.WaitKind == api.WaitBreakpoint,
		StartedAt: txn.TimeOf(row.Started), EndedAt: txn.TimeOf(row.Ended),
	}
	if row.State == pipeline.Running {
		task.Progress = row.Progress
	}
	if row.WaitingFor != "" {
		task.WaitingFor = &row.WaitingFor
	}
	return task
}

// Outputs gives what a task or an item has output.
func (s *Service) Outputs(ctx context.Context, ref api.Ref) (pipeline.Values, error) {
	t, err := s.findTaskAt(s.db.Read(ctx), ref)
	if err != nil {
		return nil, err
	}
	return t.Row.Outputs.Shown(), nil
}

// Items lists the items of a fan-out, or the nodes of a task, in order.
func (s *Service) Items(ctx context.Context, runID, task string, filter api.ItemFilter) (api.List[api.Task], error) {
	t, err := s.FindTask(s.db.Read(ctx), api.Ref{Run: runID, Task: task})
	if err != nil {
		return api.List[api.Task]{}, err
	}
	states := derive.Each(filter.State, func(state string) pipeline.State { return pipeline.State(state) })
	if t.listsNodes() {
		return t.listNodes(filter.Paging, states)
	}
	return txn.List(filter.Paging, func(page models.Page) ([]models.TaskRun, error) {
		return t.Tx.Rows.Items(runID, task, int(page.Before), page.Limit, states...)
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

// PipelineHealth tells how the runs of each pipeline that the caller may view have gone.
func (s *Service) PipelineHealth(ctx context.Context, lately time.Duration) ([]models.PipelineHealth, error) {
	all, err := s.db.Store.Read(ctx).PipelineHealth(models.At(s.db.Now().Add(-lately)))
	caller := auth.CallerOf(ctx)
	return slices.DeleteFunc(all, func(p models.PipelineHealth) bool { return !caller.May(p.Project, api.Viewer) }), err
}

// AwaitLineage lets whoever has seen some runs end find their lineage, but not at any price.
func (s *Service) AwaitLineage(ctx context.Context, ended *time.Time) error {
	return s.hooks.Lineage.Await(ctx, ended)
}
