package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const (
	exportKey      = "openlineage"
	maxExportedSQL = 64 << 10
)

// outgoingEvents gives the OpenLineage events that tell of an attempt.
func outgoingEvents(r runs.Run, attempt *models.Attempt, record lineage.Record) ([]models.OutgoingEvent, error) {
	scripts := slices.Concat(attempt.Evidence.Scripts, attempt.Evidence.Tried)
	exported := lineage.Attempt{
		ID:      runs.RefOf(attempt).UUID(),
		RunID:   api.Ref{Run: r.Row.ID}.UUID(),
		Nominal: r.Time(),
		Started: attempt.Started.Time(),
		Ended:   attempt.Ended.Time(),
		SQL:     derive.Each(scripts, func(script lineage.Script) string { return phrase.Clip(script.SQL, maxExportedSQL) }),
	}
	if attempt.State != pipeline.Succeeded {
		exported.Error = string(attempt.State) + ": " + attempt.Error
	}
	var rows []models.OutgoingEvent
	for _, event := range lineage.Export(record, exported) {
		body, err := json.Marshal(event)
		if err != nil {
			return nil, fmt.Errorf("encode an OpenLineage event: %w", err)
		}
		rows = append(rows, models.OutgoingEvent{Body: string(body)})
	}
	return rows, nil
}

// ExportLineage sends the stored events, in order and at least once, for as long as the service runs.
func (s *Service) ExportLineage() {
	e := &s.db.Background
	e.Try("queue rejected OpenLineage events", func(ctx context.Context) error {
		return s.db.Write(ctx, func(tx txn.Tx) error { return tx.Rows.RequeueRejectedEvents() })
	})
	for wait := time.Duration(0); e.Sleep(wait) && e.Ctx.Err() == nil; {
		wait = min(max(2*wait, 250*time.Millisecond), time.Minute)
		if e.Try("export OpenLineage events", s.exportBatch) {
			wait = 0
		}
	}
}

// exporting is what ExportLineage remembers of its receiver.
type exporting struct {
	lastTaken []byte
	failures  int // of the first event in line
}

// judgeFailure tells a receiver that is broken from an event that always breaks it. It blames the
// event if that has failed a few times, and fails again just after the receiver has taken another.
func (s *Service) judgeFailure(ctx context.Context, first models.OutgoingEvent, failure error) (taken int, err error) {
	const patience = 3
	if s.exporting.failures++; s.exporting.failures < patience {
		return 0, failure
	}
	newest, err := s.db.Store.Read(ctx).LastOutgoingEvent()
	if err != nil {
		return 0, err
	}
	others := [][]byte{s.exporting.lastTaken}
	if newest != nil && newest.ID != first.ID { // it stays in line, so it also arrives in its turn
		others = append(others, []byte(newest.Body))
	}
	for _, other := range others {
		if other == nil {
			continue
		}
		if _, err := s.o.OpenLineage(ctx, [][]byte{other}); err != nil {
			continue
		}
		s.exporting = exporting{lastTaken: other}
		taken, err = s.o.OpenLineage(ctx, [][]byte{[]byte(first.Body)})
		if errors.Is(err, openlineage.ErrFailed) {
			err = fmt.Errorf("%w, while it takes others: %w", openlineage.ErrRejected, err)
		}
		return taken, err
	}
	return 0, failure
}

// exportBatch waits for events, sends some, and deletes those that the receiver took.
// An event that the receiver rejects is set aside, so that it does not hold up the rest.
func (s *Service) exportBatch(ctx context.Context) error {
	var rows []models.OutgoingEvent
	hasEvents := func() (bool, error) {
		var err error
		rows, err = s.db.Store.Read(ctx).NextOutgoingEvents(100)
		return len(rows) > 0, err
	}
	if err := s.db.Notifier.Await(ctx, time.Minute, hasEvents, exportKey); err != nil {
		return err
	}
	if len(rows) == 0 {
		return nil
	}
	bodies := derive.Each(rows, func(row models.OutgoingEvent) []byte { return []byte(row.Body) })
	taken, sendErr := s.o.OpenLineage(ctx, bodies)
	if taken > 0 {
		s.exporting = exporting{lastTaken: bodies[taken-1]}
	} else if errors.Is(sendErr, openlineage.ErrFailed) {
		taken, sendErr = s.judgeFailure(ctx, rows[0], sendErr)
	}
	rejected := errors.Is(sendErr, openlineage.ErrRejected)
	if taken == 0 && !rejected {
		return sendErr
	}
	err := s.db.Write(context.WithoutCancel(ctx), func(tx txn.Tx) error {
		if rejected {
			rows[taken].Rejected, rows[taken].Error = true, sendErr.Error()
			if err := models.Put(tx.Rows, &rows[taken]); err != nil {
				return err
			}
		}
		return tx.Rows.DeleteOutgoingEvents(derive.Each(rows[:taken], func(row models.OutgoingEvent) int64 { return row.ID }))
	})
	if err != nil {
		return fmt.Errorf("note which events were sent: %w", err)
	}
	if rejected {
		s.log.Error("an OpenLineage event is set aside until the server starts again", "error", sendErr)
		return nil
	}
	return sendErr
}
