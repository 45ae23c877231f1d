package tasks

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for text that cannot be told without running the script.
const unknown = "${unknown}"

func (r scriptReader) set(name, value string) {
	r.known[name], r.assigned[name], r.written[name] = value, true, true
}

func (r scriptReader) forget(names ...string) {
	for _, name := range names {
		r.set(name, "${"+name+"}")
	}
}

func (r scriptReader) value(name string) string {
	switch value, ok := r.known[name]; {
	case name == "IFS" && (!ok || strings.Contains(value, "${")):
		return "" // the default
	case ok && name != "unknown":
		return value
	}
	return "${" + name + "}"
}

func (r scriptReader) word(word *syntax.Word, as func(*expand.Config, *syntax.Word) (string, error)) string {
	if word == nil {
		return ""
	}
	text, err := as(r.config(), &syntax.Word{Parts: r.guarded(word.Parts)})
	if err != nil {
		return unknown
	}
	return text
}

func (r scriptReader) words(written []*syntax.Word) (words []string) {
	for _, word := range written {
		fields, err := expand.Fields(r.config(), &syntax.Word{Parts: r.guarded(word.Parts)})
		if err != nil {
			fields = []string{unknown}
		}
		words = append(words, fields...)
	}
	return words
}

// guarded replaces the parts that would make a name out of a placeholder's own text, as ${day:4:2} would.
func (r scriptReader) guarded(parts []syntax.WordPart) []syntax.WordPart {
	parts = slices.Clone(parts)
	for i, part := range parts {
		computed := false
		switch part := part.(type) {
		case *syntax.DblQuoted:
			parts[i] = &syntax.DblQuoted{Dollar: part.Dollar, Parts: r.guarded(part.Parts)}
		case *syntax.ArithmExp:
			computed = true
		case *syntax.ParamExp:
			plain := part.Exp == nil && part.Slice == nil && part.Repl == nil && part.Index == nil && !part.Length && !part.Excl
			computed = !plain && r.dependsOnUnknown(part)
		}
		if computed {
			parts[i] = &syntax.ParamExp{Param: &syntax.Lit{Value: "unknown"}}
		}
	}
	return parts
}

func (r scriptReader) dependsOnUnknown(part syntax.WordPart) bool {
	for node := range syntax.Preorder(part) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ArithmExp:
			return true
		case *syntax.ParamExp:
			if node.Param == nil || strings.Contains(r.value(node.Param.Value), "${") {
				return true
			}
		}
	}
	return false
}

func (r scriptReader) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(r.value),
		// $(cat <<EOF) and $(cat file) are the usual ways to keep SQL in a variable.
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			text := unknown
			if len(substitution.Stmts) == 1 {
				text = r.printed(substitution.Stmts[0])
			}
			_, err := out.Write([]byte(text))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
}

// standardInput is a statement's standard input, or empty if it is given none.
func (r scriptReader) standardInput(statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil && redirect.Word.Lit() == "": // its quoted mark keeps it as it is
			return redirect.Hdoc.Lit()
		case redirect.Hdoc != nil:
			return r.word(redirect.Hdoc, expand.Document)
		case redirect.Op == syntax.WordHdoc:
			return r.word(redirect.Word, expand.Literal)
		case redirect.Op == syntax.RdrIn:
			return r.file(r.word(redirect.Word, expand.Literal))
		}
	}
	if before := r.piped[statement]; before != nil {
		return r.printed(before)
	}
	return ""
}

// printed is the output of a plain echo or cat.
func (r scriptReader) printed(statement *syntax.Stmt) string {
	var words []string
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		words = r.words(call.Args)
	}
	switch {
	case len(words) > 1 && words[0] == "echo":
		return strings.TrimPrefix(strings.Join(words[1:], " "), "-e ")
	case len(words) == 2 && words[0] == "cat":
		return r.file(words[1])
	case len(words) == 1 && words[0] == "cat", statement.Cmd == nil:
		return cmp.Or(r.standardInput(statement), unknown)
	}
	return unknown
}

func (r scriptReader) locate(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return r.value("PWD") + "/" + name
}

// file reads a script, but not a dump.
func (r scriptReader) file(name string) string {
	info, err := os.Stat(r.locate(name))
	if err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return unknown
	}
	data, err := os.ReadFile(r.locate(name))
	if err != nil {
		return unknown
	}
	return string(data)
}
