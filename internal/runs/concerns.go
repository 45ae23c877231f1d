package runs

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// How long a wait lasts before it is a concern, and how long a missed deadline and a failure remain one.
const (
	longWait       = 30 * time.Minute
	deadlineMemory = 24 * time.Hour
	failureMemory  = 7 * 24 * time.Hour
)

var concernOrder = []api.ConcernKind{
	api.ConcernApproval, api.ConcernBreakpoint, api.ConcernPaused, api.ConcernDeadline, api.ConcernFailure, api.ConcernLongWait,
}

// Concerns lists what a person should look at, in the projects that the caller may view.
func (s *Service) Concerns(ctx context.Context, limit int) (api.Concerns, error) {
	search := concernSearch{s: s, tx: s.db.Read(ctx), visible: auth.Visible(ctx, s.db), clocks: clocks{}, found: []api.Concern{}}
	for _, find := range []func() error{search.findWaits, search.findDeadlines, search.findFailures} {
		if err := find(); err != nil {
			return api.Concerns{}, err
		}
	}
	found := search.found
	slices.SortStableFunc(found, func(a, b api.Concern) int {
		return slices.Index(concernOrder, a.Kind) - slices.Index(concernOrder, b.Kind)
	})
	return api.Concerns{Items: found[:min(len(found), limit)], Total: len(found)}, nil
}

type concernSearch struct {
	s       *Service
	tx      txn.Tx
	visible *models.Tx
	clocks  clocks
	found   []api.Concern
}

func (c *concernSearch) ago(age time.Duration) models.Instant { return models.At(c.tx.Now.Add(-age)) }

func (c *concernSearch) tickOf(run *models.Run) string {
	return tickOf(run, c.s.scheduleOf(c.tx, run, c.clocks))
}

func (c *concernSearch) add(kind api.ConcernKind, run *models.Run, task, reason string, since models.Instant) {
	c.found = append(c.found, api.Concern{
		Kind: kind, Project: run.Project, Pipeline: run.Pipeline, Run: run.ID, Task: task,
		Date: run.Date, Tick: c.tickOf(run), Reason: reason, Since: since.Time(),
	})
}

func (c *concernSearch) findWaits() error {
	lingering, err := c.visible.LingeringRuns(c.ago(longWait))
	if err != nil {
		return err
	}
	for i := range lingering {
		run, before := &lingering[i], len(c.found)
		if err := c.findTaskWaits(run); err != nil {
			return err
		}
		switch since := cmp.Or(run.Started, run.Created); {
		case len(c.found) > before:
		case run.State == pipeline.Paused:
			c.add(api.ConcernPaused, run, "", "", since)
		case run.State == pipeline.Queued && run.WaitingFor != "":
			c.add(api.ConcernLongWait, run, "", run.WaitingFor, since)
		}
	}
	return nil
}

// findTaskWaits adds each task of a run that waits for a person, and the one that has waited longest for anything else.
func (c *concernSearch) findTaskWaits(run *models.Run) error {
	def, err := c.s.projects.Definition(c.tx, run.VersionID)
	if err != nil || run.Started == 0 {
		return err
	}
	tasks, byName, err := c.s.NewRun(c.tx, run, def).taskStates(false)
	if err != nil {
		return err
	}
	var longest *api.Task
	longestSince := c.ago(longWait)
	for i, task := range tasks {
		if task.WaitingFor == nil {
			continue
		}
		switch since := waitingSince(run, task, byName); {
		case task.Held:
			c.add(api.ConcernBreakpoint, run, task.Name, "", since)
		case task.WaitKind == api.WaitApproval:
			c.add(api.ConcernApproval, run, task.Name, *task.WaitingFor, since)
		case run.State != pipeline.Paused && since < longestSince:
			longest, longestSince = &tasks[i], since
		}
	}
	if longest != nil {
		c.add(api.ConcernLongWait, run, longest.Name, *longest.WaitingFor, longestSince)
	}
	return nil
}

// waitingSince is when a task began or, if it has not, when it could have.
func waitingSince(run *models.Run, task api.Task, tasks map[string]*api.Task) models.Instant {
	since := run.Started
	for _, at := range append(derive.Each(task.Needs, func(need string) *time.Time { return tasks[need].EndedAt }), task.StartedAt) {
		if at != nil {
			since = max(since, models.At(*at))
		}
	}
	return since
}

func (c *concernSearch) findDeadlines() error {
	missed, err := c.visible.MissedDeadlines(c.ago(deadlineMemory))
	for _, m := range missed {
		c.found = append(c.found, api.Concern{
			Kind: api.ConcernDeadline, Project: m.Project, Pipeline: m.Pipeline, Run: m.RunID, Task: m.Task,
			Date: m.Date, Reason: m.Reason, Since: m.Due.Time(),
		})
	}
	return err
}

// findFailures adds the failures that no later run stands for. One that failed its caller is found through that.
func (c *concernSearch) findFailures() error {
	failed, err := c.visible.FailedRuns(c.ago(failureMemory))
	if err != nil || len(failed) == 0 {
		return err
	}
	type day struct {
		pipeline     int64
		series, date string
	}
	failedIDs, first, last := map[string]bool{}, map[int64]string{}, map[int64]string{}
	for _, run := range failed {
		id := run.PipelineID
		failedIDs[run.ID], first[id], last[id] = true, min(cmp.Or(first[id], run.Date), run.Date), max(last[id], run.Date)
	}
	runsOn := map[day][]models.Run{}
	for id := range first {
		others, err := c.tx.Rows.RunsOfPipelines([]int64{id}, first[id], last[id])
		if err != nil {
			return err
		}
		for _, run := range others {
			key := day{id, run.Series, run.Date}
			runsOn[key] = append(runsOn[key], run)
		}
	}
	for i := range failed {
		run := &failed[i]
		subDaily := c.tickOf(run) != ""
		replaced := slices.ContainsFunc(runsOn[day{run.PipelineID, run.Series, run.Date}], func(other models.Run) bool {
			return (!subDaily || other.Time == run.Time) && standsFor(&other, run)
		})
		if !replaced && !failedIDs[run.ParentID] {
			reason := run.Error
			if run.State == pipeline.Cancelled {
				reason = "it failed, and its retry was cancelled"
			}
			c.add(api.ConcernFailure, run, "", reason, run.Ended)
		}
	}
	return nil
}

// standsFor reports whether a run has since done all the work of a failed one of its tick, or failed at it again.
func standsFor(run, failed *models.Run) bool {
	a, b := run.Launch, failed.Launch
	sameTasks := !run.Partial || slices.Equal(a.Only, b.Only) && a.FromTask == b.FromTask && a.UntilTask == b.UntilTask
	tried := run.State == pipeline.Succeeded || run.State == pipeline.Failed
	return sameTasks && a.Params.Same(b.Params) && run.Ended > failed.Ended && tried
}
