package tasks

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	// loneReference has no filter that makes text of it.
	loneReference = regexp.MustCompile(`^\$\{\s*([^|{}\s]+)\s*(\|\s*default=[^|]*)?\}$`)
	// plainNumber is one that Jinja prints as it was written.
	plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,8})\.(0|0{0,3}[1-9]|[1-9]\d{0,4}[1-9]))$`)
)

// dbtVars gives vars as JSON. In Jinja the text "false" is true, so a value that has no type is read as dbt would read it in YAML.
func (r *renderer) dbtVars(vars pipeline.Values) string {
	data, err := r.dbtValue(pipeline.MapValue(vars)).Plain().MarshalJSON()
	return r.keep(string(data), err)
}

func (r *renderer) dbtValue(written pipeline.Value) pipeline.Value {
	if !written.IsText() {
		return eachPart(written, r.dbtValue)
	}
	value := r.value(written)
	match := loneReference.FindStringSubmatch(written.String())
	if match == nil || r.Spec.Inputs.Types[match[1]].Type != "" {
		return value
	}
	return guessTypes(value)
}

func guessTypes(v pipeline.Value) pipeline.Value {
	switch text := v.String(); {
	case !v.IsText():
		return eachPart(v, guessTypes)
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return pipeline.BoolValue(strings.EqualFold(text, "true"))
	case plainNumber.MatchString(text) && !v.IsTyped():
		return pipeline.NumberValue(text)
	}
	return v
}

// eachPart changes the entries of a list or a map.
func eachPart(v pipeline.Value, change func(pipeline.Value) pipeline.Value) pipeline.Value {
	if items, ok := v.List(); ok {
		return pipeline.ListValue(derive.Each(items, change))
	}
	fields, ok := v.Map()
	if !ok {
		return v
	}
	changed := pipeline.Values{}
	for key, field := range fields {
		changed[key] = change(field)
	}
	return pipeline.MapValue(changed)
}
