package control

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/models"
)

const (
	exportBell     = "openlineage"
	maxExportedSQL = 64 << 10
)

// exportLineage sends the stored events, in order and at least once, for as long as the service runs.
func (s *Service) exportLineage() {
	e := &s.errands
	e.try("queue rejected OpenLineage events", func(ctx context.Context) error {
		return s.write(ctx, func(d desk) error { return d.tx.RequeueRejectedEvents() })
	})
	for wait := time.Duration(0); e.rest(wait) && e.ctx.Err() == nil; {
		if wait = min(max(2*wait, 250*time.Millisecond), time.Minute); e.try("export OpenLineage events", s.exportBatch) {
			wait = 0
		}
	}
}

func (s *Service) exportBatch(ctx context.Context) error {
	var rows []models.OutgoingEvent
	err := s.bells.await(ctx, time.Minute, func() (_ bool, err error) {
		rows, err = s.o.Store.Read(ctx).NextOutgoingEvents(100)
		return len(rows) > 0, err
	}, exportBell)
	if err != nil || len(rows) == 0 {
		return err
	}
	taken, sendErr := s.o.OpenLineage(ctx, derive.Each(rows, func(row models.OutgoingEvent) []byte { return []byte(row.Body) }))
	rejected := errors.Is(sendErr, openlineage.ErrRejected)
	if taken == 0 && !rejected {
		return sendErr
	}
	err = s.write(context.WithoutCancel(ctx), func(d desk) error {
		if rejected {
			rows[taken].Rejected, rows[taken].Error = true, sendErr.Error()
			if err := models.Put(d.tx, &rows[taken]); err != nil {
				return err
			}
		}
		return d.tx.DeleteOutgoingEvents(derive.Each(rows[:taken], func(row models.OutgoingEvent) int64 { return row.ID }))
	})
	if rejected {
		s.o.Logger.Error("an OpenLineage event is set aside until the server starts again", "error", sendErr)
		return err
	}
	return errors.Join(err, sendErr)
}
