package catalog

import (
	"context"
	"io/fs"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// maxKeptOutputs bounds the outputs that a build keeps, in bytes. A task with more always executes.
const maxKeptOutputs = 16 << 10

// keepRendering lets a build stand in for its task in a later run, if all that the task gave can be kept.
func keepRendering(b *builds.Build, t runs.Task, attempt *models.Attempt) {
	row := t.Row
	if row.Attempts == attempt.Number && row.State == pipeline.Succeeded && row.Secrets == "" &&
		len(pipeline.MapValue(row.Outputs).String()) <= maxKeptOutputs {
		b.Rendering, b.Results = attempt.Evidence.Rendering, row.Outputs
	}
}

// Changes implements [runs.Lineage].
func (s *Service) Changes(ctx context.Context, refs []api.Ref) (map[string]runs.Change, error) {
	for more := true; more; {
		var err error
		if more, err = s.RecordEvidence(ctx, refs[0].Run); err != nil {
			return nil, err
		}
	}
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	r, err := s.runs.FindRun(s.db.Read(ctx), refs[0].Run)
	if err != nil {
		return nil, err
	}
	c := &comparison{Record: s.NewRecord(r.Tx), s: s, run: r, own: map[string]runs.Change{}, built: map[string][]*builds.Build{}}
	if c.tree, err = s.projects.Files(r.Def); err != nil {
		return nil, err
	}
	changes := map[string]runs.Change{}
	for _, ref := range refs {
		if def := r.Def.Task(ref.Task); def != nil && r.MaySpare(def) {
			changes[ref.Task] = c.decide(ctx, def)
		}
	}
	return changes, c.Err()
}

// comparison compares the tasks of a run with their builds for its date.
type comparison struct {
	*Record
	s     *Service
	run   runs.Run
	tree  fs.FS
	own   map[string]runs.Change
	built map[string][]*builds.Build
}

func (c *comparison) task(def *pipeline.Task) runs.Task {
	t, err := c.run.Task(def.Name, 0)
	if err != nil {
		c.keepError(err)
		return c.run.PendingTask(def)
	}
	return t
}

// buildsOf lists a task's builds for the run's date, or for its tick if the date has several.
func (c *comparison) buildsOf(def *pipeline.Task) []*builds.Build {
	found, asked := c.built[def.Name]
	if !asked {
		like := &builds.Build{Job: c.run.Job(def.Name), Date: c.run.Row.Date}
		found = slices.DeleteFunc(c.Decode(c.tx.Rows.BuildsLike(like)), func(b *builds.Build) bool {
			return b.SubDaily && b.Tick != builds.Instant(c.run.Row.Time)
		})
		slices.SortFunc(found, func(a, b *builds.Build) int { return int(b.Ended - a.Ended) })
		c.built[def.Name] = found
	}
	return found
}

func (c *comparison) decide(ctx context.Context, def *pipeline.Task) runs.Change {
	change := c.byItself(def)
	if change.Kept == nil {
		return change
	}
	if name := c.laterWriterMayRun(def, change.Kept); name != "" {
		return runs.Change{Why: name + " may have to run again, and builds on its rows"}
	}
	if c.run.AwaitsInputs(def) {
		inputs, err := c.s.AwaitedInputs(ctx, models.TaskKey{RunID: c.run.Row.ID, Task: def.Name})
		c.keepError(err)
		missing, _, err := c.s.MissingInputs(c.task(def), inputs)
		c.keepError(err)
		if len(missing) > 0 {
			return runs.Change{Why: "its inputs are still being made"}
		}
	}
	return change
}

// byItself decides by the task's own build, and by what has run before it.
func (c *comparison) byItself(def *pipeline.Task) runs.Change {
	change, known := c.own[def.Name]
	if known {
		return change
	}
	t, all := c.task(def), c.buildsOf(def)
	switch {
	case def.Foreach != nil:
		change.Why = "a fan-out always runs"
	case !c.s.o.TaskTypes.HasStaticLineage(def):
		change.Why = "its lineage is not known before it runs"
	case len(all) == 0:
		change.Why = "it has no build for " + c.run.Row.Date
	default:
		part := c.s.buildOf(c.JobLookup, t, lineage.Record{}).Part
		b := all[max(slices.IndexFunc(all, func(b *builds.Build) bool { return b.Part == part }), 0)]
		change.Why = c.whyRebuild(t, b)
		if change.Why == "" {
			change = runs.Change{Why: "nothing has changed since run " + b.Run, Kept: b}
		}
	}
	c.own[def.Name] = change
	return change
}

func (c *comparison) whyRebuild(t runs.Task, b *builds.Build) string {
	rendering, err := t.Fingerprint(c.tree)
	c.keepError(err)
	switch {
	case b.Unknown:
		return "its lineage has a gap"
	case b.Rejected != nil:
		return "a check has rejected its rows"
	case b.Rendering == "":
		return "its last attempt cannot stand in for it"
	case rendering != b.Rendering:
		return "it renders differently"
	case c.failedSince(b):
		return "it has failed since"
	case b.Stale != nil && b.Stale.Dataset.Name != "":
		return "it is stale, through " + b.Stale.Dataset.Label()
	case b.Stale != nil:
		return "it is stale"
	case b.Undone != nil || c.replacedSince(t.Def, b):
		return "its rows have been overwritten"
	case c.redefinedSince(b):
		return "another run has defined it differently"
	case len(t.Def.ClearsFor) > 0 && c.ranSince(b):
		return "another run has dropped what was built on it"
	}
	if why := c.rewrittenInput(t.Def, b); why != "" {
		return why
	}
	return c.newerNeed(t.Def, b)
}

// laterInRun reports whether a build is of a task that follows another in the run's pipeline, for the run's date.
func (c *comparison) laterInRun(def *pipeline.Task, w *builds.Build) bool {
	return w.Date == c.run.Row.Date && w.Job == c.run.Job(w.Job.Task) && c.run.Def.Descendants(def.Name)[w.Job.Task]
}

// rewrittenInput finds a write for a build's date that has since changed what it read. One with other parameters
// is no repeat of what the build saw, and so has not made it stale.
func (c *comparison) rewrittenInput(def *pipeline.Task, b *builds.Build) string {
	for _, in := range b.Inputs {
		for _, w := range c.Writers(in.Dataset, builds.WithDate(in.Range, b), b.Date) {
			sameTick := w.Date == b.Date && (w.Tick == b.Tick || !b.SubDaily)
			if sameTick && w.Job != b.Job && w.Changed > max(b.Began, b.Accepted) &&
				w.CountsFor(b.Job.Project) && builds.Feeds(w, b, in) && !c.laterInRun(def, w) {
				return in.Dataset.Label() + " has been written since"
			}
		}
	}
	return ""
}

// newerNeed finds a need that has run since a build began, and whose effect on it the ranges do not show:
// it defines a view or a function, drops what depends on its table, or has no known lineage.
func (c *comparison) newerNeed(def *pipeline.Task, b *builds.Build) string {
	met := map[string]bool{}
	for queue := slices.Clone(def.Needs); len(queue) > 0; queue = queue[1:] {
		need := c.run.Def.Task(queue[0])
		if met[need.Name] {
			continue
		}
		met[need.Name] = true
		if c.s.runs.Mode(need) != workflows.OnWorker || need.Disabled || c.s.o.TaskTypes.Guards(need) {
			queue = append(queue, need.Needs...)
			continue
		}
		all := c.buildsOf(need)
		if len(all) == 0 && c.task(need).Row.Attempts > 0 {
			return need.Name + " has run, and what it wrote is not known"
		}
		used := slices.ContainsFunc(all, func(w *builds.Build) bool { return slices.Contains(b.After, w.ID) })
		for _, w := range all {
			if used && w.Changed > max(b.Began, b.Accepted) { // with other parameters, or it would be stale
				return need.Name + " has run since"
			}
			feeds := slices.ContainsFunc(w.Outputs, func(out lineage.Output) bool { return b.Reads(out.Dataset) })
			shares := slices.ContainsFunc(w.Outputs, func(out lineage.Output) bool { return b.Writes(out.Dataset) })
			unseen := !feeds && (len(b.Outputs) == 0 || slices.Contains(def.Inferred, need.Name))
			if w.Ended > b.Began && (w.Unknown || len(w.Outputs) == 0 || shares || unseen) {
				return need.Name + " has run since"
			}
		}
	}
	return ""
}

// laterWriters lists the tasks after one that write the same rows, or make what it drops.
func (c *comparison) laterWriters(def *pipeline.Task, b *builds.Build) (names []string) {
	names = slices.Clone(def.ClearsFor)
	c.overlapping(b, func(w *builds.Build, _, _ lineage.Output) {
		if c.laterInRun(def, w) {
			names = append(names, w.Job.Task)
		}
	})
	return names
}

// laterWriterMayRun names a task that adds to or changes a build's rows, and may have to run. It would
// otherwise find its own work there, and do it twice. That must be foreseen, so anything that may lead to it counts.
func (c *comparison) laterWriterMayRun(def *pipeline.Task, b *builds.Build) string {
	met, leftOut := map[string]bool{def.Name: true}, c.run.Def.LeftOut(c.run.Row.Launch)
	for _, writer := range c.laterWriters(def, b) {
		for queue := []string{writer}; len(queue) > 0; queue = queue[1:] {
			next := c.run.Def.Task(queue[0])
			if met[next.Name] || leftOut[next.Name] || c.task(next).Row.State.Ended() {
				continue
			}
			met[next.Name] = true
			queue = append(queue, next.Needs...)
			if !c.run.MaySpare(next) && next.Call == nil {
				continue
			}
			change := c.byItself(next)
			if change.Kept == nil {
				return writer
			}
			queue = append(queue, c.laterWriters(next, change.Kept)...)
		}
	}
	return ""
}
