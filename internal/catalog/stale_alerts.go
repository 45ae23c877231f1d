package catalog

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const eventStale pipeline.Event = "stale"

// AlertStale alerts on the datasets that some builds have left stale.
func (s *Service) AlertStale(tx txn.Tx, stale []*builds.Build) error {
	f := s.newFlagger(tx)
	for _, b := range stale {
		f.alertOrRearm(b)
	}
	return f.Err()
}

// alertOrRearm tells a build's pipeline once that a dataset has turned stale. It tells it again only after the dataset has been sound.
func (f *flagger) alertOrRearm(b *builds.Build) {
	stale := b.Stale != nil || b.Undone != nil
	if stale && (f.quiet || b.Stale != nil && b.Stale.Kind == builds.Reported && b.Stale.Inherited) {
		return
	}
	for _, out := range b.Outputs {
		row, err := f.tx.Rows.Lineage(models.Production).Dataset(out.Dataset)
		if err != nil {
			f.keepError(err)
			return
		}
		switch {
		case stale == row.StaleAlerted:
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
