package syntax

import (
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

// A command, a definition or a table function is a gap unless it is listed here as one that reaches no table.
var (
	harmlessCommands = map[string]lex.Set{
		`\`: lex.NewSet(`SET UNSET ECHO QECHO WARN TIMING PSET X A T F C H O OUT P R W G GX GSET GDESC IF ELIF ELSE ENDIF CONNECT CONNINFO
			ENCODING Q QUIT PROMPT SETENV GETENV CD ERRVERBOSE RESTRICT UNRESTRICT L LIST Z SF SV . ?`),
		".": lex.NewSet(`MODE HEADER HEADERS PRINT TIMER ECHO WIDTH NULLVALUE SEPARATOR BAIL CHANGES OUTPUT ONCE TABLES SCHEMA INDEXES
			INDICES QUIT EXIT OPEN DATABASES SHOW MAXROWS MAXWIDTH TIMEOUT EQP STATS LOAD HELP`),
		"!":   lex.NewSet("SET ECHO PRINT DEFINE VARIABLES OPTIONS QUIT EXIT CONNECT SPOOL HELP LS PWD DATE CLEAR"),
		"DFS": lex.NewSet("LS DU DF COUNT CAT TAIL STAT TEST MKDIR CHMOD CHOWN"),
	}
	harmlessTableFunctions = lex.NewSet(`EXPLODE EXPLODE_OUTER POSEXPLODE POSEXPLODE_OUTER INLINE INLINE_OUTER STACK PARSE_URL_TUPLE
		VARIANT_EXPLODE VARIANT_EXPLODE_OUTER EACH SKEYS SVALS RANGE SEQUENCE NUMBERS NUMBERS_MT ZEROS GENERATERANDOM INPUT NULL
		SPLIT_TO_TABLE STRTOK_SPLIT_TO_TABLE UNNEST_SPLIT OPENXML XMLSEQUENCE NODES TS_PARSE TS_DEBUG TS_TOKEN_TYPE ACLEXPLODE
		TUMBLE HOP CUMULATE SESSION EXCLUDE_COLUMNS GAP_FILL GLOB SUMMARY`)
	// movingKinds are objects that fill tables by themselves, or stand for tables.
	movingKinds = lex.NewSet("TASK JOB PIPE DICTIONARY SYNONYM SUBSCRIPTION")
	// reachingFunctions begin the names of functions that are given a table, or a query, as text.
	reachingFunctions = []string{"DICTGET", "DICTHAS", "DICTISIN", "JOINGET", "DBLINK", "QUERY_TO_XML", "TABLE_TO_XML"}
	harmlessCalls     = lex.NewSet(`NULL COMMIT ROLLBACK RETURN EXIT CONTINUE RAISE END BEGIN RAISE_APPLICATION_ERROR
		DBMS_OUTPUT DBMS_STATS DBMS_LOCK DBMS_SESSION DBMS_APPLICATION_INFO`)
)

// clientCommand reads a command of psql, sqlite3, SnowSQL or Hive's shell.
func (p *Parser) clientCommand() Statement {
	marker := p.key(0)
	p.advance()
	if marker == "DFS" {
		p.accept("-")
	}
	command := p.key(0)
	if marker == `\` && len(command) <= 4 && strings.HasPrefix(command, "D") { // \dt and its like
		command = "L"
	}
	if marker == `\` {
		p.skipAll()
	} else {
		p.skipRest()
	}
	if harmlessCommands[marker][command] {
		return nil
	}
	return &Call{Reason: "is a command of a client, which may use any table"}
}

// untraced passes the rest of a statement that may move data.
func (p *Parser) untraced(what string) Statement {
	p.skipRest()
	return &Call{Reason: strings.ToLower(what) + " may use tables, and cannot be traced"}
}

// mentionsAny reports whether one of some words comes before the end of the statement, outside all brackets.
func (p *Parser) mentionsAny(words ...string) bool {
	for d := 0; p.kind(d) != lex.EOF && p.key(d) != ";"; d = p.past(d) {
		for _, word := range words {
			if p.key(d) == word {
				return true
			}
		}
	}
	return false
}

// otherObject reads the creation of something that is neither a table, a view nor a procedure.
func (p *Parser) otherObject() Statement {
	kind := p.key(0)
	switch {
	case kind == "STREAM":
		return p.stream()
	case (kind == "FUNCTION" || kind == "MACRO") && !p.procedural && strings.Contains(p.upper, "SELECT") && strings.Contains(p.upper, "FROM"):
		return p.procedure()
	case movingKinds[kind], (kind == "SCHEMA" || kind == "DATABASE") && p.mentionsAny("CLONE"):
		p.skipDefinition()
		return p.untraced("this " + kind)
	}
	p.skipDefinition()
	return nil
}

// stream reads Snowflake's CREATE STREAM, which shows the changes of a table as a view would.
func (p *Parser) stream() Statement {
	p.keyword()
	c := &Create{View: true, IfNotExists: p.accept("IF", "NOT", "EXISTS")}
	c.Table = p.tableName()
	p.skipUntil(lex.Set{"ON": true})
	p.accept("ON")
	p.acceptAny("EXTERNAL", "DYNAMIC", "EVENT")
	if !p.acceptAny("TABLE", "VIEW") {
		return p.untraced("this stream")
	}
	c.Query = selectAll(Source{Table: p.tableName()})
	p.skipRest()
	return c
}

// restore reads a statement that brings a table's rows back.
func (p *Parser) restore() Statement {
	verb := p.key(0)
	p.keyword()
	if !p.accept("TABLE") || p.dialect == lex.ClickHouse {
		return p.untraced(verb)
	}
	restored := &Insert{Table: p.tableName(), Overwrite: true}
	p.skipRest()
	return restored
}

// privileges passes GRANT and its like, whose privileges look like other statements.
func (p *Parser) privileges() {
	if !p.at("SHOW") && !p.at("DESC") && !p.at("DESCRIBE") {
		p.skipUntil(lex.Set{"TO": true, "FROM": true})
		p.skipRest()
		return
	}
	p.skipAll()
}

// atBareCall reports whether a call of a procedure starts, which in PL/SQL has no keyword.
func (p *Parser) atBareCall() bool {
	if p.dialect != lex.Oracle || !p.isName(0) || harmlessCalls[p.key(0)] || p.isVariable(Ident{Text: p.key(0)}) {
		return false
	}
	d := 1
	for p.key(d) == "." && p.isName(d+1) {
		d += 2
	}
	if p.key(d) == "(" {
		d = p.past(d)
	}
	return p.key(d) == ";"
}

// output reads SQL Server's OUTPUT clause, which with INTO writes a second table.
func (p *Parser) output() {
	if !p.accept("OUTPUT") {
		return
	}
	for !p.atEnd() && !p.at(")") && !outputEnd[p.key(0)] && !p.atNewStatement() {
		if !p.accept("INTO") {
			p.skip()
			continue
		}
		p.calls = append(p.calls, &Insert{Table: p.tableName()}, &Call{Reason: "the columns of OUTPUT INTO are not traced", TablesKnown: true})
	}
}

// computedName reads IDENTIFIER(...), or Snowflake's TABLE(...), whose argument must be text that the script gives.
func (p *Parser) computedName() Name {
	p.pos += 2
	var whole strings.Builder
	for more := true; more; more = p.accept("|", "|") {
		text, known := p.texts[p.key(0)]
		switch {
		case p.kind(0) == lex.String:
			text = p.text()
		case known:
			p.advance()
		default:
			p.fail("the table's name is known only when the statement runs")
		}
		whole.WriteString(text)
	}
	p.expect(")")
	return splitName(Ident{Text: strings.NewReplacer("`", "", `"`, "").Replace(whole.String())})
}

// noteText keeps the value of Snowflake's SET name = 'text', which may later stand for a table.
func (p *Parser) noteText() {
	if p.variant != lex.Snowflake {
		return
	}
	name, value := "$"+p.key(1), p.token(3)
	switch {
	case p.key(1) == "(":
		clear(p.texts)
	case !p.procedural && p.key(2) == "=" && value.Kind == lex.String && (p.kind(4) == lex.EOF || p.key(4) == ";"):
		p.texts[name] = lex.Unquote(p.src[value.Start:value.End])
	default:
		delete(p.texts, name)
	}
}
