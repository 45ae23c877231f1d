package shell

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is what directly surrounds a hole.
type quoting uint8

const (
	bare quoting = iota
	singleQuotes
	dollarQuotes // $'...'
	doubleQuotes
	inHeredoc
	inExpansion // the word of ${name:-word} and the like
)

// place describes where a hole is.
type place struct {
	offset  int // in the masked script
	live    bool
	quoting quoting
	// splits is set where a list can give a word for each element.
	splits bool
	// integer is set where the shell evaluates even quoted text as arithmetic,
	// in which a[$(command)] runs the command.
	integer bool
	// grouped is set where parentheses may keep a minus sign from joining an operator.
	grouped bool
	heredoc *heredoc
	stmt    *syntax.Stmt
	err     error
}

var (
	errInName      = errors.New("it cannot be part of a variable's name")
	errInDelimiter = errors.New("it cannot be part of a here-document's delimiter")
	errInBackquote = errors.New("it cannot be in a quoted here-document between backquotes; use $( ) instead")

	numericTests = []syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}
)

// locateAll places the holes in text, which belongs to the last node of stack.
func (s *Script) locateAll(text string, stack []syntax.Node) {
	for {
		_, hole, after, found := s.cutMarker(text)
		if !found {
			return
		}
		s.locate(&s.places[hole], stack)
		text = after
	}
}

// locate reads the nodes around a hole, from the inside out to its statement.
func (s *Script) locate(p *place, stack []syntax.Node) {
	quote := func(q quoting) {
		if p.quoting == bare {
			p.quoting = q
		}
	}
	if leaf, ok := stack[len(stack)-1].(*syntax.SglQuoted); ok {
		p.quoting = singleQuotes
		if leaf.Dollar {
			p.quoting = dollarQuotes
		}
	}
	isKey := false // of a map, and so text whatever surrounds the lookup
	arithmetic := func(grouped bool) {
		if !isKey && !p.integer {
			p.integer, p.grouped = true, grouped
		}
	}
	for i := len(stack) - 2; p.stmt == nil && i >= 0; i-- {
		child := stack[i+1]
		switch parent := stack[i].(type) {
		case *syntax.Stmt:
			p.stmt = parent
		case *syntax.DblQuoted:
			quote(doubleQuotes)
		case *syntax.Redirect:
			if parent.Hdoc != nil && child == parent.Hdoc {
				quote(inHeredoc)
				p.heredoc = s.heredocOf(parent)
				if p.heredoc.quoted && p.heredoc.backquoted {
					p.err = errInBackquote
				}
			} else if parent.Op == syntax.Hdoc || parent.Op == syntax.DashHdoc {
				p.err = errInDelimiter
			}
		case *syntax.ParamExp:
			switch {
			case parent.Param != nil && child == parent.Param:
				if !parent.Short { // after $name, the marker merely looks like more of the name
					p.err = errInName
				}
			case child == parent.Index && parent.Param != nil && s.maps[parent.Param.Value]:
				quote(inExpansion)
				isKey = parent.Dollar.IsValid()
			case child == parent.Index, parent.Slice != nil:
				arithmetic(true)
			default:
				quote(inExpansion)
			}
		case *syntax.Assign:
			if child == parent.Index && (parent.Name == nil || !s.maps[parent.Name.Value]) {
				arithmetic(false)
			}
		case *syntax.ArrayElem:
			if array, ok := stack[i-2].(*syntax.Assign); child == parent.Index && (!ok || array.Name == nil || !s.maps[array.Name.Value]) {
				arithmetic(false)
			}
			p.splits = parent.Index == nil
		case *syntax.CallExpr, *syntax.WordIter:
			_, p.splits = child.(*syntax.Word)
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop:
			arithmetic(true)
		case *syntax.LetClause:
			arithmetic(false)
		case *syntax.BinaryTest:
			if slices.Contains(numericTests, parent.Op) {
				arithmetic(false)
			}
		case *syntax.DeclClause:
			if hasFlag(parent, "i") {
				arithmetic(false)
			}
		}
	}
	p.splits = p.splits && p.quoting == bare
	before := s.masked[:p.offset]
	escaped := (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1
	p.live = !escaped || p.quoting == singleQuotes || (p.heredoc != nil && p.heredoc.quoted)
}
