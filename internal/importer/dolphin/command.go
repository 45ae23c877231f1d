package dolphin

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// command is a call of an outside tool, in two forms: a task type's options,
// and the line that DolphinScheduler gives to bash. The line serves where only
// a shell can read an argument, or the type refuses an option.
type command struct {
	*taskWriter
	options    draft.Map
	line       []string
	needsShell bool
}

func (k *taskWriter) command(program string) *command {
	return &command{taskWriter: k, line: []string{program}}
}

// set adds an option that has a value. A flag that ends in = is joined to it.
func (c *command) set(key, flag, value string) {
	if value == "" {
		return
	}
	c.options.Set(key, draft.Text(c.scope.plain(value)))
	c.needsShell = c.needsShell || c.holds(value, "$`", map[string]bool{})
	if word := c.scope.template(value, pasted).String(); strings.HasSuffix(flag, "=") {
		c.line = append(c.line, flag+word)
	} else {
		c.line = append(c.line, strings.TrimSpace(flag+" "+word))
	}
}

// pass is set for one of the task's params.
func (c *command) pass(key, flag, param string) { c.set(key, flag, c.params.id(param)) }

// holds reports whether the parameters in a text have any of some characters in their values.
func (k *taskWriter) holds(text, characters string, seen map[string]bool) bool {
	for _, match := range parameterReference.FindAllStringSubmatch(text, -1) {
		if p, ok := k.lookup(match[1]); ok && !seen[p.name] {
			seen[p.name] = true
			if strings.ContainsAny(anyReference.ReplaceAllString(p.value, ""), characters) || k.holds(p.value, characters, seen) {
				return true
			}
		}
	}
	return false
}

// words adds arguments that are written as for a shell.
func (c *command) words(key, text string) {
	if text == "" {
		return
	}
	c.line = append(c.line, c.scope.template(text, asSource).String())
	args, plain := splitWords(c.scope.template(text, asText))
	c.needsShell = c.needsShell || !plain || c.holds(text, "$` \t\n'\"*", map[string]bool{})
	known, _ := c.options.Get(key).(draft.List)
	c.options.Add(key, append(known, draft.Args(args)...))
}

// marker stands for a reference while a shell's parser reads the text around it.
const marker = "\uE000"

// splitWords cuts text as a shell would, unless that has anything to expand.
func splitWords(t draft.Template) (args []draft.Template, plain bool) {
	var masked strings.Builder
	var refs draft.Template
	for _, piece := range t {
		if piece.Ref {
			refs, piece.Text = append(refs, piece), marker
		}
		masked.WriteString(piece.Text)
	}
	plain = strings.Count(masked.String(), marker) == len(refs)
	var words []*syntax.Word
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(masked.String())) {
		if err != nil {
			return nil, false
		}
		words = append(words, word)
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node.(type) {
			case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
			default:
				plain = false
			}
			return plain
		})
		for _, part := range word.Parts {
			if bare, ok := part.(*syntax.Lit); ok && expanded.MatchString(bare.Value) {
				plain = false
			}
		}
	}
	if !plain {
		return nil, false
	}
	fields, err := expand.Fields(&expand.Config{}, words...)
	for _, field := range fields {
		var arg draft.Template
		for i, text := range strings.Split(field, marker) {
			if i > 0 {
				arg, refs = append(arg, refs[0]), refs[1:]
			}
			arg = append(arg, draft.Piece{Text: text})
		}
		args = append(args, arg)
	}
	return args, err == nil
}

// expanded matches bare text that a shell may turn into others.
var expanded = regexp.MustCompile(`^~|/\*|\*\.|\{`)

func (c *command) finish(kind string, first ...string) {
	c.out.Do("shell", draft.Text(strings.Join(c.line, " ")))
	if !c.needsShell {
		c.out.Prefer(kind, c.options.Pruned(first...))
	} else {
		c.Notef(draft.Approximated, c.at, "it is a shell task, not a %s task, since only a shell can read its arguments", kind)
	}
}

// finishScript is finish for a tool that is given a script, which only the task type can do.
func (c *command) finishScript(kind string) {
	c.out.Do(kind, c.options.Pruned())
	if c.needsShell {
		c.Failf(c.out, "only a shell can read its arguments: %s", strings.Join(c.line, " "))
	}
}
