package runs

import (
	"context"
	"io/fs"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/workflows"
)

// Change says why a task of a run with the option Changed executes, or why it need not.
type Change struct {
	Why string
	// Kept is the build that stands in for a task that need not.
	Kept *builds.Build
}

// MaySpare reports whether a task executes only if something has changed. Once someone has taken
// the run up again, what they ask for executes.
func (r Run) MaySpare(t *pipeline.Task) bool {
	return r.Row.Launch.Changed && r.Row.Round == 0 && !t.Disabled && r.s.Mode(t) == workflows.OnWorker
}

// Fingerprint digests what the task would render now. It reads files, so it is not for a write.
func (t Task) Fingerprint(tree fs.FS) (string, error) {
	spec, err := t.spec()
	if err != nil {
		return "", err
	}
	return t.s.o.TaskTypes.Fingerprint(*spec, activities.Source(t.Run.lookup), tree), nil
}

// changesOf decides about some tasks of a run, if it has the option Changed.
func (s *Service) changesOf(ctx context.Context, refs []api.Ref) (map[string]Change, error) {
	run, err := s.db.Store.Read(ctx).Run(refs[0].Run)
	if err != nil || !run.Launch.Changed {
		return nil, err
	}
	return s.hooks.Lineage.Changes(ctx, refs)
}

// applyChange stores the decision about a task that may go ahead, and ends one that need not execute.
func (t Task) applyChange(change Change) (api.Status, error) {
	row := t.Row
	if change.Why == "" || row.Why != "" || row.Attempts > 0 || row.State.Ended() {
		return api.Status{State: pipeline.Running}, nil
	}
	row.Why = change.Why
	if change.Kept == nil {
		return api.Status{State: pipeline.Running}, t.Save()
	}
	row.Unchanged, row.Outputs, row.Started = true, change.Kept.Results, t.Tx.Instant()
	return api.Status{State: pipeline.Succeeded}, t.end(pipeline.Succeeded)
}
