package pipeline

import (
	"reflect"
	"strings"
	"sync"
)

// shape is how a struct is written in a file, read from its tags:
//
//	json       the key
//	doc        its description
//	required   "true" if it must be given
//	enum, min  what its scalars may be
//	shorthand  "true" if a scalar or list given for the struct fills this field
//	format     "-" if files cannot give it; "text" if its values are text as typed; "condition" for one
//	params     "true" if parameters may give its value, as the pipeline is loaded
//	inherit    on a connection: "always", or the keys beside which it takes the default one
type shape struct {
	fields    []*field
	byKey     map[string]*field
	keys      []string
	shorthand *field
}

type field struct {
	key, doc string
	index    []int
	typ      reflect.Type
	required bool
	// takesParams, isCondition and inherits come from the tags params, format and inherit.
	takesParams, isCondition bool
	inherits                 []string
	limits
}

// limits apply to the scalars in a field, however deep in lists and maps.
type limits struct {
	enum   []string
	min    string
	asText bool
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{byKey: map[string]*field{}}
	for _, member := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if key == "" || key == "-" || !member.IsExported() {
			continue
		}
		f := &field{
			key: key, doc: member.Tag.Get("doc"), index: member.Index, typ: member.Type,
			required: member.Tag.Get("required") == "true",
			limits:   limits{min: member.Tag.Get("min"), asText: member.Tag.Get("format") == "text"},
		}
		f.takesParams = member.Tag.Get("params") == "true"
		f.isCondition = member.Tag.Get("format") == "condition"
		if inherit := member.Tag.Get("inherit"); inherit != "" {
			f.inherits = strings.Split(inherit, ",")
		}
		if enum := member.Tag.Get("enum"); enum != "" {
			f.enum = strings.Split(enum, ",")
		}
		if member.Tag.Get("shorthand") == "true" {
			s.shorthand = f
		}
		if member.Tag.Get("format") != "-" {
			s.fields, s.keys, s.byKey[key] = append(s.fields, f), append(s.keys, key), f
		}
	}
	shapes.Store(t, s)
	return s
}
