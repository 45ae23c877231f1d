package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// clockTolerance is how far ahead of the server's clock another machine's may be.
const clockTolerance = 5 * time.Minute

// TakeEvents records OpenLineage events of other tools. If one is malformed or from the future, it records none.
func (s *Service) TakeEvents(ctx context.Context, body []byte) (api.Ingested, error) {
	events, err := lineage.ParseEvents(body)
	if err != nil {
		return api.Ingested{}, api.Invalid("%v", err)
	}
	// The newest event wins, so one from the future would outrank every real one until its time.
	now := s.db.Now()
	for i, event := range events {
		if event.At().After(now.Add(clockTolerance)) {
			const format = "event %d: eventTime %s is in the future, as it is now %s; check the sender's clock and time zone"
			return api.Ingested{}, api.Invalid(format, i+1, event.Time, now.UTC().Format(time.RFC3339))
		}
	}
	if err := s.ReadDeclarations(ctx); err != nil {
		return api.Ingested{}, err
	}
	var withheld []string
	for batch := range slices.Chunk(events, 50) {
		err := s.db.Write(ctx, func(tx txn.Tx) error {
			for _, event := range batch {
				notes, err := s.takeEvent(tx, event, auth.CallerOf(ctx))
				if err != nil {
					return err
				}
				withheld = append(withheld, notes...)
			}
			return nil
		})
		if err != nil {
			return api.Ingested{}, err
		}
	}
	return api.Ingested{Recorded: len(events), Withheld: lineage.Distinct(withheld)}, nil
}

// takeEvent records one event. The events of a run are merged, and count only once the run has ended.
func (s *Service) takeEvent(tx txn.Tx, event lineage.Event, poster *api.Caller) (withheld []string, err error) {
	runID := event.RunID()
	hasRun := runID != ""
	if hasRun {
		earlier, err := tx.Rows.OpenEvent(runID)
		if err != nil {
			return nil, err
		}
		// What someone else said of the run must not count with this poster's rights.
		if earlier != nil && cmp.Or(earlier.Poster, poster.User) == poster.User {
			event = event.After(earlier.Event)
		}
		event, err = withParentsTime(tx, event)
		if err != nil {
			return nil, err
		}
		if !slices.Contains([]string{"COMPLETE", "FAIL", "ABORT"}, event.Type) {
			return nil, models.Put(tx.Rows, &models.OpenEvent{RunID: runID, Event: event, Poster: poster.User, Created: tx.Instant()})
		}
		if err := tx.Rows.DeleteOpenEvent(runID); err != nil {
			return nil, err
		}
		uses, err := tx.Rows.RunUses(outsideRun(runID))
		if err != nil {
			return nil, err
		}
		// A repeated last event lacks what the run's earlier events said, so it must not replace the record.
		if slices.ContainsFunc(uses, func(use models.DatasetUse) bool { return use.Ended == models.At(event.At()) }) {
			return nil, nil
		}
	}
	event, err = withTables(tx, event)
	if err != nil {
		return nil, err
	}
	rec := newRecord{
		Record:        event.Record(),
		ref:           api.Ref{Run: outsideRun(runID)},
		date:          event.Date(),
		at:            models.At(event.At()),
		failed:        hasRun && event.Type != "COMPLETE",
		describesOnly: !hasRun,
	}
	if hasRun {
		rec.merge = mergeWithinRun
		rec.build = postedBuild(rec, event.Tick(), "")
	}
	return s.storePosted(tx, rec, poster)
}

// storePosted stores what someone has said of another tool's job, as far as the poster's rights go.
func (s *Service) storePosted(tx txn.Tx, rec newRecord, poster *api.Caller) (withheld []string, err error) {
	withheld, err = limitPostedRecord(tx, &rec, poster)
	if err != nil {
		return nil, err
	}
	if err := s.storeRecord(tx, rec); err != nil {
		return nil, err
	}
	return withheld, s.announceWrites(tx, rec)
}

// outsideRun keeps another tool's run from passing as one of ours, whose ids have no colon.
func outsideRun(id string) string { return "openlineage:" + id }
