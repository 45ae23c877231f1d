package control

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

func (b *books) Attend(ctx context.Context, refs []api.Ref) ([]api.Status, error) {
	return b.each(ctx, refs, func(i int, e entry) (api.Status, error) {
		a, err := e.attempt(refs[i].Attempt)
		if err == nil && a == nil && !e.row.State.Ended() {
			a, err = e.begin(refs[i].Attempt, "")
		}
		switch {
		case err != nil:
		case a == nil || a.Ended > 0:
			err = e.tx.DeleteWaiter(e.row.Key())
		default:
			err = e.attend(a)
		}
		return e.status(a), err
	})
}

// attend takes an attempt that needs no worker as far as it can go now.
func (e entry) attend(a *models.Attempt) error {
	var outcome *api.Outcome // nil while it waits
	var err error
	switch t := e.task; {
	case t.Switch != nil:
		outcome, err = e.choose()
	case t.Call != nil:
		outcome, err = e.call(a)
	case t.Approval != nil:
		outcome, err = e.askApproval()
	case t.WaitFor != nil:
		outcome, err = e.waitFor()
	default:
		outcome, err = e.advanceDate()
	}
	if reason, ok := asMistake(err); ok || api.Refused(err) {
		outcome, err = &api.Outcome{State: pipeline.Failed, Error: cmp.Or(reason, err.Error())}, nil
	}
	if outcome == nil || err != nil {
		return err
	}
	return e.conclude(a, *outcome)
}

func success(outputs pipeline.Values) *api.Outcome {
	return &api.Outcome{State: pipeline.Succeeded, Outputs: outputs}
}

func (e entry) choose() (*api.Outcome, error) {
	var outputs pipeline.Values
	err := e.evaluate(func(scope *pipeline.Scope) (err error) {
		outputs, err = e.task.Switch.Choose(e.task, scope)
		return err
	})
	return success(outputs), err
}

func (e entry) askApproval() (*api.Outcome, error) {
	if e.row.State == pipeline.Waiting {
		return nil, nil
	}
	var message string
	err := e.evaluate(func(scope *pipeline.Scope) (err error) {
		message, err = scope.Text(e.task.Approval.Message)
		return err
	})
	if err != nil || e.run.Launch.DryRun {
		return success(nil), err
	}
	reason := "approval"
	if approvers := e.task.Approval.Approvers; len(approvers) > 0 {
		reason += " by " + strings.Join(approvers, " or ")
	}
	if message != "" {
		reason += ": " + message
	}
	if err := e.wait(reason); err != nil {
		return nil, err
	}
	return nil, e.raise(pipeline.EventApproval, e.ref(), "needs approval", message)
}

// decide answers an approval that is waiting.
func (e entry) decide(c api.Command) error {
	a, err := e.attempt(e.row.Attempts)
	switch {
	case err != nil:
		return err
	case e.task.Approval == nil:
		return api.Conflict("task %q is not an approval", e.task.Name)
	case a == nil || a.Ended > 0:
		return api.Conflict("task %q is %s, and is not waiting for approval", e.task.Name, e.row.State)
	case c.Action == api.Approve:
		return e.conclude(a, *success(pipeline.Values{"by": pipeline.TextValue(c.Actor), "comment": pipeline.TextValue(c.Comment)}))
	}
	reason := strings.TrimSuffix(fmt.Sprintf("rejected by %s: %s", c.Actor, c.Comment), ": ")
	return e.conclude(a, api.Outcome{State: pipeline.Failed, Error: reason, Final: true})
}
