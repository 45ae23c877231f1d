package catalog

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
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

func Spelling(d pipeline.Dataset) string { return string(cmp.Or(d.Table, d.URI)) }

// Matching lists the known datasets that an entry of a pipeline's on_update names.
func (s *Service) Matching(tx txn.Tx, row *models.Pipeline, wanted pipeline.Dataset) ([]lineage.Dataset, error) {
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return nil, err
	}
	settings, err := s.projects.Settings(tx, row.Project)
	if err != nil {
		return nil, err
	}
	rows, err := s.DatasetsNamed(tx, row.Project, StaticPipeline{Pipeline: def.Pipeline, Settings: settings, Root: def.Version.Root}, wanted)
	return derive.Each(ofOneOwner(rows, row.Project), models.Dataset.Key), err
}

// DatasetsNamed lists the known datasets that answer to a name in a pipeline's file.
func (s *Service) DatasetsNamed(
	tx txn.Tx,
	project string,
	f StaticPipeline,
	wanted pipeline.Dataset,
) (rows []models.Dataset, failure error) {
	name := Spelling(wanted)
	if wanted.Connection != "" {
		in := pipeline.Inputs{Project: project, Params: f.Params, Date: calendar.DateOf(tx.Now), Time: tx.Now}
		address, err := s.locate(tx, f, in, wanted.Connection, &failure)
		if err != nil {
			s.log.Warn("a dataset cannot be named", "pipeline", project+"/"+f.Name, "dataset", name, "error", err)
			return nil, failure
		}
		name = lineage.PlaceOf(address).Table(strings.ToLower(name)).String()
	}
	rows, err := candidates(tx.Rows.Lineage(models.Production), name)
	return rows, cmp.Or(failure, err)
}

// updates is how a pipeline's on_update stands on a date.
type updates struct {
	// missing are the entries that are not written yet, and awaited their datasets. named are those of every entry.
	missing        []string
	awaited, named []lineage.Dataset
}

func (s *Service) updatesOf(tx txn.Tx, row *models.Pipeline, date string) (u updates, err error) {
	sv := s.NewSurvey(tx, date, date)
	sv.reader = row.Project
	for _, wanted := range sv.version(row.VersionID).OnUpdate {
		matches, err := s.Matching(tx, row, wanted)
		u.named = append(u.named, matches...)
		sv.Check(err)
		if !slices.ContainsFunc(matches, sv.complete) {
			u.missing, u.awaited = append(u.missing, Spelling(wanted)), append(u.awaited, matches...)
		}
	}
	return u, sv.Err
}

// complete reports whether a dataset has been written for the date, by a run that
// has no more to write to it: a fan-out's other items, or another of its tasks.
func (sv *Survey) complete(dataset lineage.Dataset) bool {
	writes := sv.counted(sv.Tx.Rows.WritesOf(dataset, sv.first))
	producers := sv.Producers(sv.Tx.Rows.Lineage(models.Production).Edges, dataset)
	return slices.ContainsFunc(writes, func(w models.DatasetWrite) bool {
		job := lineage.Job{Project: w.Project, Pipeline: w.Pipeline, Task: w.Task}
		runs := sv.RunsOn(job, sv.first)
		i := slices.IndexFunc(runs, func(run *models.Run) bool { return run.ID == w.RunID })
		return i < 0 || !slices.ContainsFunc(append(producers, lineage.Edge{Job: job}), func(e lineage.Edge) bool {
			return e.Job.Path() == job.Path() && sv.version(runs[i].VersionID).Task(e.Job.Task) != nil &&
				!Passed(sv.Task(runs[i], e.Job.Task).State)
		})
	})
}

// announceWrites lets on whatever waits for the datasets that a record wrote.
func (s *Service) announceWrites(tx txn.Tx, f entry) error {
	if f.trial || f.failed || f.describes {
		return nil
	}
	for _, dataset := range f.Datasets(lineage.Written) {
		s.runs.TopicChanged(tx, datasetTopic(dataset))
		if err := s.trigger(tx, dataset, f.Job, f.ref, f.date, f.audience); err != nil {
			return err
		}
	}
	return nil
}

// announceRun looks again at the triggers of what a run wrote, now that it has no more to write.
func (s *Service) announceRun(r runs.Run) error {
	uses, err := r.Tx.Rows.RunUses(r.Row.ID)
	done := map[lineage.Dataset]bool{}
	for i := 0; i < len(uses) && err == nil && !r.Row.Debug; i++ {
		if use := uses[i]; use.Use.Access == lineage.Written && !done[use.Use.Dataset] {
			done[use.Use.Dataset] = true
			err = s.trigger(r.Tx, use.Use.Dataset, s.JobOf(r, use.Task), api.Ref{Run: use.RunID, Task: use.Task, Item: use.Item}, r.Row.Date, nil)
		}
	}
	return err
}

// trigger starts an audience's pipelines for which a write was the last that they awaited. Each starts once for a date.
func (s *Service) trigger(tx txn.Tx, dataset lineage.Dataset, by lineage.Job, ref api.Ref, date string, audience models.ProjectSet) error {
	rows, err := tx.Rows.TriggeredPipelines(dataset)
	if err != nil || len(rows) == 0 {
		return err
	}
	writes, err := tx.Rows.WritesOf(dataset, date)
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
		u, err = s.updatesOf(tx, row, date)
		if err != nil || len(u.missing) > 0 || !slices.Contains(u.named, dataset) {
			continue
		}
		var circle []string
		circle, err = s.circle(tx, row, by, ref.Run)
		if circle != nil {
			err = s.warn(
				tx,
				ref,
				fmt.Sprintf(
					"its write of %s did not start %s again: the triggers make a circle, %s",
					dataset.Label(),
					circle[0],
					strings.Join(circle, " -> "),
				),
			)
		} else if err == nil {
			err = s.startOnUpdate(tx, row, by, ref.Run, date)
		}
	}
	return err
}

func (s *Service) startOnUpdate(tx txn.Tx, row *models.Pipeline, by lineage.Job, byRun, date string) error {
	run := &models.Run{
		ID:       txn.RandomID(),
		StartKey: txn.DerivedID("update", strconv.FormatInt(row.ID, 10), date),
		Origin:   api.OriginUpdate,
		Actor:    by.Phrase(),
	}
	if !by.Outside() {
		run.Actor, run.StarterID = runs.RunActor(byRun), byRun
	}
	if earlier, err := tx.Rows.RunByStartKey(run.StartKey); earlier != nil || err != nil {
		return err
	}
	def, err := s.projects.Definition(tx, row.VersionID)
	if err != nil {
		return err
	}
	if run.Launch.Date, err = calendar.ParseDate(date); err != nil {
		return err
	}
	_, err = s.runs.CreateRun(tx, row, def, run)
	if api.Refused(err) {
		s.log.Error(
			"a pipeline could not start on the update of its datasets",
			"pipeline",
			row.Project+"/"+row.Name,
			"date",
			date,
			"error",
			err,
		)
		return nil
	}
	s.runs.StartAfterCommit(tx, run.ID)
	return err
}

// circle names the pipelines that led from one to a write that would start it again, or gives nil.
func (s *Service) circle(tx txn.Tx, row *models.Pipeline, by lineage.Job, runID string) ([]string, error) {
	names := []string{row.Project + "/" + row.Name}
	for started := !by.Outside(); started; {
		run, err := tx.Rows.Run(runID)
		if err != nil {
			return nil, txn.Ignore(err, models.ErrNotFound)
		}
		names = append(names, run.Project+"/"+run.Pipeline)
		if run.PipelineID == row.ID {
			slices.Reverse(names)
			return names, nil
		}
		runID, started = run.StarterID, run.StarterID != ""
	}
	return nil, nil
}

// warn adds a warning to a task whose lineage has been recorded.
func (s *Service) warn(tx txn.Tx, ref api.Ref, warning string) error {
	row, err := tx.Rows.TaskLineage(models.TaskKey{RunID: ref.Run, Task: ref.Task, Item: ref.Item})
	if row == nil || slices.Contains(row.Warnings, warning) {
		return err
	}
	s.log.Warn(warning, "run", ref.Run, "task", ref.Task)
	row.Warnings = append(row.Warnings, warning)
	return models.Put(tx.Rows, row)
}
