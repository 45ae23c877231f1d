package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// A trip through the engine costs more than a short task does, so one offer may hold a list of attempts.
// Each is still claimed from the server, which holds pauses, breakpoints, skips and cancels.

const longestList = 32

// lengthen adds to an offer the jobs that wait behind it or, if none does, the chain that follows it.
func (r *run) lengthen(o *offer) {
	first, l := o.jobs[0], o.place.lane
	n := first.node
	// A claim does not know that a failure is stopping the run.
	if n.Mode != OnWorker || n.Pool != "" || o.bound.Bound || r.held() || r.plan.StopOnFailure {
		return
	}
	if waiting, _ := l.head(); waiting == nil {
		if first.item == 0 && (r.plan.MaxParallel == 0 || r.next(anyJob) == nil) {
			o.chain = r.chainAfter(n)
		}
		return
	}
	if r.ranked { // a task that became ready meanwhile might be owed the next turn
		return
	}
	// Lists get shorter as the line does, so that its last jobs still run side by side.
	for size := min(l.listSize, 1+l.length()/(2*l.occupied)); len(o.jobs) < size; {
		j, _ := l.head()
		if j == nil || j.node.stepped {
			return
		}
		r.move(j, dispatched)
		o.add(j)
	}
}

func anyJob(*job, *lane) bool { return true }

// learn lengthens a lane's lists while they are done in time, and shortens them when one is not.
func (l *lane) learn(size int, done bool) {
	if done {
		l.listSize = min(max(l.listSize, 2*size), longestList)
	} else {
		l.listSize = size / 2
	}
}

// chainAfter lists the tasks that each wait only for the one before, and that nothing else waits behind.
func (r *run) chainAfter(n *node) (chain []*node) {
	for len(chain) < longestList-1 && len(n.children) == 1 && r.follows(n.children[0], n) {
		next := n.children[0]
		next.after, next.reported = n, api.Status{}
		chain, n = append(chain, next), next
	}
	return chain
}

// follows reports whether a task needs no decision but that the one before it has succeeded.
func (r *run) follows(n, before *node) bool {
	plain := n.Mode == OnWorker && n.Pool == "" && n.Parallel == 0 && n.Delay == 0 &&
		!n.AwaitsInputs && !n.Conditional && !n.Disabled && !n.LeftOut && !n.Skip && !n.Break && !n.Judged
	return plain && n.awaited == 1 && n.Group == before.Group && n.Priority == before.Priority && r.defaultRule(n) == pipeline.Running
}

// mayHaveBegun reports whether a worker may have gone on to a ready task of a chain.
func (n *node) mayHaveBegun() bool {
	return n.after != nil && n.after.Ended == pipeline.Succeeded && !n.Skip
}

// catchUp gives such a task its job, in whatever phase it has reached.
func (r *run) catchUp(ctx workflow.Context, n *node) {
	j := r.newJob(n, n.Progress)
	j.offered, j.ready = true, r.now
	r.move(j, dispatched)
	if r.mustCancel(n) && !n.reported.Over() {
		r.askAbout(j)
		r.toStop = append(r.toStop, stopRequest{jobRef{j, j.ticket}, Cancelled})
		return
	}
	r.actOnReport(ctx, j, n.reported)
}
