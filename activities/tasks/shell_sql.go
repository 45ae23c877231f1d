package tasks

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/activities"
)

// scriptReader follows a shell script without running it, to find the SQL that it gives to clients.
type scriptReader struct {
	*activities.Attempt
	*scriptParts
	// known holds the variables' values. One that cannot be told reads as ${name}, which lineage takes for a placeholder.
	known map[string]string
	// assigned lists the variables that the present branch has changed.
	assigned map[string]bool
	// assignmentsOnly is set while a loop is read only to learn what it assigns.
	assignmentsOnly bool
}

// scriptParts is what all the branches of a script share.
type scriptParts struct {
	functions map[string]*syntax.Stmt
	piped     map[*syntax.Stmt]*syntax.Stmt
	written   map[string]bool // the variables that any of them has assigned
	// entries is how many more turns of loops, calls and sourced files may be followed.
	entries int
}

const maxEntries = 2000

// addShellLineage adds the SQL in a script that has succeeded to the attempt's evidence.
func addShellLineage(a *activities.Attempt, source string) {
	mentions := func(client string) bool { return strings.Contains(source, client) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(sqlClients)), mentions) {
		return
	}
	parts := &scriptParts{map[string]*syntax.Stmt{}, map[*syntax.Stmt]*syntax.Stmt{}, map[string]bool{}, maxEntries}
	r := scriptReader{Attempt: a, scriptParts: parts, known: map[string]string{}, assigned: map[string]bool{}}
	environment, _ := a.Environ() // the process has been given the same
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		r.known[name] = value
	}
	r.read(source)
	if parts.entries < 0 {
		a.Evidence.Gaps = append(a.Evidence.Gaps, "the script has too many loops and calls to follow")
	}
}

// read follows a script, unless it is in another language.
func (r scriptReader) read(source string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err == nil {
		r.follow(file.Stmts...)
	}
	return err == nil
}

func (r scriptReader) follow(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		syntax.Walk(statement, r.visit)
	}
}

// fork gives a reader whose assignments are its own.
func (r scriptReader) fork() scriptReader {
	r.known, r.assigned = maps.Clone(r.known), map[string]bool{}
	return r
}

// maybe follows statements that may not run, with some more variables. What they assign is not known after them.
func (r scriptReader) maybe(variables map[string]string, statements ...*syntax.Stmt) {
	branch := r.fork()
	maps.Copy(branch.known, variables)
	branch.follow(statements...)
	r.forget(slices.Collect(maps.Keys(branch.assigned))...)
}

// repeat follows a loop, in which a turn may see what the one before has assigned.
func (r scriptReader) repeat(turns []map[string]string, body ...*syntax.Stmt) {
	scout := r
	scout.assignmentsOnly = true
	scout.maybe(nil, body...)
	for _, variables := range turns {
		if !r.assignmentsOnly && r.enter() {
			r.maybe(variables, body...)
		}
	}
}

func (r scriptReader) enter() bool {
	r.entries--
	return r.entries >= 0
}

func (r scriptReader) visit(node syntax.Node) (deeper bool) {
	switch node := node.(type) {
	case *syntax.IfClause:
		r.follow(node.Cond...)
		r.maybe(nil, node.Then...)
		if node.Else != nil {
			r.maybe(nil, &syntax.Stmt{Cmd: node.Else})
		}
	case *syntax.CaseItem:
		r.maybe(nil, node.Stmts...)
	case *syntax.WhileClause:
		r.repeat(oneTurn, slices.Concat(node.Cond, node.Do)...)
	case *syntax.ForClause:
		syntax.Walk(node.Loop, r.visit)
		r.repeat(r.turns(node), node.Do...)
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
			r.follow(node.X)
			r.maybe(nil, node.Y)
		} else {
			r.piped[node.Y] = node.X
			r.fork().follow(node.X)
			r.fork().follow(node.Y)
		}
	case *syntax.Subshell:
		r.fork().follow(node.Stmts...)
	case *syntax.CmdSubst:
		r.fork().follow(node.Stmts...)
	case *syntax.FuncDecl:
		if node.Name != nil {
			r.functions[node.Name.Value] = node.Body
		}
	case *syntax.ArithmCmd, *syntax.ArithmExp, *syntax.LetClause, *syntax.CStyleLoop:
		for inner := range syntax.Preorder(node) {
			if name, ok := inner.(*syntax.Lit); ok && syntax.ValidName(name.Value) {
				r.forget(name.Value)
			}
		}
	case *syntax.Assign:
		r.assign(node)
	case *syntax.Stmt:
		call, ok := node.Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		r.call(node, call)
	default:
		return true
	}
	return false
}

var oneTurn = []map[string]string{nil}

// turns gives a loop's variable each of its values, as far as they can be told.
func (r scriptReader) turns(loop *syntax.ForClause) (turns []map[string]string) {
	list, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		return oneTurn
	}
	values := r.words(list.Items)
	r.forget(list.Name.Value)
	if !list.InPos.IsValid() || loop.Select {
		return oneTurn
	}
	for _, value := range values {
		if strings.ContainsAny(value, "*?[") && !strings.Contains(value, " ") { // the names of files
			return oneTurn
		}
		turns = append(turns, map[string]string{list.Name.Value: value})
	}
	return turns
}

func (r scriptReader) assign(assign *syntax.Assign) {
	if assign.Value != nil {
		syntax.Walk(assign.Value, r.visit)
	}
	switch {
	case assign.Name == nil, assign.Naked:
	case assign.Array != nil, assign.Index != nil:
		r.forget(assign.Name.Value)
	case assign.Append:
		r.set(assign.Name.Value, r.value(assign.Name.Value)+r.word(assign.Value, expand.Literal))
	default:
		r.set(assign.Name.Value, r.word(assign.Value, expand.Literal))
	}
}

func (r scriptReader) call(statement *syntax.Stmt, call *syntax.CallExpr) {
	for _, word := range call.Args {
		syntax.Walk(word, r.visit)
	}
	for _, redirect := range statement.Redirs {
		syntax.Walk(redirect, r.visit)
	}
	words := r.words(call.Args)
	if len(words) == 0 {
		return
	}
	client := r
	if len(call.Assigns) > 0 { // such as PGHOST, for this command alone
		client = r.fork()
	}
	for _, assign := range call.Assigns {
		client.assign(assign)
	}
	r.callFunctions(words)
	if !r.assignmentsOnly {
		client.command(words, func() string { return r.standardInput(statement) })
	}
	r.builtin(words[0], words[1:])
}

// callFunctions follows the script's functions that a command names, itself or through a wrapper that retries.
func (r scriptReader) callFunctions(words []string) {
	for at, word := range words {
		body := r.functions[word]
		if body == nil || !r.enter() {
			continue
		}
		arguments := map[string]string{}
		for n := 1; n <= maxArguments; n++ {
			arguments[strconv.Itoa(n)] = unknown
			if at+n < len(words) {
				arguments[strconv.Itoa(n)] = words[at+n]
			}
		}
		delete(r.functions, word) // a call of itself adds nothing
		r.maybe(arguments, body)
		r.functions[word] = body
	}
}

const maxArguments = 9

// builtin takes in what a command of the shell's own does to variables.
func (r scriptReader) builtin(name string, args []string) {
	switch name {
	case "read", "unset", "getopts", "mapfile", "readarray":
		r.forget(args...)
	case "printf":
		if len(args) > 1 && args[0] == "-v" {
			r.forget(args[1])
		}
	case "shift", "set":
		for n := 1; n <= maxArguments && (name == "shift" || slices.Contains(args, "--")); n++ {
			r.forget(strconv.Itoa(n))
		}
	case "cd", "pushd", "popd":
		if len(args) == 1 && !strings.HasPrefix(args[0], "-") {
			r.set("PWD", r.locate(args[0]))
		} else {
			r.forget("PWD")
		}
	case "source", ".", "eval":
		text := strings.Join(args, " ")
		if name != "eval" && len(args) > 0 {
			text = r.file(args[0])
		}
		if !r.enter() || strings.HasPrefix(text, "${") || !r.read(text) {
			r.forget(append(slices.Collect(maps.Keys(r.written)), "PGHOST", "PGDATABASE", "MYSQL_HOST")...)
		}
	}
}
