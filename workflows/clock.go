package workflows

import (
	"slices"
	"sort"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// clock serves every delay and timeout of a run with one durable timer.
type clock struct {
	alarms []alarm // earliest first
	setFor time.Time
	unset  workflow.CancelFunc
}

// alarm ends a job's delay or times out its attempt, or checks a lane's
// pace. With neither, it times out the run.
type alarm struct {
	at     time.Time
	job    *job
	ticket int
	lane   *lane
}

func (c *clock) add(a alarm) {
	after := sort.Search(len(c.alarms), func(i int) bool { return c.alarms[i].at.After(a.at) })
	c.alarms = slices.Insert(c.alarms, after, a)
}

// first is the earliest alarm that still matters.
func (c *clock) first() (alarm, bool) {
	for len(c.alarms) > 0 {
		if a := c.alarms[0]; a.job == nil || a.job.ticket == a.ticket {
			return a, true
		}
		c.alarms = c.alarms[1:]
	}
	return alarm{}, false
}

// armTimer sets the timer for the earliest alarm, unless it will go off sooner anyway.
func (r *run) armTimer(ctx workflow.Context) {
	c := &r.clock
	a, ok := c.first()
	if !ok || c.unset != nil && !c.setFor.After(a.at) {
		return
	}
	if c.unset != nil {
		c.unset()
	}
	ctx, c.unset = workflow.WithCancel(ctx)
	c.setFor = a.at
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, max(a.at.Sub(workflow.Now(ctx)), time.Millisecond)) == nil && ctx.Err() == nil {
			c.unset = nil
			r.dirty = true
		}
	})
}

// fireAlarms acts on the alarms that are due.
func (r *run) fireAlarms(ctx workflow.Context) {
	for {
		a, ok := r.clock.first()
		if !ok || a.at.After(workflow.Now(ctx)) {
			return
		}
		r.clock.alarms = r.clock.alarms[1:]
		switch j := a.job; {
		case a.lane != nil:
			a.lane.pace.check()
		case j == nil:
			r.expired = true
			r.markForCancel()
		case j.phase == delayed:
			r.change(Change{Ref: r.attemptOf(j), State: pipeline.Pending})
			r.enqueue(j)
		default:
			r.toStop = append(r.toStop, stopRequest{jobRef{j, j.ticket}, TimedOut})
		}
	}
}
