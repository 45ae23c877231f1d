package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// A series tells apart the runs of a pipeline that is called for several things, such as one run for each
// table. It is made of the values that stay the same from date to date, as in "region=eu, table=orders".

// Caller is the run and the task that make a call.
type Caller struct {
	Pipeline *Pipeline
	Task     *Task
	// Launch are the parameters that the run was given. If it was itself called, Series says which of them are steady.
	Launch Values
	Called bool
	Series string
	Item   Values
}

// steadiness says whether a value stays the same from one date to the next.
type steadiness int

const (
	steady steadiness = iota
	// listed is an item of a list that is made anew on each date. It is steady unless it holds a date.
	listed
	varying
)

var dated = regexp.MustCompile(`(?:^|\D)(?:19|20)\d\d[-/_]?(?:0[1-9]|1[0-2])(?:[-/_]?[0-3]\d|\D|$)`)

// CallSeries is the series of the run that a call starts with some parameters.
func (c Caller) CallSeries(given Values) string {
	kept, usesItem := Values{}, false
	for name, written := range c.Task.Call.Params {
		how := c.steadiness(written, 0)
		if how == steady || how == listed && !dated.MatchString(given[name].String()) {
			kept[name] = given[name]
			usesItem = usesItem || strings.Contains(written.String(), "${"+itemScope+":")
		}
	}
	if !usesItem { // the items differ in a parameter that also holds the date
		kept = derive.Overlay(c.steadyItem(), kept)
	}
	return seriesOf(kept)
}

// ItemSeries is the series of an item of the task's fan-out, and whether all the item's values are in it.
func (c Caller) ItemSeries() (series string, whole bool) {
	kept := c.steadyItem()
	return seriesOf(kept), MapValue(kept).String() == MapValue(c.Item).String()
}

func (c Caller) steadyItem() Values {
	kept := Values{}
	for name, value := range c.Item {
		if c.ofAxis(name, 0) == steady {
			kept[name] = value
			continue
		}
		if _, isMap := value.Map(); isMap {
			kept[name] = value.each(func(scalar Value) Value {
				if dated.MatchString(scalar.String()) {
					return Value{}
				}
				return scalar
			})
		} else if !dated.MatchString(value.String()) {
			kept[name] = value
		}
	}
	return kept
}

func (c Caller) steadiness(written Value, depth int) steadiness {
	const deepest = 20
	if depth > deepest {
		return varying
	}
	how := steady
	written.scalars(func(text string) {
		for _, part := range scan(text) {
			if part.ref != nil {
				how = max(how, c.ofReference(part.ref, depth))
			}
		}
	})
	return how
}

func (c Caller) ofReference(ref *reference, depth int) steadiness {
	switch {
	case ref.malformed, ref.name == connScope && ref.key != "":
		return steady
	case ref.name == itemScope && ref.key != "":
		name, _, _ := c.Item.split(ref.key)
		return c.ofAxis(name, depth)
	case ref.clock != "" || ref.key != "":
		return varying
	case slices.Contains([]string{"run.pipeline", "run.project", "task.name"}, ref.name):
		return steady
	case slices.Contains(builtinNames, ref.name):
		return varying
	}
	params := derive.Overlay(c.Pipeline.Params, c.Task.Params)
	name, _, _ := params.split(ref.name)
	switch {
	case c.Launch[name].IsNull():
		return c.steadiness(params[name], depth+1)
	case !c.Called:
		return listed
	case strings.Contains(", "+c.Series, ", "+name+"="):
		return steady
	}
	return varying
}

func (c Caller) ofAxis(name string, depth int) steadiness {
	if c.Task.Foreach == nil {
		return varying
	}
	for _, axis := range c.Task.Foreach.Values {
		if axis.Name == name && c.steadiness(axis.Values, depth+1) == steady {
			return steady
		}
	}
	return listed
}

func seriesOf(values Values) string {
	const longestValue, longest = 60, 500 // a series is part of keys in the database
	var parts []string
	for _, name := range derive.Keys(values) {
		text := strings.ReplaceAll(url.PathEscape(values[name].String()), "%2F", "/")
		if len(text) > longestValue {
			text = shortDigest(text)
		}
		parts = append(parts, name+"="+text)
	}
	series := strings.Join(parts, ", ")
	if len(series) > longest {
		return shortDigest(series)
	}
	return series
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "#" + hex.EncodeToString(sum[:8])
}
