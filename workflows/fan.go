package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// fan is a fan-out under way. Its items live in the database, and become jobs a page at a time.
type fan struct {
	node      *node
	after     int // the position of the last item fetched
	exhausted bool
	open      int // items that have a job
}

func (r *run) openFan(n *node) {
	n.fan = &fan{node: n}
	r.fans = append(r.fans, n.fan)
	r.dirty = true
}

// feedFans keeps each fan-out's lane supplied, and ends those whose items are done.
func (r *run) feedFans(ctx workflow.Context) {
	for _, f := range r.fans {
		n := f.node
		if next, _ := r.laneOf(&job{node: n, item: 1}).head(); next == nil && !f.exhausted && !r.doomed(n) {
			r.fetch(ctx, f)
		}
		if n.Ended == "" && f.open == 0 && (f.exhausted || r.doomed(n)) {
			r.conclude(n, askAfterFlush[api.Status](ctx, r, "EndFanOut", r.ref(n)).State)
		}
	}
	r.fans = slices.DeleteFunc(r.fans, func(f *fan) bool { return f.node.Ended != "" })
}

func (r *run) fetch(ctx workflow.Context, f *fan) {
	n := f.node
	page := askAfterFlush[ItemPage](ctx, r, "ListItems", api.Ref{Run: r.id, Task: n.Name, Item: f.after})
	if page.Failed {
		r.conclude(n, pipeline.Failed)
		return
	}
	f.exhausted, r.dirty = page.Last, true
	for _, item := range page.Items {
		f.after = item.Position
		if r.jobs[jobKey{n.Name, item.Item}] == nil { // else it was resumed
			r.await(ctx, r.newJob(n, item), item.Left)
		}
	}
}
