package activities

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tideway-dev/tideway/internal/api"
)

// Server is all that a worker knows of the server. Every call may be repeated.
// An error that [api.Refused] accepts is final; any other may pass.
type Server interface {
	// PollCommands reports that the worker is alive, and waits a while for something to tell it.
	PollCommands(context.Context, api.WorkerStatus) ([]api.WorkerCommand, error)
	// Claim binds an attempt to the worker, if it may start and is not another's.
	Claim(context.Context, api.Claim) (api.Grant, error)
	Lookup(context.Context, api.Lookup) (api.Found, error)
	// File opens a manifest, or one of its files, by digest.
	File(ctx context.Context, ref api.Ref, digest string) (io.ReadCloser, error)
	// WriteLog puts a piece in an attempt's log, and ends the log there. A server
	// that is short of room refuses all but a short start and end, with 413.
	WriteLog(context.Context, api.LogPiece) error
	Note(context.Context, api.Note) error
	// Finish stores an outcome. The first outcome wins.
	Finish(context.Context, api.Report) (api.Status, error)
	// KeptRuns picks the runs whose folders are still wanted.
	KeptRuns(ctx context.Context, runs []string) ([]string, error)
	// LiveRuns picks the runs that have not ended.
	LiveRuns(ctx context.Context, runs []string) ([]string, error)
}

// retryCall repeats a call to the server until it is answered or refused: a server
// that is away, or whose disk is full, must not fail a task.
func retryCall[Answer any](ctx context.Context, log *slog.Logger, call func() (Answer, error)) (Answer, error) {
	const longestPause = 2 * time.Second
	try := func() (Answer, error) {
		answer, err := call()
		if err != nil && (api.Refused(err) || ctx.Err() != nil) {
			return answer, backoff.Permanent(err)
		}
		return answer, err
	}
	warn := func(err error, pause time.Duration) {
		if pause < longestPause { // a long outage must not fill the log
			log.Warn("the server did not take a worker's call, which will be repeated", "error", err)
		}
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: longestPause}
	return backoff.Retry(ctx, try, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(warn))
}

// retrySend is retryCall for a call with no answer.
func retrySend(ctx context.Context, log *slog.Logger, call func() error) error {
	_, err := retryCall(ctx, log, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// Sleep waits for a time, or gives the cause for which ctx has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
