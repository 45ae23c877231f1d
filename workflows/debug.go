package workflows

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// hold stops a job at its breakpoint, and pauses the run around it.
func (r *run) hold(j *job) {
	r.move(j, held)
	r.paused = true
	const reason = "held at a breakpoint; step, skip it or resume"
	r.change(Change{Ref: r.ref(j.node), State: pipeline.Waiting, WaitKind: api.WaitBreakpoint, WaitingFor: reason})
}

// release lets a held job past its breakpoint, for all of its attempts.
func (r *run) release(j *job) {
	j.node.Break = false
	r.change(Change{Ref: r.ref(j.node), State: pipeline.Pending, Released: true})
	r.enqueue(j)
}

// setStepped lets a task run although the run is paused, or withdraws that leave.
func (r *run) setStepped(n *node, stepped bool) {
	n.stepped = stepped
	for _, j := range r.jobsInOrder() {
		switch {
		case j.node != n:
		case j.phase == held:
			r.release(j)
		case j.phase == queued:
			r.enqueue(j)
		}
	}
}

func (r *run) interpretResume() (func(), *api.Error) {
	switch {
	case !r.paused && r.gates > 0:
		return nil, conflict("an approval holds the run; approve or reject it")
	case !r.paused:
		return nil, conflict("the run is not paused")
	}
	return func() {
		r.paused, r.needsTurn = false, true
		for _, n := range r.nodes {
			if j := r.jobs[jobKey{task: n.Name}]; j != nil && j.phase == held {
				r.release(j)
			} else if n.stepped && n.Ended == "" {
				r.setStepped(n, false)
			}
		}
	}, nil
}

func (r *run) interpretStep(c *api.Command, n *node) (func(), *api.Error) {
	switch {
	case r.gates > 0:
		return nil, conflict("an approval holds the run; approve or reject it")
	case !r.paused:
		return nil, conflict("the run is not paused; pause it or set a breakpoint first")
	}
	var next *job
	for _, j := range r.jobsInOrder() {
		ready := (n == nil || j.node == n) && (j.phase == held || j.phase == queued && !j.node.stepped)
		if ready && (next == nil || j.phase == held && next.phase != held) {
			next = j
		}
	}
	switch {
	case next == nil && n != nil:
		return nil, conflict("task %q is not ready to start", n.Name)
	case next == nil:
		return nil, conflict("no task is ready to start")
	}
	c.Task = next.node.Name
	return func() { r.setStepped(next.node, true) }, nil
}

func (r *run) interpretBreak(n *node, on bool) (func(), *api.Error) {
	j := r.jobs[jobKey{task: n.Name}]
	switch {
	case n.Ended != "":
		return nil, conflict("task %q has ended", n.Name)
	case on && (n.fanOut != nil || j != nil && j.phase > queued):
		return nil, conflict("task %q is already under way", n.Name)
	case on && n.Break:
		return nil, conflict("task %q already has a breakpoint", n.Name)
	case !on && !n.Break:
		return nil, conflict("task %q has no breakpoint", n.Name)
	}
	return func() {
		n.Break = on
		switch {
		case j == nil:
		case j.phase == held:
			r.release(j)
		case j.phase == queued:
			r.enqueue(j)
		}
	}, nil
}

// interpretSkip leaves it to the server to refuse a task that a worker has
// begun, since only that can tell without a race.
func (r *run) interpretSkip(n *node) (func(), *api.Error) {
	switch {
	case n.Ended != "":
		return nil, conflict("task %q has ended", n.Name)
	case n.Skip:
		return nil, conflict("task %q is already to be skipped", n.Name)
	case n.fanOut != nil:
		return nil, conflict("task %q is already under way", n.Name)
	}
	return func() {
		n.Skip = true
		if j := r.jobs[jobKey{task: n.Name}]; j != nil {
			r.removeJob(j)
			r.change(Change{Ref: r.ref(n), State: pipeline.Skipped, Effect: pipeline.Disabled})
			r.taskEnded(n, pipeline.Disabled)
		}
	}, nil
}
