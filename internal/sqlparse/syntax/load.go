package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// load reads LOAD DATA, and Doris's LOAD LABEL with its several data descriptions.
func (p *Parser) load() Statement {
	p.keyword()
	if !p.acceptAny("DATA", "XML", "LABEL") {
		p.skipRest() // an extension or a library
		return nil
	}
	block := &Block{}
	next := &Insert{}
	for !p.atEnd() && !p.atNewStatement() {
		switch {
		case p.acceptAny("INPATH", "INFILE"):
			p.accept("(")
			next.FromFile = p.path()
		case p.accept("OVERWRITE"):
			next.Overwrite = true
		case p.key(1) == "INTO" && conflictWords[p.key(0)] != Refuse:
			next.Conflict = conflictWords[p.key(0)]
			p.advance()
		case p.accept("FROM", "TABLE"):
			next.Query = selectAll(Source{Table: p.tableName()})
		case p.accept("INTO", "TABLE"):
			next.Table = p.tableName()
			if p.at("PARTITION") {
				next.Partitions = p.partitionTerms()
				next.Partition = p.partition()
			}
			block.Statements, next = append(block.Statements, p.noted(next)), &Insert{}
		default:
			p.advance()
		}
	}
	if len(block.Statements) == 0 {
		p.expected("INTO TABLE")
	}
	return block
}

// copy reads COPY to or from a file, and COPY INTO.
func (p *Parser) copy() Statement {
	p.keyword()
	if p.at("FROM", "DATABASE") {
		p.skipRest()
		return &Call{}
	}
	if p.accept("INTO") {
		return p.copyInto()
	}
	p.accept("BINARY")
	ins := &Insert{}
	if p.at("(") {
		ins.Query = p.subquery()
	} else {
		ins.Table = p.tableName()
		if p.at("(") {
			ins.Columns = p.columnList()
		}
	}
	if ins.Query == nil && p.accept("FROM") {
		ins.FromFile = p.path()
		p.skipRest()
		return ins
	}
	p.expect("TO")
	out := &Insert{File: p.path(), Query: ins.Query}
	if out.Query == nil {
		out.Query = selectAll(Source{Table: ins.Table})
	}
	p.skipRest()
	return out
}

// path reads a file's name. It returns "" for STDIN, a program and the like.
func (p *Parser) path() string {
	if p.kind(0) == lex.String {
		return p.text()
	}
	return ""
}

func (p *Parser) copyInto() Statement {
	ins := &Insert{}
	unloads := p.kind(0) == lex.String || p.kind(0) == lex.Param
	if strings.HasPrefix(p.key(0), "@") {
		unloads, ins.File = true, p.stagePath()
	} else if unloads {
		ins.File = p.text()
	} else {
		ins.Table = p.tableName()
	}
	p.skipUntil(lex.Set{"FROM": true})
	p.expect("FROM")
	switch {
	case unloads && p.at("("):
		ins.Query = p.subquery()
	case unloads:
		ins.Query = selectAll(Source{Table: p.tableName()})
	case p.kind(0) == lex.String:
		ins.FromFile = p.text()
	case strings.HasPrefix(p.key(0), "@"):
		ins.FromFile = p.stagePath()
	case p.variant == lex.Snowflake && p.atSubquery(0):
		ins.Query = p.subquery()
	}
	p.skipRest()
	return ins
}

// export reads EXPORT TABLE, IMPORT TABLE and UNLOAD.
func (p *Parser) export() Statement {
	verb := p.key(0)
	p.keyword()
	p.accept("EXTERNAL")
	ins := &Insert{}
	switch {
	case verb == "UNLOAD" && p.atSubquery(0):
		ins.Query = p.subquery()
	case verb == "UNLOAD" && p.at("(") && p.kind(1) == lex.String && p.key(2) == ")":
		p.advance()
		quoted := p.quotedStatement()
		p.advance()
		ins.Query, _ = quoted.(*Query)
		if ins.Query == nil {
			p.skipRest()
			return quoted
		}
	case verb == "EXPORT" && p.accept("DATA"):
		p.skipUntil(lex.Set{"AS": true})
		p.expect("AS")
		return p.query()
	case !p.accept("TABLE"):
		p.skipRest()
		return &Call{} // a whole database
	case verb == "EXPORT":
		ins.Query = selectAll(Source{Table: p.tableName()})
	default:
		ins.Table = p.tableName()
		if p.at("PARTITION") {
			ins.Partitions = p.partitionTerms()
			ins.Partition = p.partition()
		}
	}
	p.skipUntil(transferWords)
	if p.accept("TO") {
		ins.File = p.path()
	} else if p.accept("FROM") {
		ins.FromFile = p.path()
	}
	p.skipRest()
	return ins
}

// routineLoad reads the rest of Doris's CREATE ROUTINE LOAD, which fills a table from Kafka.
func (p *Parser) routineLoad() Statement {
	job := p.name()
	p.expect("ON")
	ins := &Insert{Table: sibling(p.tableName(), job)}
	p.skipAll()
	return ins
}
