// Package api holds the types that cross the wire, and a client for the REST API.
package api

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Problem is a refusal, as an RFC 9457 document.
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

// Invalid refuses input that is wrong in itself.
func Invalid(format string, args ...any) error {
	return NewProblem(http.StatusUnprocessableEntity, format, args...)
}

// InvalidFiles refuses a project whose files have errors.
func InvalidFiles(diagnostics pipeline.Diagnostics) error {
	problem := NewProblem(http.StatusUnprocessableEntity, "%s", diagnostics.Error())
	problem.Diagnostics = diagnostics
	return problem
}

// NotFound refuses a request for something that does not exist.
func NotFound(format string, args ...any) error {
	return NewProblem(http.StatusNotFound, format, args...)
}

// Conflict refuses a request that makes no sense in the present state.
func Conflict(format string, args ...any) error {
	return NewProblem(http.StatusConflict, format, args...)
}

// TooMany turns away a request that has changed nothing, and may succeed after a while.
func TooMany(after time.Duration, format string, args ...any) error {
	problem := NewProblem(http.StatusTooManyRequests, format, args...)
	problem.RetryAfter = after
	return problem
}

// StatusOf is the HTTP status of a problem in err, or 0.
func StatusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	return 0
}

// Refused reports whether err is the caller's to fix, rather than a fault that may pass.
func Refused(err error) bool {
	status := StatusOf(err)
	return status >= 400 && status < 500 && status != http.StatusTooManyRequests
}

// OfFiles turns an error that locates faults in files into a refusal, and leaves any other as it is.
func OfFiles(err error) error {
	if diagnostics, ok := errors.AsType[pipeline.Diagnostics](err); ok {
		return InvalidFiles(diagnostics)
	}
	return err
}
