package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultForeachParallel = 16
	defaultForeachMax      = 1000
)

// Foreach repeats a task for every combination of some values.
type Foreach struct {
	Values   Axes   `json:"values" required:"true" doc:"For each key a list, a reference to one, or {from: 1, to: 100}. The last key varies fastest."`
	Exclude  string `json:"exclude,omitempty" format:"condition" doc:"A condition that leaves an item out."`
	Parallel int    `json:"parallel,omitempty" min:"1" doc:"Items at once. Default: 16."`
	Max      int    `json:"max,omitempty" min:"1" doc:"More items than this is an error. Default: 1000."`
}

// Axes are the values of a fan-out. They are a map in files and in JSON, but
// one whose order matters.
type Axes []Axis

// Axis is one key of a fan-out: a list, a reference to one, or a map of from and to.
type Axis struct {
	Name   string
	Values Value
}

// MarshalJSON implements json.Marshaler.
func (a Axes) MarshalJSON() ([]byte, error) {
	entries := make([]string, len(a))
	for i, axis := range a {
		entries[i] = TextValue(axis.Name).json() + ":" + encodeJSON(axis.Values.native(true))
	}
	return []byte("{" + strings.Join(entries, ",") + "}"), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Axes) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errors.New("the values of a fan-out must be a JSON object")
	}
	for *a = nil; decoder.More(); {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		axis := Axis{Name: fmt.Sprint(name)}
		if err := decoder.Decode(&axis.Values); err != nil {
			return err
		}
		*a = append(*a, axis)
	}
	return nil
}

var errTooManyItems = errors.New("the fan-out exceeds its max and the limit of 100,000 items")

// Items returns every combination that is not excluded, the last key varying
// fastest. More than Max is an error.
func (f *Foreach) Items(s *Scope) ([]Values, error) {
	lists, total, err := f.lists(s)
	if err != nil {
		return nil, err
	}
	var exclude *condition
	if f.Exclude != "" {
		var problem *conditionError
		exclude, problem = parseCondition(f.Exclude)
		if problem != nil {
			return nil, fmt.Errorf("foreach exclude: %w", problem)
		}
	} else if total > f.Max {
		return nil, f.tooMany(total)
	}
	items := make([]Values, 0, total)
	for number := range total {
		item := make(Values, len(lists))
		for i, list := range slices.Backward(lists) {
			item[f.Values[i].Name] = list[number%len(list)]
			number /= len(list)
		}
		if exclude != nil {
			if excluded, err := (evaluation{scope: s.forItem(item)}).test(exclude, false); err != nil {
				return nil, fmt.Errorf("foreach exclude: %w", err)
			} else if excluded {
				continue
			}
		}
		items = append(items, item)
	}
	if len(items) > f.Max {
		return nil, f.tooMany(len(items))
	}
	return items, nil
}

func (f *Foreach) tooMany(items int) error {
	return fmt.Errorf("the fan-out has %d items, more than its max of %d; raise max if that is intended", items, f.Max)
}

// lists returns each key's values, and the number of their combinations.
func (f *Foreach) lists(s *Scope) (lists [][]Value, total int, err error) {
	total = 1
	for _, axis := range f.Values {
		list, err := axis.list(s)
		if err != nil {
			return nil, 0, fmt.Errorf("foreach %s: %w", axis.Name, err)
		}
		lists = append(lists, list)
		total = int(min(int64(total)*int64(len(list)), MaxItems+1))
	}
	if total > MaxItems {
		return nil, 0, errTooManyItems
	}
	return lists, total, nil
}

// forItem returns a scope that shares the Source's answers with s.
func (s *Scope) forItem(item Values) *Scope {
	other := *s
	other.in.Item, other.params = item, map[string]resolved{}
	return &other
}

func (a Axis) list(s *Scope) ([]Value, error) {
	r, err := s.expand(a.Values)
	if err != nil {
		return nil, err
	}
	r.Value = r.forgetOrigins()
	if list, ok := r.structured().List(); ok && (a.Values.kind == listKind || hasReferences(a.Values.text)) {
		return list, nil
	}
	switch {
	case r.unknown(): // a dry run shows one item, with the reference for its value
		return []Value{TextValue(r.String())}, nil
	case a.Values.kind == mapKind:
		return numbersBetween(r.fields["from"], r.fields["to"])
	case lone(scan(a.Values.text)) != nil:
		return nil, fmt.Errorf(
			`%s is %s, not a list; cut it with |split=, or write it in JSON, such as ["a", "b"]`,
			a.Values.text,
			operand{Value: r.Value}.describe(),
		)
	default:
		return []Value{r.Value}, nil
	}
}

func numbersBetween(from, to Value) ([]Value, error) {
	first, firstErr := strconv.ParseInt(strings.TrimSpace(from.String()), 10, 63)
	last, lastErr := strconv.ParseInt(strings.TrimSpace(to.String()), 10, 63)
	if firstErr != nil || lastErr != nil {
		return nil, fmt.Errorf("from and to must be whole numbers, not %q and %q", from, to)
	} else if last-first >= MaxItems {
		return nil, errTooManyItems
	}
	var numbers []Value
	for n := first; n <= last; n++ {
		numbers = append(numbers, Value{kind: numberKind, text: strconv.FormatInt(n, 10)})
	}
	return numbers, nil
}
