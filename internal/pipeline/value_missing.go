package pipeline

import (
	"fmt"
	"slices"
)

// Withheld stands for an output that a task had and could not give, such as
// one that is too large. Reading it fails with the reason, and no default hides that.
func Withheld(reason string) Value { return Value{kind: withheldKind, origin: reason} }

// Unset stands, in the list of a fan-out's output, for an item that did not set it.
func Unset() Value { return Value{kind: unsetKind} }

// withheldError is the failure to read a Withheld output.
type withheldError struct{ error }

// gapError is the absence of an output in some of a fan-out's items.
type gapError struct{ error }

// missingOutputError is the absence of an output in a task that succeeded.
type missingOutputError struct{ error }

// checkWhole fails if an output is withheld, or a fan-out's item of it, and
// marks it absent if an item did not set it.
func (r *resolved) checkWhole(task, key string) error {
	if r.kind == withheldKind {
		return withheldError{fmt.Errorf("task %q could not output %q: %s", task, key, r.origin)}
	}
	if i := r.indexOf(withheldKind); i >= 0 {
		return withheldError{fmt.Errorf("item %d of task %q could not output %q: %s", i+1, task, key, r.list[i].origin)}
	}
	const advice = "add |default=VALUE to say what to use instead"
	if r.kind == unsetKind {
		r.Value, r.absent = Value{}, gapError{fmt.Errorf("that item of task %q did not set the output; %s", task, advice)}
	} else if i := r.indexOf(unsetKind); i >= 0 {
		r.absent = gapError{fmt.Errorf("item %d of task %q has no output %q; %s", i+1, task, key, advice)}
	}
	return nil
}

func (v Value) indexOf(kind valueKind) int {
	return slices.IndexFunc(v.list, func(item Value) bool { return item.kind == kind })
}

// orDefault applies the default filter. In a fan-out's list it fills only the gaps.
func (s *Scope) orDefault(r resolved, written string) (resolved, error) {
	fallback, err := s.expand(TextValue(written))
	if err != nil || r.indexOf(unsetKind) < 0 {
		return fallback, err
	}
	r.absent = nil
	r.taint(fallback)
	r.Value = r.each(func(item Value) Value {
		if item.kind == unsetKind {
			return fallback.Value
		}
		return item
	})
	return r, nil
}

// Shown returns outputs for people and other programs: without those that are
// withheld, and with null for a fan-out's item that gave no value.
func (vs Values) Shown() Values {
	shown := make(Values, len(vs))
	for key, value := range vs {
		if value.kind != withheldKind {
			shown[key] = value.Plain()
		}
	}
	return shown
}

// Plain returns v with nothing in its JSON but the value itself.
func (v Value) Plain() Value {
	return v.each(func(scalar Value) Value {
		if scalar.kind == withheldKind || scalar.kind == unsetKind {
			return Value{}
		}
		return Value{kind: scalar.kind, text: scalar.text}
	})
}
