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

// stage is the books of a test. To the interpreter a stand-in is a task that
// waits on the server, so its time is a timer and can be skipped.
type stage struct {
	workflows.Control
	c       Case
	service *control.Service
	env     *testsuite.TestWorkflowEnvironment

	mu        sync.Mutex
	execution string
	playing   map[api.Ref]performance
	matched   map[string]bool   // the stand-ins that served an item, by itemKey
	rendered  map[string]string // by task; a fan-out's items follow one another
}

type performance struct {
	outcome api.Outcome
	due     time.Time
}

func (s *stage) standsIn(t *pipeline.Task) bool {
	return !decidesItself(t) && !s.c.test.executes(t.Name)
}

func (s *stage) AcquireRun(ctx context.Context, request workflows.PlanRequest) (workflows.Plan, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.execution = request.Execution
	plan, err := s.Control.AcquireRun(ctx, request)
	for i := range plan.Nodes {
		if n, t := &plan.Nodes[i], s.c.pipeline.Task(plan.Nodes[i].Name); s.standsIn(t) {
			n.Mode = workflows.OnServer
			if !t.Timeout.AlertsOnly() {
				n.Timeout = time.Duration(t.Timeout.After)
			}
		}
	}
	return plan, err
}

// Time passes only between these calls, so an alarm rung just before each sees the run as it stood when due.

func (s *stage) Record(ctx context.Context, record workflows.Record) error {
	return errors.Join(s.service.Runs.FireAlarms(ctx), s.Control.Record(ctx, record))
}

func (s *stage) StopAttempts(ctx context.Context, stops []workflows.Stop) ([]api.Status, error) {
	if err := s.service.Runs.FireAlarms(ctx); err != nil {
		return nil, err
	}
	return s.Control.StopAttempts(ctx, stops)
}

func (s *stage) AdvanceServerTasks(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses, err := make([]api.Status, len(refs)), s.service.Runs.FireAlarms(ctx)
	for i := 0; i < len(refs) && err == nil; i++ {
		statuses[i], err = s.attend(ctx, refs[i])
	}
	return statuses, err
}

func (s *stage) attend(ctx context.Context, ref api.Ref) (api.Status, error) {
	task := s.c.pipeline.Task(ref.Task)
	p, begun := s.playing[ref]
	if !begun && (!s.standsIn(task) || task.Approval != nil) { // an approval asks, and alerts, for real
		if statuses, err := s.Control.AdvanceServerTasks(ctx, []api.Ref{ref}); err != nil {
			return api.Status{}, err
		} else if statuses[0].Over() {
			return statuses[0], nil
		}
	}
	if !begun {
		grant, err := s.service.Runs.Server().Claim(ctx, api.Claim{Dispatch: api.Dispatch{Ref: ref}, Execution: s.execution})
		if grant.Spec == nil {
			return grant.Status, err
		}
		p = s.cast(ctx, ref, *grant.Spec)
		s.playing[ref] = p
	}
	if left := p.due.Sub(s.env.Now()); left > 0 {
		s.env.RegisterDelayedCallback(func() { s.env.SignalWorkflow(workflows.Wake, ref) }, left)
		return api.Status{State: pipeline.Running}, nil
	}
	return s.service.Runs.Server().Finish(ctx, api.Report{Ref: ref, Outcome: p.outcome})
}

// cast works out how an attempt turns out. One that cannot be rendered fails, as it would on a worker.
func (s *stage) cast(ctx context.Context, ref api.Ref, spec api.Spec) performance {
	p := performance{due: s.env.Now(), outcome: api.Outcome{State: pipeline.Failed}}
	text, err := s.render(ctx, ref, spec)
	if err != nil {
		p.outcome.Error = err.Error()
		return p
	}
	if ref.Item == 0 {
		s.rendered[ref.Task] = ""
	}
	s.rendered[ref.Task] += text + "\n"

	chosen := s.choose(ref, spec.Inputs.Item)
	p.due = p.due.Add(time.Duration(chosen.Takes))
	if chosen.Fails != "" {
		p.outcome.Error, p.outcome.Final = chosen.Fails, spec.Task.Approval != nil
		return p
	} else if s.service.TaskTypes.AlwaysFails(spec.Task) && s.c.test.Tasks[ref.Task] == nil {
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

func (s *stage) render(ctx context.Context, ref api.Ref, spec api.Spec) (string, error) {
	source := activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		return s.service.Runs.Server().Lookup(ctx, api.Lookup{Ref: ref, Subject: subject, Name: name})
	})
	rendered, err := s.service.Runs.RenderTask(spec, source, os.DirFS(s.c.root))
	return rendered.Text, err
}

func (s *stage) choose(ref api.Ref, item pipeline.Values) standIn {
	var general, specific []standIn
	for _, candidate := range s.c.test.Tasks[ref.Task] {
		switch {
		case len(candidate.Item) == 0:
			general = append(general, candidate)
		case len(differences("", item, candidate.Item)) == 0:
			specific, s.matched[itemKey(ref.Task, candidate)] = append(specific, candidate), true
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
