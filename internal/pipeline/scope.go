package pipeline

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
)

// Inputs are what is fixed for one attempt.
type Inputs struct {
	RunID    string        `json:"run_id,omitempty"`
	Project  string        `json:"project,omitempty"`
	Pipeline string        `json:"pipeline,omitempty"`
	Date     calendar.Date `json:"date,omitzero"`
	Time     time.Time     `json:"time,omitzero"`
	Timezone string        `json:"timezone,omitempty"`
	// Calendar names the business days. Without one they are the WorkingWeek.
	Calendar string `json:"calendar,omitempty"`
	Task     string `json:"task,omitempty"`
	Attempt  int    `json:"attempt,omitempty"`
	Item     Values `json:"item,omitempty"`
	// Snippets come from Foreach.Snippets.
	Snippets Values `json:"snippets,omitempty"`
	// Params come from files, with the task's own on top, and may hold references.
	Params Values `json:"params,omitempty"`
	// Types are those of the Params, whatever gives their values.
	Types ParamTypes `json:"types,omitempty"`
	// OwnParams names those of the Params that the task itself defines.
	OwnParams []string `json:"own_params,omitempty"`
	// Launch replaces those Params that it names, and is never expanded.
	Launch Values `json:"launch,omitempty"`
	// DryRun implies Preview. Outputs that do not exist stay as written, and a
	// condition that needs one is true.
	DryRun bool `json:"dry_run,omitempty"`
	// Preview shows secrets and passwords by name only, and never fetches them.
	Preview bool `json:"preview,omitempty"`
}

// Result is how a task stands.
type Result struct {
	State   State  `json:"state"`
	Outputs Values `json:"outputs,omitempty"`
	// Secrets are its secret_outputs.
	Secrets Values `json:"secrets,omitempty"`
}

// Prev is the latest full, successful run before this one.
type Prev struct {
	Date    calendar.Date `json:"date,omitzero"`
	Time    time.Time     `json:"time,omitzero"`
	Outputs Values        `json:"outputs,omitempty"`
}

// Source answers a Scope's questions, which are asked only when a reference
// needs them. Its errors come back wrapped, and no default= hides them.
type Source interface {
	// Task finds any task of the pipeline, ended or not.
	Task(name string) (r Result, found bool, err error)
	// Prev returns nil if there is no such run.
	Prev() (*Prev, error)
	Secret(name string) (string, error)
	Connection(name string) (Connection, error)
	Calendar(name string) (calendar.Calendar, error)
}

// ErrNotFound is what a Source wraps for a secret, connection or calendar that
// does not exist, so that Scope.Params can tell that from a passing fault.
var ErrNotFound = errors.New("not found")

type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// Scope expands references for one attempt or one verdict. It remembers its
// Source's answers, and is not safe for concurrent use.
type Scope struct {
	in   Inputs
	src  Source
	hide func(string)

	hidden      map[string]bool
	zone        *time.Location
	prev        *Prev
	askedPrev   bool
	prevRead    map[string]bool    // the keys of ${prev:key}
	results     map[string]*Result // nil for a name that is no task's
	secrets     map[string]string
	calendars   map[string]calendar.Calendar
	connections map[string]*url.URL
	params      map[string]resolved
	expanding   []string // the parameters and connections under way, to catch a cycle
}

// NewScope returns a scope that tells hide every secret it resolves, and every
// encoded form of one that it writes. With a nil hide and no Preview it refuses
// secrets: that is the scope for conditions, fan-outs, a child's parameters and
// a pipeline's outputs.
func NewScope(in Inputs, src Source, hide func(secret string)) *Scope {
	in.Preview = in.Preview || in.DryRun
	if src == nil {
		src = noSource{}
	}
	return &Scope{
		in: in, src: src, hide: hide,
		hidden:      map[string]bool{},
		prevRead:    map[string]bool{},
		results:     map[string]*Result{},
		secrets:     map[string]string{},
		calendars:   map[string]calendar.Calendar{},
		connections: map[string]*url.URL{},
		params:      map[string]resolved{},
	}
}

// remember returns the answer for a name, asking only until one is given.
func remember[T any](answers map[string]T, name string, ask func(string) (T, error)) (T, error) {
	if answer, ok := answers[name]; ok {
		return answer, nil
	}
	answer, err := ask(name)
	if err == nil {
		answers[name] = answer
	}
	return answer, err
}

// result returns nil if no task has the name.
func (s *Scope) result(task string) (*Result, error) {
	return remember(s.results, task, func(string) (*Result, error) {
		result, found, err := s.src.Task(task)
		if err != nil {
			return nil, sourceError{fmt.Errorf("read task %q: %w", task, err)}
		} else if !found {
			return nil, nil
		}
		return &result, nil
	})
}

func (s *Scope) previous() (*Prev, error) {
	if !s.askedPrev {
		prev, err := s.src.Prev()
		if err != nil {
			return nil, sourceError{fmt.Errorf("read the previous run: %w", err)}
		}
		s.prev, s.askedPrev = prev, true
	}
	return s.prev, nil
}

func (s *Scope) location() (zone *time.Location, err error) {
	if s.in.Timezone == "" {
		return s.in.Time.Location(), nil
	} else if s.zone == nil {
		s.zone, err = calendar.LoadZone(s.in.Timezone)
	}
	return s.zone, err
}

// noSource is the Source outside any run.
type noSource struct{}

func (noSource) Task(string) (Result, bool, error)          { return Result{}, false, nil }
func (noSource) Prev() (*Prev, error)                       { return nil, nil }
func (noSource) Secret(string) (string, error)              { return "", ErrNotFound }
func (noSource) Connection(string) (Connection, error)      { return Connection{}, ErrNotFound }
func (noSource) Calendar(string) (calendar.Calendar, error) { return calendar.Calendar{}, ErrNotFound }

// ConnectionsRead lists the addresses that have been rendered, without their passwords.
func (s *Scope) ConnectionsRead() []string {
	return derive.Each(derive.Keys(s.connections), func(name string) string { return s.connections[name].Redacted() })
}

// PrevPrefix is what an output of the previous run has before its key, among the tasks read.
const PrevPrefix = prevScope + ":"

// TasksRead lists the tasks whose results the references so far have asked for, and the outputs of the previous run.
func (s *Scope) TasksRead() []string {
	tasks := slices.DeleteFunc(derive.Keys(s.results), func(name string) bool { return s.results[name] == nil })
	return append(tasks, derive.Each(derive.Keys(s.prevRead), func(key string) string { return PrevPrefix + key })...)
}
