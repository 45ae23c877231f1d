package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/log"
	"go.temporal.io/server/common/log/tag"
	"google.golang.org/grpc"
)

// newLogger returns a logger for warnings and errors that falls silent once open
// ends: a server that is stopping, and its clients, complain of every call.
func newLogger(open context.Context, to *slog.Logger) *slog.Logger {
	if to == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(quietHandler{to.Handler(), open})
}

type quietHandler struct {
	slog.Handler
	open context.Context
}

func (h quietHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.open.Err() == nil && h.Handler.Enabled(ctx, level)
}

// ClientLogger passes on the warnings of a client of any Temporal server, until open ends.
func ClientLogger(open context.Context, to *slog.Logger) log.Logger {
	return clientLogger{newLogger(open, to)}
}

// clientLogger has the methods of the SDK's logger, and no With that would lead
// around the quietHandler.
type clientLogger struct{ to *slog.Logger }

func (l clientLogger) Debug(string, ...any)              {}
func (l clientLogger) Info(string, ...any)               {}
func (l clientLogger) Warn(message string, args ...any)  { l.to.Warn(message, args...) }
func (l clientLogger) Error(message string, args ...any) { l.to.Error(message, args...) }

// repeatAfter is how long the server's error is not logged again. A full disk
// fails every write, many times a second.
const repeatAfter = 30 * time.Second

// serverLogger passes on the server's real errors, and drops the rest.
type serverLogger struct {
	to *slog.Logger

	mu     sync.Mutex
	logged map[string]time.Time // by message; the server's are constants
}

func newServerLogger(to *slog.Logger) *serverLogger {
	return &serverLogger{to: to, logged: map[string]time.Time{}}
}

func (*serverLogger) Debug(string, ...tag.Tag) {}
func (*serverLogger) Info(string, ...tag.Tag)  {}
func (*serverLogger) Warn(string, ...tag.Tag)  {}

func (l *serverLogger) Error(message string, tags ...tag.Tag) {
	var args []any
	for _, t := range tags {
		if t.Key() == "error" && harmless(fmt.Sprint(t.Value())) {
			return
		}
		args = append(args, t.Key(), t.Value())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.logged[message]) >= repeatAfter {
		l.logged[message] = time.Now()
		l.to.Error("engine: "+message, args...)
	}
}

// harmless recognises the errors of a call that its client gave up, and of a
// queue that is read an instant before its shard is ready. The server flattens them to text.
func harmless(cause string) bool {
	return strings.Contains(cause, context.Canceled.Error()) || strings.Contains(cause, "shard status unknown") ||
		strings.Contains(cause, "transaction has already been committed or rolled back") ||
		strings.Contains(cause, "interrupted (9)")
}

func (l *serverLogger) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }
func (l *serverLogger) Panic(message string, tags ...tag.Tag)  { l.Fatal(message, tags...) }

// fatalError is what the server cannot carry on from. Start turns the panic into
// an error; later, it ends the process.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func (l *serverLogger) Fatal(message string, tags ...tag.Tag) {
	err := errors.New(message)
	for _, t := range tags {
		if zapTag, ok := t.(tag.ZapTag); ok {
			if cause, ok := zapTag.Field().Interface.(error); ok {
				err = fmt.Errorf("%w: %w", err, cause)
			}
		}
	}
	// A service that is stopped before it has begun to serve takes that for fatal.
	if !errors.Is(err, grpc.ErrServerStopped) {
		panic(fatalError{err})
	}
}
