package runs

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// questions holds what each of a run's approvals has asked, by task and item.
type questions map[models.TaskKey]question

type question struct {
	// text is the message or, for a call of a pipeline with an approval in it, the call's parameters.
	text string
	// params are all the run's, if the text quotes an output: any of them may have gone into that.
	params string
}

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

func (t Task) question() (question, error) {
	var q question
	settings, err := t.Run.Settings()
	if err != nil {
		return q, err
	}
	lookup := func(subject api.Subject, name string) (api.Found, error) {
		found, err := t.Run.lookup(subject, name)
		if found.Task != nil {
			q.params = pipeline.MapValue(derive.Overlay(t.Run.Def.Params, t.Run.Row.Launch.Params)).String()
		}
		return found, err
	}
	err = evaluateWith(t.Inputs(settings), lookup, func(scope *pipeline.Scope) (err error) {
		if t.Def.Approval != nil {
			q.text, err = scope.Text(t.Def.Approval.Message)
			return err
		}
		params, err := scope.Values(t.Def.Call.Params)
		q.text = pipeline.MapValue(params).String()
		return err
	})
	return q, err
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
	for key, now := range after {
		asked, ok := before[key]
		switch {
		case !ok:
		case asked.text != now.text:
			return api.Conflict("task %q has asked for approval of %q, which would become %q; "+
				"to ask anew, let the run end or cancel it, and rerun it from that task with the change", key.Task, asked.text, now.text)
		case asked.params != now.params:
			return api.Conflict("task %q has asked for approval of %q, which quotes an output that was made with the old parameters; "+
				"to ask anew, let the run end or cancel it, and rerun it with the change from the task that made the output", key.Task, asked.text)
		}
	}
	return nil
}
