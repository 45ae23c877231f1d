package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// Stale lists the datasets that hold wrong rows: those that a project's tasks wrote or, with no name, all that the caller may view.
func (s *Service) Stale(ctx context.Context, project string) ([]api.WrongData, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	tx := s.db.Read(ctx)
	stored := s.NewRecord(tx)
	stale, err := s.StaleBuilds(ctx, stored, project)
	if err != nil {
		return nil, err
	}
	return stored.DescribeWrong(stale, DescribeStale), stored.Err()
}

// Wrong is Stale, after the datasets whose rows a check has rejected.
func (s *Service) Wrong(ctx context.Context, project string) ([]api.WrongData, error) {
	stale, err := s.Stale(ctx, project)
	if err != nil {
		return nil, err
	}
	stored := s.NewRecord(s.db.Read(ctx))
	byDataset := map[lineage.Dataset][]*builds.Build{}
	for _, b := range stored.flaggedIn(ctx, project) {
		if b.Rejected != nil {
			byDataset[b.Rejected.Dataset] = append(byDataset[b.Rejected.Dataset], b)
		}
	}
	var rejected []api.WrongData
	for dataset, flagged := range byDataset {
		for _, wrong := range stored.DescribeWrong(flagged, DescribeStale) {
			if wrong.Dataset == dataset { // a build's other tables have not been checked
				wrong.Rejected = true
				rejected = append(rejected, wrong)
			}
		}
	}
	slices.SortFunc(rejected, func(a, b api.WrongData) int { return a.Compare(b.Dataset) })
	return append(rejected, stale...), stored.Err()
}

func isStale(b *builds.Build) bool { return b.Stale != nil || b.Undone != nil }

func isRejected(b *builds.Build, dataset lineage.Dataset) bool {
	return b.Rejected != nil && b.Rejected.Dataset == dataset
}

// StaleBuilds lists a project's builds that are stale or overwritten or, with no name, all that the caller may view.
func (s *Service) StaleBuilds(ctx context.Context, stored *Record, project string) ([]*builds.Build, error) {
	if err := s.checkViewable(ctx, stored.tx, project, ""); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(stored.flaggedIn(ctx, project), func(b *builds.Build) bool { return !isStale(b) }), nil
}

func (r *Record) flaggedIn(ctx context.Context, project string) []*builds.Build {
	caller := auth.CallerOf(ctx)
	return slices.DeleteFunc(r.Flagged(), func(b *builds.Build) bool {
		chosen := b.Job.Project == project || project == "" && (b.Job.Outside() || caller.May(b.Job.Project, api.Viewer))
		return !chosen
	})
}

// DescribeWrong gathers by dataset the builds whose rows are still there. A dataset's cause is that of its first.
func (r *Record) DescribeWrong(wrong []*builds.Build, describe func(*builds.Build) (cause, mend string)) []api.WrongData {
	index := map[lineage.Dataset]int{}
	list := []api.WrongData{}
	for _, b := range wrong {
		for _, dataset := range r.State.Holding(b) {
			i, listed := index[dataset]
			if !listed {
				i = len(list)
				index[dataset] = i
				cause, mend := describe(b)
				list = append(list, api.WrongData{Dataset: dataset, Cause: cause, Mend: mend})
			}
			list[i].Dates = append(list[i].Dates, b.Date)
		}
	}
	for i := range list {
		slices.Sort(list[i].Dates)
		list[i].Dates = slices.Compact(list[i].Dates)
	}
	slices.SortFunc(list, func(a, b api.WrongData) int { return a.Compare(b.Dataset) })
	return list
}

// DescribeStale says why a flagged build's rows are wrong, and what mends them. It holds only names and dates.
func DescribeStale(b *builds.Build) (cause, mend string) {
	trouble := b.Trouble()
	label := trouble.Dataset.Label()
	mend = "run `tideway repair --stale`"
	if trouble.Mend != "" {
		mend = "see to " + b.Job.Phrase() + ", which a repair held back: " + trouble.Mend
	}
	switch {
	case trouble == b.Rejected:
		return fmt.Sprintf("%s rejected its rows of %s, in run %s", trouble.Job.Phrase(), trouble.Date, trouble.Run), mendRejection(trouble)
	case trouble.Kind == builds.Rejected:
		const format = "it was made from rows of %s for %s that %s rejected"
		return fmt.Sprintf(format, label, trouble.Date, trouble.Job.Phrase()), mendRejection(trouble) + "; then " + mend
	case trouble.Kind == builds.Reported:
		return fmt.Sprintf("it was made from %s, which a repair was told is bad for %s", label, trouble.Date), mend
	case trouble == b.Undone:
		return fmt.Sprintf("%s overwrote its rows with those of %s, in run %s", trouble.Job.Phrase(), trouble.Date, trouble.Run), mend
	case trouble.Kind == builds.Overwritten:
		return fmt.Sprintf("it was made from %s while that held the rows of %s, from run %s", label, trouble.Date, trouble.Run), mend
	case label == "":
		return fmt.Sprintf("it was made from the results of %s, which has run again for %s", trouble.Job.Phrase(), trouble.Date), mend
	}
	return fmt.Sprintf(
		"it was made from %s before %s wrote that for %s, in run %s",
		label,
		trouble.Job.Phrase(),
		trouble.Date,
		trouble.Run,
	), mend
}

func mendRejection(trouble *builds.Trouble) string {
	return fmt.Sprintf("correct the source and run `tideway runs rerun %s`", trouble.Run)
}

// WrongTables is how many of a project's tables hold stale rows, and how many hold rejected ones.
type WrongTables struct{ Stale, Rejected int }

// CountWrongTables counts by the project that wrote the rows. Another tool's jobs are under the empty name.
func (s *Service) CountWrongTables(ctx context.Context) (map[string]WrongTables, error) {
	stored := s.NewRecord(s.db.Read(ctx))
	type finding struct {
		dataset  lineage.Dataset
		rejected bool
	}
	seen, counts := map[finding]bool{}, map[string]WrongTables{}
	for _, b := range stored.Flagged() {
		count, rejected := counts[b.Job.Project], b.Rejected != nil
		for _, dataset := range stored.State.Holding(b) {
			switch {
			case seen[finding{dataset, rejected}]:
			case rejected:
				count.Rejected++
			default:
				count.Stale++
			}
			seen[finding{dataset, rejected}] = true
		}
		counts[b.Job.Project] = count
	}
	return counts, stored.Err()
}
