package dolphin

import (
	"regexp"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// scope translates texts as one task or workflow sees them.
type scope struct {
	*workflowWriter
	// lookup finds a parameter. One whose value is not known on import has its own reference for a value.
	lookup func(name string) (parameter, bool)
	at     draft.Origin
	// own, if set, is the parameter being defined, and outer what its name means in its own value.
	own, outer string
}

var (
	parameterReference = regexp.MustCompile(`[$!]\{([^{}$\n]+)\}`)
	anyReference       = regexp.MustCompile(`\$\{([^{}$\n]+)\}|\$\[([^\]\n]+)\]|\$\{`)

	systemValues = map[string]string{
		"system.biz.date": "system.biz.date", "system.biz.curdate": "system.biz.curdate", "system.datetime": "system.datetime",
		"system.workflow.instance.id": "run.id", "system.workflow.definition.name": "run.pipeline",
		"system.task.definition.name": "task.name", "system.project.name": "run.project",
	}
)

// placement says how a value goes into a text.
type placement uint8

const (
	asText   placement = iota
	pasted             // with |raw
	asSource           // pasted, into a language that has a ${name} of its own
)

func (s scope) plain(text string) string { return s.template(text, asText).String() }

// definitionOf translates a parameter's value. DolphinScheduler pastes other
// parameters into it as text, so they stay code wherever the whole is pasted.
func (s scope) definitionOf(text string) string {
	if anyReference.FindString(text) == text {
		return s.plain(text)
	}
	return s.template(text, pasted).String()
}

func (s scope) template(text string, how placement) (out draft.Template) {
	done := 0
	for _, match := range anyReference.FindAllStringSubmatchIndex(text, -1) {
		out = append(out, draft.Piece{Text: text[done:match[0]]})
		written, ok := text[match[0]:match[1]], false
		var pieces draft.Template
		if match[2] >= 0 {
			pieces, ok = s.reference(text[match[2]:match[3]], how)
		} else if match[4] >= 0 {
			pieces, ok = s.bracket(text[match[4]:match[5]], how), true
		}
		if !ok {
			afterDollar := strings.HasSuffix(text[:match[0]], "$")
			pieces = draft.Template{{Text: written, Ref: how == asSource && !afterDollar && !s.wouldClaim(text[match[0]+2:])}}
			s.noteUnknown(written, text, how)
		}
		out, done = append(out, pieces...), match[1]
	}
	return append(out, draft.Piece{Text: text[done:]})
}

func (s scope) reference(name string, how placement) (draft.Template, bool) {
	filter := ""
	if how != asText {
		filter = "|raw"
	}
	if name == s.own {
		return draft.Ref(s.outer), s.outer != ""
	} else if _, ok := s.lookup(name); ok {
		return draft.Ref("${" + s.paramNames.Of(name, s.at) + filter + "}"), true
	}
	switch ours := systemValues[name]; {
	case ours == name:
		s.readsClock = true
	case ours == "run.id":
		s.Notef(draft.Approximated, s.at, "${%s} is now ${run.id}, which is not a number", name)
	case name == "system.task.instance.id":
		s.Notef(draft.Approximated, s.at, "${%s} is now made of the run's id, the task's name and the attempt, and is not a number", name)
		return draft.Ref(strings.ReplaceAll("${run.id}-${task.name}-${task.attempt}", "}", filter+"}")), true
	case name == "system.task.execute.path":
		s.Notef(draft.Approximated, s.at, "${%s} is now ., the folder that all the run's tasks start in", name)
		return draft.Literal("."), true
	case name == "system.workflow.definition.code":
		return draft.Literal(s.code), true
	case name == "system.project.code":
		return draft.Literal(s.definition.text("projectCode")), true
	case ours == "":
		return nil, false
	}
	return draft.Ref("${" + systemValues[name] + filter + "}"), true
}

// bracket translates $[body], in which DolphinScheduler replaces parameters first.
func (s scope) bracket(body string, how placement) draft.Template {
	expression := parameterReference.ReplaceAllStringFunc(body, func(ref string) string {
		if p, ok := s.lookup(ref[2 : len(ref)-1]); ok {
			return p.value
		}
		return ref
	})
	if _, isClock, _ := calendar.Expand(expression, time.Unix(0, 0)); !isClock {
		return append(append(draft.Template{{Text: "$[", Ref: how == asSource}}, s.template(body, how)...), draft.Piece{Text: "]"})
	} else if expression != body {
		s.Notef(draft.Approximated, s.at, "$[%s] is now $[%s], and no longer follows the parameters in it", body, expression)
	}
	s.readsClock = true
	return draft.Ref("$[" + expression + "]")
}

var leadingName = regexp.MustCompile(`^ *([\pL\pM\pN_.-]*)(:?)`)

// wouldClaim reports whether the format might take the ${ before some source code for its own.
func (s scope) wouldClaim(code string) bool {
	match := leadingName.FindStringSubmatch(code)
	name, _, _ := strings.Cut(match[1], "-")
	if match[2] == ":" {
		return s.names.Has(match[1]) || name == "secret" || name == "conn" || name == "item" || name == "prev"
	}
	return pipeline.ReservedParamName(name) || strings.Contains(name, ".") ||
		(s.paramNames.Has(name) && strings.HasPrefix(code[len(match[0]):], "|"))
}

var likelyParameter = regexp.MustCompile(`^\$\{([\pL_][\pL\pN_.-]*)\}$`)

// noteUnknown reports a name that may be a parameter of the project or of a
// launch, neither of which an export has. A script's own variables are not.
func (s scope) noteUnknown(written, text string, how placement) {
	match := likelyParameter.FindStringSubmatch(written)
	if match == nil {
		return
	}
	name := match[1]
	if how == asSource &&
		(name == strings.ToUpper(name) || strings.Contains(text, name+"=") || strings.Contains(text, "for "+name+" ") || strings.Contains(text, "read "+name)) {
		return
	}
	s.Mapping.Section("params").Set(name, draft.Null{})
	s.Notef(
		draft.Placeholder,
		s.at,
		"the export does not define %s, so it stays as written; if it is a parameter of the project, %s",
		written,
		fillIn("params", name),
	)
}
