package activities

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/runfiles"
)

const (
	// packInterval is how often the server is asked which runs have ended.
	packInterval = 2 * time.Second
	// runsPerQuestion is how many runs one call to the server names.
	runsPerQuestion = 500
)

// tidy packs the folders of runs that have ended, and removes those of runs that the server has pruned, until ctx ends.
func (w *workspaces) tidy(ctx context.Context) {
	for pruned := (time.Time{}); ; {
		if time.Since(pruned) >= w.PruneInterval {
			pruned = time.Now()
			if err := errors.Join(w.pruneRuns(ctx), w.pruneCache(), w.pythons().Prune()); err != nil && ctx.Err() == nil {
				w.Logger.Warn("old runs' folders were not removed", "error", err)
			}
		}
		if Sleep(ctx, min(packInterval, w.PruneInterval)) != nil {
			return
		}
		w.packEnded(ctx)
	}
}

func (w *workspaces) packEnded(ctx context.Context) {
	w.mu.Lock()
	runs := slices.Collect(maps.Keys(w.unpacked))
	w.mu.Unlock()
	for batch := range slices.Chunk(runs, runsPerQuestion) {
		live, err := w.Server.LiveRuns(ctx, batch)
		if err != nil {
			return // the server is away, and is asked again soon
		}
		for _, run := range batch {
			if slices.Contains(live, run) || ctx.Err() != nil {
				continue
			}
			if err := w.pack(run); err != nil {
				w.Logger.Warn("an ended run keeps its copy of the project for now", "run", run, "error", err)
			}
		}
	}
}

// pack packs a run's folder, unless an attempt is using it: the run may have been retried since the server answered.
func (w *workspaces) pack(run string) error {
	w.mu.Lock()
	space := w.unpacked[run]
	w.mu.Unlock()
	space.filling.Lock()
	defer space.filling.Unlock()
	w.mu.Lock()
	used := space.users > 0
	w.mu.Unlock()
	if used {
		return nil
	}
	space.manifest = ""
	err := w.folder(run).Pack()

	w.mu.Lock()
	defer w.mu.Unlock()
	if space.users == 0 {
		delete(w.unpacked, run)
	}
	return err
}

// pruneRuns also finds the folders that are still to be packed, as after a restart or a failure.
func (w *workspaces) pruneRuns(ctx context.Context) error {
	runs, err := runfiles.Runs(w.Dir)
	if err != nil {
		return err
	}
	var failures []error
	removed := false
	for batch := range slices.Chunk(runs, runsPerQuestion) {
		kept, err := w.Server.KeptRuns(ctx, batch)
		if err != nil {
			return err
		}
		for _, run := range batch {
			if !slices.Contains(kept, run) {
				removed = true
				failures = append(failures, os.RemoveAll(w.runDir(run)))
			} else if w.folder(run).Packable() {
				w.use(run)()
			}
		}
	}
	if removed {
		failures = append(failures, runfiles.Sweep(w.Dir))
	}
	return errors.Join(failures...)
}
