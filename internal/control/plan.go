package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// planPage bounds a page of a plan, counting tasks and, for less, their needs and open items,
// to stay well below Temporal's limit on a payload.
const planPage = 3000

func (b *books) Load(ctx context.Context, request workflows.PlanRequest) (plan workflows.Plan, err error) {
	err = b.writeRun(ctx, request.Run, func(l ledger) error {
		if plan, err = l.plan(request.From); err != nil || l.run.Ended > 0 || request.From > 0 {
			return err
		}
		l.run.Execution = request.Execution
		if l.run.State == pipeline.Queued && !l.takesTurns() {
			plan.State, plan.Begun = pipeline.Running, true
			return l.start()
		}
		if err := l.save(); err != nil {
			return err
		}
		return l.leavePools()
	})
	return plan, err
}

func (l ledger) plan(from int) (workflows.Plan, error) {
	run, def := l.run, l.def
	strategy := cmp.Or(run.Launch.OnFailure, def.OnFailure, pipeline.Continue)
	plan := workflows.Plan{
		State: run.State, Begun: run.Started > 0, Paused: run.Paused, Round: run.Round, MaxParallel: def.MaxParallel,
		StopOnFailure: strategy != pipeline.Continue, LetFinish: strategy == pipeline.Finish,
		HistoryLimit: l.o.HistoryLimit, WorkerPatience: l.o.WorkerPatience,
	}
	if run.Ended > 0 {
		return plan, nil
	}
	plan.Tasks, plan.TimeLeft = len(def.Tasks), l.remaining(def.Timeout, run.Started)

	rows, err := l.tx.TaskProgress(run.ID)
	if err != nil {
		return plan, err
	}
	if from == 0 {
		if plan.Slots, err = l.liveSlots(); err != nil {
			return plan, err
		}
	}
	trusted, err := l.trusted(run.Project)
	if err != nil {
		return plan, err
	}
	positions := make(map[string]int, len(def.Tasks))
	for i, t := range def.Tasks {
		positions[t.Name] = i
	}
	leftOut, size := def.LeftOut(run.Launch), 0
	for _, t := range def.Tasks[from:] {
		node := l.node(t)
		node.LeftOut = leftOut[t.Name]
		node.Conditional = node.Conditional || !trusted // so that Judge can refuse it
		node.Needs = derive.Each(t.Needs, func(need string) int { return positions[need] })
		if row := rows[t.Name]; row != nil {
			if err := (entry{l, t, row}).catchUp(&node); err != nil {
				return plan, err
			}
		}
		plan.Nodes = append(plan.Nodes, node)
		if size += 1 + len(node.Needs)/20 + len(node.OpenItems)/4; size >= planPage {
			break
		}
	}
	return plan, nil
}

// remaining is what is left of a timeout that fails; it stays above zero, which means none.
func (d desk) remaining(timeout pipeline.Timeout, started models.Instant) time.Duration {
	switch {
	case timeout.After == 0 || timeout.AlertsOnly():
		return 0
	case started == 0:
		return time.Duration(timeout.After)
	}
	return max(time.Duration(timeout.After)-d.now.Sub(started.Time()), time.Millisecond)
}

func (l ledger) node(t *pipeline.Task) workflows.Node {
	launch := l.run.Launch
	n := workflows.Node{
		Name: t.Name, Mode: l.mode(t), Group: l.group(t), Pool: l.pool(t),
		Priority:    min(max(l.rank()+t.Priority.Rank()-pipeline.Medium.Rank(), pipeline.Highest.Rank()), pipeline.Lowest.Rank()),
		Conditional: l.def.Conditional(t), AllowFailure: t.AllowFailure, Handler: t.Handler(), Disabled: t.Disabled,
		Break: launch.Debug && t.Breakpoint || slices.Contains(launch.Break, t.Name),
		Gate:  t.Approval != nil && t.Approval.PauseRun && !launch.DryRun,
	}
	if n.Mode != workflows.OnWorker {
		n.Idle, n.Timeout = t.Call == nil, l.remaining(t.Timeout, 0)
	}
	n.AwaitsInputs = l.awaitsInputs(t)
	if t.Foreach != nil {
		n.Parallel = t.Foreach.Parallel
	}
	if !launch.DryRun {
		n.Delay = time.Duration(t.Delay)
	}
	return n
}

// catchUp tells a node how far its task has come.
func (e entry) catchUp(n *workflows.Node) (err error) {
	if e.row.State.Ended() {
		n.Ended = e.row.Seen()
		return nil
	}
	n.Skip, n.Judged, n.Break = e.row.Skip, e.row.Judged, n.Break && !e.row.Released
	if n.Progress, err = e.progress(e.row); err != nil || !e.row.Open || n.Parallel == 0 {
		return err
	}
	items, err := e.tx.OpenItems(e.run.ID, n.Name)
	if err != nil {
		return err
	}
	n.OpenItems, err = e.progressOf(items)
	return err
}

// progress describes the task's own row, or one of its items.
func (e entry) progress(row *models.TaskRun) (workflows.Progress, error) {
	p := workflows.Progress{Item: row.Item, Position: row.Position, Attempts: row.Attempts, Open: row.Open, Left: e.left(row)}
	if !row.Open || e.task.Timeout.After == 0 || e.mode(e.task) == workflows.OnWorker {
		return p, nil
	}
	a, err := e.tx.Attempt(row.Key(), row.Attempts)
	if a != nil {
		p.Left = e.remaining(e.task.Timeout, a.Started)
	}
	return p, err
}

func (e entry) progressOf(items []models.TaskRun) (all []workflows.Progress, err error) {
	all = make([]workflows.Progress, len(items))
	for i := range items {
		if all[i], err = e.progress(&items[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}
