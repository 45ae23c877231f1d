package workflows

import (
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
	forced   bool // a debugger's step lets it run in a paused run
	fan      *fan
}

func (r *run) buildGraph() {
	for _, planned := range r.plan.Nodes {
		n := &node{Node: planned}
		r.nodes = append(r.nodes, n)
		r.byName[n.Name] = n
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

// judge decides about the tasks whose needs have all ended.
func (r *run) judge(ctx workflow.Context) {
	var conditional []*node
	var refs []api.Ref
	for len(r.ready) > 0 {
		n := r.ready[0]
		r.ready = r.ready[1:]
		switch {
		case n.LeftOut:
			r.passOver(n, pipeline.Disabled)
		case r.doomed(n):
			r.decide(n, pipeline.Cancelled)
		case n.Skip:
			r.passOver(n, pipeline.Skipped)
		case n.Judged:
			r.await(ctx, r.newJob(n, n.Progress), n.Progress.Left)
		case n.Conditional:
			conditional, refs = append(conditional, n), append(refs, r.ref(n))
		default:
			r.follow(ctx, n, r.defaultRule(n))
		}
	}
	for i, verdict := range askEach(ctx, r, "EvaluateConditions", refs) {
		r.follow(ctx, conditional[i], verdict.State)
	}
}

func (r *run) defaultRule(n *node) pipeline.State {
	needs := make([]pipeline.Need, len(n.Needs))
	for i, position := range n.Needs {
		needs[i] = pipeline.Need{State: r.nodes[position].Ended, AllowFailure: r.nodes[position].AllowFailure}
	}
	return pipeline.DefaultRule(needs)
}

// follow acts on a verdict.
func (r *run) follow(ctx workflow.Context, n *node, verdict pipeline.State) {
	switch {
	case verdict == pipeline.Failed:
		r.conclude(n, verdict)
	case verdict != pipeline.Running:
		r.decide(n, verdict)
	case n.Disabled:
		r.decide(n, pipeline.Disabled)
	case r.doomed(n):
		r.decide(n, pipeline.Cancelled)
	default:
		if n.Delay > 0 {
			reason := fmt.Sprintf("its delay of %s", pipeline.Duration(n.Delay))
			r.change(Change{Ref: r.ref(n), State: pipeline.Waiting, WaitingFor: reason, Delay: n.Delay})
		}
		r.await(ctx, r.newJob(n, n.Progress), n.Delay)
	}
}

// passOver ends a task that someone chose not to run. Later tasks carry on as
// if it had, unless its own needs would have kept it from running.
func (r *run) passOver(n *node, shown pipeline.State) {
	effect := r.defaultRule(n)
	if effect == pipeline.Running {
		effect = pipeline.Disabled
	}
	r.change(Change{Ref: r.ref(n), State: shown, Effect: effect})
	r.conclude(n, effect)
}

// decide ends a task, and stores that.
func (r *run) decide(n *node, state pipeline.State) {
	r.change(Change{Ref: r.ref(n), State: state})
	r.conclude(n, state)
}

// conclude takes note of a task's end, which the books know of or soon will.
func (r *run) conclude(n *node, state pipeline.State) {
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
		r.halt()
	}
}
