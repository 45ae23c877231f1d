package catalog

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// report is an attempt's evidence, read.
type report struct {
	entry
	from     *models.Attempt
	warnings []string
	events   []models.OutgoingEvent
}

func (s *Service) JobOf(r runs.Run, task string) lineage.Job {
	return lineage.Job{Project: r.Row.Project, Pipeline: r.Row.Pipeline, Task: task}
}

// OutsideView ends a gap that lies upstream of a task, whose own lineage is whole.
const OutsideView = " is a view that no known job defines, so what it reads is not known"

// admitOutsideViews adds a gap for each view that was read, and that nothing in the graph leads to.
func (s *Service) admitOutsideViews(r runs.Run, record *lineage.Record) error {
	for _, sight := range record.Snapshots {
		if !sight.View || sight.Own || !slices.Contains(record.Datasets(lineage.Read), sight.Dataset) {
			continue
		}
		edges, err := r.Tx.Rows.Lineage(models.Production).Edges(lineage.Upstream, []lineage.Dataset{sight.Dataset}, false)
		if err != nil {
			return err
		} else if len(edges) == 0 {
			record.Gaps = append(record.Gaps, sight.Dataset.Label()+OutsideView)
		}
	}
	return nil
}

func (s *Service) readEvidence(r runs.Run, a *models.Attempt) (rep report, err error) {
	memory := s.KnownColumns(r.Tx, r.Row.Debug, &err)
	rep = report{from: a, entry: entry{
		Record: lineage.Trace(s.JobOf(r, a.Task), a.Evidence, memory), trial: r.Row.Debug, failed: a.State != pipeline.Succeeded,
		ref: runs.RefOf(a), date: r.Row.Date, versionID: r.Row.VersionID, at: a.Ended, joins: a.Item > 0,
	}}
	if err != nil || r.Row.Debug {
		return rep, err
	}
	if !rep.failed {
		if err = s.admitOutsideViews(r, &rep.Record); err != nil {
			return rep, err
		}
		if rep.warnings, err = s.earlyReads(r, a, rep.Datasets(lineage.Read)); err != nil {
			return rep, err
		}
	}
	if s.o.OpenLineage == nil {
		return rep, nil
	}
	scripts := slices.Concat(a.Evidence.Scripts, a.Evidence.Tried)
	attempt := lineage.Attempt{
		ID: rep.ref.UUID(), RunID: api.Ref{Run: r.Row.ID}.UUID(), Nominal: r.Time(), Started: a.Started.Time(), Ended: a.Ended.Time(),
		SQL: derive.Each(scripts, func(script lineage.Script) string { return phrase.Clip(script.SQL, maxExportedSQL) }),
	}
	if rep.failed {
		attempt.Error = string(a.State) + ": " + a.Error
	}
	for _, event := range lineage.Export(rep.Record, attempt) {
		body, err := json.Marshal(event)
		if err != nil {
			return rep, err
		}
		rep.events = append(rep.events, models.OutgoingEvent{Body: string(body)})
	}
	return rep, nil
}

// KnownColumns gives the columns that runs have learned. A debug run knows production's too. A fault is left in failure.
func (s *Service) KnownColumns(tx txn.Tx, trial bool, failure *error) lineage.Memory {
	return func(dataset lineage.Dataset) []lineage.Field {
		row, err := tx.Rows.Lineage(models.ScopeOf(trial)).Dataset(dataset)
		if err != nil {
			*failure = err
		} else if row.Columns == nil && trial {
			return s.KnownColumns(tx, false, failure)(dataset)
		}
		return row.Columns
	}
}

func (s *Service) storeReport(r runs.Run, rep report) error {
	if a, err := r.Tx.Rows.Attempt(rep.from.Key(), rep.from.Number); a == nil || a.Evidence == nil {
		return err // another call got here first
	}
	refusals, err := s.admit(r, &rep.entry)
	if err != nil {
		return err
	}
	rep.warnings = slices.Concat(rep.warnings, refusals)
	if err := s.storeRecord(r.Tx, rep.entry); err != nil {
		return err
	}
	row := &models.TaskLineage{RunID: rep.ref.Run, Task: rep.ref.Task, Item: rep.ref.Item, Date: rep.date, Warnings: rep.warnings}
	if !rep.failed {
		row.Gaps = rep.Gaps
	} else if !rep.trial {
		row.Tried = rep.Edges
	}
	if err := models.Put(r.Tx.Rows, row); err != nil {
		return err
	}
	if err := models.PutAll(r.Tx.Rows, rep.events); err != nil {
		return err
	}
	if len(rep.events) > 0 {
		r.Tx.Notify(exportKey)
	}
	if err := r.Tx.Rows.ClearEvidence(rep.from); err != nil {
		return err
	}
	return s.announceWrites(r.Tx, rep.entry)
}

// RunEnded does what a run's end means for the graph and for triggers. Lineage never fails a run.
func (s *Service) RunEnded(r runs.Run) error {
	err := r.Tx.Try(func() error { return s.updateForEndedRun(r) })
	if api.Refused(err) {
		return nil
	}
	return err
}

func (s *Service) updateForEndedRun(r runs.Run) error {
	jobs, err := r.Tx.Rows.Lineage(r.Row.Scope()).Jobs(r.Row.Project, r.Row.Pipeline)
	if err != nil || len(jobs) == 0 || r.Row.Launch.DryRun {
		return err
	}
	for _, job := range jobs {
		if job.VersionID < r.Row.VersionID {
			if err := s.endIfSilent(r, job.Job()); err != nil {
				return err
			}
		}
	}
	return s.announceRun(r)
}

// endIfSilent ends the edges of a task that has changed, and has now succeeded with no evidence.
func (s *Service) endIfSilent(r runs.Run, job lineage.Job) error {
	row, err := r.Tx.Rows.TaskRun(models.TaskKey{RunID: r.Row.ID, Task: job.Task})
	if err != nil || row.State != pipeline.Succeeded || r.Row.Retried || row.Attempts == 0 {
		return err
	}
	if a, err := r.Tx.Rows.Attempt(row.Key(), row.Attempts); a == nil || a.State != pipeline.Succeeded || a.Evidence != nil {
		return err // it was forced, or has yet to be recorded
	}
	return r.Tx.Rows.Lineage(r.Row.Scope()).EndJob(job, r.Tx.Instant())
}

// UpdateForVersion fits the graph and the triggers to a pipeline's newest version, or with nil, to its end.
func (s *Service) UpdateForVersion(tx txn.Tx, row *models.Pipeline, def *pipeline.Pipeline) error {
	for _, trial := range []bool{false, true} {
		atlas := tx.Rows.Lineage(models.ScopeOf(trial))
		jobs, err := atlas.Jobs(row.Project, row.Name)
		for i := 0; i < len(jobs) && err == nil; i++ {
			if def == nil || def.Task(jobs[i].Task) == nil {
				err = atlas.EndJob(jobs[i].Job(), tx.Instant())
			}
		}
		if err != nil {
			return err
		}
	}
	var triggers []models.DatasetTrigger
	for i := 0; def != nil && i < len(def.OnUpdate); i++ {
		triggers = append(triggers, models.DatasetTrigger{LastPart: lineage.LastPart(Spelling(def.OnUpdate[i])), PipelineID: row.ID})
	}
	return tx.Rows.SetTriggers(row.ID, triggers)
}

// AddToTasks adds to each task what it, or its items, read and wrote.
func (s *Service) AddToTasks(r runs.Run, tasks map[string]*api.Task) error {
	notes, err := r.Tx.Rows.TaskLineages(r.Row.ID)
	if err != nil || len(notes) == 0 {
		return err
	}
	for _, note := range notes {
		if t := tasks[note.Task]; t != nil {
			t.LineageUnknown, t.Warnings = t.LineageUnknown || len(note.Gaps) > 0, append(t.Warnings, note.Warnings...)
		}
	}
	uses, err := r.Tx.Rows.RunUses(r.Row.ID)
	for _, use := range uses {
		if t := tasks[use.Task]; t != nil && use.Use.Access == lineage.Read {
			t.Reads = append(t.Reads, use.Use.Dataset)
		} else if t != nil {
			t.Writes = append(t.Writes, use.Use.Dataset)
		}
	}
	for _, t := range tasks {
		t.Reads, t.Writes, t.Warnings = lineage.Distinct(t.Reads), lineage.Distinct(t.Writes), lineage.Distinct(t.Warnings)
	}
	return err
}

// RunLineage lists what each attempt of a run read and wrote.
func (s *Service) RunLineage(ctx context.Context, runID string) ([]api.DatasetUse, error) {
	r, err := s.runs.FindRun(s.db.Read(ctx), runID)
	if err != nil {
		return nil, err
	}
	uses, err := r.Tx.Rows.RunUses(runID)
	if err != nil {
		return nil, err
	}
	for i, use := range uses {
		if uses[i].Item, err = s.runs.PositionOf(r.Tx, models.TaskKey{RunID: runID, Task: use.Task, Item: use.Item}); err != nil {
			return nil, err
		}
	}
	return derive.Each(uses, describeUse), nil
}
