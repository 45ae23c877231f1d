package control

import (
	"errors"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// mistake is an error in a pipeline or its values. It fails a task, where any
// other error is the platform's and only delays it.
type mistake struct{ error }

func asMistake(err error) (string, bool) {
	if m, ok := errors.AsType[mistake](err); ok {
		return m.Error(), true
	}
	return "", false
}

// evaluate lets use expand the entry's references, without secrets. Its error
// comes back as a mistake, unless the database caused it.
func (e entry) evaluate(use func(*pipeline.Scope) error) error {
	settings, err := e.settings()
	if err != nil {
		return err
	}
	return e.evaluateWith(e.inputs(settings), use)
}

func (l ledger) evaluateWith(in pipeline.Inputs, use func(*pipeline.Scope) error) error {
	var fault error
	err := use(pipeline.NewScope(in, activities.Source(func(subject api.Subject, name string) (api.Found, error) {
		found, err := l.lookup(subject, name)
		if err != nil && !api.Refused(err) {
			fault = err
		}
		return found, err
	}), nil))
	if fault == nil && err != nil {
		return mistake{err}
	}
	return fault
}
