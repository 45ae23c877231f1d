package control

import (
	"cmp"
	"context"
	"errors"
	"strings"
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
			return s.write(ctx, func(d desk) error { return errors.Join(d.tx.PruneRecords(before), d.tx.PruneLineage(before, past)) })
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

func (s *Service) pruneAudits(ctx context.Context) error {
	return s.write(ctx, func(d desk) error { return d.tx.PruneAudits(models.At(d.now.Add(-s.o.AuditRetention))) })
}

func (d desk) pruneRun(id string, before models.Instant, n need) error {
	run, err := d.tx.Run(id)
	if err != nil || run.Ended == 0 || run.Ended >= before { // it has just been retried
		return ignore(err, models.ErrNotFound)
	}
	needed := !run.Trial && !n.since.IsZero() && run.Date >= n.since.String()
	if n.prev && !needed {
		// The earliest live run reads the latest success before itself; later runs, that one or a later.
		oldest, err := d.tx.OldestLiveTime(run.PipelineID)
		if err != nil {
			return err
		}
		latest, err := d.tx.PreviousSuccess(run.PipelineID, cmp.Or(oldest, d.instant()))
		if err != nil {
			return err
		}
		needed = !run.Trial && !run.Partial && run.State == pipeline.Succeeded && (latest == nil || run.Time >= latest.Time)
	}
	if needed && run.Pruned {
		return nil
	}
	if err := d.o.Logs.Remove(id); err != nil {
		return err
	}
	if needed {
		return d.tx.PruneRun(id, n.tasks)
	}
	return d.tx.DeleteRun(id)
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
		own := needs[row.Project+"/"+row.Name]
		own.prev = len(def.Outputs) > 0 || strings.Contains(def.version.Definition, "${prev")
		needs[row.Project+"/"+row.Name] = own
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
