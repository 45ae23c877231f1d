package catalog

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// A build cannot stand in for its task once something may have undone its work.

// forgetRendering is for a failed attempt, which may have undone part of what the job's builds left,
// and whatever it would have overwritten.
func (f *flagger) forgetRendering(failed *builds.Build) {
	harmed := f.Decode(f.tx.Rows.BuildsLike(failed))
	f.overlapping(failed, func(w *builds.Build, tried, held lineage.Output) {
		if failed.CountsFor(w.Job.Project) && overwrites(failed, tried, w, held) {
			harmed = append(harmed, w)
		}
	})
	for _, older := range harmed {
		if older.Rendering != "" && older.Ended < failed.Ended {
			older.Rendering, older.Results = "", nil
			f.keepError(f.tx.Rows.UpdateBuild(older, true))
		}
	}
}

// overlapping visits the outputs of other builds that overlap those of one.
func (r *Record) overlapping(b *builds.Build, visit func(w *builds.Build, own, over lineage.Output)) {
	for _, out := range b.Outputs {
		for _, w := range r.Writers(out.Dataset, out.Range, "") {
			for _, over := range w.Outputs {
				if w.ID != b.ID && over.Dataset == out.Dataset && over.Range.Overlaps(out.Range) {
					visit(w, out, over)
				}
			}
		}
	}
}

// overwrites reports whether a write leaves an overlapping output of an earlier build other than that build made it:
// it replaces the rows, changes what a sibling filled, or is the same patch with other parameters.
func overwrites(w *builds.Build, over lineage.Output, b *builds.Build, own lineage.Output) bool {
	apart := own.Slice != "" && over.Slice != "" && own.Slice != over.Slice
	sibling := own.Kind == lineage.Replace && w.Job != b.Job && w.Job == b.Job.Sibling(w.Job.Task)
	repatched := over.Kind == lineage.Patch && w.Job == b.Job && w.Part != b.Part
	return !apart && (over.Kind == lineage.Replace || w.Date == b.Date && (sibling || repatched))
}

// replacedSince reports whether a build has been overwritten, other than by a task that follows it.
func (c *comparison) replacedSince(def *pipeline.Task, b *builds.Build) (replaced bool) {
	c.overlapping(b, func(w *builds.Build, own, over lineage.Output) {
		replaced = replaced || w.Ended > b.Ended && overwrites(w, over, b, own) && !c.laterInRun(def, w)
	})
	return replaced
}

// redefinedSince is for a build that only defines something, such as a view, of which all dates share one.
func (c *comparison) redefinedSince(b *builds.Build) bool {
	if len(b.Inputs)+len(b.Outputs) > 0 {
		return false
	}
	last := c.Decode(c.tx.Rows.LastEndedBuild(b.Job))
	return len(last) > 0 && last[0].Rendering != b.Rendering
}

// ranSince reports whether a build's job has a later one, of any date.
func (c *comparison) ranSince(b *builds.Build) bool {
	last := c.Decode(c.tx.Rows.LastEndedBuild(b.Job))
	return len(last) > 0 && last[0].ID != b.ID
}

// failedSince reports whether a build's task has since failed for its date, or for another that shares what it makes.
// Such an attempt may have left no record of what it did, as when it was stopped or was a program.
func (c *comparison) failedSince(b *builds.Build) bool {
	failed, err := c.tx.Rows.DatesFailedSince(c.run.Row, b.Job.Task, models.Instant(b.Ended))
	c.keepError(err)
	shared := len(b.Inputs)+len(b.Outputs) == 0 || slices.ContainsFunc(b.Outputs, func(out lineage.Output) bool {
		return out.Kind == lineage.Replace && out.Range.Whole() && out.Slice == ""
	})
	return shared && len(failed) > 0 || !b.SubDaily && slices.Contains(failed, b.Date)
}
