package runs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// AdvanceServerTasks implements [workflows.RunControl].
func (c *Control) AdvanceServerTasks(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	return c.each(ctx, refs, func(i int, t Task) (api.Status, error) {
		a, err := t.attempt(refs[i].Attempt)
		if err == nil && a == nil && !t.Row.State.Ended() {
			a, err = t.beginOnServer(refs[i].Attempt)
		}
		switch {
		case err != nil:
		case a == nil || a.Ended > 0:
			err = t.Tx.Rows.DeleteWaiter(t.Row.Key())
		default:
			err = t.advanceOnServer(a)
		}
		return t.status(a), err
	})
}

// beginOnServer opens an attempt that needs no worker, and keeps what it is to do.
func (t Task) beginOnServer(number int) (*models.Attempt, error) {
	a, err := t.beginAttempt(number, "")
	if err != nil {
		return nil, err
	}
	spec, err := t.spec()
	if err != nil {
		return nil, err
	}
	if rendered, err := t.s.RenderTask(*spec, activities.Source(t.Run.lookup), nil); err == nil { // or else the attempt fails, and says why
		a.Rendered = rendered.Clipped()
	}
	return a, models.Put(t.Tx.Rows, a)
}

// advanceOnServer takes an attempt that needs no worker as far as it can go now.
func (t Task) advanceOnServer(a *models.Attempt) error {
	var outcome *api.Outcome // nil while it waits
	var err error
	switch task := t.Def; {
	case task.Switch != nil:
		outcome, err = t.choose()
	case task.Call != nil:
		outcome, err = t.call(a)
	case task.Approval != nil:
		outcome, err = t.askApproval()
	case task.WaitFor != nil:
		outcome, err = t.waitFor()
	default:
		outcome, err = t.advanceDate()
	}
	if reason, ok := asUserError(err); ok || api.Refused(err) {
		outcome, err = &api.Outcome{State: pipeline.Failed, Error: cmp.Or(reason, err.Error())}, nil
	}
	if outcome == nil || err != nil {
		return err
	}
	return t.endAttempt(a, *outcome)
}

func success(outputs pipeline.Values) *api.Outcome {
	return &api.Outcome{State: pipeline.Succeeded, Outputs: outputs}
}

func (t Task) choose() (*api.Outcome, error) {
	var outputs pipeline.Values
	err := t.evaluate(func(scope *pipeline.Scope) (err error) {
		outputs, err = t.Def.Switch.Choose(t.Def, scope)
		return err
	})
	return success(outputs), err
}

func (t Task) askApproval() (*api.Outcome, error) {
	if t.Row.State == pipeline.Waiting {
		return nil, nil
	}
	var message string
	err := t.evaluate(func(scope *pipeline.Scope) (err error) {
		message, err = scope.Text(t.Def.Approval.Message)
		return err
	})
	if err != nil || t.Run.Row.Launch.DryRun {
		return success(nil), err
	}
	reason := "approval"
	if approvers := t.Def.Approval.Approvers; len(approvers) > 0 {
		reason += " by " + strings.Join(approvers, " or ")
	}
	if message != "" {
		reason += ": " + message
	}
	if err := t.wait(api.WaitApproval, reason); err != nil {
		return nil, err
	}
	return nil, t.Run.Alert(pipeline.EventApproval, t.attemptRef(), "needs approval", message)
}

// answerApproval answers an approval that is waiting.
func (t Task) answerApproval(c api.Command) error {
	a, err := t.attempt(t.Row.Attempts)
	switch {
	case err != nil:
		return err
	case t.Def.Approval == nil:
		return api.Conflict("task %q is not an approval", t.Def.Name)
	case a == nil || a.Ended > 0:
		return api.Conflict("task %q is %s, and is not waiting for approval", t.Def.Name, t.Row.State)
	case c.Action == api.Approve:
		return t.endAttempt(a, *success(pipeline.Values{"by": pipeline.TextValue(c.Actor), "comment": pipeline.TextValue(c.Comment)}))
	}
	reason := strings.TrimSuffix(fmt.Sprintf("rejected by %s: %s", c.Actor, c.Comment), ": ")
	return t.endAttempt(a, api.Outcome{State: pipeline.Failed, Error: reason, Final: true})
}
