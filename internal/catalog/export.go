package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

const (
	exportKey      = "openlineage"
	maxExportedSQL = 64 << 10
)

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

func (s *Service) exportBatch(ctx context.Context) error {
	var rows []models.OutgoingEvent
	err := s.db.Notifier.Await(ctx, time.Minute, func() (_ bool, err error) {
		rows, err = s.db.Store.Read(ctx).NextOutgoingEvents(100)
		return len(rows) > 0, err
	}, exportKey)
	if err != nil || len(rows) == 0 {
		return err
	}
	taken, sendErr := s.o.OpenLineage(ctx, derive.Each(rows, func(row models.OutgoingEvent) []byte { return []byte(row.Body) }))
	rejected := errors.Is(sendErr, openlineage.ErrRejected)
	if taken == 0 && !rejected {
		return sendErr
	}
	err = s.db.Write(context.WithoutCancel(ctx), func(tx txn.Tx) error {
		if rejected {
			rows[taken].Rejected, rows[taken].Error = true, sendErr.Error()
			if err := models.Put(tx.Rows, &rows[taken]); err != nil {
				return err
			}
		}
		return tx.Rows.DeleteOutgoingEvents(derive.Each(rows[:taken], func(row models.OutgoingEvent) int64 { return row.ID }))
	})
	if rejected {
		s.log.Error("an OpenLineage event is set aside until the server starts again", "error", sendErr)
		return err
	}
	return errors.Join(err, sendErr)
}
