package workflows

import (
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
)

const (
	// heartbeatTimeout is how long an offer in a dead worker's hands goes unnoticed.
	// Expiring early costs only a question to the server.
	heartbeatTimeout = 5 * time.Second
	// forever stands in for a timeout that Temporal requires; workers enforce the task's own.
	forever = 10 * 365 * 24 * time.Hour
)

// offer is an activity that asks a worker to take some attempts, one after another. It ends
// within about a second, and leaves an attempt that lasts to its worker.
type offer struct {
	jobs  []*job  // ready, in the order in which they are to run
	chain []*node // each becomes ready when the one before it succeeds
	// bound names the one worker that may have it, if same_worker says so.
	bound api.Status

	place  *place // which its attempts take in turn
	live   int    // jobs that still wait for its answer
	cancel workflow.CancelFunc
}

// offerJob has a job's attempt offered at the end of this pass.
func (r *run) offerJob(j *job, bound api.Status) {
	r.vacate(j)
	o := &offer{bound: bound, place: r.occupy(j, unclaimed)}
	o.add(j)
	r.inFlight++
	r.toOffer = append(r.toOffer, o)
}

func (o *offer) add(j *job) {
	j.offer, j.offered = o, true
	o.jobs = append(o.jobs, j)
	o.live++
}

// leaveOffer stops a job's wait for its offer, which is withdrawn with its last job.
func (r *run) leaveOffer(j *job) {
	o := j.offer
	j.offer = nil
	o.live--
	if o.live > 0 {
		return
	}
	if o.cancel != nil {
		o.cancel()
	}
	r.free(o.place)
	r.inFlight--
}

// sendOffers comes after admit, so that a list takes only jobs that have no room of their own.
func (r *run) sendOffers(ctx workflow.Context) {
	if len(r.toOffer) > 0 {
		r.flush(ctx)
	}
	for _, o := range r.toOffer {
		if o.live > 0 {
			r.lengthen(o)
			r.send(ctx, o)
		}
	}
	r.toOffer = nil
}

func (r *run) send(ctx workflow.Context, o *offer) {
	first := o.jobs[0]
	n := first.node
	request := api.Offer{
		Dispatch: api.Dispatch{
			Ref:    r.attemptOf(first),
			Ready:  r.readySince(first),
			Forced: n.stepped,
			Bound:  o.bound.Bound,
			Group:  o.bound.Group,
		},
		Chained: len(o.chain) > 0,
	}
	for _, j := range o.jobs[1:] {
		request.Then = append(request.Then, api.Dispatch{Ref: r.attemptOf(j), Ready: r.readySince(j)})
	}
	for _, next := range o.chain {
		request.Then = append(request.Then, api.Dispatch{Ref: api.Ref{Run: r.id, Task: next.Name, Attempt: next.Progress.Attempts + 1}})
	}
	options := workflow.ActivityOptions{
		TaskQueue:           GroupQueue(n.Group),
		Summary:             summary(request),
		Priority:            temporal.Priority{PriorityKey: n.Priority},
		StartToCloseTimeout: forever,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}
	if o.bound.Bound {
		options.TaskQueue, options.ScheduleToStartTimeout = WorkerQueue(o.bound.Worker), r.plan.WorkerTimeout
	}
	ctx, o.cancel = workflow.WithCancel(workflow.WithActivityOptions(ctx, options))
	answer := workflow.ExecuteActivity(ctx, OfferActivity, request)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var statuses []api.Status
		if err := answer.Get(ctx, &statuses); err != nil && !temporal.IsTimeoutError(err) {
			_ = workflow.Sleep(ctx, time.Second) // a withdrawn offer has no job left to tell
		}
		if ctx.Err() == nil {
			r.post(func(ctx workflow.Context) { r.offerEnded(ctx, o, statuses) })
		}
	})
}

// readySince leaves out the time for which the run was held.
func (r *run) readySince(j *job) time.Time {
	if j.ready.Before(r.heldUntil) {
		return r.heldUntil
	}
	return j.ready
}

func summary(o api.Offer) string {
	labels := []string{o.Label()}
	for _, next := range o.Then {
		labels = append(labels, next.Label())
	}
	return phrase.Clip(strings.Join(labels, ", "), 200)
}

// offerEnded acts on a worker's answer, which has a status for each attempt. With none, only the server knows.
func (r *run) offerEnded(ctx workflow.Context, o *offer, statuses []api.Status) {
	if o.live == 0 {
		return
	}
	if len(statuses) != len(o.jobs)+len(o.chain) {
		statuses = make([]api.Status, len(o.jobs)+len(o.chain))
	}
	o.place.lane.learn(len(o.jobs), statuses[len(o.jobs)-1].Over())
	for i, n := range o.chain {
		n.reported = statuses[len(o.jobs)+i]
	}
	for i, j := range o.jobs {
		if j.offer == o {
			r.actOnReport(ctx, j, statuses[i])
		}
	}
}
