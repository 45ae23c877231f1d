// Package shell puts values into shell scripts so that they arrive byte for
// byte and never become code.
//
// A harmless value is written in place. Any other is assigned to a variable at
// the start of the first line and read from there, so the shell never parses
// it, and the script keeps its line numbers.
package shell

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Part is a stretch of a script: code, or a hole that may be given a value.
type Part struct {
	Text string
	Hole bool
}

// Script is a parsed script. Its holes go by their index among its parts.
type Script struct {
	parts []Part
	// masked is the script with a marker, which reads as a name, for each hole.
	masked   string
	prefix   string // of markers and variables; the script itself lacks it
	places   []place
	heredocs []*heredoc
	assigned map[string]bool
	maps     map[string]bool // variables declared with -A
	words    []string
}

// SyntaxError says where a script cannot be parsed.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d of the script: %s", e.Line, e.Message)
}

var shellName = regexp.MustCompile(`^((ba|da|a|k|mk|z)?sh[-0-9.]*|busybox)$`)

// Interpreter returns the program that a script's #! line names, or bash if it
// has none, and whether that program is a shell.
func Interpreter(script string) (name string, isShell bool) {
	line, ok := strings.CutPrefix(script, "#!")
	if !ok {
		return "bash", true
	}
	line, _, _ = strings.Cut(line, "\n")
	for _, word := range strings.Fields(line) {
		name = path.Base(word)
		if name != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			break
		}
	}
	return name, shellName.MatchString(name)
}

// Parse finds out what surrounds each hole. Its error is a *SyntaxError.
func Parse(parts []Part) (*Script, error) {
	s := &Script{parts: parts, places: make([]place, len(parts)), assigned: map[string]bool{}, maps: map[string]bool{}}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	s.prefix = "_tideway_"
	if strings.Contains(text.String(), s.prefix) {
		s.prefix = fmt.Sprintf("_tideway%.8x_", sha256.Sum256([]byte(text.String()))) // no text holds its own hash
	}
	var masked strings.Builder
	for i, part := range parts {
		if part.Hole {
			s.places[i].offset = masked.Len()
			masked.WriteString(s.marker(i))
		} else {
			masked.WriteString(part.Text)
		}
	}
	s.masked = masked.String()

	language := syntax.LangBash
	if name, _ := Interpreter(s.masked); name == "zsh" {
		language = syntax.LangZsh
	}
	file, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(s.masked), "")
	if problem, ok := errors.AsType[syntax.ParseError](err); ok {
		return nil, &SyntaxError{int(problem.Pos.Line()), problem.Text}
	} else if problem, ok := errors.AsType[syntax.LangError](err); ok {
		return nil, &SyntaxError{int(problem.Pos.Line()), "bash has no " + problem.Feature}
	} else if err != nil {
		return nil, &SyntaxError{1, err.Error()}
	}
	s.survey(file)
	return s, nil
}

func (s *Script) marker(hole int) string { return s.prefix + strconv.Itoa(hole) + "_" }

// cutMarker splits text around its first marker.
func (s *Script) cutMarker(text string) (before string, hole int, after string, found bool) {
	before, rest, found := strings.Cut(text, s.prefix)
	digits, after, _ := strings.Cut(rest, "_")
	hole, err := strconv.Atoi(digits)
	if !found || err != nil || hole < 0 || hole >= len(s.parts) {
		return text, 0, "", false
	}
	return before, hole, after, true
}

// Live reports whether a hole takes a value: it is neither in a comment nor
// escaped with a backslash.
func (s *Script) Live(hole int) bool { return s.places[hole].live }

// Misplaced returns why no value could go into a hole, or nil.
func (s *Script) Misplaced(hole int) error { return s.places[hole].err }

// Command returns the literal words of the command that holds a hole.
func (s *Script) Command(hole int) []string {
	if stmt := s.places[hole].stmt; stmt != nil {
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
			return literals(call.Args)
		}
	}
	return nil
}

// Assigns reports whether the script sets a variable.
func (s *Script) Assigns(name string) bool { return s.assigned[name] }

// Words returns the unquoted words of every command, such as programs and files.
func (s *Script) Words() []string { return s.words }

func literals(words []*syntax.Word) []string {
	return derive.Each(words, (*syntax.Word).Lit)
}

func (s *Script) survey(file *syntax.File) {
	var stack []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
			return true
		}
		stack = append(stack, node)
		switch node := node.(type) {
		case *syntax.Lit:
			s.locateAll(node.Value, stack)
		case *syntax.SglQuoted:
			s.locateAll(node.Value, stack)
		case *syntax.Redirect:
			if node.Hdoc != nil {
				s.heredocs = append(s.heredocs, s.newHeredoc(node, stack))
			}
		default:
			s.noteAssignments(node)
		}
		return true
	})
}

var arithmeticAssignments = []syntax.BinAritOperator{
	syntax.Assgn,
	syntax.AddAssgn,
	syntax.SubAssgn,
	syntax.MulAssgn,
	syntax.QuoAssgn,
	syntax.RemAssgn,
}

func (s *Script) noteAssignments(node syntax.Node) {
	noteWord := func(expr syntax.ArithmExpr) {
		if word, ok := expr.(*syntax.Word); ok {
			s.assigned[word.Lit()] = true
		}
	}
	switch node := node.(type) {
	case *syntax.CallExpr:
		words := literals(node.Args)
		s.words = append(s.words, words...)
		for _, name := range namesSetBy(words) {
			s.assigned[name] = true
		}
		// Before a command, an assignment reaches only that command's environment.
		for _, assign := range node.Assigns {
			if len(words) == 0 && assign.Name != nil {
				s.assigned[assign.Name.Value] = true
			}
		}
	case *syntax.DeclClause:
		isMap := hasFlag(node, "A")
		for _, assign := range node.Args {
			if assign.Name != nil {
				name := assign.Name.Value
				s.assigned[name] = s.assigned[name] || !assign.Naked
				s.maps[name] = s.maps[name] || isMap
			}
		}
	case *syntax.WordIter:
		s.assigned[node.Name.Value] = true
	case *syntax.BinaryArithm:
		if slices.Contains(arithmeticAssignments, node.Op) {
			noteWord(node.X)
		}
	case *syntax.UnaryArithm:
		if node.Op == syntax.Inc || node.Op == syntax.Dec {
			noteWord(node.X)
		}
	}
}

// namesSetBy returns the variables that a built-in command fills.
func namesSetBy(words []string) (names []string) {
	if len(words) < 2 {
		return nil
	}
	switch words[0] {
	case "read":
		for i, word := range words[1:] {
			if flag := words[i]; !strings.HasPrefix(flag, "-") || !strings.ContainsAny(flag[len(flag)-1:], "dinNptu") {
				names = append(names, word)
			}
		}
	case "mapfile", "readarray":
		return words[len(words)-1:]
	case "getopts":
		return words[2:min(3, len(words))]
	case "printf":
		if words[1] == "-v" {
			return words[2:min(3, len(words))]
		}
	}
	return names
}

// hasFlag reports whether declare, local or the like is given an option.
func hasFlag(decl *syntax.DeclClause, letter string) bool {
	for _, arg := range decl.Args {
		if arg.Name != nil || arg.Value == nil {
			break
		}
		if flags := arg.Value.Lit(); strings.HasPrefix(flags, "-") && strings.Contains(flags, letter) {
			return true
		}
	}
	return false
}
