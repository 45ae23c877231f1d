package activities

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// inspect lets a step of a dry run look at its outside systems. That needs the real secrets, so the task is rendered
// again with them, unless it refers to outputs, which a dry run lacks. What it cannot find out is logged, and is no failure.
func (a *Attempt) inspect(ctx context.Context, step Step) error {
	if step.Inspect == nil {
		return nil
	}
	inputs := a.Spec.Inputs
	inputs.DryRun, inputs.Preview = false, false
	a.Scope = pipeline.NewScope(inputs, Source(a.lookup), a.secrets.add)
	if rendered, err := a.runner.TaskTypes.plan(a.Task); err == nil {
		step = rendered
	}
	looking, cancel := context.WithTimeoutCause(ctx, PollTimeout, fmt.Errorf("there was no answer within %s", PollTimeout))
	defer cancel()
	found, err := step.Inspect(looking, a)
	if err != nil {
		found = "as things stand, it would fail: " + err.Error()
	}
	a.Logf("%s", found)
	return context.Cause(ctx)
}
