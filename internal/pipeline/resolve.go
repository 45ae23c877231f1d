package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// resolved is the value of a reference, with what is known of its origin.
type resolved struct {
	Value
	secret bool
	// standIn marks text that holds a reference as written, in a preview.
	standIn bool
	// absent says why there is no value, unless a default gives one. Only a dry
	// run gets past resolve with it set, for a task that did not succeed.
	absent error
}

// taint passes on the origin of a value that went into r.
func (r *resolved) taint(part resolved) {
	r.secret, r.standIn = r.secret || part.secret, r.standIn || part.standIn
	r.absent = cmp.Or(r.absent, part.absent)
}

// unknown reports whether r holds a reference as written in place of its value.
func (r resolved) unknown() bool { return r.standIn || r.absent != nil }

func standIn(ref *reference) resolved { return resolved{Value: TextValue(ref.source), standIn: true} }

// unsuccessful is the absence of a task's outputs.
type unsuccessful struct {
	task  string
	state State
}

func (u unsuccessful) Error() string {
	if u.state == Disabled {
		return fmt.Sprintf(
			"task %q did not succeed (%s), so it has no outputs; add |default=VALUE to go on without, or if the launch left it out, --borrow a run in which it succeeded",
			u.task,
			u.state,
		)
	}
	return fmt.Sprintf("task %q did not succeed (%s), so it has no outputs; add |default=VALUE to go on without", u.task, u.state)
}

var errSecretRefused = errors.New("a secret cannot be used here, where its value would be stored")

var builtinNames = []string{
	"date", "time", "prev.date", "prev.time", "run.id", "run.pipeline", "run.project",
	"task.name", "task.attempt", "system.biz.date", "system.biz.curdate", "system.datetime",
}

var systemClocks = map[string]string{"system.biz.date": "yyyyMMdd-1", "system.biz.curdate": "yyyyMMdd", "system.datetime": "yyyyMMddHHmmss"}

// resolve returns a reference's value after its filters. The dialect is that
// of the sql and id filters.
func (s *Scope) resolve(ref *reference, dialect sqlparse.Dialect) (resolved, error) {
	if ref.malformed {
		return resolved{}, errors.New(malformedMessage)
	}
	r, err := s.lookup(ref)
	if _, missing := errors.AsType[unsuccessful](err); missing {
		r.absent, err = err, nil // met inside a parameter
	}
	if err != nil {
		return r, ref.errorf("%w", err)
	}
	for _, f := range ref.filters {
		r, err = s.filter(r, f, dialect)
		if err != nil {
			return r, ref.errorf("%w", err)
		}
	}
	_, fromTask := errors.AsType[unsuccessful](r.absent)
	switch {
	case fromTask && s.in.DryRun:
		r.Value = standIn(ref).Value
		return r, nil
	case r.absent != nil:
		return r, ref.errorf("%w", r.absent)
	}
	return r, nil
}

func (s *Scope) filter(r resolved, f filter, dialect sqlparse.Dialect) (resolved, error) {
	if err := f.check(); err != nil || r.standIn {
		return r, err
	}
	switch f.name {
	case "raw":
	case "split":
		r.Value = f.split(r.Value)
		r.scalars(func(part string) { s.conceal(r, part) })
	case "default":
		if r.IsNull() || r.absent != nil {
			return s.orDefault(r, f.arg)
		}
	case "days", "business_days", "format":
		if r.IsNull() || r.absent != nil {
			break
		}
		arg, err := s.text(f.arg, nil)
		r.taint(arg)
		if err != nil || r.standIn {
			return r, err
		}
		f.arg = arg.text
		text, err := s.shiftDate(f, r.String())
		if err != nil {
			return r, err
		}
		r.Value = Value{kind: textKind, text: text, typed: f.name != "format" && r.IsText() && r.typed, date: f.name != "format" && r.date}
	default:
		if r.absent == nil {
			r.Value = f.quote(r.Value, dialect)
		}
	}
	s.conceal(r, r.String())
	return r, nil
}

// conceal reports a form in which r is written, if r is secret.
func (s *Scope) conceal(r resolved, form string) {
	if r.secret && s.hide != nil && form != "" && !s.hidden[form] {
		s.hidden[form] = true
		s.hide(form)
	}
}

func (s *Scope) lookup(ref *reference) (resolved, error) {
	switch {
	case ref.fixed != nil:
		return resolved{Value: *ref.fixed}, nil
	case ref.clock != "":
		return s.clock(ref.clock)
	case ref.key == "" && slices.Contains(builtinNames, ref.name):
		return s.builtin(ref.name)
	case ref.key == "":
		name, _, ok := s.in.Params.split(ref.name)
		if !ok {
			return resolved{}, fmt.Errorf(
				"unknown parameter %q%s",
				ref.name,
				Suggest(ref.name, append(derive.Keys(s.in.Params), builtinNames...)),
			)
		}
		r, err := s.param(name)
		if err != nil || (r.unknown() && r.IsText()) {
			return r, err
		}
		return pick(r, Values{name: r.Value}, ref.name, "parameter "+strconv.Quote(name)+" has no key"), nil
	case ref.name == secretScope:
		return s.secret(ref)
	case ref.name == connScope:
		return s.connectionField(ref)
	case ref.name == itemScope && s.in.Preview && s.in.Item == nil:
		return standIn(ref), nil
	case ref.name == itemScope:
		return s.item(ref)
	case ref.name == prevScope:
		prev, err := s.previous()
		if prev == nil {
			return resolved{}, err
		}
		s.prevRead[ref.key] = true
		// A key that the previous run lacks is null too, or a pipeline could never gain one.
		value, _ := MapValue(prev.Outputs).at(ref.key)
		return resolved{Value: value}, nil
	default:
		return s.output(ref)
	}
}

// pick follows a path into values, and says which keys exist where it ends early.
func pick(r resolved, values Values, path, lacks string) resolved {
	value, found := MapValue(values).at(path)
	r.Value = value
	if found {
		return r
	}
	prefix, rest := "", path
	for {
		key, deeper, ok := values.split(rest)
		inner, isMap := values[key].structured().Map()
		if !ok || !isMap {
			break
		}
		values, prefix, rest = inner, prefix+key+".", deeper
	}
	keys := derive.Keys(values)
	for i := range keys {
		keys[i] = prefix + keys[i]
	}
	if len(keys) == 0 {
		keys = []string{"none"}
	}
	r.absent = fmt.Errorf("%s %q; it has %s%s", lacks, path, abridge(keys, ", "), Suggest(path, keys))
	return r
}

func (s *Scope) item(ref *reference) (_ resolved, err error) {
	item := s.in.Item
	if ref.has("raw") {
		if item, err = s.itemWithOrigins(ref.key); err != nil {
			return resolved{}, err
		}
	}
	r := pick(resolved{}, item, ref.key, "the item has no key")
	// In a dry run, an item from an output that does not exist is that reference.
	if name, _, ok := s.in.Item.split(ref.key); ok && s.in.DryRun && hasReferences(s.in.Item[name].text) {
		return standIn(ref), nil
	}
	return r, nil
}

func (s *Scope) output(ref *reference) (resolved, error) {
	result, err := s.result(ref.name)
	switch {
	case err != nil:
		return resolved{}, err
	case result == nil:
		return resolved{}, fmt.Errorf("unknown task %q", ref.name)
	case s.in.Preview && !result.State.Ended():
		return standIn(ref), nil
	case result.State != Succeeded:
		return resolved{absent: unsuccessful{ref.name, result.State}}, nil
	}
	all := derive.Overlay(result.Outputs, result.Secrets)
	r := pick(resolved{}, all, ref.key, fmt.Sprintf("task %q has no output", ref.name))
	key, _, _ := all.split(ref.key)
	_, r.secret = result.Secrets[key]
	if r.absent != nil {
		r.absent = missingOutputError{r.absent}
	}
	if err := r.checkWhole(ref.name, key); err != nil {
		return resolved{}, err
	}
	switch {
	case (r.secret && s.in.Preview) || (r.absent != nil && s.in.DryRun):
		return standIn(ref), nil
	case r.secret && s.hide == nil:
		return resolved{}, errSecretRefused
	}
	s.conceal(r, r.String())
	r.scalars(func(text string) { s.conceal(r, text) })
	return r, nil
}

func (s *Scope) secret(ref *reference) (resolved, error) {
	if s.in.Preview {
		return standIn(ref), nil
	} else if s.hide == nil {
		return resolved{}, errSecretRefused
	}
	text, err := remember(s.secrets, ref.key, s.src.Secret)
	if err != nil {
		return resolved{}, sourceError{err}
	}
	r := resolved{Value: TextValue(text), secret: true}
	s.conceal(r, text)
	return r, nil
}

// param returns a parameter's value, as one of its type.
func (s *Scope) param(name string) (resolved, error) {
	r, err := s.untypedParam(name)
	if _, typed := s.in.Types[name]; !typed || err != nil || r.unknown() || s.in.DryRun && r.hasReferences() {
		return r, err
	}
	r.Value, err = s.in.Types.convert(name, r.Value)
	if r.secret && err != nil {
		return r, typeError{fmt.Errorf("the secret in parameter %q does not fit its type", shortName(name))}
	}
	s.conceal(r, r.String())
	return r, err
}

func (s *Scope) untypedParam(name string) (resolved, error) {
	declared := s.in.Params[name]
	if given := s.in.Launch[name]; !given.IsNull() {
		if given.IsText() && (declared.kind == listKind || declared.kind == mapKind) {
			given = given.structured().Plain() // its texts have no type, like those in a file
		}
		return resolved{Value: given}, nil
	}
	return remember(s.params, name, func(string) (resolved, error) {
		leave, err := s.enter(name)
		if err != nil {
			return resolved{}, err
		}
		defer leave()
		return s.expand(declared)
	})
}

// enter notes that a definition is being expanded, unless it already is.
func (s *Scope) enter(name string) (leave func(), err error) {
	if err := checkTrail(s.expanding, name); err != nil {
		return nil, err
	}
	s.expanding = append(s.expanding, name)
	return func() { s.expanding = s.expanding[:len(s.expanding)-1] }, nil
}

// checkTrail returns why a trail of definitions cannot go on to the next.
func checkTrail(trail []string, next string) error {
	const longest = 100
	if i := slices.Index(trail, next); i >= 0 {
		return fmt.Errorf("references form a cycle: %s -> %s", strings.Join(trail[i:], " -> "), next)
	} else if len(trail) >= longest {
		return fmt.Errorf("parameters refer to one another more than %d deep", longest)
	}
	return nil
}

func (s *Scope) builtin(name string) (resolved, error) {
	zone, err := s.location()
	if err != nil {
		return resolved{}, err
	}
	date, at := s.in.Date, s.in.Time
	if field, ok := strings.CutPrefix(name, "prev."); ok {
		prev, err := s.previous()
		if prev == nil {
			return resolved{}, err
		}
		name, date, at = field, prev.Date, prev.Time
	}
	var text string
	switch name {
	case "date":
		text = date.String()
	case "time":
		text = at.In(zone).Format(time.RFC3339)
	case "run.id":
		text = s.in.RunID
	case "run.pipeline":
		text = s.in.Pipeline
	case "run.project":
		text = s.in.Project
	case "task.name":
		text = s.in.Task
	case "task.attempt":
		return resolved{Value: NumberValue(strconv.Itoa(max(s.in.Attempt, 1)))}, nil
	default:
		return s.clock(systemClocks[name])
	}
	return resolved{Value: TextValue(text)}, nil
}

func (s *Scope) clock(expression string) (resolved, error) {
	zone, err := s.location()
	if err != nil {
		return resolved{}, err
	}
	base := s.in.Time.In(zone)
	if !s.in.Date.IsZero() && s.in.Date != calendar.DateOf(base) {
		base = s.in.Date.At(base)
	}
	text, _, err := calendar.Expand(expression, base)
	return resolved{Value: TextValue(text)}, err
}
