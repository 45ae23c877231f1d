// Package activities does a run's work on a worker: it claims attempts,
// supervises them, and holds the task types. It is exported for the binary's
// own use and is not an API.
package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/tideway-dev/tideway/internal/pipeline"
)

// step is a task with its references expanded, ready to be shown or run.
type step struct {
	// preview is what a dry run and the debugger show.
	preview string
	// run does the work. If its worker dies it is called again for the same
	// attempt, so its effects must go through a.exec or follow a.beginEffect.
	run func(ctx context.Context, a *attempt) (pipeline.Values, error)
}

// kind is a task type.
type kind struct {
	pipeline.Kind
	plan func(t *task, options json.RawMessage) (step, error)
}

// define makes a task type from a function that turns its options into a step.
// That function only renders: it also runs on the server, for previews.
func define[Options any](name, doc string, plan func(*task, Options) (step, error)) kind {
	return kind{
		Kind: pipeline.Kind{Name: name, Doc: doc, Options: reflect.TypeFor[Options]()},
		plan: func(t *task, raw json.RawMessage) (step, error) {
			var options Options
			if err := json.Unmarshal(raw, &options); err != nil {
				return step{}, fmt.Errorf("read the %s options: %w", name, err)
			}
			return plan(t, options)
		},
	}
}

// polled marks a type that only waits. Its step is run afresh for every poll,
// on any worker, and returns [notYet] until the wait is over.
func (k kind) polled() kind {
	k.Polls = true
	return k
}

// Kinds describes the task types that workers run, for validation and the JSON Schema.
func Kinds() []pipeline.Kind {
	described := make([]pipeline.Kind, len(kinds))
	for i, k := range kinds {
		described[i] = k.Kind
	}
	return described
}

func (t *task) plan() (step, error) {
	for _, k := range kinds {
		if k.Name == t.spec.Task.Kind {
			return k.plan(t, t.spec.Task.Options)
		}
	}
	return step{}, fmt.Errorf("this worker has no task type %q; it may be older than the server", t.spec.Task.Kind)
}
