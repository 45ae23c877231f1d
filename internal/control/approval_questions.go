package control

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// questions holds what each of a run's approvals has asked, by task and item.
// For a call of a pipeline with an approval in it, that is the call's parameters.
type questions map[models.TaskKey]string

// approvalQuestions renders the approvals that are waiting or were granted.
func (l ledger) approvalQuestions() (questions, error) {
	asked := questions{}
	for _, t := range l.def.Tasks {
		approvals, err := l.approvalsUnder(l.run.Project, t)
		if err != nil {
			return nil, err
		}
		if len(approvals) == 0 {
			continue
		}
		rows, err := l.rowsOf(t)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			row := &rows[i]
			if !row.Open && row.State != pipeline.Succeeded {
				continue
			}
			question, err := entry{l, t, row}.question()
			if _, unknown := asMistake(err); unknown {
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
func (l ledger) rowsOf(t *pipeline.Task) ([]models.TaskRun, error) {
	if t.Foreach != nil {
		return l.tx.Items(l.run.ID, t.Name, 0, pipeline.MaxItems)
	}
	e, err := l.entry(t.Name, 0)
	if err != nil {
		return nil, err
	}
	return []models.TaskRun{*e.row}, nil
}

func (e entry) question() (question string, err error) {
	err = e.evaluate(func(scope *pipeline.Scope) error {
		if e.task.Approval != nil {
			question, err = scope.Text(e.task.Approval.Message)
			return err
		}
		params, err := scope.Values(e.task.Call.Params)
		question = pipeline.MapValue(params).String()
		return err
	})
	return question, err
}

// checkQuestionsHold refuses a change after which an approval would stand for something other
// than it showed. Showing it anew would not do: the approver may answer from the old page or alert.
func (l ledger) checkQuestionsHold(before questions) error {
	if len(before) == 0 {
		return nil
	}
	after, err := l.approvalQuestions()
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
