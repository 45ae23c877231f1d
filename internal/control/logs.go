package control

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
)

const (
	logChunk = 1 << 20
	logWait  = 20 * time.Second
)

// Log reads a part of an attempt's log. With q.Follow it waits a while for there to be some.
func (s *Service) Log(ctx context.Context, runID, task string, q api.LogQuery) (log api.Log, err error) {
	err = s.bells.await(ctx, logWait, func() (bool, error) {
		log, err = s.read(ctx).log(api.Ref{Run: runID, Task: task, Item: q.Item, Attempt: q.Attempt}, q)
		return !q.Follow || len(log.Data) > 0 || log.Ended, err
	}, runBell(runID), logBell(runID))
	return log, err
}

// log reads the state before the text, so that an attempt seen to have ended has no more to come.
func (d desk) log(ref api.Ref, q api.LogQuery) (log api.Log, err error) {
	e, err := d.entryAt(ref)
	switch {
	case err != nil:
		return log, err
	case e.run.Pruned:
		return log, api.NotFound("the run has been pruned, and its logs with it")
	case e.task.Foreach != nil && ref.Item == 0:
		return log, api.Invalid("task %q fans out; choose one of its items, from 1, as with --item 1", ref.Task)
	case ref.Attempt > e.row.Attempts && !q.Follow:
		return log, api.NotFound("%s has had %d attempts", ref.Label(), e.row.Attempts)
	}
	ref.Item, ref.Attempt = e.row.Item, cmp.Or(ref.Attempt, e.row.Attempts, 1)
	over := e.row.State.Ended() || e.run.Ended > 0
	log.Attempt, log.Last = ref.Attempt, over && ref.Attempt >= e.row.Attempts
	log.Ended = over || ref.Attempt < e.row.Attempts || ref.Attempt == e.row.Attempts && !e.row.Open
	var start int64
	log.Data, start, log.Size, err = d.o.Logs.Read(logKey(ref), q.Offset, logChunk)
	log.Next = start + int64(len(log.Data))
	return log, err
}

func logKey(ref api.Ref) files.LogKey { return files.LogKey{Run: ref.Run, Attempt: ref.FileName()} }

func (h host) WriteLog(_ context.Context, piece api.LogPiece) error {
	if !h.o.Logs.HasRoom(piece.Offset, int64(len(piece.Data)), piece.Closing) {
		return api.NewProblem(http.StatusRequestEntityTooLarge, "the disk of the server's logs is nearly full")
	}
	if err := h.o.Logs.Write(logKey(piece.Ref), piece.Offset, piece.Data); err != nil {
		return err
	}
	if h.o.Tap != nil {
		h.o.Tap(piece.Ref, piece.Offset, piece.Data)
	}
	h.bells.ring(logBell(piece.Ref.Run))
	return nil
}
