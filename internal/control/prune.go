package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// dependencyMemory is how many days, beyond the periods that are waited for, the
// results of an upstream pipeline are kept, so that a year can still be backfilled.
const dependencyMemory = 400

// PruneInterval is how often expired runs are looked for.
func PruneInterval(retention time.Duration) time.Duration {
	return min(max(cmp.Or(retention, 24*time.Hour)/10, time.Second), time.Hour)
}

// need is what other runs may still ask of a pipeline's old runs.
type need struct {
	since calendar.Date // runs from this date on are waited for
	tasks []string
	prev  bool
	// history has, for each task that compares itself with earlier runs, how many it looks at.
	history map[string]int
}

// prune removes the details of expired runs, and the runs themselves unless
// a dependency or a watermark needs their result.
func (s *Service) prune(ctx context.Context) error {
	d := s.read(ctx)
	before := models.At(d.now.Add(-s.o.Retention))
	needs, err := d.needs()
	if err != nil {
		return err
	}
	for page := (models.Page{Limit: 100}); ; {
		runs, err := d.tx.ExpiredRuns(before, page)
		if err != nil {
			return err
		} else if len(runs) == 0 {
			past := min(before, models.At(d.now.AddDate(0, 0, -dependencyMemory)))
			err := s.write(ctx, func(d desk) error { return errors.Join(d.tx.PruneRecords(before), d.tx.PruneLineage(before, past)) })
			return errors.Join(err, s.removeExpiredLogs(ctx))
		}
		page.Before = runs[len(runs)-1].Seq
		err = s.write(ctx, func(d desk) error {
			for _, run := range runs {
				if err := d.pruneRun(run.ID, before, needs[run.Project+"/"+run.Pipeline]); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// removeExpiredLogs deletes the logs of pruned runs, outside any write, since the storage may be slow.
func (s *Service) removeExpiredLogs(ctx context.Context) error {
	for {
		logs, err := s.o.Store.Read(ctx).ExpiredLogs(100)
		if len(logs) == 0 {
			return err
		}
		for _, log := range logs {
			if err := s.o.Logs.Remove(log.RunID); err != nil {
				return fmt.Errorf("delete the logs of run %s: %w", log.RunID, err)
			}
		}
		if err := s.write(ctx, func(d desk) error { return d.tx.DeleteExpiredLogs(logs) }); err != nil {
			return err
		}
	}
}

func (s *Service) pruneAudits(ctx context.Context) error {
	return s.write(ctx, func(d desk) error { return d.tx.PruneAudits(models.At(d.now.Add(-s.o.AuditRetention))) })
}

func (d desk) pruneRun(id string, before models.Instant, n need) error {
	run, err := d.tx.Run(id)
	if err != nil || run.Ended == 0 || run.Ended >= before { // it has just been retried
		return ignore(err, models.ErrNotFound)
	}
	awaited := !run.Trial && !n.since.IsZero() && run.Date >= n.since.String()
	watermark, compared, err := d.lookedBackOn(run, n)
	if err != nil {
		return err
	}
	if run.BackfillID != "" && !run.Pruned {
		result := &models.BackfillResult{BackfillID: run.BackfillID, Time: run.Time, Date: run.Date, Seq: run.Seq, State: run.State}
		if err := models.Put(d.tx, result); err != nil {
			return err
		}
	}
	switch {
	case !awaited && !watermark && len(compared) == 0:
		return d.tx.DeleteRun(id)
	case run.Pruned:
		return nil
	}
	return d.tx.PruneRun(id, n.tasks, compared)
}

// lookedBackOn tells whether a later run may read this one as ${prev}, and which of its tasks it may compare itself with.
func (d desk) lookedBackOn(run *models.Run, n need) (watermark bool, compared []string, err error) {
	if run.Trial || !n.prev && len(n.history) == 0 {
		return false, nil, nil
	}
	// The earliest live run looks at the runs before itself; later ones, at those or at later.
	oldest, err := d.tx.OldestLiveTime(run.PipelineID)
	if err != nil {
		return false, nil, err
	}
	from := min(cmp.Or(oldest, d.instant()), d.instant())
	if n.prev && !run.Partial && run.State == pipeline.Succeeded {
		latest, err := d.tx.PreviousSuccess(run.PipelineID, from)
		if err != nil {
			return false, nil, err
		}
		watermark = latest == nil || run.Time >= latest.Time
	}
	for task, runs := range n.history {
		later, err := d.tx.LaterSuccesses(run, task, from, runs)
		if err != nil {
			return false, nil, err
		}
		row, err := d.tx.TaskRun(models.TaskKey{RunID: run.ID, Task: task})
		if err != nil {
			return false, nil, err
		}
		if later < runs && row.State == pipeline.Succeeded {
			compared = append(compared, task)
		}
	}
	return watermark, compared, nil
}

// ownNeed adds what a pipeline asks of its own old runs. Any of its versions counts, since any may be started or rolled back to.
func (d desk) ownNeed(row *models.Pipeline, def *definition, n need) (need, error) {
	settings, err := d.settingsOf(row.Project)
	if err != nil {
		return n, err
	}
	versions, err := d.tx.DistinctRefs(row.ID)
	n.prev, n.history = len(def.Outputs) > 0 || settings.ReadsPrev(), map[string]int{}
	for _, version := range versions {
		n.prev = n.prev || version.Refs.Prev
		for task, runs := range version.Refs.History {
			n.history[task] = max(n.history[task], runs)
		}
	}
	return n, err
}

// needs gathers, by project/pipeline, what the published pipelines ask of old runs.
func (d desk) needs() (map[string]need, error) {
	rows, err := d.tx.Pipelines(models.PipelineFilter{})
	if err != nil {
		return nil, err
	}
	needs := map[string]need{}
	for _, row := range rows {
		if row.Version == 0 {
			continue
		}
		def, err := d.definition(row.VersionID)
		if err != nil {
			return nil, err
		}
		key := row.Project + "/" + row.Name
		if needs[key], err = d.ownNeed(&row, def, needs[key]); err != nil {
			return nil, err
		}
		oldest, err := d.tx.OldestLiveTime(row.ID)
		if err != nil {
			return nil, err
		}
		from := min(cmp.Or(oldest, d.instant()), d.instant()).Time()
		for _, t := range def.Tasks {
			if t.WaitFor != nil {
				addNeeds(needs, row.Project, *t.WaitFor, from)
			}
		}
	}
	return needs, nil
}

func addNeeds(needs map[string]need, ownProject string, w pipeline.WaitFor, from time.Time) {
	for _, group := range [][]pipeline.WaitFor{w.All, w.Any} {
		for _, member := range group {
			addNeeds(needs, ownProject, member, from)
		}
	}
	span, err := w.Period.Span(calendar.DateOf(from), from, pipeline.WorkingWeek())
	if w.Pipeline == "" || err != nil {
		return
	}
	project, name := pipeline.SplitName(w.Pipeline)
	key := cmp.Or(project, ownProject) + "/" + name
	n := needs[key]
	if since := span.First.AddDays(-dependencyMemory); n.since.IsZero() || since.Compare(n.since) < 0 {
		n.since = since
	}
	if w.Task != "" {
		n.tasks = append(n.tasks, w.Task)
	}
	needs[key] = n
}
