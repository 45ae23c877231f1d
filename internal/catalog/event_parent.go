package catalog

import (
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// withParentsTime gives an event that has no nominal time that of the run which started its job.
// So a job that a backfill starts is filed under the day that it is for.
func withParentsTime(tx txn.Tx, event lineage.Event) (lineage.Event, error) {
	if !event.Nominal().IsZero() {
		return event, nil
	}
	for _, parent := range event.Parents() {
		nominal, err := attemptsTime(tx, parent, event.At())
		if err == nil && nominal.IsZero() {
			nominal, err = outsideRunsTime(tx, parent.RunID)
		}
		if err != nil || !nominal.IsZero() {
			return event.For(nominal), err
		}
	}
	return event, nil
}

// attemptsTime looks for the parent among the attempts of its job that were running at about an event's time, since its id is a digest.
func attemptsTime(tx txn.Tx, parent lineage.Parent, at time.Time) (time.Time, error) {
	const margin = time.Hour
	attempts, err := tx.Rows.AttemptsOfJob(parent.Namespace, parent.Job, models.At(at.Add(-margin)), models.At(at.Add(margin)))
	if err != nil {
		return time.Time{}, err
	}
	for _, attempt := range attempts {
		if runs.RefOf(&attempt).UUID() != parent.RunID && (api.Ref{Run: attempt.RunID}).UUID() != parent.RunID {
			continue
		}
		row, err := tx.Rows.Run(attempt.RunID)
		if err != nil || row == nil {
			return time.Time{}, err
		}
		tick := runs.Run{Row: row}.Time()
		day, err := time.Parse(time.DateOnly, row.Date) // which a schedule may set apart from the tick
		return time.Date(day.Year(), day.Month(), day.Day(), tick.Hour(), tick.Minute(), tick.Second(), 0, tick.Location()), err
	}
	return time.Time{}, nil
}

// outsideRunsTime is the nominal time of another tool's run that has not ended, if it has said or inherited one.
func outsideRunsTime(tx txn.Tx, runID string) (time.Time, error) {
	open, err := tx.Rows.OpenEvent(runID)
	if err != nil || open == nil {
		return time.Time{}, err
	}
	return open.Event.Nominal(), nil
}

// withTables names an event's Hive tables as published tasks do.
func withTables(tx txn.Tx, event lineage.Event) (_ lineage.Event, err error) {
	named := map[string]bool{}
	event = event.WithTables(func(namespace string) bool {
		if _, asked := named[namespace]; !asked && err == nil {
			named[namespace], err = tx.Rows.IsNamespaceDeclared(namespace)
		}
		return named[namespace]
	})
	return event, err
}
