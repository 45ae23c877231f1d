package pipetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/testsuite"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// harness is the server that a test's workflow calls.
// To the interpreter a stand-in, or a poll, is a task that
// waits on the server, so its time is a timer and can be skipped.
type harness struct {
	workflows.Control
	c       Case
	service *control.Service
	env     *testsuite.TestWorkflowEnvironment
	runner  *activities.Runner // nil if the test executes no task
	tables  *tableStore        // nil if the test has none

	mu        sync.Mutex
	execution string
	running   map[api.Ref]plannedAttempt
	matched   map[string]bool   // the stand-ins that served an item, by itemKey
	rendered  map[string]string // by task; a fan-out's items follow one another
}

type plannedAttempt struct {
	outcome api.Outcome
	due     time.Time
}

func (h *harness) usesStandIn(t *pipeline.Task) bool {
	return !isPipelineLogic(t) && !h.c.test.executes(t.Name)
}

func (h *harness) AcquireRun(ctx context.Context, request workflows.PlanRequest) (workflows.Plan, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.execution = request.Execution
	plan, err := h.Control.AcquireRun(ctx, request)
	for i := range plan.Nodes {
		if n, t := &plan.Nodes[i], h.c.pipeline.Task(plan.Nodes[i].Name); h.usesStandIn(t) || n.Mode == workflows.Polled {
			n.Mode = workflows.OnServer
			if !t.Timeout.AlertsOnly() {
				n.Timeout = time.Duration(t.Timeout.After)
			}
		}
	}
	return plan, err
}

// Time passes only between these calls, so an alarm fired just before each sees the run as it stood when due.

func (h *harness) Record(ctx context.Context, record workflows.Record) error {
	return errors.Join(h.service.Runs.FireAlarms(ctx), h.Control.Record(ctx, record))
}

func (h *harness) StopAttempts(ctx context.Context, stops []workflows.Stop) ([]api.Status, error) {
	if err := h.service.Runs.FireAlarms(ctx); err != nil {
		return nil, err
	}
	return h.Control.StopAttempts(ctx, stops)
}

func (h *harness) AdvanceServerTasks(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.service.Runs.FireAlarms(ctx); err != nil {
		return nil, err
	}
	statuses := make([]api.Status, len(refs))
	for i, ref := range refs {
		status, err := h.advance(ctx, ref)
		if err != nil {
			return nil, fmt.Errorf("advance task %s: %w", ref.Label(), err)
		}
		statuses[i] = status
	}
	return statuses, nil
}

func (h *harness) advance(ctx context.Context, ref api.Ref) (api.Status, error) {
	task := h.c.pipeline.Task(ref.Task)
	if !h.usesStandIn(task) && h.service.Runs.Mode(task) == workflows.Polled {
		status, pause, err := h.runner.Look(ctx, api.Claim{Dispatch: api.Dispatch{Ref: ref}, Execution: h.execution})
		if pause > 0 {
			h.wakeAfter(pause, ref)
		}
		return status, err
	}
	p, begun := h.running[ref]
	if !begun && (!h.usesStandIn(task) || task.Approval != nil) { // an approval asks, and alerts, for real
		if statuses, err := h.Control.AdvanceServerTasks(ctx, []api.Ref{ref}); err != nil {
			return api.Status{}, err
		} else if statuses[0].Over() {
			return statuses[0], nil
		}
	}
	if !begun {
		grant, err := h.service.Runs.Server().Claim(ctx, api.Claim{Dispatch: api.Dispatch{Ref: ref}, Execution: h.execution})
		if grant.Spec == nil {
			return grant.Status, err
		}
		p = h.planAttempt(ctx, ref, *grant.Spec)
		h.running[ref] = p
	}
	if left := p.due.Sub(h.env.Now()); left > 0 {
		h.wakeAfter(left, ref)
		return api.Status{State: pipeline.Running}, nil
	}
	return h.service.Runs.Server().Finish(ctx, api.Report{Ref: ref, Outcome: p.outcome})
}

func (h *harness) wakeAfter(delay time.Duration, ref api.Ref) {
	h.env.RegisterDelayedCallback(func() { h.env.SignalWorkflow(workflows.Wake, []api.Ref{ref}) }, delay)
}

// planAttempt works out how an attempt turns out. One that cannot be rendered fails, as it would on a worker.
func (h *harness) planAttempt(ctx context.Context, ref api.Ref, spec api.Spec) plannedAttempt {
	p := plannedAttempt{due: h.env.Now(), outcome: api.Outcome{State: pipeline.Failed}}
	text, err := h.render(ctx, ref, spec)
	if err != nil {
		p.outcome.Error = err.Error()
		return p
	}
	if ref.Item == 0 {
		h.rendered[ref.Task] = ""
	}
	h.rendered[ref.Task] += text + "\n"

	chosen := h.standInFor(ref, spec.Inputs.Item)
	p.due = p.due.Add(time.Duration(chosen.Takes))
	if chosen.Skips != "" {
		p.outcome = api.Outcome{State: pipeline.Skipped, Outputs: pipeline.Values{api.SkipReason: pipeline.TextValue(chosen.Skips)}}
		return p
	}
	if chosen.Fails != "" {
		p.outcome.Error, p.outcome.Final = chosen.Fails, spec.Task.Approval != nil
		return p
	} else if h.service.TaskTypes.AlwaysFails(spec.Task) && h.c.test.Tasks[ref.Task] == nil {
		p.outcome.Error = text
		return p
	}
	p.outcome = api.Outcome{State: pipeline.Succeeded, Outputs: pipeline.Values{}, Secrets: pipeline.Values{}}
	if spec.Task.Approval != nil {
		p.outcome.Outputs = pipeline.Values{"by": pipeline.TextValue(actor), "comment": pipeline.TextValue("")}
	}
	maps.Copy(p.outcome.Outputs, typed(chosen.Outputs))
	for _, key := range spec.Task.SecretOutputs {
		p.outcome.Secrets[key] = pipeline.TextValue(cmp.Or(chosen.Outputs[key].String(), fmt.Sprintf("the secret %s", key)))
		delete(p.outcome.Outputs, key)
	}
	return p
}

// typed keeps as text the digits that a test has put in quotes.
func typed(outputs pipeline.Values) pipeline.Values {
	fields, _ := pipeline.MapValue(outputs).Typed().Map()
	return fields
}

func (h *harness) render(ctx context.Context, ref api.Ref, spec api.Spec) (string, error) {
	source := activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		return h.service.Runs.Server().Lookup(ctx, api.Lookup{Ref: ref, Subject: subject, Name: name})
	})
	rendered, err := h.service.Runs.RenderTask(spec, source, os.DirFS(h.c.root))
	return rendered.Text, err
}

func (h *harness) standInFor(ref api.Ref, item pipeline.Values) standIn {
	var general, specific []standIn
	for _, candidate := range h.c.test.Tasks[ref.Task] {
		switch {
		case len(candidate.Item) == 0:
			general = append(general, candidate)
		case len(differences("", item, candidate.Item)) == 0:
			specific = append(specific, candidate)
			h.matched[itemKey(ref.Task, candidate)] = true
		}
	}
	for _, standIns := range [][]standIn{specific, general} {
		if len(standIns) > 0 {
			return standIns[min(ref.Attempt, len(standIns))-1]
		}
	}
	return standIn{}
}

func itemKey(task string, s standIn) string { return task + " " + pipeline.MapValue(s.Item).String() }
