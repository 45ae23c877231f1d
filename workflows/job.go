package workflows

import (
	"cmp"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// job is a task, or an item of a fan-out, on its way through its attempts.
// It is data rather than a coroutine, so that thousands can wait at no cost.
type job struct {
	node     *node
	item     int
	attempts int // that have ended
	phase    phase
	// ticket changes with every phase. Queues and alarms keep the one that they
	// saw, and drop an entry whose job has moved on.
	ticket int
	// arrival orders it in its lane. It keeps that if an offer comes back with its attempt not begun.
	arrival int
	ready   time.Time // of that arrival
	place   *place    // while it has one of its own in a lane
	offer   *offer    // while it waits for one's answer
	// offered says that a worker may claim its attempt, so that only the server can cancel that.
	offered bool
	unmark  workflow.CancelFunc
}

type jobKey struct {
	task string
	item int
}

type phase int

const (
	delayed        phase = iota // until its delay or retry delay is over
	awaitingInputs              // until its inputs have been written
	held                        // at a breakpoint
	queued                      // for room in its lane
	pooled                      // for a slot in its pool
	dispatched                  // its attempt is offered to a worker, or held by one
	onServer                    // the server is watching its attempt
	gone
)

func (r *run) newJob(n *node, p Progress) *job {
	j := &job{node: n, item: p.Item, attempts: p.Attempts}
	if p.Open {
		j.attempts--
	}
	r.jobs[jobKey{n.Name, p.Item}] = j
	if j.item > 0 {
		n.fanOut.open++
	}
	return j
}

// attemptOf names the job's current or next attempt.
func (r *run) attemptOf(j *job) api.Ref {
	return api.Ref{Run: r.id, Task: j.node.Name, Item: j.item, Attempt: j.attempts + 1}
}

// move puts a job in a new phase.
func (r *run) move(j *job, to phase) {
	r.tickets++
	j.phase, j.ticket = to, r.tickets
	r.dirty = true
}

// jobsInOrder lists the jobs by how long they have been in their phase.
func (r *run) jobsInOrder() []*job {
	jobs := make([]*job, 0, len(r.jobs))
	//workflowcheck:ignore The jobs are sorted below.
	for _, j := range r.jobs {
		jobs = append(jobs, j)
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.ticket, b.ticket) })
	return jobs
}

// resume picks up the attempts that an earlier execution left open.
func (r *run) resume(ctx workflow.Context) {
	for _, n := range r.nodes {
		if n.Ended != "" || !n.Progress.Open {
			continue
		}
		open := []Progress{n.Progress}
		if n.Parallel > 0 {
			r.openFanOut(n)
			open = n.OpenItems
		}
		for _, progress := range open {
			j := r.newJob(n, progress)
			j.place = r.occupy(j, claimed)
			r.beginAttempt(ctx, j, progress.Left)
			if j.phase == dispatched {
				j.offered = true
				r.askAbout(j)
			}
		}
	}
}

// delayJob makes a job wait for a while, if at all, and then for its turn.
func (r *run) delayJob(ctx workflow.Context, j *job, wait time.Duration) {
	if wait <= 0 {
		r.enqueue(j)
		return
	}
	r.move(j, delayed)
	r.clock.add(alarm{at: workflow.Now(ctx).Add(wait), job: j, ticket: j.ticket})
}

// start sets an admitted job going.
func (r *run) start(ctx workflow.Context, j *job) {
	switch n := j.node; {
	case j.fansOut():
		r.removeJob(j)
		r.openFanOut(n)
	case n.Mode == Instant:
		r.change(Change{Ref: r.attemptOf(j), State: pipeline.Succeeded})
		r.jobEnded(j, pipeline.Succeeded)
	case n.Pool != "":
		r.move(j, pooled)
		r.toAcquire = append(r.toAcquire, j)
	default:
		r.attempt(ctx, j, n.Timeout)
	}
}

func (j *job) fansOut() bool { return j.item == 0 && j.node.Parallel > 0 }

// attempt sets the job's next attempt going.
func (r *run) attempt(ctx workflow.Context, j *job, timeout time.Duration) {
	r.beginAttempt(ctx, j, timeout)
	if j.phase == dispatched {
		r.offerJob(j, api.Status{})
	}
}

// beginAttempt puts a job in the phase of an attempt under way, and times that.
func (r *run) beginAttempt(ctx workflow.Context, j *job, timeout time.Duration) {
	if j.node.Mode == OnServer {
		r.move(j, onServer)
		r.toAdvance = append(r.toAdvance, j)
	} else {
		r.move(j, dispatched)
	}
	if timeout > 0 {
		r.clock.add(alarm{at: workflow.Now(ctx).Add(timeout), job: j, ticket: j.ticket})
	}
}

// recheckBlocked asks the server about the jobs that may have been let through.
func (r *run) recheckBlocked(ctx workflow.Context) {
	if len(r.toAcquire) > 0 {
		r.flush(ctx) // a pause that is stored now empties the list
	}
	jobs, refs := r.take(&r.toAcquire, pooled)
	for i, status := range callBatched(ctx, r, "AcquireSlots", refs) {
		if status.State == pipeline.Running && jobs[i].phase == pooled {
			r.attempt(ctx, jobs[i], 0)
		}
	}
	jobs, refs = r.take(&r.toCheckInputs, awaitingInputs)
	for i, status := range callBatched(ctx, r, "CheckInputs", refs) {
		if j := jobs[i]; status.State == pipeline.Running && j.phase == awaitingInputs {
			j.node.AwaitsInputs = false
			r.enqueue(j)
		}
	}
	jobs, refs = r.take(&r.toAdvance, onServer)
	for i, status := range callBatched(ctx, r, "AdvanceServerTasks", refs) {
		if status.Over() {
			r.attemptEnded(ctx, jobs[i], status)
		}
	}
}

// take empties a list, and gives those of its jobs that are still in a phase, each once.
func (r *run) take(list *[]*job, in phase) (jobs []*job, refs []api.Ref) {
	seen := map[*job]bool{}
	for _, j := range *list {
		if j.phase == in && !seen[j] {
			seen[j] = true
			jobs, refs = append(jobs, j), append(refs, r.attemptOf(j))
		}
	}
	*list = nil
	return jobs, refs
}

// attemptEnded moves a job on from an attempt that is over.
func (r *run) attemptEnded(ctx workflow.Context, j *job, status api.Status) {
	j.attempts, j.offered = j.attempts+1, false
	switch {
	case status.State.Ended():
		r.jobEnded(j, status.State)
	case r.mustCancel(j.node):
		r.cancelJob(j)
	default:
		r.vacate(j)
		r.delayJob(ctx, j, max(status.RetryAfter, time.Millisecond))
	}
}

// cancelJob cancels a job that has no attempt under way.
func (r *run) cancelJob(j *job) {
	r.change(Change{Ref: r.attemptOf(j), State: pipeline.Cancelled})
	r.jobEnded(j, pipeline.Cancelled)
}

// jobEnded takes note of the end of a job's task or item.
func (r *run) jobEnded(j *job, state pipeline.State) {
	r.removeJob(j)
	if j.item == 0 {
		r.taskEnded(j.node, state)
	}
}

// removeJob forgets a job.
func (r *run) removeJob(j *job) {
	r.vacate(j)
	r.move(j, gone)
	delete(r.jobs, jobKey{j.node.Name, j.item})
	if j.item > 0 {
		j.node.fanOut.open--
	}
}

// leavePools sends back to their lanes the jobs that wait for a pool: a paused
// run gives up its places in line, so that it cannot be granted slots and sit on them.
func (r *run) leavePools() {
	for _, j := range r.jobsInOrder() {
		if j.phase == pooled {
			r.enqueue(j)
		}
	}
}
