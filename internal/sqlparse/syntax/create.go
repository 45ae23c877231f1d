package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	routineKinds = lex.NewSet("PROCEDURE PROC")
	// otherKinds are objects whose creation moves no data.
	otherKinds = lex.NewSet(`INDEX DATABASE SCHEMA NAMESPACE CATALOG FUNCTION MACRO TRIGGER EVENT RULE SEQUENCE TYPE DOMAIN EXTENSION
		USER ROLE GROUP POLICY SERVER TABLESPACE PUBLICATION SUBSCRIPTION STATISTICS AGGREGATE OPERATOR CAST COLLATION LANGUAGE SECRET
		DICTIONARY RESOURCE ROUTINE REPOSITORY SYNONYM PACKAGE STAGE VOLUME CONNECTION QUOTA PROFILE COLLECTION WRAPPER SEARCH FILE
		TASK JOB PIPE STREAM WAREHOUSE TAG WIDGET VARIABLE CONVERSION METHOD INTEGRATION SHARE ENCRYPTKEY SQL_BLOCK_RULE ANALYZE
 POOL MONITOR APPLICATION STREAMLIT LOGIN`)
	constraintWords = lex.NewSet("CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK KEY INDEX FULLTEXT SPATIAL EXCLUDE PROJECTION PERIOD WATERMARK")
	columnOptions   = lex.NewSet("COMMENT NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK AS GENERATED")
)

func (p *Parser) create() Statement {
	c, start := &Create{Replaces: p.at("REPLACE")}, p.pos
	p.keyword()
	for !p.at("TABLE") && !p.at("VIEW") {
		switch key := p.key(0); {
		case routineKinds[key], key == "FUNCTION" && (p.dialect == lex.Postgres || p.dialect == lex.MySQL) && !p.procedural:
			return p.procedure()
		case p.accept("ROUTINE", "LOAD"):
			return p.routineLoad()
		case otherKinds[key]:
			return p.otherObject()
		case p.atEnd(), key == "AS", key == "SELECT":
			p.expected("TABLE or VIEW")
		case key == "TEMP", key == "TEMPORARY", key == "VOLATILE":
			c.Temporary = true
		case key == "MATERIALIZED":
			c.Materialized = true
		case key == "REPLACE":
			c.Replaces = true
		}
		if p.kind(0) == lex.Word && p.key(-1) != "=" {
			p.keyword()
		} else {
			p.skip()
		}
	}
	if p.at("TABLE", "FUNCTION") && p.isName(2) && p.key(2) != "AS" {
		p.keyword()
		return p.otherObject()
	}
	recursive := p.key(-1) == "RECURSIVE"
	c.View = p.at("VIEW")
	p.keyword()
	c.IfNotExists = p.accept("IF", "NOT", "EXISTS")
	var target Source
	p.targetName(&target)
	c.Table = target.Table
	p.definition(c)
	c.Text = p.textFrom(start)
	if c.Table == nil {
		return &Insert{File: target.File, Query: c.Query}
	}
	if recursive && c.Query != nil {
		self := CTE{Name: c.Table.Last(), Query: c.Query}
		for _, column := range c.Columns {
			self.Columns = append(self.Columns, column.Name)
		}
		c.Query = selectAll(Source{Table: Name{self.Name}})
		c.Query.With = &With{Recursive: true, Tables: []CTE{self}}
	}
	return c
}

// skipDefinition passes the rest of the text. The splitter has already decided
// that any semicolons in it belong to a body.
func (p *Parser) skipDefinition() {
	if p.procedural || p.at("INDEX") || p.at("DATABASE") || p.at("SCHEMA") {
		p.skipRest()
		return
	}
	p.pos = len(p.tokens) - 1
}

// cache reads Spark's CACHE TABLE, which with a query makes a temporary view.
func (p *Parser) cache() Statement {
	p.keyword()
	p.accept("LAZY")
	if !p.accept("TABLE") {
		p.skipAll()
		return nil
	}
	c := &Create{Table: p.tableName(), View: true, Temporary: true}
	p.definition(c)
	if c.Query == nil {
		return nil
	}
	return c
}

// definition reads what follows the name of a table or view. Every engine has
// options of its own, so it passes all that it does not know.
func (p *Parser) definition(c *Create) {
	if p.accept("ON", "CLUSTER") {
		p.skip()
	}
	if p.at("(") && !p.atSubquery(0) {
		p.parenList(func() { p.element(c) })
	}
	for !p.atEnd() {
		switch {
		case p.at("AS") && (p.atQuery(1) || p.key(1) == "(" && p.key(2) == "("):
			p.keyword()
			fallthrough
		case p.at("SELECT"), p.atSubquery(0), p.at("WITH") && p.ahead(p.atCTE):
			c.Query = p.query()
			c.Empty = p.at("WITH", "NO", "DATA")
			p.afterDefinition()
			return
		case c.View && p.at("TO") && p.key(1) != "DISK" && p.key(1) != "VOLUME":
			p.keyword()
			c.To = p.tableName()
		case p.atNewStatement():
			return
		case p.accept("AS", "EXECUTE"):
			p.fail("the query of a prepared statement is not known")
		case p.at("AS") && p.isName(1) && p.dialect == lex.ClickHouse && p.key(2) != "(", p.at("LIKE") && p.isName(1):
			p.keyword()
			if !p.acceptAny("PARQUET", "ORC", "FILE") {
				c.Like = append(c.Like, p.tableName())
			}
		case p.accept("CLONE"), p.variant == lex.BigQuery && p.accept("COPY"):
			p.accept("AS")
			original := Source{Table: p.tableName()}
			p.sourceHint(&original)
			c.Query = selectAll(original)
		case p.accept("PARTITION", "OF"), p.accept("INHERITS"):
			c.Inherits = true
		case p.at("PARTITIONED", "BY", "("):
			p.pos += 2
			p.partitionColumns(c)
		case p.at("LOCATION") && p.kind(1) == lex.String:
			p.keyword()
			c.Location = p.text()
		case p.at("OPTIONS", "(") && c.Location == "":
			c.Location = p.pathOption()
			c.Connector = c.Location == ""
			p.keyword()
		case p.at("WITH", "("):
			p.keyword()
			start := p.token(0).Start
			p.skip()
			c.Connector = strings.Contains(p.upper[start:p.token(-1).End], "'CONNECTOR'")
		case p.at("AS") && p.key(-1) != "STORED" && p.key(-1) != "DEFINED" && p.key(-1) != "FORMAT" && p.dialect != lex.ClickHouse:
			p.advance()
			p.expected("a query")
		case p.at("FROM") && p.key(1) != "(":
			p.unexpected()
		default:
			p.skip()
		}
	}
}

var definitionSuffixes = lex.NewSet("WITH WITHOUT DISTRIBUTED COMMENT ON PRIMARY UNIQUE")

// afterDefinition passes options such as WITH NO DATA, which follow the query.
func (p *Parser) afterDefinition() {
	if definitionSuffixes[p.key(0)] {
		p.skipRest()
	}
}

// element reads a column or a constraint.
func (p *Parser) element(c *Create) {
	switch {
	case p.accept("LIKE"):
		c.Like = append(c.Like, p.tableName())
	case !p.atConstraint():
		c.Columns = append(c.Columns, p.columnDef())
	}
	p.skipUntil(entryEnd)
}

// atConstraint tells KEY idx (a) from a column called key.
func (p *Parser) atConstraint() bool {
	switch key, next := p.key(0), p.key(1); {
	case !constraintWords[key], next == ",", next == ")":
		return false
	case key == "KEY", key == "INDEX", key == "PROJECTION":
		listed := p.key(2) == "(" && p.isName(3) && !genericTypes[next] && next != "NULLABLE" && next != "LOWCARDINALITY"
		return next == "(" || listed || p.key(2) == "USING" || p.key(3) == "TYPE"
	case key == "PERIOD", key == "WATERMARK":
		return next == "FOR"
	}
	return true
}

func (p *Parser) columnDef() ColumnDef {
	column := ColumnDef{Name: p.name().Last()}
	if start := p.pos; !columnOptions[p.key(0)] {
		p.skipType()
		column.Type = p.textFrom(start)
	}
	return column
}

// partitionColumns reads PARTITIONED BY. Only an entry with a type is a further column.
func (p *Parser) partitionColumns(c *Create) {
	p.parenList(func() {
		if p.isName(0) && p.isName(1) {
			c.Partitions = append(c.Partitions, p.columnDef())
		}
		p.skipUntil(entryEnd)
	})
}
