package syntax

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	// reserved words are never names without quotes, except after a dot or AS.
	reserved = lex.NewSet("SELECT FROM WHERE HAVING UNION INTERSECT JOIN ON INTO AS AND OR WHEN THEN ELSE USING")
	// clauseWords start a clause, or are an alias when nothing of a clause follows.
	clauseWords = lex.NewSet(`GROUP ORDER LIMIT OFFSET FETCH FOR WINDOW QUALIFY EXCEPT MINUS SORT CLUSTER DISTRIBUTE
		CONNECT START LATERAL LEFT RIGHT FULL INNER CROSS OUTER NATURAL SEMI ANTI ASOF POSITIONAL PASTE GLOBAL ANY ALL ARRAY
		STRAIGHT_JOIN PREWHERE SETTINGS FORMAT SAMPLE TABLESAMPLE PIVOT UNPIVOT MATCH_RECOGNIZE WITH SET VALUES RETURNING
		OUTPUT USE FORCE IGNORE INDEXED NOT PARTITION LOCK OPTION DISTRIBUTED INSERT UPDATE DELETE MERGE CREATE DROP ALTER
		TRUNCATE COMMIT LOOP END IN LIKE IS BETWEEN CASE DECLARE BEGIN IF WHILE EXEC`)
	// softWords are the clause words that people most often choose for an alias.
	softWords          = lex.NewSet("START OUTPUT FORMAT SAMPLE SETTINGS OPTION WINDOW SORT CLUSTER")
	partitionDecorator = regexp.MustCompile(`\$\d+$`)
	afterAlias         = lex.NewSet(", ) FROM ON WHERE JOIN")
)

func (p *Parser) isName(distance int) bool {
	kind := p.kind(distance)
	return kind == lex.Word || kind == lex.QuotedName || kind == lex.Placeholder
}

// atName reports whether a name that is not a reserved word comes next.
func (p *Parser) atName() bool { return p.isName(0) && !reserved[p.key(0)] }

// ident reads one name. Where only a name can stand, a string or [brackets]
// will do in any dialect.
func (p *Parser) ident() Ident {
	t := p.token(0)
	text := p.src[t.Start:t.End]
	switch {
	case t.Kind == lex.Word, t.Kind == lex.Placeholder, t.Kind == lex.Param && text[0] == '$':
		p.advance()
		return Ident{Text: text}
	case t.Kind == lex.QuotedName, t.Kind == lex.String:
		p.advance()
		return Ident{Text: lex.Unquote(text), Quoted: true}
	case text == "[":
		p.skip()
		return Ident{Text: p.src[t.End:p.token(-1).Start], Quoted: true}
	case p.atMarkedName():
		p.pos += 2
		return Ident{Text: p.textFrom(p.pos - 2)}
	}
	p.expected("a name")
	return Ident{}
}

// atMarkedName reports whether Redshift's #table or psql's :variable comes next.
func (p *Parser) atMarkedName() bool {
	return (p.at("#") || p.at(":")) && p.kind(1) == lex.Word && p.touches(1)
}

// name reads a dotted name, and stops before ".*".
func (p *Parser) name() Name {
	name := Name{p.ident()}
	for p.at(".") && p.key(1) != "*" {
		p.advance()
		p.accept(".") // SQL Server's db..table
		if p.kind(0) == lex.Number {
			name = append(name, Ident{Text: p.key(0)})
			p.advance()
			continue
		}
		name = append(name, p.ident())
	}
	return name
}

// tableName reads the name of a table.
func (p *Parser) tableName() Name {
	switch {
	case reserved[p.key(0)] && p.key(1) != ".":
		p.expected("a table")
	case p.at("IDENTIFIER", "(") && (p.dialect == lex.ANSI || p.dialect == lex.SparkSQL):
		return p.computedName()
	case p.variant == lex.Databricks && p.at("LIVE", "."): // a table of the same pipeline
		p.pos += 2
	case p.kind(0) == lex.Param && strings.HasPrefix(p.key(0), "@"):
		p.advance()
		return Name{{Text: p.key(-1)}} // a table variable
	}
	start := p.pos
	name := p.name()
	if p.dialect == lex.SparkSQL && p.kind(0) == lex.Param && p.touches(0) {
		p.advance() // Delta's table@version
	}
	// Hyphens, as in my-project.sales.orders, and database links.
	for p.touches(0) && (p.at("-") && p.touches(1) && (p.isName(1) || p.kind(1) == lex.Number) || p.kind(0) == lex.Param) {
		for p.touches(0) && (p.isName(0) || p.kind(0) == lex.Number || p.kind(0) == lex.Param || p.at("-") || p.at(".")) {
			p.advance()
		}
		name = splitName(Ident{Text: strings.NewReplacer("`", "", `"`, "").Replace(p.textFrom(start))})
	}
	if p.at("*") && p.touches(0) && p.dialect == lex.ANSI {
		name[len(name)-1].Text += p.text() // a family of tables
	}
	if len(name) == 1 && name[0].Quoted && (p.dialect.Has(lex.Variables) || p.dialect == lex.ANSI && p.key(-1)[0] == '`') {
		name = splitName(name[0]) // Hive and BigQuery read `db.table` as two names
	}
	if p.variant == lex.BigQuery {
		name = splitName(Ident{Text: strings.ReplaceAll(p.textFrom(start), "`", ""), Quoted: true})
		last := &name[len(name)-1]
		last.Text = partitionDecorator.ReplaceAllString(last.Text, "")
	}
	return name
}

func splitName(whole Ident) (name Name) {
	for part := range strings.SplitSeq(whole.Text, ".") {
		name = append(name, Ident{Text: part, Quoted: whole.Quoted})
	}
	return name
}

func (p *Parser) tableNames() (names []Name) {
	p.list(func() {
		p.accept("ONLY")
		names = append(names, p.tableName())
		p.accept("*")
	})
	return names
}

var entryEnd = lex.NewSet(",")

// columnList reads (a, b), and passes any type or comment after each name.
func (p *Parser) columnList() (columns []Ident) {
	p.parenList(func() {
		columns = append(columns, p.name().Last())
		if !p.at(",") && !p.at(")") {
			p.skipType()
			p.skipUntil(entryEnd)
		}
	})
	return columns
}

// atImplicitAlias reports whether the next word is an alias with no AS.
func (p *Parser) atImplicitAlias() bool {
	switch key := p.key(0); {
	case p.kind(0) != lex.Word:
		return p.kind(0) == lex.QuotedName || p.kind(0) == lex.Placeholder && p.key(1) == "ON"
	case (key == "MAP" || key == "REDUCE") && p.dialect.Has(lex.Variables):
		return p.key(1) != "(" && (!p.isName(1) || reserved[p.key(1)] || clauseWords[p.key(1)])
	case key == "END":
		return p.key(1) == "," || p.key(1) == "FROM"
	case softWords[key] && p.key(1) != "BY" && (p.key(2) == "BY" || p.key(2) == "JOIN" || p.key(2) == "OUTER" || p.key(1) == "UNION"):
		return true
	case clauseWords[key]:
		return key != "COMMIT" &&
			(afterAlias[p.key(1)] && (p.key(1) != "JOIN" && key != "DELETE" && key != "DISTRIBUTED") || p.kind(1) == lex.EOF)
	default:
		return !reserved[key] && (key != "FINAL" || p.dialect != lex.ClickHouse)
	}
}

func (p *Parser) alias() Ident {
	if p.notes != nil {
		p.notes.Aliases = append(p.notes.Aliases, p.token(0))
	}
	return p.ident()
}

// declare makes a name stand for a variable for the rest of the statement.
func (p *Parser) declare(name Ident) {
	if p.variables == nil {
		p.variables = map[string]bool{}
	}
	p.variables[name.Key()] = true
}

func (p *Parser) isVariable(name Ident) bool {
	return (p.variables != nil || p.session != nil) && (p.variables[name.Key()] || p.session[name.Key()])
}

// text reads a string, or whatever one token stands in its place.
func (p *Parser) text() string {
	t := p.token(0)
	p.skip()
	return lex.Unquote(p.src[t.Start:t.End])
}
