package pipeline

import (
	"encoding"
	"encoding/json"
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
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Not         *schema            `json:"not,omitempty"`
	If          *schema            `json:"if,omitempty"`
	Else        *schema            `json:"else,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
	// Shorthand tells a form which property is meant by a value that is written in place of the whole object.
	Shorthand string `json:"x-shorthand,omitempty"`
}

// Schema returns the JSON Schema of a pipeline file, for editors.
func Schema(kinds []Kind) []byte {
	b := newSchemaBuilder(kinds)
	tasks := b.tasks()
	root := b.object(reflect.TypeFor[Pipeline]())
	root.Properties["defaults"] = described(b.defaults(), "Fields for every task. A task's own value wins.")
	root.Properties["tasks"] = described(tasks, "The pipeline's tasks.")
	// Only beside sql_tasks may there be no tasks, or one with no type.
	typed := slices.DeleteFunc(slices.Clone(b.definitions["Task"].OneOf), func(choice *schema) bool { return choice.Not != nil })
	typed = append(typed, &schema{Required: []string{useKey}})
	root.If = &schema{Required: []string{sqlTasksKey}}
	root.Else = &schema{Required: []string{"tasks"}, Properties: map[string]*schema{"tasks": {Items: anyOf(typed...)}}}
	return b.document("Tideway pipeline", root)
}

// ProjectSchema returns the JSON Schema of project.yaml.
func ProjectSchema(kinds []Kind) []byte {
	b := newSchemaBuilder(kinds)
	return b.document("Tideway project", b.object(reflect.TypeFor[projectFile]()))
}

type schemaBuilder struct {
	kinds       []Kind
	definitions map[string]*schema
	names       map[reflect.Type]string
	// inTemplate is set for the tasks of a template, where an argument may stand for any value.
	inTemplate bool
}

// tasks describes a list of tasks and uses.
func (b *schemaBuilder) tasks() *schema {
	if b.definitions["Task"] == nil {
		task := b.object(reflect.TypeFor[Task]())
		task.Required = []string{"name"}
		for _, kind := range slices.Concat(b.kinds, builtinKinds) {
			options := b.of(kind.Options, limits{})
			if kind.Options.Kind() == reflect.Struct {
				options = anyOf(options, ofType("null"))
			}
			task.Properties[kind.Name] = described(options, kind.Doc)
			task.OneOf = append(task.OneOf, &schema{Required: []string{kind.Name}})
		}
		// One with no type adds its fields to the task of a file of sql_tasks.
		task.OneOf = append(task.OneOf, &schema{Not: anyOf(task.OneOf...)})
		b.definitions["Task"] = task
		b.definitions["Use"] = b.use()
	}
	return listOf(anyOf(&schema{Ref: "#/definitions/Task"}, &schema{Ref: "#/definitions/Use"}))
}

func (b *schemaBuilder) use() *schema {
	use := b.object(reflect.TypeFor[taskDefaults]())
	for _, key := range ownFields {
		delete(use.Properties, key)
	}
	use.Required = []string{"name", useKey}
	use.Properties[useKey] = described(anyScalar(), "The template whose tasks it stands for.")
	use.Properties[withKey] = described(b.of(reflect.TypeFor[Values](), limits{}), "The template's arguments.")
	use.Properties["foreach"] = described(
		b.of(reflect.TypeFor[repetition](), limits{}),
		"Uses the template once for each combination of values.",
	)
	return use
}

func (b *schemaBuilder) defaults() *schema {
	defaults := b.object(reflect.TypeFor[taskDefaults]())
	delete(defaults.Properties, "name")
	return defaults
}

// orReference also allows text that holds a reference, unless s takes any text.
func orReference(s *schema) *schema {
	if slices.Contains(s.Type, "string") && s.Pattern == "" {
		return s
	}
	return anyOf(s, &schema{Type: []string{"string"}, Pattern: `\$\{`})
}

func newSchemaBuilder(kinds []Kind) *schemaBuilder {
	return &schemaBuilder{kinds: kinds, definitions: map[string]*schema{}, names: map[reflect.Type]string{}}
}

func (b *schemaBuilder) document(title string, root *schema) []byte {
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", title, b.definitions
	root.Properties[schemaKey] = ofType("string")
	root.Patterns = map[string]*schema{"^" + ExtensionPrefix: {Description: "Anything; a place for YAML anchors."}}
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
	if b.inTemplate {
		return orReference(b.written(t, lim))
	}
	return b.written(t, lim)
}

// written describes a value that is written out.
func (b *schemaBuilder) written(t reflect.Type, lim limits) *schema {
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
	case *taskNodes:
		b.inTemplate = true
		defer func() { b.inTemplate = false }()
		return b.tasks()
	case *defaultsNode:
		b.special(reflect.TypeFor[taskNodes]()) // the definitions that both have must allow arguments
		return b.defaults()
	case *Crons:
		return listOf(ofType("string"))
	case *Schedule:
		return anyOf(ofType("string"), b.reference(t), &schema{Type: []string{"array"}, Items: ofType("string")})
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
		if _, taken := b.definitions[name]; taken || name == "Task" || name == "Use" {
			name += strconv.Itoa(len(b.names))
		}
		b.names[t], b.definitions[name] = name, nil
		definition := b.object(t)
		if f := shapeOf(t).shorthand; f != nil {
			short := b.of(f.typ, f.limits)
			if f.typ == valueType {
				short = anyOf(anyScalar(), ofType("array"))
			}
			definition.Shorthand = f.key
			definition = anyOf(definition, short)
		}
		b.definitions[name] = definition
	}
	return &schema{Ref: "#/definitions/" + name}
}

func (b *schemaBuilder) object(t reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	for _, f := range shapeOf(t).fields {
		property := b.of(f.typ, f.limits)
		if f.takesParams && !b.inTemplate {
			property = orReference(property)
		}
		s.Properties[f.key] = described(property, f.doc)
		if f.required && f.inherits == nil {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}
