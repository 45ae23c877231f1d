package pipeline

import (
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Need is how one of a task's needs ended.
type Need struct {
	State        State `json:"state"`
	AllowFailure bool  `json:"allow_failure,omitempty"`
}

func (n Need) blocks() bool { return n.State.failure() && (n.State != Failed || !n.AllowFailure) }

// DefaultRule judges a task that has no condition. It returns Running if the
// task should go ahead, and otherwise Skipped or UpstreamFailed.
func DefaultRule(needs []Need) State {
	switch {
	case slices.ContainsFunc(needs, Need.blocks):
		return UpstreamFailed
	case len(needs) > 0 && !slices.ContainsFunc(needs, func(n Need) bool { return n.State != Skipped }):
		return Skipped
	default:
		return Running
	}
}

// Handler reports whether the task deals with failures, so that
// on_failure: stop spares it.
func (t *Task) Handler() bool {
	if t.When == "" {
		return false
	}
	when, err := parseCondition(t.When)
	return err == nil && when.uses("all_done", "all_failed", "one_failed", "failed")
}

// Conditional reports whether the task has a `when` or is named by a switch,
// so that only Judge can decide it.
func (p *Pipeline) Conditional(t *Task) bool {
	return t.When != "" || len(p.graph().switches[t.Name]) > 0
}

// Judge decides a task whose needs have all ended, by every rule but
// `disabled`. It answers as DefaultRule does. An error fails the task.
func (p *Pipeline) Judge(t *Task, s *Scope) (State, error) {
	needs := make([]Need, len(t.Needs))
	for i, name := range t.Needs {
		state, err := s.state(name)
		if err != nil {
			return Failed, err
		}
		need := p.Task(name)
		needs[i] = Need{State: state, AllowFailure: need != nil && need.AllowFailure}
	}
	byDefault, refusal := DefaultRule(needs), Skipped
	if byDefault == UpstreamFailed {
		refusal = UpstreamFailed
	}
	if verdict, err := p.switchVerdict(t, s, refusal); verdict != Running || err != nil {
		return verdict, err
	}
	if t.When == "" {
		return byDefault, nil
	}

	when, problem := parseCondition(t.When)
	if problem != nil {
		return Failed, fmt.Errorf("when: %w", problem)
	}
	switch {
	case when.uses(macros...):
	case when.uses(functions...):
		named := map[string]bool{}
		for _, term := range when.terms {
			named[term.text] = named[term.text] || slices.Contains(functions, term.op)
		}
		for i, need := range needs {
			if need.blocks() && !named[t.Needs[i]] {
				return UpstreamFailed, nil
			}
		}
	case byDefault != Running:
		return byDefault, nil
	}
	holds, err := evaluation{s, t.Needs}.test(when, true)
	if err != nil {
		return Failed, fmt.Errorf("when: %w", err)
	} else if !holds {
		return refusal, nil
	}
	return Running, nil
}

// chosenKey is the output in which a switch lists the tasks that it chose.
const chosenKey = "chosen"

// switchVerdict returns Running unless switches name the task and none leads
// to it. A disabled switch, as in a partial run, has no say.
func (p *Pipeline) switchVerdict(t *Task, s *Scope, refusal State) (State, error) {
	verdict := Running
	for _, route := range p.graph().switches[t.Name] {
		result, err := s.result(route.Name)
		switch {
		case err != nil:
			return Failed, err
		case result == nil || result.State == Disabled:
		case result.State == Succeeded:
			chosen := result.Outputs[chosenKey].words()
			if slices.Contains(chosen, t.Name) || p.Descendants(chosen...)[t.Name] {
				return Running, nil
			}
			verdict = Skipped
		case verdict == Running:
			verdict = refusal
		}
	}
	return verdict, nil
}

// Choose evaluates the cases of t, which holds the switch, and returns its
// outputs: under "chosen", the tasks that Judge will let run.
func (w *Switch) Choose(t *Task, s *Scope) (Values, error) {
	chosen := w.Default
	for i, c := range w.Cases {
		test, problem := parseCondition(c.If)
		if problem != nil {
			return nil, fmt.Errorf("case %d: %w", i+1, problem)
		}
		holds, err := evaluation{s, t.Needs}.test(test, true)
		if err != nil {
			return nil, fmt.Errorf("case %d: %w", i+1, err)
		} else if holds {
			chosen = c.Then
			break
		}
	}
	return Values{chosenKey: ListValue(derive.Each(chosen, TextValue))}, nil
}

// targets returns the tasks that a switch, which may be nil, names.
func (w *Switch) targets() map[string]bool {
	if w == nil {
		return nil
	}
	names := map[string]bool{}
	for _, c := range append(slices.Clone(w.Cases), Case{Then: w.Default}) {
		for _, name := range c.Then {
			names[name] = true
		}
	}
	return names
}
