package activities

import (
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// EffectDeclarer is implemented by the options of a type that may do what cannot be taken
// back. A repair does not run such a task again unless it is named.
type EffectDeclarer interface {
	// OutsideEffect says what that is, as in "it sends mail". It is empty if these options do no such thing.
	OutsideEffect() string
}

// OutsideEffect says what a task does that running it again could not take back, if anything.
func (r Registry) OutsideEffect(t *pipeline.Task) string {
	if options, ok := optionsAs[EffectDeclarer](r, t); ok {
		return options.OutsideEffect()
	}
	if t.AdvanceDate != "" { // the server's own work, which has no type here
		return "it advances a business date"
	}
	return ""
}
