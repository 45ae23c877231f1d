package pipeline

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
)

// schema is the part of JSON Schema (draft 7) that the format needs.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     json.Number        `json:"minimum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// Schema returns the JSON Schema of a pipeline file, for editors.
func Schema(kinds []Kind) []byte {
	b := newSchemaBuilder()
	defaults := b.object(reflect.TypeFor[Task]())
	task := *defaults
	task.Properties, task.Required = maps.Clone(defaults.Properties), []string{"name"}
	delete(defaults.Properties, "name")
	defaults.Description = "Fields for every task. A task's own value wins."
	for _, kind := range slices.Concat(kinds, builtinKinds) {
		options := b.of(kind.Options, limits{})
		if kind.Options.Kind() == reflect.Struct {
			options = anyOf(options, ofType("null"))
		}
		task.Properties[kind.Name] = described(options, kind.Doc)
		task.OneOf = append(task.OneOf, &schema{Required: []string{kind.Name}})
	}
	b.definitions["Task"] = &task

	root := b.object(reflect.TypeFor[Pipeline]())
	root.Properties["defaults"] = defaults
	root.Properties["tasks"] = described(listOf(&schema{Ref: "#/definitions/Task"}), "The pipeline's tasks.")
	root.Required = []string{"tasks"}
	return b.document("Tideway pipeline", root)
}

// ProjectSchema returns the JSON Schema of project.yaml.
func ProjectSchema() []byte {
	b := newSchemaBuilder()
	return b.document("Tideway project", b.object(reflect.TypeFor[projectFile]()))
}

type schemaBuilder struct {
	definitions map[string]*schema
	names       map[reflect.Type]string
}

func newSchemaBuilder() *schemaBuilder {
	return &schemaBuilder{definitions: map[string]*schema{}, names: map[reflect.Type]string{}}
}

func (b *schemaBuilder) document(title string, root *schema) []byte {
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, b.definitions
	root.Properties[schemaKey] = ofType("string")
	data, _ := json.MarshalIndent(root, "", "  ") // a schema holds nothing that can fail to encode
	return append(data, '\n')
}

func ofType(names ...string) *schema { return &schema{Type: names} }
func anyOf(forms ...*schema) *schema { return &schema{AnyOf: forms} }

// anyScalar is text as it is typed, which a YAML reader may take for something else.
func anyScalar() *schema { return ofType("string", "number", "boolean") }

// listOf also allows a single value, which stands for a list of one.
func listOf(item *schema) *schema { return anyOf(&schema{Type: []string{"array"}, Items: item}, item) }

func mapOf(value *schema) *schema {
	others, _ := json.Marshal(value) // as in document
	return &schema{Type: []string{"object"}, Others: others}
}

func described(s *schema, doc string) *schema {
	if s.Ref != "" { // draft 7 ignores the neighbours of a $ref
		s = anyOf(s)
	}
	s.Description = doc
	return s
}

func (b *schemaBuilder) of(t reflect.Type, lim limits) *schema {
	if s := b.special(t); s != nil {
		return s
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.of(t.Elem(), lim)
	case reflect.Struct:
		return b.reference(t)
	case reflect.Slice:
		return listOf(b.of(t.Elem(), lim))
	case reflect.Map:
		return mapOf(b.of(t.Elem(), lim))
	case reflect.String:
		if lim.enum != nil {
			return &schema{Enum: lim.enum}
		}
		return anyScalar()
	case reflect.Bool:
		return ofType("boolean")
	case reflect.Float32, reflect.Float64:
		return &schema{Type: []string{"number"}, Minimum: json.Number(lim.min)}
	default:
		return &schema{Type: []string{"integer"}, Minimum: json.Number(lim.min)}
	}
}

// special describes the types that decoder.decodeSpecial reads.
func (b *schemaBuilder) special(t reflect.Type) *schema {
	switch reflect.New(t).Interface().(type) {
	case *Duration:
		return &schema{Type: []string{"string"}, Pattern: durationPattern}
	case *Axes:
		return mapOf(anyOf(ofType("array"), anyScalar(), b.reference(reflect.TypeFor[numberRange]())))
	case *Schedule:
		return anyOf(ofType("string"), b.reference(t))
	case *calendar.Period:
		return anyOf(ofType("string"), b.reference(reflect.TypeFor[businessDays]()))
	case json.Unmarshaler:
		return &schema{}
	case *time.Weekday, encoding.TextUnmarshaler:
		return anyScalar()
	default:
		return nil
	}
}

// reference defines a struct once, since some hold themselves.
func (b *schemaBuilder) reference(t reflect.Type) *schema {
	name, ok := b.names[t]
	if !ok {
		name = NameFrom(t.Name(), "Options")
		if _, taken := b.definitions[name]; taken || name == "Task" {
			name += strconv.Itoa(len(b.names))
		}
		b.names[t], b.definitions[name] = name, nil
		definition := b.object(t)
		if f := shapeOf(t).shorthand; f != nil {
			short := b.of(f.typ, f.limits)
			if f.typ == valueType {
				short = anyOf(anyScalar(), ofType("array"))
			}
			definition = anyOf(definition, short)
		}
		b.definitions[name] = definition
	}
	return &schema{Ref: "#/definitions/" + name}
}

func (b *schemaBuilder) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	for _, f := range shapeOf(t).fields {
		s.Properties[f.key] = described(b.of(f.typ, f.limits), f.doc)
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}
