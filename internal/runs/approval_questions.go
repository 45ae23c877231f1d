package runs

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// questions holds what each of a run's approvals has asked, by task and item.
// For a call of a pipeline with an approval in it, that is the call's parameters.
type questions map[models.TaskKey]string

// approvalQuestions renders the approvals that are waiting or were granted.
func (r Run) approvalQuestions() (questions, error) {
	asked := questions{}
	for _, t := range r.Def.Tasks {
		approvals, err := r.s.approvalsUnder(r.Tx, r.Row.Project, t)
		if err != nil {
			return nil, err
		}
		if len(approvals) == 0 {
			continue
		}
		rows, err := r.rowsOf(t)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			row := &rows[i]
			if !row.Open && row.State != pipeline.Succeeded {
				continue
			}
			question, err := r.taskWith(t, row).question()
			if _, unknown := asUserError(err); unknown {
				continue
			}
			if err != nil {
				return nil, err
			}
			asked[row.Key()] = question
		}
	}
	return asked, nil
}

// rowsOf gives a task's row or, for a fan-out, those of its items.
func (r Run) rowsOf(task *pipeline.Task) ([]models.TaskRun, error) {
	if task.Foreach != nil {
		return r.Tx.Rows.Items(r.Row.ID, task.Name, 0, pipeline.MaxItems)
	}
	t, err := r.Task(task.Name, 0)
	if err != nil {
		return nil, err
	}
	return []models.TaskRun{*t.Row}, nil
}

func (t Task) question() (question string, err error) {
	err = t.evaluate(func(scope *pipeline.Scope) error {
		if t.Def.Approval != nil {
			question, err = scope.Text(t.Def.Approval.Message)
			return err
		}
		params, err := scope.Values(t.Def.Call.Params)
		question = pipeline.MapValue(params).String()
		return err
	})
	return question, err
}

// checkQuestionsHold refuses a change after which an approval would stand for something other
// than it showed. Showing it anew would not do: the approver may answer from the old page or alert.
func (r Run) checkQuestionsHold(before questions) error {
	if len(before) == 0 {
		return nil
	}
	after, err := r.approvalQuestions()
	if err != nil {
		return err
	}
	for key, question := range after {
		if asked, ok := before[key]; ok && asked != question {
			return api.Conflict("task %q has asked for approval of %q, which would become %q; "+
				"to ask anew, let the run end or cancel it, and rerun it from that task with the change", key.Task, asked, question)
		}
	}
	return nil
}
