package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// node is a task with its place in the graph.
type node struct {
	Node
	children []*node
	awaited  int  // needs that have not ended
	stepped  bool // a debugger's step lets it run in a paused run
	fanOut   *fanOut
	// after is the task behind which it has been offered in a chain, and reported what a worker has said of it.
	after    *node
	reported api.Status
}

func (r *run) buildGraph() {
	for _, planned := range r.plan.Nodes {
		n := &node{Node: planned}
		r.nodes = append(r.nodes, n)
		r.byName[n.Name] = n
		r.ranked = r.ranked || n.Priority != r.nodes[0].Priority
	}
	r.plan.Nodes = nil
	for _, n := range r.nodes {
		if n.Ended != "" {
			r.failed = r.failed || n.fails(n.Ended)
			continue
		}
		r.unended++
		for _, i := range n.Needs {
			if need := r.nodes[i]; need.Ended == "" {
				need.children = append(need.children, n)
				n.awaited++
			}
		}
		if n.awaited == 0 && !n.Progress.Open {
			r.ready = append(r.ready, n)
		}
	}
}

// fails reports whether ending in a state keeps the run from succeeding.
func (n *node) fails(state pipeline.State) bool {
	return state == pipeline.Failed && !n.AllowFailure || state == pipeline.Cancelled
}

func (r *run) ref(n *node) api.Ref { return api.Ref{Run: r.id, Task: n.Name} }

// evaluateReady decides about the tasks whose needs have all ended.
func (r *run) evaluateReady(ctx workflow.Context) {
	var conditional []*node
	var refs []api.Ref
	for len(r.ready) > 0 {
		n := r.ready[0]
		r.ready = r.ready[1:]
		switch {
		case n.mayHaveBegun():
			r.catchUp(ctx, n)
		case n.LeftOut:
			r.skipTask(n, pipeline.Disabled)
		case r.mustCancel(n):
			r.endTask(n, pipeline.Cancelled)
		case n.Skip:
			r.skipTask(n, pipeline.Skipped)
		case n.Judged:
			r.delayJob(ctx, r.newJob(n, n.Progress), n.Progress.Left)
		case n.Conditional:
			conditional, refs = append(conditional, n), append(refs, r.ref(n))
		default:
			r.applyVerdict(ctx, n, r.defaultRule(n))
		}
	}
	for i, verdict := range callBatched(ctx, r, "EvaluateConditions", refs) {
		r.applyVerdict(ctx, conditional[i], verdict.State)
	}
}

// defaultRule supposes that the needs which have not ended will succeed.
func (r *run) defaultRule(n *node) pipeline.State {
	needs := make([]pipeline.Need, len(n.Needs))
	for i, position := range n.Needs {
		needs[i] = pipeline.Need{State: cmp.Or(r.nodes[position].Ended, pipeline.Succeeded), AllowFailure: r.nodes[position].AllowFailure}
	}
	return pipeline.DefaultRule(needs)
}

// applyVerdict acts on a verdict.
func (r *run) applyVerdict(ctx workflow.Context, n *node, verdict pipeline.State) {
	switch {
	case verdict == pipeline.Failed:
		r.taskEnded(n, verdict)
	case verdict != pipeline.Running:
		r.endTask(n, verdict)
	case n.Disabled:
		r.endTask(n, pipeline.Disabled)
	case r.mustCancel(n):
		r.endTask(n, pipeline.Cancelled)
	default:
		if n.Delay > 0 {
			reason := fmt.Sprintf("its delay of %s", pipeline.Duration(n.Delay))
			r.change(Change{Ref: r.ref(n), State: pipeline.Waiting, WaitKind: api.WaitDelay, WaitingFor: reason, Delay: n.Delay})
		}
		r.delayJob(ctx, r.newJob(n, n.Progress), n.Delay)
	}
}

// skipTask ends a task that someone chose not to run. Later tasks carry on as
// if it had, unless its own needs would have kept it from running.
func (r *run) skipTask(n *node, shown pipeline.State) {
	effect := r.defaultRule(n)
	if effect == pipeline.Running {
		effect = pipeline.Disabled
	}
	r.change(Change{Ref: r.ref(n), State: shown, Effect: effect})
	r.taskEnded(n, effect)
}

// endTask ends a task, and stores that.
func (r *run) endTask(n *node, state pipeline.State) {
	r.change(Change{Ref: r.ref(n), State: state})
	r.taskEnded(n, state)
}

// taskEnded takes note of a task's end, which the server knows of or soon will.
func (r *run) taskEnded(n *node, state pipeline.State) {
	n.Ended = state
	r.unended--
	r.dirty = true
	for _, child := range n.children {
		child.awaited--
		if child.awaited == 0 {
			r.ready = append(r.ready, child)
		}
	}
	if n.fails(state) && !r.failed {
		r.failed = true
		r.markForCancel()
	}
}
