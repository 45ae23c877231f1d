package catalog

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const eventStale pipeline.Event = "stale"

// AlertStale alerts on the datasets that some builds have left stale.
func (s *Service) AlertStale(tx txn.Tx, stale []*builds.Build) error {
	f := s.newFlagger(tx)
	for _, b := range stale {
		if b = f.Build(b.ID); b != nil {
			f.alertOrRearm(b)
		}
	}
	return f.Err()
}

// AlertLeftStale sends the alerts that were put off for a backfill or a repair which has since ended.
func (s *Service) AlertLeftStale(ctx context.Context) error {
	stored := s.NewRecord(s.db.Read(ctx))
	alerted := map[lineage.Dataset]bool{}
	for _, b := range stored.Flagged() {
		for _, out := range b.Outputs {
			if alerted[out.Dataset] || b.Stale == nil && b.Undone == nil {
				continue
			}
			row, err := stored.tx.Rows.Lineage(models.Production).Dataset(out.Dataset)
			if err != nil {
				return err
			}
			alerted[out.Dataset] = row.StaleAlerted || slices.Contains(stored.State.Holding(b), out.Dataset)
			if row.StaleAlerted || !alerted[out.Dataset] {
				continue
			}
			if err := s.db.Write(ctx, func(tx txn.Tx) error { return s.AlertStale(tx, []*builds.Build{b}) }); err != nil {
				return err
			}
		}
	}
	return stored.Err()
}

// alertAfterRun sends the alerts that were put off because an ended run might have mended their tables.
func (s *Service) alertAfterRun(r runs.Run) error {
	if r.Row.Debug || r.Row.ParentID != "" {
		return nil
	}
	f := s.newFlagger(r.Tx)
	for _, b := range f.Decode(r.Tx.Rows.FlaggedBuilds(r.Row.Date, r.Row.Date)) {
		if b.Root().Job.Whole() == r.Job("").Whole() {
			f.alertOrRearm(b)
		}
	}
	return f.Err()
}

// beingRebuilt reports whether a run, a backfill or a repair is under way that should make a build's rows of a dataset anew.
func (f *flagger) beingRebuilt(b *builds.Build, dataset lineage.Dataset) bool {
	rows := f.tx.Rows
	if f.repairing == nil {
		f.repairing = map[lineage.Dataset]bool{}
		ids, err := rows.LiveRepairs("")
		f.keepError(err)
		for _, id := range ids {
			repair, err := rows.Repair(id)
			if err != nil {
				f.keepError(err)
				break
			}
			for _, written := range repair.Plan.Writes {
				f.repairing[written] = true
			}
		}
	}
	row := f.PipelineRow(b.Root().Job)
	if f.repairing[dataset] || row == nil {
		return f.repairing[dataset]
	}
	due, err := rows.HasRunToCome(row.ID, b.Date)
	f.keepError(err)
	return due
}

// alertOrRearm tells a build's pipeline once that a dataset has turned stale. It tells it again only after the dataset has been sound.
func (f *flagger) alertOrRearm(b *builds.Build) {
	stale := b.Stale != nil || b.Undone != nil
	for _, out := range b.Outputs {
		row, err := f.tx.Rows.Lineage(models.Production).Dataset(out.Dataset)
		if err != nil {
			f.keepError(err)
			return
		}
		switch {
		case stale == row.StaleAlerted || stale && f.beingRebuilt(b, out.Dataset):
			continue
		case stale && slices.Contains(f.State.Holding(b), out.Dataset):
			f.keepError(f.alert(b, out.Dataset))
		case stale || f.holdsStaleRows(out.Dataset):
			continue
		}
		row.StaleAlerted = stale
		f.keepError(models.Put(f.tx.Rows, row))
	}
}

func (f *flagger) holdsStaleRows(dataset lineage.Dataset) bool {
	flagged := f.Decode(f.tx.Rows.FlaggedOn(models.SideOf(dataset, lineage.Written), dates.Range{}))
	return slices.ContainsFunc(flagged, func(b *builds.Build) bool {
		return (b.Stale != nil || b.Undone != nil) && slices.Contains(f.State.Holding(b), dataset)
	})
}

// alert goes to the group of the build's pipeline or, if that has none, of the nearest that called it.
func (f *flagger) alert(b *builds.Build, dataset lineage.Dataset) error {
	for _, link := range slices.Backward(b.Chain()) {
		def := f.Pipeline(link.Job)
		if def == nil || def.Notify.Group == "" {
			continue
		}
		settings, err := f.s.projects.Settings(f.tx, link.Job.Project)
		if err != nil {
			return err
		}
		cause, mend := DescribeStale(b)
		message := alert.Message{
			Event: eventStale, Project: link.Job.Project, Pipeline: link.Job.Pipeline, Date: b.Date, At: f.tx.Now,
			Title: fmt.Sprintf("%s, which %s writes, is stale for %s", dataset.Label(), link.Job.Path(), b.Date),
			Text:  lineage.Sentence(cause) + " To mend it, " + mend + ". `tideway lineage stale` lists every date.",
		}
		if f.s.o.URL != "" {
			message.Link = f.s.o.URL + "/lineage?dataset=" + url.QueryEscape(dataset.String())
		}
		return f.s.notify.Queue(f.tx, def.Notify.Group, settings.AlertGroups[def.Notify.Group], message, api.Ref{})
	}
	return nil
}
