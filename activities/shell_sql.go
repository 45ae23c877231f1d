package activities

import (
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// scriptReader follows a shell script without running it, to find the SQL that it gives to clients.
type scriptReader struct {
	*attempt
	// known holds the variables whose values can be told. Any other reads as ${name}, which SQL takes for a placeholder.
	known map[string]string
}

func (a *attempt) newScriptReader() scriptReader {
	r := scriptReader{a, map[string]string{}}
	environment, _ := a.environ() // the process has been given the same
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		r.known[name] = value
	}
	return r
}

// sqlInScript adds the SQL in a script that has succeeded to the attempt's evidence.
func (a *attempt) sqlInScript(source string) {
	mentions := func(client string) bool { return strings.Contains(source, client) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(sqlClients)), mentions) {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return // it is in another language
	}
	r, piped := a.newScriptReader(), map[*syntax.Stmt]*syntax.Stmt{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			r.assign(node)
		case *syntax.WordIter:
			delete(r.known, node.Name.Value)
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe {
				piped[node.Y] = node.X
			}
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok {
				for _, assign := range call.Assigns { // such as PGHOST, before the client
					if len(call.Args) > 0 {
						r.assign(assign)
					}
				}
				r.command(r.words(call), func() string { return cmp.Or(r.input(node), r.printed(piped[node])) })
			}
		}
		return true
	})
}

func (r scriptReader) assign(assign *syntax.Assign) {
	if assign.Name == nil || assign.Value == nil {
		return
	}
	value := r.word(assign.Value, expand.Literal)
	if assign.Append {
		value = r.known[assign.Name.Value] + value
	}
	r.known[assign.Name.Value] = value
}

func (r scriptReader) word(word *syntax.Word, as func(*expand.Config, *syntax.Word) (string, error)) string {
	text, _ := as(r.config(), word) // what cannot be told is left empty
	return text
}

func (r scriptReader) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if value, ok := r.known[name]; ok || name == "IFS" {
				return value
			}
			return "${" + name + "}"
		}),
		// $(cat <<EOF) and $(cat file) are the usual ways to keep SQL in a variable.
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			text := "${unknown}"
			if len(substitution.Stmts) == 1 {
				text = cmp.Or(r.printed(substitution.Stmts[0]), text)
			}
			_, err := out.Write([]byte(text))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
}

func (r scriptReader) words(call *syntax.CallExpr) []string {
	words, _ := expand.Fields(r.config(), call.Args...) // what cannot be told is left out
	return words
}

// input is what a statement's own redirections give it to read.
func (r scriptReader) input(statement *syntax.Stmt) string {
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
	return ""
}

// printed is the output of a plain echo or cat.
func (r scriptReader) printed(statement *syntax.Stmt) string {
	if statement == nil {
		return ""
	}
	var words []string
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		words = r.words(call)
	}
	switch {
	case len(words) > 1 && words[0] == "echo":
		return strings.TrimPrefix(strings.Join(words[1:], " "), "-e ")
	case len(words) == 2 && words[0] == "cat":
		return r.file(words[1])
	case len(words) == 1 && words[0] == "cat", statement.Cmd == nil:
		return r.input(statement)
	}
	return ""
}

// file reads a script, but not a dump.
func (r scriptReader) file(name string) string {
	if info, err := os.Stat(r.inDir(name)); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(r.inDir(name)) // without it, its lineage stays unknown
	return string(data)
}
