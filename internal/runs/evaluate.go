package runs

import (
	"errors"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// userError is an error in a pipeline or its values. It fails a task, where any
// other error is the platform's and only delays it.
type userError struct{ error }

func asUserError(err error) (string, bool) {
	if m, ok := errors.AsType[userError](err); ok {
		return m.Error(), true
	}
	return "", false
}

// evaluate lets use expand the task's references, without secrets. Its error
// comes back as a userError, unless the database caused it.
func (t Task) evaluate(use func(*pipeline.Scope) error) error {
	settings, err := t.Run.Settings()
	if err != nil {
		return err
	}
	return evaluateWith(t.Inputs(settings), t.Run.lookup, use)
}

func evaluateWith(in pipeline.Inputs, lookup func(api.Subject, string) (api.Found, error), use func(*pipeline.Scope) error) error {
	var fault error
	err := use(pipeline.NewScope(in, activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		found, err := lookup(subject, name)
		if err != nil && !api.Refused(err) {
			fault = err
		}
		return found, err
	}), nil))
	if fault == nil && err != nil {
		return userError{err}
	}
	return fault
}
