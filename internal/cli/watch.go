package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// watch shows a run's progress until it ends. ended hears of each task's end
// before that is shown, and attend may act on the run between looks.
func (a *app) watch(
	ctx context.Context,
	c *api.Client,
	run api.Run,
	ended func(task string),
	attend func(context.Context, api.Run) (prompting bool, err error),
) (_ api.Run, err error) {
	defer a.err.setStatus(nil)
	defer ended("")
	shown := map[string]string{}
	for id := run.ID; ; {
		for _, t := range inOrderOfEnds(run.Tasks) {
			if line := a.progressLine(t); line != "" && line != shown[t.Name] {
				shown[t.Name] = line
				if t.State.Ended() {
					ended(t.Name)
				}
				a.err.printf("%s\n", line)
			}
		}
		if run.EndedAt != nil {
			return retryWhileAway(ctx, a, func() (api.Run, error) { return c.Run(ctx, id, 0) })
		}
		if prompting, err := attend(ctx, run); err != nil {
			return run, err
		} else if a.err.terminal != nil && !prompting { // the board would wipe out what is being typed
			a.err.setStatus(a.board(run))
		}
		// A large run is dearer to describe, so it is looked at less often.
		interval := 200*time.Millisecond + time.Duration(len(run.Tasks))*time.Millisecond/2
		if run, err = retryWhileAway(ctx, a, func() (api.Run, error) { return c.Progress(ctx, id, interval) }); err != nil {
			return run, err
		}
	}
}

// inOrderOfEnds puts the tasks that have ended first, as they did, since several may end between two looks.
func inOrderOfEnds(tasks []api.Task) []api.Task {
	end := func(t api.Task) int64 {
		if t.EndedAt == nil {
			return math.MaxInt64
		}
		return t.EndedAt.UnixMicro()
	}
	return slices.SortedStableFunc(slices.Values(tasks), func(a, b api.Task) int { return cmp.Compare(end(a), end(b)) })
}

// progressLine is the lasting line for a task's state. A terminal shows the passing states on its board instead.
func (a *app) progressLine(t api.Task) string {
	line := t.Name + " " + a.err.state(t.State)
	switch {
	case t.State.Ended() && t.Error != "":
		return line + ": " + oneLine(t.Error)
	case t.Unchanged:
		return t.Name + " unchanged"
	case t.State.Ended() && t.StartedAt != nil:
		return line + " in " + elapsed(t.StartedAt, t.EndedAt)
	case t.State.Ended():
		return line
	case t.Error != "" && t.WaitingFor != nil:
		return fmt.Sprintf("%s for %s: %s", line, oneLine(*t.WaitingFor), oneLine(t.Error))
	case a.err.terminal != nil || t.State == pipeline.Pending || t.Held:
		return ""
	case t.WaitKind == api.WaitSlot: // every task passes through this
		return ""
	case t.WaitingFor != nil:
		return line + " for " + oneLine(*t.WaitingFor)
	}
	return line
}

// board is the live part of a terminal: the tasks under way, and a count of all.
func (a *app) board(run api.Run) []string {
	counts := map[pipeline.State]int{}
	var rows [][]string
	for _, t := range run.Tasks {
		counts[t.State]++
		if (t.State == pipeline.Running || t.State == pipeline.Waiting) && len(rows) < a.err.rows()/2 {
			rows = append(rows, []string{"", t.Name, a.err.state(t.State), elapsed(t.StartedAt, nil), taskNote(t)})
		}
	}
	total := fmt.Sprintf("%s %s %s: %s", a.err.paint(bold, run.Pipeline), a.err.state(run.State), elapsed(run.StartedAt, nil), tally(counts))
	return append(align(rows), total)
}

func tally(counts map[pipeline.State]int) string {
	var parts []string
	for _, state := range derive.Keys(counts) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
	}
	return strings.Join(parts, ", ")
}

func taskNote(t api.Task) string {
	switch {
	case t.Held:
		return *t.WaitingFor
	case t.WaitingFor != nil:
		return "for " + oneLine(*t.WaitingFor)
	case t.Progress != "":
		return oneLine(t.Progress)
	case t.Error != "":
		return oneLine(t.Error)
	case t.State == pipeline.Skipped && len(t.Items) == 0:
		return oneLine(t.Outputs[api.SkipReason].String())
	case len(t.Items) > 0:
		return "items: " + tally(t.Items)
	case t.Why != "":
		return oneLine(t.Why)
	}
	return ""
}

// await follows a run on a server to its end, and shows the result.
func (a *app) await(ctx context.Context, c *api.Client, run api.Run) error {
	run, err := a.watch(ctx, c, run, func(string) {}, func(context.Context, api.Run) (bool, error) { return false, nil })
	if err != nil {
		return err
	}
	return a.conclude(ctx, c, run)
}

// conclude shows an ended run, and fails unless it succeeded.
func (a *app) conclude(ctx context.Context, c *api.Client, run api.Run) error {
	if !a.json && a.out.terminal != nil {
		a.out.printf("\n")
	}
	if err := a.showRun(ctx, c, run); err != nil || run.State == pipeline.Succeeded {
		return err
	}
	return exit(exitFailed)
}
