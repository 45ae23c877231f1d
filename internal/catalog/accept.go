package catalog

import (
	"context"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Accept says that what a dataset holds for some dates will do: rows that are stale or rejected, or none where a producer was missed or failed.
func (s *Service) Accept(ctx context.Context, request api.Acceptance) (api.Accepted, error) {
	first, last, err := request.Span("an acceptance")
	if err != nil {
		return api.Accepted{}, err
	}
	if err := s.CatchUp(ctx); err != nil {
		return api.Accepted{}, err
	}
	var accepted api.Accepted
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		node, err := s.Resolve(tx, api.DatasetQuery{Dataset: request.Dataset})
		if err != nil {
			return err
		}
		accepted = api.Accepted{Dataset: node.Dataset, Dates: []string{}}
		f := s.newFlagger(tx)
		chosen := slices.DeleteFunc(slices.Clone(f.Writers(node.Dataset, dates.Range{}, first.String())), func(b *builds.Build) bool {
			return b.Date < first.String() || b.Date > last.String() || !b.Writes(node.Dataset) || b.Trouble() == nil && !request.Mended
		})
		lacking, err := s.lackingOn(f.Record, node.Dataset, first, last)
		if err != nil {
			return err
		}
		for _, tick := range lacking {
			if tick.Progress != builds.Underway {
				chosen = append(chosen, tick.Build)
			}
		}
		for _, b := range chosen {
			if err := mayAccept(ctx, tx, b, node.Dataset); err != nil {
				return err
			}
			f.accept(b, request.Mended)
			accepted.Dates = append(accepted.Dates, b.Date)
		}
		s.runs.TopicChanged(tx, datasetTopic(node.Dataset))
		return f.finish()
	})
	slices.Sort(accepted.Dates)
	accepted.Dates = slices.Compact(accepted.Dates)
	return accepted, err
}

// mayAccept wants an operator of the build's project or, for another tool's, of every project that relies on the dataset.
func mayAccept(ctx context.Context, tx txn.Tx, b *builds.Build, dataset lineage.Dataset) error {
	projects := []string{b.Root().Job.Project}
	if b.Job.Outside() {
		var err error
		projects, err = projectsRelyingOnDataset(tx.Rows.Lineage(models.Production), dataset)
		if err != nil {
			return err
		}
	}
	for _, project := range projects {
		if err := auth.Authorize(ctx, project, api.Operator); err != nil {
			return err
		}
	}
	return nil
}

// accept clears a build's flags. For a tick that has no build, it stores one that wrote nothing.
func (f *flagger) accept(b *builds.Build, mended bool) {
	if b.ID == 0 {
		b = &builds.Build{Job: b.Job, Date: b.Date, Tick: b.Tick, Callers: b.Callers, SubDaily: b.SubDaily, Audience: b.Audience}
		b.Began, b.FirstBegan, b.Looked, b.Ended, b.FirstEnded = f.now, f.now, f.now, f.now, f.now
		f.put(b, nil)
	}
	b.Flags, b.Accepted = builds.Flags{}, f.now
	if mended {
		b.Changed = f.now
	}
	f.update(b)
}
