package api

import (
	"errors"
	"fmt"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Error is an answer that the product means to give, with a message for its user. Any other error is a fault.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
	// Diagnostics locate the faults in a project's files.
	Diagnostics pipeline.Diagnostics `json:"diagnostics,omitempty"`
	// RetryAfter is when to ask again.
	RetryAfter time.Duration `json:"retry_after,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// ErrorKind says why a request was not carried out.
type ErrorKind string

// The kinds. All but the last two are refusals: asking again would not help.
const (
	ErrorInvalid         ErrorKind = "invalid"         // the input is wrong in itself
	ErrorNotFound        ErrorKind = "not_found"       // what it names does not exist
	ErrorConflict        ErrorKind = "conflict"        // it makes no sense in the present state
	ErrorStale           ErrorKind = "stale"           // it was made against an older revision
	ErrorEnded           ErrorKind = "ended"           // what it is for has ended
	ErrorUnauthenticated ErrorKind = "unauthenticated" // the caller is not known
	ErrorForbidden       ErrorKind = "forbidden"       // the caller may not
	ErrorNoRoom          ErrorKind = "no_room"         // it is more than can be kept
	ErrorBusy            ErrorKind = "busy"            // nothing has changed, and it may succeed later
	ErrorUnavailable     ErrorKind = "unavailable"     // a part of the server does not answer
)

// NewError makes an Error.
func NewError(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses input that is wrong in itself.
func Invalid(format string, args ...any) error { return NewError(ErrorInvalid, format, args...) }

// NotFound refuses a request for something that does not exist.
func NotFound(format string, args ...any) error { return NewError(ErrorNotFound, format, args...) }

// Conflict refuses a request that makes no sense in the present state.
func Conflict(format string, args ...any) error { return NewError(ErrorConflict, format, args...) }

// Forbidden refuses a caller who lacks a right.
func Forbidden(format string, args ...any) error { return NewError(ErrorForbidden, format, args...) }

// TooMany turns away a request that has changed nothing, and may succeed after a while.
func TooMany(after time.Duration, format string, args ...any) error {
	return &Error{Kind: ErrorBusy, Message: fmt.Sprintf(format, args...), RetryAfter: after}
}

// InvalidFiles refuses a project whose files have errors.
func InvalidFiles(diagnostics pipeline.Diagnostics) error {
	return &Error{Kind: ErrorInvalid, Message: diagnostics.Error(), Diagnostics: diagnostics}
}

// OfFiles turns an error that locates faults in files into a refusal, and leaves any other as it is.
func OfFiles(err error) error {
	if diagnostics, ok := errors.AsType[pipeline.Diagnostics](err); ok {
		return InvalidFiles(diagnostics)
	}
	return err
}

// DiagnosticsOf gives the faults in files that a refusal locates, if any.
func DiagnosticsOf(err error) pipeline.Diagnostics {
	if problem := ProblemOf(err); problem != nil {
		return problem.Diagnostics
	}
	return nil
}
