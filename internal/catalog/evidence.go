package catalog

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// attemptLineage is all that one attempt's evidence gives, ready to be stored.
type attemptLineage struct {
	attempt  *models.Attempt
	record   newRecord
	warnings []string
	events   []models.OutgoingEvent
}

// readEvidence traces an attempt's evidence. It parses SQL, so it is not for a write.
func (s *Service) readEvidence(r runs.Run, attempt *models.Attempt) (attemptLineage, error) {
	if attempt.Evidence.HasNodes() {
		return s.readNodes(r, attempt)
	}
	record, err := Trace(r.Tx, r.Row.Scope(), r.Job(attempt.Task), attempt.Evidence)
	if err != nil {
		return attemptLineage{}, err
	}
	rec := newRecord{
		Record:    record,
		ref:       runs.RefOf(attempt),
		date:      r.Row.Date,
		at:        attempt.Ended,
		versionID: r.Row.VersionID,
		debug:     r.Row.Debug,
		failed:    attempt.State != pipeline.Succeeded,
		merge:     mergeNever,
	}
	if attempt.Item > 0 {
		rec.merge = mergeWithinRun
	}
	traced := attemptLineage{attempt: attempt, record: rec}
	if rec.debug {
		return traced, nil
	}
	traced.record.build, traced.record.repeat, err = s.attemptBuild(r, attempt, record)
	if err != nil {
		return attemptLineage{}, err
	}
	if attempt.Item > 0 && traced.record.repeat != "" { // a repair may run only some of the items
		traced.record.merge = mergeAlways
	}
	if !rec.failed {
		if err := traced.record.addViewGaps(r.Tx); err != nil {
			return attemptLineage{}, err
		}
		traced.warnings, err = s.earlyReads(r, traced.record.build)
		if err != nil {
			return attemptLineage{}, err
		}
	}
	traced.record.build.Unknown = traced.record.gapKind() == lineage.GapInJob
	if s.o.OpenLineage != nil {
		traced.events, err = outgoingEvents(r, attempt, traced.record.Record)
		if err != nil {
			return attemptLineage{}, err
		}
	}
	return traced, nil
}

// addViewGaps looks behind each view that was read, and that nothing in the graph leads to. One whose sources are not known is a gap.
func (rec *newRecord) addViewGaps(tx txn.Tx) error {
	views := map[lineage.Dataset]lineage.SchemaSnapshot{}
	for _, snapshot := range rec.Snapshots {
		if snapshot.View && !snapshot.Own {
			views[snapshot.Dataset] = snapshot
		}
	}
	for queue := rec.Datasets(lineage.Read); len(queue) > 0; queue = queue[1:] {
		view, ok := views[queue[0]]
		if !ok {
			continue
		}
		delete(views, view.Dataset)
		edges, err := tx.Rows.Lineage(models.Production).Edges(lineage.Upstream, []lineage.Dataset{view.Dataset}, false)
		if err != nil {
			return fmt.Errorf("look for the sources of the view %s: %w", view.Dataset, err)
		}
		switch unresolved := slices.ContainsFunc(rec.Ranges.Inputs, func(input lineage.Input) bool { return input.Dataset == view.Dataset }); {
		case unresolved && len(edges) == 0:
			rec.Gaps = append(rec.Gaps, view.Dataset.Label()+" is a view that no known job defines, so what it reads is not known")
			rec.viewGaps++
		case unresolved && view.Definition == "":
			rec.Gaps = append(
				rec.Gaps,
				view.Dataset.Label()+" is a view whose query the database does not show, so which rows it reads is not known",
			)
			rec.viewGaps++
		case len(edges) > 0:
		default:
			rec.ReadThrough(view.Dataset, view.Sources)
			queue = append(queue, view.Sources...)
		}
	}
	return nil
}

// storeAttempt stores an attempt's lineage, clears its evidence, and wakes whatever waits for its writes.
func (s *Service) storeAttempt(r runs.Run, traced attemptLineage) error {
	stored, err := r.Tx.Rows.Attempt(traced.attempt.Key(), traced.attempt.Number)
	if err != nil {
		return err
	}
	if stored == nil || stored.Evidence == nil {
		return nil // another call got here first
	}
	rec := traced.record
	ungranted, err := s.limitTaskRecord(r, &rec)
	if err != nil {
		return err
	}
	if err := s.storeRecord(r.Tx, rec); err != nil {
		return err
	}
	row := &models.TaskLineage{RunID: rec.ref.Run, Task: rec.ref.Task, Item: rec.ref.Item, Date: rec.date}
	row.Warnings = slices.Concat(traced.warnings, ungranted)
	if !rec.failed {
		row.Gaps = rec.Gaps
	} else if !rec.debug {
		row.Tried = rec.Edges
	}
	if err := models.Put(r.Tx.Rows, row); err != nil {
		return err
	}
	if err := models.PutAll(r.Tx.Rows, traced.events); err != nil {
		return err
	}
	if len(traced.events) > 0 {
		r.Tx.Notify(exportKey)
	}
	if err := r.Tx.Rows.ClearEvidence(traced.attempt); err != nil {
		return err
	}
	if err := s.announceWrites(r.Tx, rec); err != nil {
		return err
	}
	return s.announceRecorded(r)
}

// announceRecorded wakes the readers and the repairs that were waiting to know what a run's attempt did.
func (s *Service) announceRecorded(r runs.Run) error {
	s.runs.TopicChanged(r.Tx, recordedTopic)
	if r.Row.Ended > 0 {
		if err := s.alertAfterRun(r); err != nil {
			return err
		}
	}
	return r.LineageRecorded()
}
