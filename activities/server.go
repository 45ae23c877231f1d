package activities

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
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
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		answer, err := call()
		if err == nil || api.Refused(err) || ctx.Err() != nil {
			return answer, err
		}
		if wait < 2*time.Second {
			log.Warn("the server did not take a worker's call, which will be repeated", "error", err)
		}
		if err := Sleep(ctx, wait); err != nil {
			return answer, err
		}
	}
}

// retrySend is retryCall for a call with no answer.
func retrySend(ctx context.Context, log *slog.Logger, call func() error) error {
	_, err := retryCall(ctx, log, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Source answers a scope's questions with lookups.
type Source func(subject api.Subject, name string) (api.Found, error)

// Task gives another task's state and outputs.
func (s Source) Task(name string) (pipeline.Result, bool, error) {
	found, err := s(api.SubjectTask, name)
	if found.Task == nil {
		return pipeline.Result{}, false, err
	}
	return *found.Task, true, err
}

// Prev gives the run that ${prev:key} reads.
func (s Source) Prev() (*pipeline.Prev, error) {
	found, err := s(api.SubjectPrev, "")
	return found.Prev, err
}

// Secret gives a secret's value.
func (s Source) Secret(name string) (string, error) {
	found, err := s(api.SubjectSecret, name)
	return found.Secret, asNotFound(err)
}

// Connection gives a connection, with its references unexpanded.
func (s Source) Connection(name string) (pipeline.Connection, error) {
	found, err := s(api.SubjectConnection, name)
	return found.Connection, asNotFound(err)
}

// Calendar gives a calendar.
func (s Source) Calendar(name string) (calendar.Calendar, error) {
	found, err := s(api.SubjectCalendar, name)
	return found.Calendar, asNotFound(err)
}

// notFound is the server's refusal, in its own words, as a scope recognises it.
type notFound struct{ error }

func (e notFound) Unwrap() []error { return []error{e.error, pipeline.ErrNotFound} }

func asNotFound(err error) error {
	if api.KindOf(err) == api.ErrorNotFound {
		return notFound{err}
	}
	return err
}
