package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// RunPipeline interprets the run with this id, from wherever it stands, to its end.
func RunPipeline(ctx workflow.Context, id string) error {
	r := &run{id: id, jobs: map[jobKey]*job{}, byName: map[string]*node{}, laneByKey: map[laneKey]*lane{}}
	if err := r.listen(ctx); err != nil {
		return err
	}
	// Cancellation is a command like any other, and must not cut a call of the server short.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	var result error
	returned := false
	workflow.Go(ctx, func(ctx workflow.Context) {
		result = r.interpretRun(ctx)
		returned = true
	})
	left := func() bool { return returned || r.aborted && workflow.AllHandlersFinished(ctx) }
	if err := workflow.Await(ctx, left); err != nil {
		return err
	}
	return result
}

func (r *run) interpretRun(ctx workflow.Context) error {
	r.load(ctx)
	for !r.finished() {
		r.pass(ctx)
		if r.finished() {
			break
		}
		if r.historyFull(ctx) && r.awaitLull(ctx) && r.drainCommands(ctx) {
			return workflow.NewContinueAsNewError(ctx, RunPipeline, r.id)
		}
		if err := r.idle(ctx); err != nil {
			return err
		}
	}
	return r.end(ctx)
}

// run is the interpreter's state. Only the main coroutine changes it; activity
// results, timers, signals and updates reach it through the inbox.
type run struct {
	id    string
	plan  Plan
	inbox []func(workflow.Context)
	dirty bool // another pass may find something to do

	nodes   []*node
	byName  map[string]*node
	ready   []*node // their needs have ended; not evaluated yet
	unended int

	jobs      map[jobKey]*job
	fanOuts   []*fanOut
	lanes     []*lane
	laneByKey map[laneKey]*lane
	tickets   int
	seats     int // jobs that count against max_parallel
	inFlight  int // offers
	marks     int
	ranked    bool // its tasks differ in priority
	clock     clock
	now       time.Time // of the present pass
	heldUntil time.Time // the last pass that found the run held

	// What the next pass asks of the server.
	changes       []Change
	toAcquire     []*job
	toAdvance     []*job
	toAsk         []*job
	toOffer       []*offer
	toCheckInputs []*job
	toStop        []stopRequest
	needsTurn     bool
	calls         int // calls of the server so far

	begun, paused, skipped     bool
	gates                      int  // approvals that hold the whole run
	failed, cancelled, expired bool // what went wrong so far
	reload                     bool // the database was changed under the plan
	over                       bool
	leaving                    time.Time // since when it has been waiting to continue as new
	recorded                   Record    // the last state that the server was told
	aborted                    bool      // the server has ended the run by itself
	signals                    workflow.ReceiveChannel
}

func (r *run) load(ctx workflow.Context) {
	request := PlanRequest{Run: r.id, Execution: execution(ctx)}
	r.plan = call[Plan](ctx, r, "AcquireRun", request)
	for len(r.plan.Nodes) < r.plan.Tasks {
		request.From = len(r.plan.Nodes)
		r.plan.Nodes = append(r.plan.Nodes, call[Plan](ctx, r, "AcquireRun", request).Nodes...)
	}
	r.over, r.paused, r.cancelled = r.plan.State.Ended(), r.plan.Paused, r.plan.State == pipeline.Cancelling
	r.recorded = Record{State: r.plan.State, Paused: r.plan.Paused}
	r.buildGraph()
	if r.plan.Begun {
		r.begin(ctx)
	}
	r.needsTurn = !r.begun
	r.resume(ctx)
	r.markForCancel()
}

func execution(ctx workflow.Context) string { return workflow.GetInfo(ctx).WorkflowExecution.RunID }

// finished is never true of a plan that is out of date, since the new one may have more to do.
func (r *run) finished() bool {
	return r.over || !r.reload && (r.skipped || r.unended == 0 && (r.begun || r.cancelled))
}

// pass takes every step that can be taken without waiting for the world.
func (r *run) pass(ctx workflow.Context) {
	r.dirty, r.now = false, workflow.Now(ctx)
	if r.held() {
		r.heldUntil = r.now
	}
	for len(r.inbox) > 0 {
		event := r.inbox[0]
		r.inbox = r.inbox[1:]
		event(ctx)
	}
	if r.reload {
		return
	}
	r.fireAlarms(ctx)
	r.takeTurn(ctx)
	r.stopMarked(ctx)
	if r.begun || r.cancelled {
		r.evaluateReady(ctx)
		r.advanceFanOuts(ctx)
		r.admit(ctx)
		r.recheckBlocked(ctx)
		r.askAboutAttempts(ctx)
		r.sendOffers(ctx)
		r.watchPaces(ctx)
	}
}

func (r *run) post(event func(workflow.Context)) { r.inbox = append(r.inbox, event) }

// idle waits until there is something to do.
func (r *run) idle(ctx workflow.Context) error {
	if r.dirty {
		return nil
	}
	r.flush(ctx)
	r.armTimer(ctx)
	return workflow.Await(ctx, func() bool { return r.dirty || len(r.inbox) > 0 })
}

// takeTurn lets the pipeline's concurrency rule decide whether the run may begin.
func (r *run) takeTurn(ctx workflow.Context) {
	if !r.needsTurn || r.begun || r.paused || r.cancelled {
		return
	}
	r.needsTurn = false
	switch callAfterFlush[pipeline.State](ctx, r, "TakeTurn", r.id) {
	case pipeline.Running:
		r.begin(ctx)
		r.recorded.State = pipeline.Running
	case pipeline.Skipped:
		r.skipped = true
	}
}

func (r *run) begin(ctx workflow.Context) {
	r.begun = true
	if r.plan.TimeLeft > 0 {
		r.clock.add(alarm{at: workflow.Now(ctx).Add(r.plan.TimeLeft)})
	}
}

// state is the state of a run that has not ended.
func (r *run) state() pipeline.State {
	switch {
	case r.cancelled:
		return pipeline.Cancelling
	case r.held():
		return pipeline.Paused
	case r.begun:
		return pipeline.Running
	}
	return pipeline.Queued
}

func (r *run) held() bool { return r.paused || r.gates > 0 }

func (r *run) change(c Change) { r.changes = append(r.changes, c) }

// flush stores the decisions made so far. It comes before anything that reads
// them, and before any dispatch, whose claim must not be overwritten.
func (r *run) flush(ctx workflow.Context) {
	record := Record{Run: r.id, Paused: r.paused}
	if state := r.state(); state != r.recorded.State || r.paused != r.recorded.Paused {
		if state == pipeline.Paused && r.recorded.State != pipeline.Paused {
			r.leavePools()
		}
		record.State = state
		r.recorded = record
	}
	for record.State != "" || len(r.changes) > 0 {
		size := min(len(r.changes), batchSize)
		record.Tasks, r.changes = r.changes[:size], r.changes[size:]
		r.calls++
		call[struct{}](ctx, r, "Record", record)
		record.State = ""
	}
}

const batchSize = 500

// callAfterFlush puts a question whose answer depends on the decisions so far.
func callAfterFlush[Answer, Question any](ctx workflow.Context, r *run, method string, question Question) Answer {
	r.flush(ctx)
	r.calls++
	return call[Answer](ctx, r, method, question)
}

// call asks the server about the run. If that aborts the run, it never returns, and the workflow ends.
func call[Answer, Question any](ctx workflow.Context, r *run, method string, question Question) Answer {
	answer, ok := callControl[Answer](ctx, method, question, callTimeout)
	if !ok {
		r.aborted, r.over = true, true
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		_ = workflow.Await(ctx, func() bool { return false }) // a disconnected context is never cancelled
	}
	return answer
}

// callBatched puts a list of questions to the server, in batches.
func callBatched[Question any](ctx workflow.Context, r *run, method string, questions []Question) []api.Status {
	var answers []api.Status
	for batch := range slices.Chunk(questions, batchSize) {
		answers = append(answers, callAfterFlush[[]api.Status](ctx, r, method, batch)...)
	}
	return answers
}

func (r *run) end(ctx workflow.Context) error {
	if !r.over {
		r.over = true
		r.flush(ctx)
		call[struct{}](ctx, r, "End", Ending{Run: r.id, Execution: execution(ctx), State: r.result(), TimedOut: r.expired})
	}
	return workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
}

func (r *run) result() pipeline.State {
	switch {
	case r.skipped:
		return pipeline.Skipped
	case r.cancelled:
		return pipeline.Cancelled
	case r.failed || r.expired:
		return pipeline.Failed
	}
	return pipeline.Succeeded
}
