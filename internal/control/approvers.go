package control

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// approvalsUnder gives a task's approval, or those inside the pipelines that it calls.
func (d desk) approvalsUnder(project string, t *pipeline.Task) ([]*pipeline.Approval, error) {
	var approvals []*pipeline.Approval
	err := d.eachTaskUnder(project, []*pipeline.Task{t}, func(_ string, t *pipeline.Task) {
		if t.Approval != nil {
			approvals = append(approvals, t.Approval)
		}
	})
	return approvals, err
}

// eachTaskUnder visits some tasks of a project, and those of every pipeline that they call, at any depth.
func (d desk) eachTaskUnder(project string, tasks []*pipeline.Task, visit func(project string, t *pipeline.Task)) error {
	seen := map[int64]bool{}
	var walk func(project string, tasks []*pipeline.Task) error
	walk = func(project string, tasks []*pipeline.Task) error {
		for _, t := range tasks {
			visit(project, t)
			if t.Call == nil {
				continue
			}
			theirs, name := pipeline.SplitName(t.Call.Name)
			row, err := d.pipeline(cmp.Or(theirs, project), name)
			if api.Refused(err) {
				continue
			}
			if err != nil {
				return err
			}
			if seen[row.ID] || row.Version == 0 {
				continue
			}
			seen[row.ID] = true
			def, err := d.definition(row.VersionID)
			if err != nil {
				return err
			}
			if err := walk(row.Project, def.Tasks); err != nil {
				return err
			}
		}
		return nil
	}
	return walk(project, tasks)
}

// checkApprover refuses to let anyone but an approver get past an approval,
// even one inside a pipeline that the task calls. Administrators are no exception.
func (d desk) checkApprover(project string, t *pipeline.Task, actor, deed string) error {
	approvals, err := d.approvalsUnder(project, t)
	for _, a := range approvals {
		if len(a.Approvers) > 0 && !slices.Contains(a.Approvers, actor) {
			return api.Forbidden("only %s may %s task %q", strings.Join(a.Approvers, " or "), deed, t.Name)
		}
	}
	return err
}

// mayCommand checks a command on a task. A named approver need only be a viewer.
func (e entry) mayCommand(ctx context.Context, c api.Command) error {
	answers := c.Action == api.Approve || c.Action == api.Reject
	if answers && (e.task.Approval == nil || len(e.task.Approval.Approvers) == 0) {
		return Authorize(ctx, e.run.Project, api.Operator)
	}
	if answers || c.Action == api.Skip || c.Action == api.Force {
		return e.checkApprover(e.run.Project, e.task, c.Actor, string(c.Action))
	}
	return nil
}

func (d desk) checkLeftOut(project string, def *definition, launch pipeline.Launch, actor string) error {
	leftOut := def.LeftOut(launch)
	for _, t := range def.Tasks {
		if leftOut[t.Name] && !launch.DryRun {
			if err := d.checkApprover(project, t, actor, "leave out"); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUnapproved keeps others from changing what an approver has been asked, or has agreed to.
func (l ledger) checkUnapproved(actor string) error {
	rows, err := l.tx.TaskProgress(l.run.ID)
	for _, t := range l.def.Tasks {
		if row := rows[t.Name]; err == nil && row != nil && (row.Open || row.State == pipeline.Succeeded) {
			err = l.checkApprover(l.run.Project, t, actor, "change the parameters after")
		}
	}
	return err
}
