package runs

import (
	"context"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// AwaitsInputs reports whether a task waits for the producers of what it reads.
func (r Run) AwaitsInputs(t *pipeline.Task) bool {
	return t.WaitForInputs && !r.Row.Debug && !r.Row.Launch.IgnoreWaits
}

// CheckInputs implements [workflows.RunControl].
func (c *Control) CheckInputs(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	inputs := make([]*builds.Build, len(refs))
	for i, ref := range refs {
		var err error
		if inputs[i], err = c.s.hooks.Lineage.AwaitedInputs(ctx, models.TaskKey{RunID: ref.Run, Task: ref.Task}); err != nil {
			return nil, c.abortIfStuck(ctx, ref.Run, err)
		}
	}
	return c.each(ctx, refs, func(i int, t Task) (api.Status, error) {
		ready, err := t.checkInputs(inputs[i])
		if !ready || err != nil {
			return api.Status{State: pipeline.Pending}, err
		}
		if t.Row.State == pipeline.Waiting {
			t.Row.Enter(pipeline.Pending)
			if err := t.Save(); err != nil {
				return api.Status{}, err
			}
		}
		return api.Status{State: pipeline.Running}, t.Tx.Rows.DeleteWaiter(t.Row.Key())
	})
}

// checkInputs reports whether a task's inputs are ready, and otherwise has it wait for them.
func (t Task) checkInputs(inputs *builds.Build) (bool, error) {
	if t.Row.State.Ended() || t.Row.Open {
		return true, nil
	}
	missing, topics, err := t.s.hooks.Lineage.MissingInputs(t, inputs)
	if err == nil && len(missing) == 0 && t.Row.State == pipeline.Waiting {
		var lent bool
		lent, err = t.Run.turnIsLent()
		if lent {
			missing, topics = []string{"an earlier run to give back its turn"}, []string{PipelineTopic(t.Run.Row.PipelineID)}
		}
	}
	if err != nil || len(missing) == 0 {
		return true, err
	}
	if err := t.s.waitOn(t.Tx, t.Row.Key(), topics...); err != nil {
		return false, err
	}
	if t.Run.takesTurns() { // what it lacks may be an earlier date of its own pipeline
		if err := t.Run.passTurn(); err != nil {
			return false, err
		}
	}
	t.Row.Judged = true
	return false, t.wait(api.WaitInputs, fmt.Sprintf("its inputs for %s: %s", t.Run.Row.Date, txn.Abridge(missing)))
}

// reviewInputs wakes a task whose inputs have come.
func (t Task) reviewInputs(inputs *builds.Build) error {
	t.Run.NotifyChanged()
	if ready, err := t.checkInputs(inputs); !ready || err != nil {
		return err
	}
	return t.s.queueWake(t.Tx, t.Row.Key())
}
