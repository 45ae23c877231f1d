package runs

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// explainWaits gives a reason to each task that is ready but has not begun.
// These are worked out when someone asks, since storing them would double a task's writes.
func (r Run) explainWaits(tasks map[string]*api.Task) error {
	slots, err := r.s.liveSlots(r.Tx)
	if err != nil {
		return err
	}
	seats := r.seatsTaken(tasks)
	for _, t := range r.Def.Tasks {
		task, group, mode := tasks[t.Name], r.Group(t), r.s.Mode(t)
		wait := func(kind api.WaitKind, format string, args ...any) {
			task.State, task.WaitKind, task.WaitingFor = pipeline.Waiting, kind, new(fmt.Sprintf(format, args...))
		}
		unserved := (mode == workflows.OnWorker || mode == workflows.Polled) && slots[group] == 0
		ready := isReady(task, tasks)
		switch {
		case unserved && (ready || task.WaitKind == api.WaitPool):
			wait(api.WaitWorker, "a worker in group %q; none is in contact", group)
			seats++
		case isStalledFanOut(task) && task.Items[pipeline.Waiting] > 0:
			items, err := r.Tx.Rows.Items(r.Row.ID, t.Name, 0, 1, pipeline.Waiting)
			if err != nil {
				return err
			}
			if len(items) > 0 {
				wait(items[0].WaitKind, "%s (item %d)", items[0].WaitingFor, items[0].Position)
			}
		case !ready:
		case r.Row.State == pipeline.Paused:
			wait(api.WaitResume, "the run to be resumed")
		case r.Def.MaxParallel > 0 && seats >= r.Def.MaxParallel:
			wait(api.WaitMaxParallel, "another task to end, as max_parallel is %d", r.Def.MaxParallel)
		case mode == workflows.OnWorker:
			wait(api.WaitSlot, "a free slot on a worker in group %q", group)
		}
	}
	return nil
}

// seatsTaken counts the tasks and items as max_parallel does.
func (r Run) seatsTaken(tasks map[string]*api.Task) (seats int) {
	for _, t := range r.Def.Tasks {
		task := tasks[t.Name]
		if t.Foreach != nil {
			seats += task.Items[pipeline.Running]
		} else if task.State == pipeline.Running || task.WaitKind == api.WaitPool {
			seats++
		}
	}
	return seats
}

// isReady reports whether a task, or one of its items, could start if there were room.
func isReady(task *api.Task, tasks map[string]*api.Task) bool {
	if isStalledFanOut(task) {
		return task.Items[pipeline.Pending] > 0 && task.Items[pipeline.Waiting] == 0
	}
	unended := func(need string) bool { return !tasks[need].State.Ended() }
	return task.State == pipeline.Pending && !slices.ContainsFunc(task.Needs, unended)
}

func isStalledFanOut(task *api.Task) bool {
	return task.State == pipeline.Running && len(task.Items) > 0 && task.Items[pipeline.Running] == 0
}
