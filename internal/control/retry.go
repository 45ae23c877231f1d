package control

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// reopen takes an ended run up again. It needs only the database, so it works
// long after Temporal has forgotten the run. A refusal changes nothing that is stored.
func (l ledger) reopen(c api.Command) error {
	run := l.run
	switch {
	case c.Action != api.Retry && c.Action != api.Rerun && c.Action != api.Force:
		return api.Conflict("the run has ended: it %s", pastTense(run.State))
	case run.Pruned:
		return api.Conflict("the run has been pruned; start a new one")
	case c.Action == api.Retry && run.State == pipeline.Succeeded:
		return api.Conflict("the run succeeded, so it has nothing to retry; rerun it instead")
	}
	return l.try(func() error { return l.takeUpAgain(c) })
}

func (l ledger) takeUpAgain(c api.Command) (err error) {
	var asked questions
	if c.Latest || len(c.Params) > 0 {
		if asked, err = l.approvalQuestions(); err != nil {
			return err
		}
	}
	if c.Latest {
		if l, err = l.upgraded(); err != nil {
			return err
		}
		if err := l.checkLeftOut(l.run.Project, l.def, l.run.Launch, c.Actor); err != nil {
			return err
		}
	}
	if err := l.queueAgain(); err != nil {
		return err
	}
	switch c.Action {
	case api.Retry:
		err = l.retry()
	case api.Rerun:
		err = l.rerun(c.Task)
	default:
		var e entry
		if e, err = l.entry(c.Task, 0); err == nil {
			err = e.force()
		}
	}
	if err != nil {
		return err
	}
	// Parameters come after the reset, which may have undone an approval.
	if err := l.setParams(c); err != nil {
		return err
	}
	if err := l.checkQuestionsHold(asked); err != nil {
		return err
	}
	return l.note(c)
}

// queueAgain makes an ended run live, in a new round. The caller saves it.
func (l ledger) queueAgain() error {
	run := l.run
	run.State, run.Retried, run.Execution, run.Error, run.Outputs = pipeline.Queued, true, "", "", nil
	run.Started, run.Ended = 0, 0
	run.Round++
	l.announce()
	l.stir(pipelineTopic(run.PipelineID))
	l.afterwards("start a run", func(ctx context.Context) error { return l.startRound(ctx, run.ID) })
	if run.BackfillID == "" {
		return nil
	}
	return l.reopenBackfill(run.BackfillID)
}

// upgraded moves the run to its pipeline's newest version.
func (l ledger) upgraded() (ledger, error) {
	row, err := l.pipeline(l.run.Project, l.run.Pipeline)
	if err != nil {
		return l, err
	}
	if l.def, err = l.numbered(row, 0); err != nil {
		return l, err
	}
	l.run.Version, l.run.VersionID, l.run.Launch.Version = l.def.version.Number, l.def.version.ID, 0
	l.run.Partial = len(l.def.LeftOut(l.run.Launch)) > 0
	return l, l.pinUploads()
}

// retry resets what failed or never had its turn.
func (l ledger) retry() error {
	return l.resetFrom(func(row *models.TaskRun) bool {
		return row.State == pipeline.Failed || row.State == pipeline.UpstreamFailed || row.State == pipeline.Cancelled
	})
}

// force marks a failed task succeeded, and gives what it held back another turn.
func (e entry) force() error {
	if e.row.State != pipeline.Failed {
		return api.Conflict("task %q has not failed", e.task.Name)
	}
	if e.task.Switch != nil {
		return api.Conflict("a switch that has not chosen would let every branch run; fix it and retry instead")
	}
	e.row.Error = ""
	if err := e.finish(pipeline.Succeeded); err != nil {
		return err
	}
	return e.resetFrom(func(row *models.TaskRun) bool { return row.State == pipeline.Cancelled }, e.task.Name)
}

// resetFrom resets the chosen tasks. Below them and the named ones, it also
// resets those that did not run, and the switches, since those may now be judged otherwise.
func (l ledger) resetFrom(chosen func(*models.TaskRun) bool, above ...string) error {
	rows, err := l.tx.TaskProgress(l.run.ID)
	if err != nil {
		return err
	}
	for _, t := range l.def.Tasks {
		if row := rows[t.Name]; row == nil || chosen(row) {
			above = append(above, t.Name)
		}
	}
	below := l.def.Descendants(above...)
	for _, t := range l.def.Tasks {
		row := rows[t.Name]
		if row == nil || !row.State.Ended() {
			continue
		}
		ran := row.Seen() == pipeline.Succeeded || row.State == pipeline.Failed
		if chosen(row) || below[t.Name] && (!ran || t.Switch != nil) {
			if err := l.reset(t.Name, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// rerun resets a task and all below it, or with no task, everything.
func (l ledger) rerun(from string) error {
	leftOut, below := l.def.LeftOut(l.run.Launch), l.def.Descendants(from)
	if from != "" && (l.def.Task(from) == nil || leftOut[from]) {
		return api.Conflict("task %q is no part of this run", from)
	}
	for _, t := range l.def.Tasks {
		if from == "" || t.Name == from || below[t.Name] {
			if err := l.reset(t.Name, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// reset makes a task pending. Its attempts stay, and go on counting. Unless it
// starts afresh, it keeps its succeeded items and what its attempts remembered.
func (l ledger) reset(name string, afresh bool) error {
	e, err := l.entry(name, 0)
	if err != nil || e.row.Effect == pipeline.Succeeded { // its outputs are borrowed
		return err
	}
	old := *e.row
	*e.row = models.TaskRun{RunID: old.RunID, Name: name, State: pipeline.Pending, Attempts: old.Attempts}
	if afresh {
		err = l.tx.ClearItems(l.run.ID, name)
	} else {
		e.row.Memo, e.row.Skip, e.row.Released = old.Memo, old.Skip, old.Released
		err = l.tx.ResetItems(l.run.ID, name)
	}
	if err != nil {
		return err
	}
	return e.save()
}
