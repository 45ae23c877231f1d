package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// report is an attempt's evidence, read.
type report struct {
	filing
	from     *models.Attempt
	warnings []string
	events   []models.OutgoingEvent
}

func (l ledger) job(task string) lineage.Job {
	return lineage.Job{Project: l.run.Project, Pipeline: l.run.Pipeline, Task: task}
}

// outsideView ends a gap that lies upstream of a task, whose own lineage is whole.
const outsideView = " is a view that no known job defines, so what it reads is not known"

// admitOutsideViews adds a gap for each view that was read, and that nothing in the graph leads to.
func (l ledger) admitOutsideViews(r *lineage.Record) error {
	for _, sight := range r.Sights {
		if !sight.View || sight.Own || !slices.Contains(r.Datasets(lineage.Read), sight.Dataset) {
			continue
		}
		edges, err := l.tx.Atlas(false).Edges(lineage.Upstream, []lineage.Dataset{sight.Dataset}, false)
		if err != nil {
			return err
		} else if len(edges) == 0 {
			r.Gaps = append(r.Gaps, sight.Dataset.Label()+outsideView)
		}
	}
	return nil
}

func (l ledger) readEvidence(a *models.Attempt) (r report, err error) {
	memory := l.memory(l.run.Trial, &err)
	r = report{from: a, filing: filing{
		Record: lineage.Trace(l.job(a.Task), a.Evidence, memory), trial: l.run.Trial, failed: a.State != pipeline.Succeeded,
		ref: refOf(a), date: l.run.Date, versionID: l.run.VersionID, at: a.Ended, joins: a.Item > 0,
	}}
	if err != nil || l.run.Trial {
		return r, err
	}
	if !r.failed {
		if err = l.admitOutsideViews(&r.Record); err != nil {
			return r, err
		}
		if r.warnings, err = l.earlyReads(a, r.Datasets(lineage.Read)); err != nil {
			return r, err
		}
	}
	if l.o.OpenLineage == nil {
		return r, nil
	}
	scripts := slices.Concat(a.Evidence.Scripts, a.Evidence.Tried)
	attempt := lineage.Attempt{
		ID: r.ref.UUID(), RunID: api.Ref{Run: l.run.ID}.UUID(), Nominal: l.time(), Started: a.Started.Time(), Ended: a.Ended.Time(),
		SQL: derive.Each(scripts, func(s lineage.Script) string { return phrase.Clip(s.SQL, maxExportedSQL) }),
	}
	if r.failed {
		attempt.Error = string(a.State) + ": " + a.Error
	}
	for _, event := range lineage.Export(r.Record, attempt) {
		body, err := json.Marshal(event)
		if err != nil {
			return r, err
		}
		r.events = append(r.events, models.OutgoingEvent{Body: string(body)})
	}
	return r, nil
}

// memory gives the columns that runs have learned. A debug run knows production's too. A fault is left in failure.
func (d desk) memory(trial bool, failure *error) lineage.Memory {
	return func(dataset lineage.Dataset) []lineage.Field {
		row, err := d.tx.Atlas(trial).Dataset(dataset)
		if err != nil {
			*failure = err
		} else if row.Columns == nil && trial {
			return d.memory(false, failure)(dataset)
		}
		return row.Columns
	}
}

func (r report) store(l ledger) error {
	if a, err := l.tx.Attempt(r.from.Key(), r.from.Number); a == nil || a.Evidence == nil {
		return err // another call got here first
	}
	refusals, err := l.admit(&r.filing)
	if err != nil {
		return err
	}
	r.warnings = slices.Concat(r.warnings, refusals)
	if err := l.file(r.filing); err != nil {
		return err
	}
	row := &models.TaskLineage{RunID: r.ref.Run, Task: r.ref.Task, Item: r.ref.Item, Date: r.date, Warnings: r.warnings}
	if !r.failed {
		row.Gaps = r.Gaps
	} else if !r.trial {
		row.Tried = r.Edges
	}
	if err := models.Put(l.tx, row); err != nil {
		return err
	}
	if err := models.PutAll(l.tx, r.events); err != nil {
		return err
	}
	if len(r.events) > 0 {
		l.tx.OnCommit(func() { l.bells.ring(exportBell) })
	}
	if err := l.tx.ClearEvidence(r.from); err != nil {
		return err
	}
	return l.announceWrites(r.filing)
}

// closeLineage does what a run's end means for the graph, for triggers and for repairs.
func (l ledger) closeLineage() error {
	repairs, err := l.tx.LiveRepairs(l.run.ID)
	if err != nil {
		return err
	}
	for _, id := range repairs {
		l.nudgeRepair(id)
	}
	jobs, err := l.tx.Atlas(l.run.Trial).Jobs(l.run.Project, l.run.Pipeline)
	if err != nil || len(jobs) == 0 || l.run.Launch.DryRun {
		return err
	}
	for _, job := range jobs {
		if job.VersionID < l.run.VersionID {
			if err := l.endIfSilent(job.Job()); err != nil {
				return err
			}
		}
	}
	return l.announceRun()
}

// endIfSilent ends the edges of a task that has changed, and has now succeeded with no evidence.
func (l ledger) endIfSilent(job lineage.Job) error {
	row, err := l.tx.TaskRun(models.TaskKey{RunID: l.run.ID, Task: job.Task})
	if err != nil || row.State != pipeline.Succeeded || l.run.Retried || row.Attempts == 0 {
		return err
	}
	if a, err := l.tx.Attempt(row.Key(), row.Attempts); a == nil || a.State != pipeline.Succeeded || a.Evidence != nil {
		return err // it was forced, or has yet to be recorded
	}
	return l.tx.Atlas(l.run.Trial).EndJob(job, l.instant())
}

// followVersion fits the graph and the triggers to a pipeline's newest version, or with nil, to its end.
func (d desk) followVersion(row *models.Pipeline, def *pipeline.Pipeline) error {
	for _, trial := range []bool{false, true} {
		atlas := d.tx.Atlas(trial)
		jobs, err := atlas.Jobs(row.Project, row.Name)
		for i := 0; i < len(jobs) && err == nil; i++ {
			if def == nil || def.Task(jobs[i].Task) == nil {
				err = atlas.EndJob(jobs[i].Job(), d.instant())
			}
		}
		if err != nil {
			return err
		}
	}
	var triggers []models.DatasetTrigger
	for i := 0; def != nil && i < len(def.OnUpdate); i++ {
		triggers = append(triggers, models.DatasetTrigger{LastPart: lineage.LastPart(spelling(def.OnUpdate[i])), PipelineID: row.ID})
	}
	return d.tx.SetTriggers(row.ID, triggers)
}

// showLineage adds to each task what it, or its items, read and wrote.
func (l ledger) showLineage(tasks map[string]*api.Task) error {
	notes, err := l.tx.TaskLineages(l.run.ID)
	if err != nil || len(notes) == 0 {
		return err
	}
	for _, note := range notes {
		if t := tasks[note.Task]; t != nil {
			t.LineageUnknown, t.Warnings = t.LineageUnknown || len(note.Gaps) > 0, append(t.Warnings, note.Warnings...)
		}
	}
	uses, err := l.tx.RunUses(l.run.ID)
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
	l, err := s.read(ctx).ledger(runID)
	if err != nil {
		return nil, err
	}
	uses, err := l.tx.RunUses(runID)
	if err != nil {
		return nil, err
	}
	for i, use := range uses {
		if uses[i].Item, err = l.positionOf(models.TaskKey{RunID: runID, Task: use.Task, Item: use.Item}); err != nil {
			return nil, err
		}
	}
	return derive.Each(uses, describeUse), nil
}
