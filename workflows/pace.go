package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

const (
	slowestPace = 16
	paceCheck   = time.Second
)

// pace keeps a lane of short tasks to the slots that its workers have. Each
// then finds a slot free and is dispatched eagerly, which costs a quarter less
// than the way through a task queue. A lane that stalls gives up its pace, so
// that workers which come later find work.
type pace struct {
	limit   int  // 0 for none
	watched bool // an alarm is set
	moved   bool // a job has left the lane since then
}

func (l *lane) paced() bool { return l.pace.limit > 0 && l.unclaimed >= l.pace.limit }

// watchPaces sets an alarm for each lane whose pace holds a job back.
func (r *run) watchPaces(ctx workflow.Context) {
	for _, l := range r.lanes {
		if waiting, _ := l.head(); waiting != nil && l.paced() && !l.pace.watched {
			l.pace.watched, l.pace.moved = true, false
			r.clock.add(alarm{at: workflow.Now(ctx).Add(paceCheck), lane: l})
		}
	}
}

func (p *pace) check() {
	p.watched = false
	if !p.moved {
		p.limit = 0
	}
}
