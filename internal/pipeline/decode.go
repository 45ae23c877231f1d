package pipeline

import (
	"encoding"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// site is a scalar that may hold references.
type site struct {
	node *document.Node
	// language is Text, ShellScript or another of the types in languages.
	language reflect.Type
	// key is the outermost key above it.
	key string
}

var (
	textType       = reflect.TypeFor[Text]()
	shellType      = reflect.TypeFor[ShellScript]()
	pythonType     = reflect.TypeFor[PythonScript]()
	sqlType        = reflect.TypeFor[SQLScript]()
	connectionType = reflect.TypeFor[ConnectionName]()
	languages      = []reflect.Type{textType, shellType, pythonType, sqlType, connectionType}
)

// decoder fills Go values from nodes, by their types and tags. It goes on past
// errors, and notes where references may be for a later check.
type decoder struct {
	*reporter
	sites []site
	key   string
}

// decode fills v, which is addressable. The label names it in messages.
func (d *decoder) decode(n *document.Node, v reflect.Value, label string, lim limits) {
	if n.Kind == document.Null || d.decodeSpecial(n, v, label, lim) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, v.Elem(), label, lim)
	case reflect.Struct:
		d.decodeStruct(n, v, label)
	case reflect.Slice:
		items := n.Elements()
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if item.Kind == document.Null {
				d.errorf(item, "type", "%s has an empty element; write \"\" for empty text", label)
			}
			d.decode(item, v.Index(i), label, lim)
		}
	case reflect.Map:
		if !d.expect(n, document.Map, label, "a map") {
			return
		}
		v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Entries)))
		for _, entry := range n.Entries {
			element := reflect.New(v.Type().Elem()).Elem()
			if entry.Value.Kind == document.Null && element.Kind() != reflect.String && element.Type() != valueType {
				d.errorf(entry.Key, "required", "%s.%s is empty", label, entry.Key.Text)
			}
			d.decode(entry.Value, element, label+"."+entry.Key.Text, lim)
			v.SetMapIndex(reflect.ValueOf(entry.Key.Text).Convert(v.Type().Key()), element)
		}
	default:
		d.decodeScalar(n, v, label, lim)
	}
}

func (d *decoder) expect(n *document.Node, kind document.Kind, label, want string) bool {
	if n.Kind == kind {
		return true
	}
	hint := ""
	if kind == document.Scalar && n.Kind == document.Map {
		hint = `; quote a value that holds ": " or starts with {`
	}
	d.errorf(n, "type", "%s must be %s, not %s%s", label, want, n.Describe(), hint)
	return false
}

// decodeStruct accepts the extra keys too, and leaves them to its caller.
func (d *decoder) decodeStruct(n *document.Node, v reflect.Value, label string, extra ...string) {
	shape := shapeOf(v.Type())
	if n.Kind != document.Map && n.Kind != document.Null && shape.shorthand != nil {
		key := *n
		key.Text = shape.shorthand.key
		n = n.With([]document.Entry{{Key: &key, Value: n}})
	}
	if n.Kind != document.Null && !d.expect(n, document.Map, label, "a map") {
		return
	}
	outermost := d.key == ""
	for _, entry := range n.Entries {
		key := entry.Key.Text
		if f, ok := shape.byKey[key]; ok {
			if outermost {
				d.key = key
			}
			d.decode(entry.Value, v.FieldByIndex(f.index), key, f.limits)
		} else if !slices.Contains(extra, key) {
			d.errorf(entry.Key, "unknown-key", "unknown key %q in %s%s", key, label, suggestKey(key, slices.Concat(shape.keys, extra)))
		}
	}
	if outermost {
		d.key = ""
	}
	for _, f := range shape.fields {
		if value := n.Get(f.key); f.required && isEmpty(value) && (f.typ != valueType || value == nil) {
			d.errorf(keyOf(n, f.key), "required", "%s needs a value for %s", label, f.key)
		}
	}
}

// otherKeys are what users of other schedulers type.
var otherKeys = map[string]string{
	"depends_on": "needs", "dependsOn": "needs", "depends": "needs", "dependencies": "needs", "after": "needs",
	"if": "when", "condition": "when", "retry": "retries", "run": "shell", "bash": "shell", "script": "shell",
	"steps": "tasks", "jobs": "tasks", "nodes": "tasks", "parameters": "params", "cron": "schedule", "query": "script",
}

func suggestKey(key string, known []string) string {
	if ours := otherKeys[key]; slices.Contains(known, ours) {
		return "; did you mean " + strconv.Quote(ours) + "?"
	}
	return suggestOrList(key, known)
}

func isEmpty(n *document.Node) bool {
	return n == nil || n.Kind == document.Null || (strings.TrimSpace(n.Text) == "" && len(n.Items)+len(n.Entries) == 0)
}

func (d *decoder) decodeScalar(n *document.Node, v reflect.Value, label string, lim limits) {
	want := "a whole number"
	switch {
	case v.Kind() == reflect.String:
		if d.expect(n, document.Scalar, label, "text") {
			v.SetString(d.choice(n, label, lim.enum))
			if slices.Contains(languages, v.Type()) {
				d.sites = append(d.sites, site{n, v.Type(), d.key})
			}
		}
		return
	case v.Kind() == reflect.Bool:
		v.SetBool(strings.EqualFold(n.Text, "true"))
		if !v.Bool() && !strings.EqualFold(n.Text, "false") {
			d.errorf(n, "type", "%s must be true or false, not %s", label, n.Describe())
		}
		return
	case v.CanFloat():
		want = "a number"
	}
	number, ok := setNumber(v, n.Text)
	if !ok {
		d.errorf(n, "type", "%s must be %s, not %s", label, want, n.Describe())
	} else if least, err := strconv.ParseFloat(lim.min, 64); err == nil && number < least {
		d.errorf(n, "value", "%s must be at least %s", label, lim.min)
	}
}

func setNumber(v reflect.Value, text string) (float64, bool) {
	switch {
	case v.CanInt():
		number, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(number)
		return float64(number), err == nil
	case v.CanUint():
		number, err := strconv.ParseUint(text, 10, v.Type().Bits())
		v.SetUint(number)
		return float64(number), err == nil
	}
	number, err := strconv.ParseFloat(text, v.Type().Bits())
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, false
	}
	v.SetFloat(number)
	return number, true
}

// choice returns the choice that n spells, in any case.
func (d *decoder) choice(n *document.Node, label string, choices []string) string {
	if choices == nil {
		return n.Text
	}
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, n.Text) }); i >= 0 {
		return choices[i]
	}
	d.errorf(n, "value", "%s cannot be %q%s", label, n.Text, suggestOrList(n.Text, choices))
	return ""
}

// decodeUnmarshaler handles the types that know how to read themselves.
func (d *decoder) decodeUnmarshaler(n *document.Node, target any, label string) bool {
	var err error
	fromText, readsText := target.(encoding.TextUnmarshaler)
	fromJSON, readsJSON := target.(json.Unmarshaler)
	switch {
	case readsText && (n.Kind == document.Scalar || !readsJSON):
		if d.expect(n, document.Scalar, label, "a single value") {
			err = fromText.UnmarshalText([]byte(n.Text))
		}
	case readsJSON:
		err = fromJSON.UnmarshalJSON([]byte(d.value(n, false).json()))
	default:
		return false
	}
	if err != nil {
		d.errorf(n, "value", "%s: %v", label, err)
	}
	return true
}
