package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// fanOut is a fan-out under way. Its items live in the database, and become jobs a page at a time.
type fanOut struct {
	node      *node
	after     int // the position of the last item fetched
	exhausted bool
	open      int // items that have a job
}

func (r *run) openFanOut(n *node) {
	n.fanOut = &fanOut{node: n}
	r.fanOuts = append(r.fanOuts, n.fanOut)
	r.dirty = true
}

// advanceFanOuts keeps each fan-out's lane supplied, and ends those whose items are done.
func (r *run) advanceFanOuts(ctx workflow.Context) {
	for _, f := range r.fanOuts {
		n := f.node
		if next, _ := r.laneOf(&job{node: n, item: 1}).head(); next == nil && !f.exhausted && !r.mustCancel(n) {
			r.fetch(ctx, f)
		}
		if n.Ended == "" && f.open == 0 && (f.exhausted || r.mustCancel(n)) {
			r.taskEnded(n, callAfterFlush[api.Status](ctx, r, "EndFanOut", r.ref(n)).State)
		}
	}
	r.fanOuts = slices.DeleteFunc(r.fanOuts, func(f *fanOut) bool { return f.node.Ended != "" })
}

func (r *run) fetch(ctx workflow.Context, f *fanOut) {
	n := f.node
	page := callAfterFlush[ItemPage](ctx, r, "ListItems", api.Ref{Run: r.id, Task: n.Name, Item: f.after})
	if page.Failed {
		r.taskEnded(n, pipeline.Failed)
		return
	}
	f.exhausted, r.dirty = page.Last, true
	for _, item := range page.Items {
		f.after = item.Position
		if r.jobs[jobKey{n.Name, item.Item}] == nil { // else it was resumed
			r.delayJob(ctx, r.newJob(n, item), item.Left)
		}
	}
}
