package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func texts(pairs ...string) Values {
	values := Values{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = TextValue(pairs[i+1])
	}
	return values
}

func TestASeriesHasWhatStaysTheSameFromDateToDate(t *testing.T) {
	list := func(items ...string) *Foreach {
		values := make([]Value, len(items))
		for i, item := range items {
			values[i] = TextValue(item)
		}
		return &Foreach{Values: Axes{{Name: "x", Values: ListValue(values)}}}
	}
	fromOutput := &Foreach{Values: Axes{{Name: "x", Values: TextValue("${list:names}")}}}
	for name, c := range map[string]struct {
		written, given string
		foreach        *Foreach
		item           string
		caller         Caller
		want           string
	}{
		"a constant":                   {written: "a, b=c", given: "a, b=c", want: "p=a%2C%20b=c"},
		"the date":                     {written: "day_${date}", given: "day_2027-03-01"},
		"a time expression":            {written: "$[HH]", given: "07"},
		"an output":                    {written: "${load:mark}", given: "17"},
		"the last run":                 {written: "${prev:mark}", given: "17"},
		"a steady parameter":           {written: "${fixed}", given: "eu", want: "p=eu"},
		"a parameter of the date":      {written: "${moving}", given: "2027-03-01"},
		"an item":                      {written: "${item:x}", given: "t_2027", foreach: list("t_2027"), item: "t_2027", want: "p=t_2027"},
		"an item of an output":         {written: "${item:x}", given: "orders", foreach: fromOutput, item: "orders", want: "p=orders"},
		"a dated item of an output":    {written: "${item:x}", given: "in_20270301.csv", foreach: fromOutput, item: "in_20270301.csv"},
		"an item that is the date":     {written: "${item:x}", given: "2027-03-01", foreach: list("${date}"), item: "2027-03-01"},
		"an item beside the date":      {written: "${item:x}_${date}", given: "a_2027-03-01", foreach: list("a"), item: "a", want: "x=a"},
		"the caller's own series":      {written: "${fixed}", given: "us", caller: Caller{Launch: texts("fixed", "us"), Called: true, Series: "fixed=us"}, want: "p=us"},
		"what varies for the caller":   {written: "${fixed}", given: "17", caller: Caller{Launch: texts("fixed", "17"), Called: true}},
		"a date that is given by hand": {written: "${fixed}", given: "2027-03-01", caller: Caller{Launch: texts("fixed", "2027-03-01")}},
	} {
		caller := c.caller
		caller.Pipeline = &Pipeline{Params: texts("fixed", "eu", "moving", "${date|days=-1}")}
		caller.Task = &Task{Foreach: c.foreach, Call: &Call{Params: texts("p", c.written)}}
		if c.foreach != nil {
			caller.Item = texts("x", c.item)
		}
		assert.Equal(t, c.want, caller.CallSeries(texts("p", c.given)), name)
	}
}
