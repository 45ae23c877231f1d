// Package api holds the types that cross the wire, and a client for the REST API.
package api

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Problem is an error as it travels over HTTP: an RFC 9457 document.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Diagnostics locate the faults in a project's files.
	Diagnostics pipeline.Diagnostics `json:"diagnostics,omitempty"`
	// RetryAfter, which travels as a header, is when to ask again.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus is the HTTP status to answer with.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is the media type to answer with.
func (*Problem) ContentType(string) string { return "application/problem+json" }

// GetHeaders are the headers to answer with.
func (p *Problem) GetHeaders() http.Header {
	if p.RetryAfter == 0 {
		return nil
	}
	return http.Header{"Retry-After": {fmt.Sprint(p.RetryAfter.Seconds())}}
}

// NewProblem makes a problem with an HTTP status.
func NewProblem(status int, format string, args ...any) *Problem {
	return &Problem{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// statuses is the one place where the kinds of error meet HTTP.
var statuses = map[ErrorKind]int{
	ErrorInvalid:         http.StatusUnprocessableEntity,
	ErrorNotFound:        http.StatusNotFound,
	ErrorConflict:        http.StatusConflict,
	ErrorStale:           http.StatusPreconditionFailed,
	ErrorEnded:           http.StatusGone,
	ErrorUnauthenticated: http.StatusUnauthorized,
	ErrorForbidden:       http.StatusForbidden,
	ErrorNoRoom:          http.StatusRequestEntityTooLarge,
	ErrorBusy:            http.StatusTooManyRequests,
	ErrorUnavailable:     http.StatusServiceUnavailable,
}

// ProblemOf gives the problem in err, or the one that stands for an [Error] in it, or nil.
func ProblemOf(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	known, ok := errors.AsType[*Error](err)
	if !ok {
		return nil
	}
	problem := NewProblem(statuses[known.Kind], "%s", known.Message)
	problem.Diagnostics, problem.RetryAfter = known.Diagnostics, known.RetryAfter
	return problem
}

// StatusOf is the HTTP status of a problem or an [Error] in err, or 0.
func StatusOf(err error) int {
	if problem := ProblemOf(err); problem != nil {
		return problem.Status
	}
	return 0
}

// KindOf is the kind of an [Error] in err, whether or not it has come over HTTP. It is empty for any other error.
func KindOf(err error) ErrorKind {
	found := StatusOf(err)
	for kind, status := range statuses {
		if status == found {
			return kind
		}
	}
	return ""
}

// Refused reports whether err is the caller's to fix, rather than a fault that may pass.
func Refused(err error) bool {
	status := StatusOf(err)
	return status >= 400 && status < 500 && status != http.StatusTooManyRequests
}
