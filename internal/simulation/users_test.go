package simulation

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
)

const user = "user"

func (w *world) startRun() {
	w.spawn("a user starts a run", func() {
		_, err := w.server.Runs.Start(w.t.Context(), user, project, "main", "", api.Start{})
		w.must(err)
	})
}

func (w *world) startBackfill() {
	w.spawn("a user starts a backfill", func() {
		last := calendar.DateOf(w.now).AddDays(-1)
		backfill, err := w.server.Schedules.StartBackfill(
			w.t.Context(),
			user,
			project,
			"main",
			"",
			api.BackfillRequest{First: last.AddDays(-1), Last: last},
		)
		w.must(err)
		w.backfill = backfill.ID
	})
}

// randomCommand gives a run a command. Most make sense as the run stands, though perhaps no longer when they arrive.
func (w *world) randomCommand() {
	all := w.allRuns()
	if len(all) == 0 {
		return
	}
	if w.backfill != "" && w.chance(10) {
		w.spawn("a user retries the backfill", func() {
			_, err := w.server.Schedules.SteerBackfill(w.t.Context(), w.backfill, api.Retry)
			w.mayRefuse(err)
		})
		return
	}
	w.randomCommandFor(pick(w.scheduler, all).ID)
}

func (w *world) randomCommandFor(runID string) {
	commands := slices.DeleteFunc(w.commandsFitting(w.find(runID)), func(c api.Command) bool { return w.unused[c.Action] })
	if len(commands) > 0 {
		w.steer(runID, pick(w.scheduler, commands))
	}
}

// leaveOutActions has each seed do without some commands. With all of them, most runs
// are cancelled or paused before they get anywhere.
func (w *world) leaveOutActions() {
	w.unused = map[api.Action]bool{}
	for _, action := range []api.Action{api.Cancel, api.Pause, api.Retry, api.Skip, api.Break, api.Set, api.Step, api.Resume} {
		w.unused[action] = w.chance(50)
	}
}

func (w *world) commandsFitting(r runs.Run) []api.Command {
	list := api.Steering{Params: pipeline.Values{"list": pipeline.TextValue(w.randomList())}}
	run := r.Row
	anyTask := pick(w.scheduler, r.Def.Tasks).Name
	commands := []api.Command{{Action: api.Retry}, {Action: api.Retry, Steering: list}, {Action: api.Rerun, Task: anyTask, Steering: list}}
	if run.Ended == 0 {
		commands = []api.Command{
			{Action: api.Cancel}, {Action: api.Pause}, {Action: api.Resume}, {Action: api.Step}, {Action: api.Retry},
			{Action: api.Skip, Task: anyTask}, {Action: api.Break, Task: anyTask}, {Action: api.Set, Steering: list},
		}
	}
	rows := w.tasksOf(run.ID)
	for _, t := range r.Def.Tasks {
		switch row := rows[t.Name]; {
		case row == nil:
		case row.State == pipeline.Failed:
			force := api.Command{Action: api.Force, Task: t.Name}
			commands = append(commands, slices.Repeat([]api.Command{force}, 8)...)
		case t.Approval != nil && row.Open:
			commands = append(commands, api.Command{Action: api.Approve, Task: t.Name}, api.Command{Action: api.Reject, Task: t.Name})
		}
	}
	return commands
}

// steer sends a command, and sends it again with the same key if no answer came.
func (w *world) steer(runID string, c api.Command) {
	w.commands++
	c.Actor, c.Key = user, fmt.Sprint("command-", w.commands)
	c.Comment = c.Key // so that none passes for a double click
	w.spawn(fmt.Sprint("a user gives ", runID, " ", c.Action, " ", c.Task, " ", c.Params, " as ", c.Key), func() {
		for {
			round := round{runID, w.find(runID).Row.Round}
			if c.Action == api.Cancel {
				w.cancelsGiven[round] = true
			}
			_, err := w.server.Runs.Steer(w.t.Context(), runID, c)
			w.logf("%s is answered: %v", c.Key, err)
			if api.KindOf(err) != api.ErrorUnavailable {
				w.checkAnswer(round, c, err)
				return
			}
			if w.chance(70) {
				return
			}
			w.park("a user repeats " + c.Key)
		}
	})
}

// unblock does for each live run what it is waiting for a person to do.
func (w *world) unblock() {
	for _, run := range w.allRuns() {
		if run.Ended > 0 {
			continue
		}
		if run.Paused {
			w.steer(run.ID, api.Command{Action: api.Resume})
		}
		rows := w.tasksOf(run.ID)
		for _, t := range w.find(run.ID).Def.Tasks {
			if row := rows[t.Name]; t.Approval != nil && row != nil && row.Open {
				w.steer(run.ID, api.Command{Action: api.Approve, Task: t.Name})
			}
		}
	}
}
