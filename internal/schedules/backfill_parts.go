package schedules

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// parts is what partial runs have done of a tick. To do it again would double the rows of a task that appends.
type parts struct {
	// kept are the tasks that stand as they ended, and repeated names the others that succeeded.
	kept     []models.TaskRun
	repeated []string
}

// doneTask is a task that a partial run has done, and the parameters that it was given.
type doneTask struct {
	*models.TaskRun
	params pipeline.Values
}

// doneInParts finds the tasks that were last run for a tick by a partial run which succeeded. The runs are its date's, oldest first.
func (t Timetable) doneInParts(tick calendar.Tick, runs []models.Run) (map[string]*doneTask, error) {
	alone := t.aloneOnItsDate(tick)
	done := map[string]*doneTask{}
	for _, run := range runs {
		counts := run.Partial && run.State == pipeline.Succeeded
		if run.Series != "" || !alone && run.Time != models.At(tick.Time) || !counts && len(done) == 0 {
			continue
		}
		rows, err := t.tx.Rows.TaskRuns(run.ID)
		if err != nil {
			return nil, err
		}
		for name, row := range rows {
			if counts && row.State == pipeline.Succeeded {
				done[name] = &doneTask{row, run.Launch.Params}
			} else if row.Attempts > 0 {
				delete(done, name)
			}
		}
	}
	return done, nil
}

func (t Timetable) partsOf(tick calendar.Tick, runs []models.Run, launch pipeline.Launch) (p parts, err error) {
	done, err := t.doneInParts(tick, runs)
	if len(done) == 0 {
		return p, err
	}
	leftOut := t.def.LeftOut(launch)
	absent := func(name string) bool { return leftOut[name] || t.def.Task(name).Disabled }
	var afresh []string
	for _, task := range t.def.Tasks {
		row := done[task.Name]
		if absent(task.Name) {
			continue
		}
		// A choice or a consent was for its own run.
		if row == nil || !row.params.Same(launch.Params) || task.Switch != nil || task.Kind == pipeline.KindApproval ||
			slices.ContainsFunc(task.Needs, func(need string) bool { return done[need] != nil && done[need].Ended > row.Ended }) {
			afresh = append(afresh, task.Name)
		}
	}
	after := t.def.Descendants(afresh...)
	for _, name := range afresh {
		after[name] = true
	}
	for _, task := range t.def.Tasks {
		switch row := done[task.Name]; {
		case row == nil || absent(task.Name):
		case after[task.Name]:
			p.repeated = append(p.repeated, task.Name)
		default:
			p.kept = append(p.kept, *row.TaskRun)
		}
	}
	return p, nil
}

// warnOfParts says what a backfill's ticks will keep of their partial runs, and what they will do again.
func (t Timetable) warnOfParts(ticks []calendar.Tick, runs []models.Run, launch pipeline.Launch) (warnings []string, err error) {
	byDate := map[string][]models.Run{}
	for _, run := range runs {
		byDate[run.Date] = append(byDate[run.Date], run)
	}
	var kept, repeated []string
	for _, tick := range ticks {
		p, err := t.partsOf(tick, byDate[tick.Date.String()], launch)
		if err != nil {
			return nil, err
		}
		for _, row := range p.kept {
			kept = append(kept, fmt.Sprintf("%s for %s", row.Name, tick.Date))
		}
		for _, name := range p.repeated {
			repeated = append(repeated, fmt.Sprintf("%s for %s", name, tick.Date))
		}
	}
	if len(kept) > 0 {
		warnings = append(warnings, "partial runs have done these tasks, which are not run again: "+txn.Abridge(kept))
	}
	if len(repeated) > 0 {
		warnings = append(warnings, "partial runs have done these tasks, but with other parameters or after something that is now run; "+
			"they run again, and one that appends will double its rows: "+txn.Abridge(repeated))
	}
	return warnings, nil
}

// keepParts gives a new run the tasks that partial runs of its tick have done, with their outputs.
func (t Timetable) keepParts(run *models.Run) error {
	earlier, err := t.tx.Rows.RunsOnDates(run.PipelineID, run.Date, run.Date)
	if err != nil {
		return err
	}
	p, err := t.partsOf(calendar.Tick{Date: run.Launch.Date, Time: run.Launch.Time}, earlier, run.Launch)
	if err != nil {
		return err
	}
	for i, row := range p.kept {
		p.kept[i] = models.TaskRun{
			RunID: run.ID, Name: row.Name, State: pipeline.Succeeded, Outputs: row.Outputs, Secrets: row.Secrets,
			Unchanged: true, Why: "run " + row.RunID + " has done it", Ended: t.tx.Instant(),
		}
	}
	return models.PutAll(t.tx.Rows, p.kept)
}
