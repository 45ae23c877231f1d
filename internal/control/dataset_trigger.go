package control

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

func spelling(d pipeline.Dataset) string { return string(cmp.Or(d.Table, d.URI)) }

// matching lists the known datasets that an entry of a pipeline's on_update names.
func (d desk) matching(row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	def, err := d.definition(row.VersionID)
	if err != nil {
		return nil, err
	}
	settings, err := d.settingsOf(row.Project)
	if err != nil {
		return nil, err
	}
	rows, err := d.datasetsNamed(row.Project, foresight{Pipeline: def.Pipeline, settings: settings, root: def.version.Root}, wanted)
	return derive.Each(ofOneOwner(rows, row.Project), models.Dataset.Key), err
}

// datasetsNamed lists the known datasets that answer to a name in a pipeline's file.
func (d desk) datasetsNamed(project string, f foresight, wanted pipeline.Dataset) (rows []models.Dataset, failure error) {
	name := spelling(wanted)
	if wanted.Connection != "" {
		in := pipeline.Inputs{Project: project, Params: f.Params, Date: calendar.DateOf(d.now), Time: d.now}
		address, err := d.locate(f, in, wanted.Connection, &failure)
		if err != nil {
			d.o.Logger.Warn("a dataset cannot be named", "pipeline", project+"/"+f.Name, "dataset", name, "error", err)
			return nil, failure
		}
		name = lineage.PlaceOf(address).Table(strings.ToLower(name)).String()
	}
	rows, err := candidates(d.tx.Atlas(false), name)
	return rows, cmp.Or(failure, err)
}

// updates is how a pipeline's on_update stands on a date.
type updates struct {
	// missing are the entries that are not written yet, and awaited their datasets. named are those of every entry.
	missing        []string
	awaited, named []lineage.Dataset
}

func (d desk) updatesOf(row *models.Pipeline, date string) (u updates, err error) {
	s := d.survey(date, date)
	s.reader = row.Project
	for _, wanted := range s.version(row.VersionID).OnUpdate {
		matches, err := d.matching(row, wanted)
		u.named = append(u.named, matches...)
		if s.note(err); !slices.ContainsFunc(matches, s.complete) {
			u.missing, u.awaited = append(u.missing, spelling(wanted)), append(u.awaited, matches...)
		}
	}
	return u, s.err
}

// complete reports whether a dataset has been written for the date, by a run that
// has no more to write to it: a fan-out's other items, or another of its tasks.
func (s *survey) complete(dataset lineage.Dataset) bool {
	writes := s.counted(s.tx.WritesOf(dataset, s.first))
	producers := s.producers(s.tx.Atlas(false).Edges, dataset)
	return slices.ContainsFunc(writes, func(w models.DatasetWrite) bool {
		job := lineage.Job{Project: w.Project, Pipeline: w.Pipeline, Task: w.Task}
		runs := s.runsOn(job, s.first)
		i := slices.IndexFunc(runs, func(run *models.Run) bool { return run.ID == w.RunID })
		return i < 0 || !slices.ContainsFunc(append(producers, lineage.Edge{Job: job}), func(e lineage.Edge) bool {
			return e.Job.Path() == job.Path() && s.version(runs[i].VersionID).Task(e.Job.Task) != nil && !passed(s.task(runs[i], e.Job.Task).State)
		})
	})
}

// announceWrites lets on whatever waits for the datasets that a record wrote.
func (d desk) announceWrites(f filing) error {
	if f.trial || f.failed || f.describes {
		return nil
	}
	for _, dataset := range f.Datasets(lineage.Written) {
		d.stir(datasetTopic(dataset))
		if err := d.trigger(dataset, f.Job, f.ref, f.date, f.audience); err != nil {
			return err
		}
	}
	return nil
}

// announceRun looks again at the triggers of what a run wrote, now that it has no more to write.
func (l ledger) announceRun() error {
	uses, err := l.tx.RunUses(l.run.ID)
	done := map[lineage.Dataset]bool{}
	for i := 0; i < len(uses) && err == nil && !l.run.Trial; i++ {
		if use := uses[i]; use.Use.Access == lineage.Written && !done[use.Use.Dataset] {
			done[use.Use.Dataset] = true
			err = l.trigger(use.Use.Dataset, l.job(use.Task), api.Ref{Run: use.RunID, Task: use.Task, Item: use.Item}, l.run.Date, nil)
		}
	}
	return err
}

// trigger starts an audience's pipelines for which a write was the last that they awaited. Each starts once for a date.
func (d desk) trigger(dataset lineage.Dataset, by lineage.Job, ref api.Ref, date string, audience models.ProjectSet) error {
	rows, err := d.tx.TriggeredPipelines(dataset)
	if err != nil || len(rows) == 0 {
		return err
	}
	writes, err := d.tx.WritesOf(dataset, date)
	// A write that did not count was not stored.
	writes = slices.DeleteFunc(writes, func(w models.DatasetWrite) bool {
		return w.Project != by.Project || w.Pipeline != by.Pipeline
	})
	for i := 0; i < len(rows) && err == nil && len(writes) > 0; i++ {
		row := &rows[i]
		if !audience.Has(row.Project) {
			continue
		}
		var u updates
		if u, err = d.updatesOf(row, date); err != nil || len(u.missing) > 0 || !slices.Contains(u.named, dataset) {
			continue
		}
		var circle []string
		if circle, err = d.circle(row, by, ref.Run); circle != nil {
			err = d.warn(ref, fmt.Sprintf("its write of %s did not start %s again: the triggers make a circle, %s", dataset.Label(), circle[0], strings.Join(circle, " -> ")))
		} else if err == nil {
			err = d.startOnUpdate(row, by, ref.Run, date)
		}
	}
	return err
}

func (d desk) startOnUpdate(row *models.Pipeline, by lineage.Job, byRun, date string) error {
	run := &models.Run{ID: randomID(), StartKey: derivedID("update", strconv.FormatInt(row.ID, 10), date), Origin: api.OriginUpdate, Actor: runActor(byRun)}
	if by.Outside() {
		run.Actor = by.Phrase()
	}
	if earlier, err := d.tx.RunByStartKey(run.StartKey); earlier != nil || err != nil {
		return err
	}
	def, err := d.definition(row.VersionID)
	if err != nil {
		return err
	}
	if run.Launch.Date, err = calendar.ParseDate(date); err != nil {
		return err
	}
	if _, err = d.createRun(row, def, run); api.Refused(err) {
		d.o.Logger.Error("a pipeline could not start on the update of its datasets", "pipeline", row.Project+"/"+row.Name, "date", date, "error", err)
		return nil
	}
	d.startAfterwards(run.ID)
	return err
}

// circle names the pipelines that led from one to a write that would start it again, or gives nil.
func (d desk) circle(row *models.Pipeline, by lineage.Job, runID string) ([]string, error) {
	names := []string{row.Project + "/" + row.Name}
	for started := !by.Outside(); started; {
		run, err := d.tx.Run(runID)
		if err != nil {
			return nil, ignore(err, models.ErrNotFound)
		}
		if names = append(names, run.Project+"/"+run.Pipeline); run.PipelineID == row.ID {
			slices.Reverse(names)
			return names, nil
		}
		runID, started = strings.CutPrefix(run.Actor, runActor(""))
	}
	return nil, nil
}

// warn adds a warning to a task whose lineage has been recorded.
func (d desk) warn(ref api.Ref, warning string) error {
	row, err := d.tx.TaskLineage(models.TaskKey{RunID: ref.Run, Task: ref.Task, Item: ref.Item})
	if row == nil || slices.Contains(row.Warnings, warning) {
		return err
	}
	d.o.Logger.Warn(warning, "run", ref.Run, "task", ref.Task)
	row.Warnings = append(row.Warnings, warning)
	return models.Put(d.tx, row)
}
