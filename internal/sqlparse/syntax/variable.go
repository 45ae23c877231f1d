package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var beforeAssignment = lex.NewSet("SET VAR VARIABLE DECLARE ,")

// atUserVariable reports whether @name comes next.
func (p *Parser) atUserVariable() bool {
	return p.kind(0) == lex.Param && strings.HasPrefix(p.key(0), "@") && !strings.HasPrefix(p.key(0), "@@")
}

// variable reads the name of a variable that is given a value.
func (p *Parser) variable() Variable {
	return Variable{Name: Ident{Text: p.text()}, Conditional: p.procedural}
}

// variableAssignment reads "variable [type] = value", if that comes next, as the query that it amounts to.
func (p *Parser) variableAssignment() Statement {
	if !p.atUserVariable() && (p.kind(0) != lex.Word || !p.isVariable(Ident{Text: p.key(0)})) {
		return nil
	}
	before := *p
	item, assigns := Item{Assigns: p.variable()}, false
	err := attempt(func() {
		p.accept("AS")
		if !p.at("DEFAULT") {
			p.skipType()
		}
		assigns = p.acceptAny("=", ":=", "DEFAULT")
		if assigns {
			item.Expr = p.expr()
		}
	})
	if err != nil || !assigns {
		*p = before
		return nil
	}
	return &Query{Body: &Select{Items: []Item{item}}}
}

// setting reads SET, of which only variables and subqueries matter.
func (p *Parser) setting() Statement {
	p.noteText()
	block := &Block{}
	// Hive and Spark keep a setting as text.
	evaluated := !p.dialect.Has(lex.Variables) || p.key(1) == "VAR" || p.key(1) == "VARIABLE"
	for p.keyword(); !p.atEnd() && !p.atNewStatement(); {
		var s Statement
		if evaluated && beforeAssignment[p.key(-1)] {
			s = p.variableAssignment()
		}
		switch {
		case s != nil:
			block.Statements = append(block.Statements, s)
		case evaluated && p.at("(", "SELECT"):
			block.Statements = append(block.Statements, p.subquery())
		default:
			p.advance()
		}
	}
	return block
}
