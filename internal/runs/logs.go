package runs

import (
	"cmp"
	"context"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/txn"
)

const (
	logChunk = 1 << 20
	logWait  = 20 * time.Second
)

// Log reads a part of an attempt's log. With q.Follow it waits a while for there to be some.
func (s *Service) Log(ctx context.Context, runID, task string, q api.LogQuery) (log api.Log, err error) {
	err = s.db.Notifier.Await(ctx, logWait, func() (bool, error) {
		log, err = s.readLog(s.db.Read(ctx), api.Ref{Run: runID, Task: task, Item: q.Item, Attempt: q.Attempt}, q)
		return !q.Follow || len(log.Data) > 0 || log.Ended, err
	}, runKey(runID), logWrittenKey(runID))
	return log, err
}

// readLog reads the state before the text, so that an attempt seen to have ended has no more to come.
func (s *Service) readLog(tx txn.Tx, ref api.Ref, q api.LogQuery) (log api.Log, err error) {
	node, err := s.findNode(tx, ref)
	if err != nil {
		return log, err
	}
	if node != nil {
		return nodeLog(node, q.Offset), nil
	}
	t, err := s.findTaskAt(tx, ref)
	switch {
	case err != nil:
		return log, err
	case t.Run.Row.Pruned:
		return log, api.NotFound("the run has been pruned, and its logs with it")
	case t.Def.Foreach != nil && ref.Item == 0:
		return log, api.Invalid("task %q fans out; choose one of its items, from 1, as with --item 1", ref.Task)
	case ref.Attempt > t.Row.Attempts && !q.Follow:
		return log, api.NotFound("%s has had %d attempts", ref.Label(), t.Row.Attempts)
	}
	ref.Item, ref.Attempt = t.Row.Item, cmp.Or(ref.Attempt, t.Row.Attempts, 1)
	over := t.Row.State.Ended() || t.Run.Row.Ended > 0
	log.Attempt, log.Last = ref.Attempt, over && ref.Attempt >= t.Row.Attempts
	log.Ended = over || ref.Attempt < t.Row.Attempts || ref.Attempt == t.Row.Attempts && !t.Row.Open
	var start int64
	log.Data, start, log.Size, err = s.o.Logs.Read(ref.LogKey(), q.Offset, logChunk)
	log.Next = start + int64(len(log.Data))
	return log, err
}

func (server localServer) WriteLog(_ context.Context, piece api.LogPiece) error {
	if !server.s.o.Logs.HasRoom(piece.Offset, int64(len(piece.Data)), piece.Closing) {
		return api.NewError(api.ErrorNoRoom, "the disk of the server's logs is nearly full")
	}
	if err := server.s.o.Logs.Write(piece.Ref.LogKey(), piece.Offset, piece.Data); err != nil {
		return err
	}
	if server.s.o.Tap != nil {
		server.s.o.Tap(piece.Ref, piece.Offset, piece.Data)
	}
	server.s.db.Notifier.Notify(logWrittenKey(piece.Ref.Run))
	return nil
}
