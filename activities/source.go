package activities

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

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
