package control

import (
	"context"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/models"
)

func (b *books) RecordLineage(ctx context.Context, runID string) error {
	defer activities.Heartbeat(ctx)()
	for {
		attempts, err := b.s.o.Store.Read(ctx).AttemptsWithEvidence(runID, 20)
		if len(attempts) == 0 {
			return err
		}
		// SQL is read outside the write, which would hold up every task.
		records := mapSlice(attempts, readEvidence)
		err = b.s.writeRun(ctx, runID, func(l ledger) error {
			for i := range attempts {
				if err := models.Put(l.tx, &records[i]); err != nil {
					return err
				}
				if err := l.tx.ClearEvidence(&attempts[i]); err != nil {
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

func readEvidence(a *models.Attempt) models.TaskLineage {
	record := models.TaskLineage{RunID: a.RunID, Task: a.Task, Item: a.Item, Reads: a.Evidence.Reads, Writes: a.Evidence.Writes}
	for _, script := range a.Evidence.Scripts {
		found := sqlparse.Analyze(script.SQL, script.Dialect, nil)
		table := func(name *string) lineage.Dataset { return script.Place.Table(*name) }
		record.Reads = append(record.Reads, mapSlice(found.Inputs, table)...)
		record.Writes = append(record.Writes, mapSlice(found.Outputs, table)...)
		record.Unknown = record.Unknown || !found.Complete()
	}
	return record
}

// showLineage adds to each task what it, or its items, read and wrote.
func (l ledger) showLineage(tasks map[string]*api.Task) error {
	records, err := l.tx.TaskLineages(l.run.ID)
	type use struct {
		task    string
		dataset lineage.Dataset
		written bool
	}
	seen := map[use]bool{}
	add := func(to []lineage.Dataset, task string, datasets []lineage.Dataset, written bool) []lineage.Dataset {
		for _, dataset := range datasets {
			if u := (use{task, dataset, written}); !seen[u] {
				seen[u], to = true, append(to, dataset)
			}
		}
		return to
	}
	for _, record := range records {
		if t := tasks[record.Task]; t != nil {
			t.Reads, t.Writes = add(t.Reads, t.Name, record.Reads, false), add(t.Writes, t.Name, record.Writes, true)
			t.LineageUnknown = t.LineageUnknown || record.Unknown
		}
	}
	return err
}
