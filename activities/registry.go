// Package activities does a run's work on a worker: a [Runner] claims attempts and
// supervises them. It knows no task type. Those are in the package tasks, and
// reach it as a [Registry]. A type plans its work with a [Task], and does it with an [Attempt].
//
// The package is exported for the binary's own use and is not an API.
package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Step is a task with its references expanded, ready to be shown or run.
type Step struct {
	// Preview is what a dry run and the debugger show.
	Preview string
	// Run does the work. If its worker dies it is called again for the same attempt,
	// so its effects must go through [Attempt.Exec] or follow [Attempt.BeginEffect].
	Run func(ctx context.Context, a *Attempt) (pipeline.Values, error)
	// Inspect, if set, adds to a dry run's log what only a look at the outside tells. It must change nothing.
	Inspect func(ctx context.Context, a *Attempt) (string, error)
}

// Type is a task type.
type Type struct {
	kind        pipeline.Kind
	plan        func(t *Task, options json.RawMessage) (Step, error)
	alwaysFails bool
	hasNodes    bool
}

// Define makes a task type from a function that turns its options into a step.
// That function only renders: it also runs on the server, for previews.
// Options may implement [pipeline.Checkable], [LineageDeclarer] and [EffectDeclarer].
func Define[Options any](name, doc string, plan func(*Task, Options) (Step, error)) Type {
	return Type{
		kind: pipeline.Kind{Name: name, Doc: doc, Options: reflect.TypeFor[Options]()},
		plan: func(t *Task, raw json.RawMessage) (Step, error) {
			var options Options
			if err := json.Unmarshal(raw, &options); err != nil {
				return Step{}, fmt.Errorf("read the %s options: %w", name, err)
			}
			return plan(t, options)
		},
	}
}

// Polled marks a type that only waits. Its step is run afresh for every poll,
// on any worker, and returns a [NotYet] until the wait is over.
func (t Type) Polled() Type {
	t.kind.Polls = true
	return t
}

// Failing marks a type whose work is to fail, so that it fails in a pipeline's tests too.
func (t Type) Failing() Type {
	t.alwaysFails = true
	return t
}

// SignIn connects to what a connection's address names, and says what answered.
type SignIn func(ctx context.Context, address *url.URL) (answer string, err error)

// Registry holds the task types that run on workers. Through it a server validates and
// renders tasks, reads their lineage and tests connections, without importing any type.
type Registry struct {
	types  map[string]Type
	kinds  []pipeline.Kind
	signIn SignIn
}

// NewRegistry makes a registry of some types, and of the way to test their connections.
func NewRegistry(signIn SignIn, types ...Type) Registry {
	r := Registry{types: map[string]Type{}, signIn: signIn}
	for _, t := range types {
		r.types[t.kind.Name] = t
		r.kinds = append(r.kinds, t.kind)
	}
	r.kinds = slices.Clip(r.kinds) // callers share it, so an append must copy
	return r
}

// Kinds describes the types, for validation and the JSON Schema.
func (r Registry) Kinds() []pipeline.Kind { return r.kinds }

// AlwaysFails reports whether a task's type is marked as [Type.Failing].
func (r Registry) AlwaysFails(t *pipeline.Task) bool { return r.types[t.Kind].alwaysFails }

func (r Registry) plan(t *Task) (Step, error) {
	taskType, ok := r.types[t.Spec.Task.Kind]
	if !ok {
		return Step{}, fmt.Errorf("this worker has no task type %q; it may be older than the server", t.Spec.Task.Kind)
	}
	return taskType.plan(t, t.Spec.Task.Options)
}

// optionsAs decodes a task's options, if those of its type implement an interface.
func optionsAs[Interface any](r Registry, t *pipeline.Task) (options Interface, ok bool) {
	taskType, known := r.types[t.Kind]
	if !known {
		return options, false
	}
	decoded := reflect.New(taskType.kind.Options).Interface()
	options, ok = decoded.(Interface)
	return options, ok && json.Unmarshal(t.Options, decoded) == nil
}
