package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/shell"
)

// Template is text in which the references are known apart from what only looks like one.
type Template []Piece

// Piece is literal text, or a reference as the format writes it.
type Piece struct {
	Text string
	Ref  bool
}

// Literal returns a template without references.
func Literal(text string) Template { return Template{{Text: text}} }

// Ref returns a template that is one reference.
func Ref(reference string) Template { return Template{{Text: reference, Ref: true}} }

// dollarSign is a parameter that stands for a $ just before a reference, where
// the $ itself would be an escape.
const dollarSign = "dollar_sign"

// String returns the template in the format's syntax.
func (t Template) String() string {
	return t.join(func(text string) string { return string(pipeline.Escape(text)) })
}

// join writes the references as they are, and each run of literal text through escape.
func (t Template) join(escape func(string) string) string {
	var out, literal strings.Builder
	flush := func() string {
		defer literal.Reset()
		if literal.Len() == 0 {
			return ""
		}
		return escape(literal.String())
	}
	for _, piece := range t {
		if !piece.Ref {
			literal.WriteString(piece.Text)
		} else if before, clashes := strings.CutSuffix(flush(), "$"); clashes {
			kept := strings.TrimRight(before, "$")
			out.WriteString(kept + strings.Repeat("${"+dollarSign+"|raw}", len(before)-len(kept)+1) + piece.Text)
		} else {
			out.WriteString(before + piece.Text)
		}
	}
	return out.String() + flush()
}

// Static returns the template's text, if it has no references.
func (t Template) Static() (string, bool) {
	var text strings.Builder
	for _, piece := range t {
		text.WriteString(piece.Text)
	}
	return text.String(), !slices.ContainsFunc(t, func(p Piece) bool { return p.Ref })
}

// Trimmed returns the template without the spaces at its ends.
func (t Template) Trimmed() Template {
	t = slices.Clone(t)
	if len(t) > 0 {
		t[0].Text = strings.TrimLeft(t[0].Text, " \t\n")
		t[len(t)-1].Text = strings.TrimRight(t[len(t)-1].Text, " \t\n")
	}
	return t
}

var plainWord = regexp.MustCompile(`^[\pL\pN_.,:/+@%=-]+$`)

// ShellWord returns the template as one word of a script.
func (t Template) ShellWord() string {
	if text, _ := t.Static(); text == "" {
		return "''"
	}
	return t.join(func(text string) string {
		if !plainWord.MatchString(text) {
			text = shell.Quote(text)
		}
		return string(pipeline.Escape(text))
	})
}

// ShellLine returns a line of a script that runs a program with these very arguments.
func ShellLine(args []Template) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg.ShellWord()
	}
	return strings.Join(words, " ")
}

// Args returns templates as a list of texts.
func Args(args []Template) List {
	list := make(List, len(args))
	for i, arg := range args {
		list[i] = Text(arg.String())
	}
	return list
}

// Output returns a reference to the first of some tasks' outputs that exists,
// and failing those, to the fallback if there is one. Each is "task:key".
func Output(outputs []string, fallback *string) string {
	filter := ""
	switch {
	case len(outputs) > 1:
		filter = "|default=" + Output(outputs[1:], fallback)
	case fallback == nil:
	case plainDefault.MatchString(*fallback):
		filter = "|default=" + *fallback
	case strings.Contains(*fallback, `"`):
		filter = "|default='" + *fallback + "'"
	default:
		filter = `|default="` + *fallback + `"`
	}
	return "${" + outputs[0] + filter + "}"
}

var plainDefault = regexp.MustCompile(`^(?:[^\s|{}"']|\$\{[^{}]*\})*$`)

// AllOf joins conditions with &&, and keeps the alternatives within each together.
func AllOf(tests ...string) string {
	return strings.Join(derive.Each(tests, func(test string) string {
		if len(tests) > 1 && strings.Contains(test, " || ") {
			return "(" + test + ")"
		}
		return test
	}), " && ")
}
