package pipeline

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// repeat returns an entry for each item of a use's foreach. Some entries come before it in its list.
// With no items it returns one entry, whose item has no values.
func (e *expander) repeat(n *document.Node, b *binding, depth, before int) (entries []entry) {
	foreach := b.bind(n.Get("foreach"))
	failures := e.failures
	var r repetition
	if e.spend(n, 0, foreach, b) {
		(&decoder{reporter: e.reporter}).decodeStruct(foreach, reflect.ValueOf(&r).Elem(), "the foreach of a use")
	}
	lists, total := make([][]*document.Node, len(r.Values)), 1
	for i, axis := range r.Values {
		lists[i] = e.repeatedValues(foreach.Get("values").Get(axis.Name), b)
		total = min(total*len(lists[i]), MaxItems+1)
	}
	if total > MaxItems || r.Exclude == "" && e.count+before+total > MaxTasks {
		e.spend(n, total+before, n, b)
	}
	if e.failures > failures || e.stopped {
		e.incomplete = true
		return nil
	}
	for number := range total {
		item, labels := newBinding(b, itemScope, depth), make([]string, len(lists))
		for i, list := range slices.Backward(lists) {
			position := number % len(list)
			number /= len(list)
			item.set(r.Values[i].Name, list[position])
			labels[i] = label(list[position], position, b)
			e.spend(n, 0, list[position], b)
		}
		if r.Exclude == "" || !e.excludes(foreach.Get("exclude"), item) {
			entries = append(entries, repetitionOf(n, item, strings.Join(labels, ".")))
		}
		if e.failures > failures {
			e.incomplete = true
			return nil
		}
	}
	if entries == nil {
		return []entry{{node: n, name: b.text(n.Get("name")), item: newBinding(b, itemScope, depth)}}
	}
	return entries
}

// repetitionOf names one item's use: as its name says if that reads the item, and otherwise after the item.
func repetitionOf(n *document.Node, item *binding, label string) entry {
	en := entry{node: n, item: item}
	name := n.Get("name")
	if name == nil {
		return en
	}
	shared := item.outer.bind(name)
	own := item.bind(shared)
	en.name = item.paste(own, false).Text
	if own == shared {
		en.series = en.name
		en.name += "." + label
	}
	return en
}

// label names an item: by its text, by the name or else the first value of a map, or by its place.
func label(value *document.Node, position int, b *binding) string {
	if name := value.Get("name"); name != nil {
		value = name
	} else if len(value.Entries) > 0 {
		value = value.Entries[0].Value
	}
	number := strconv.Itoa(position + 1)
	text := b.paste(value, false).Text
	if hasReferences(text) {
		return number
	}
	return NameFrom(text, number)
}

// repeatedValues returns the elements of one key of a repetition.
func (e *expander) repeatedValues(n *document.Node, b *binding) []*document.Node {
	if n.Kind == document.List || n.Kind == document.Null {
		return n.Items
	}
	known := e.knownNode("foreach", n, derive.Overlay(e.p.Params, b.params(n)))
	switch {
	case known == nil:
		return nil
	case n.Kind == document.Map:
		span, _ := valueOf(known).Map()
		numbers, err := numbersBetween(span["from"], span["to"])
		if err != nil {
			e.errorf(n, "foreach", "%v", err)
		}
		return derive.Each(numbers, func(number Value) *document.Node {
			item := nodeOf(number, n)
			item.Plain = true
			return item
		})
	case known.Kind != document.List && hasReferences(n.Text):
		e.errorf(n, "foreach", "%s is %s, not a list; cut it with |split=", n.Text, known.Describe())
	}
	return known.Elements()
}

// excludes evaluates a repetition's condition for one item.
func (e *expander) excludes(n *document.Node, item *binding) bool {
	n = n.Edited(renames(n.Text, 0, item.rename))
	c, problem := parseCondition(n.Text)
	if problem != nil {
		e.within(n, problem.offset, SeverityError, "condition", "exclude: "+problem.Error())
		return false
	}
	if c.uses(slices.Concat(macros, functions)...) {
		e.errorf(n, "condition", "the exclude of a use is decided before any task runs, so it cannot look at one")
		return false
	}
	params := derive.Overlay(e.p.Params, item.params(n))
	if e.knownNode("exclude", n, params) == nil {
		return false
	}
	excluded, err := evaluation{scope: NewScope(Inputs{Params: params}, nil, nil)}.test(c, false)
	if err != nil {
		e.errorf(n, "condition", "exclude: %v", err)
	}
	return excluded
}
