package syntax

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/sqlparse/lex"
)

var (
	// inertVerbs start statements that move no data between tables.
	inertVerbs = lex.NewSet(`RESET UNSET COMMIT ROLLBACK END ABORT START SAVEPOINT RELEASE XA LOCK UNLOCK ANALYZE ANALYSE VACUUM OPTIMIZE
		REPAIR MSCK CHECK CHECKSUM CHECKPOINT FORCE FLUSH REINDEX CLUSTER COMMENT PRAGMA ATTACH DETACH INSTALL UNINSTALL ADD LIST
		REMOVE UNCACHE CLEAR REFRESH INVALIDATE COMPUTE RELOAD DEALLOCATE DISCARD LISTEN UNLISTEN NOTIFY FETCH MOVE CLOSE OPEN
		KILL SYSTEM ADMIN CANCEL PAUSE RESUME STOP SWITCH SYNC PRINT GO EXIT QUIT PURGE HELP EXISTS SECURITY REASSIGN
		FSCK REORG GENERATE CHANGE BUILD CLEAN SHUTDOWN PUT GET COLLECT`)
	// quotingVerbs are inert too, and may have other statements' words within them.
	quotingVerbs = lex.NewSet("GRANT REVOKE DENY SHOW DESC DESCRIBE")
	dataVerbs    = lex.NewSet("SELECT INSERT UPDATE DELETE MERGE CREATE DROP ALTER TRUNCATE")
)

// statement reads one statement. It returns nil for one with no bearing on lineage.
func (p *Parser) statement() Statement {
	p.enter()
	defer p.leave()
	return p.noted(p.statementByVerb())
}

func (p *Parser) noted(s Statement) Statement {
	if p.notes != nil && s != nil {
		p.notes.Statements = append(p.notes.Statements, s)
	}
	return s
}

func (p *Parser) statementByVerb() Statement {
	if p.kind(0) == lex.Placeholder {
		for p.kind(0) == lex.Placeholder {
			p.advance()
		}
		if p.atEnd() {
			return &Call{}
		}
	}
	switch key := p.key(0); key {
	case "WITH":
		return p.withStatement()
	case "FROM":
		return p.fromStatement(nil)
	case "SELECT", "VALUES", "TABLE", "(", "PIVOT", "UNPIVOT":
		return p.query()
	case "INSERT", "REPLACE", "UPSERT":
		if p.at("REPLACE", "VIEW") || p.at("REPLACE", "TABLE") && p.dialect != lex.MySQL {
			return p.create()
		}
		return p.insertStatement()
	case "UPDATE":
		return p.update()
	case "DELETE":
		return p.delete()
	case "MERGE":
		return p.merge()
	case "CREATE":
		return p.create()
	case "CACHE":
		return p.cache()
	case "ALTER":
		return p.alter()
	case "RENAME", "EXCHANGE":
		return p.rename()
	case "DROP":
		return p.drop()
	case "TRUNCATE":
		return p.truncate()
	case "LOAD":
		return p.load()
	case "COPY":
		return p.copy()
	case "EXPORT", "IMPORT", "UNLOAD":
		return p.export()
	case "USE":
		return p.use()
	}
	return p.otherStatement()
}

func (p *Parser) otherStatement() Statement {
	switch key := p.key(0); {
	case p.at(`\`, "COPY"):
		p.advance()
		return p.copy()
	case p.accept("BULK", "INSERT"):
		ins := &Insert{Table: p.tableName()}
		p.expect("FROM")
		ins.FromFile = p.path()
		p.skipRest()
		return ins
	case key == "EXPLAIN":
		return p.explain()
	case key == "SET":
		return p.setting()
	case p.accept("REFRESH", "MATERIALIZED", "VIEW"):
		p.accept("CONCURRENTLY")
		refresh := &Refresh{View: p.tableName()}
		p.skipRest()
		return refresh
	case key == "SUMMARIZE":
		p.keyword()
		if p.atQuery(0) {
			return p.query()
		}
		return selectAll(p.sources()...)
	case p.at("SUBMIT", "TASK"):
		p.skipUntil(lex.Set{"AS": true})
		p.expect("AS")
		return p.statement()
	case key == "CALL", key == "EXEC", key == "EXECUTE", key == "SOURCE", key == "{" && p.key(1) == "CALL":
		return p.callStatement()
	case key == "PREPARE":
		return p.prepare()
	case key == "DO", key == "BEGIN", key == "DECLARE", key == "IF", key == "WHILE":
		return p.block()
	case p.variant == lex.BigQuery && loopWords[key]:
		return p.body()
	case harmlessCommands[key] != nil:
		return p.clientCommand()
	case key == "RESTORE", key == "UNDROP", key == "RECOVER":
		return p.restore()
	case key == "WATCH", key == "HANDLER", key == "BACKUP", key == "CONVERT":
		return p.untraced(key)
	case quotingVerbs[key]:
		p.privileges()
	case inertVerbs[key]:
		p.keyword()
		p.skipRest()
	default:
		p.expected("a statement")
	}
	return nil
}

// atNewStatement reports whether a statement starts, though no semicolon ended
// the one before. Outside SQL Server's language, it must start a line.
func (p *Parser) atNewStatement() bool {
	key := p.key(0)
	if switched := p.key(-3) == "SET" &&
		(p.key(-1) == "ON" || p.key(-1) == "OFF"); (switched || p.dialect == lex.SQLServer) &&
		p.atTransactVerb() {
		return true
	}
	return (dataVerbs[key] || key == "GO" || key == "COMMIT" || key == "WITH" && (p.key(1) == "RECURSIVE" || p.ahead(p.atCTE))) &&
		p.key(1) != "(" &&
		p.startsLine()
}

var (
	transactVerbs = lex.NewSet("EXEC EXECUTE DECLARE IF WHILE BEGIN COMMIT SET USE BULK")
	// Beside these words a verb is part of a clause, as in ON DELETE SET NULL.
	beforeClauseVerb = lex.NewSet(". , ( FOR THEN OF AFTER AS WITH BULK DELETE UPDATE")
	afterClauseVerb  = lex.NewSet("CASCADE NO SET JOIN")
)

func (p *Parser) atTransactVerb() bool {
	key := p.key(0)
	return (dataVerbs[key] || transactVerbs[key]) && !beforeClauseVerb[p.key(-1)] && !afterClauseVerb[p.key(1)] &&
		!p.at("SET", "(") && (!p.at("IF", "EXISTS") || p.key(2) == "(")
}

// skipRest passes the rest of a statement.
func (p *Parser) skipRest() {
	for !p.atEnd() && !p.atNewStatement() {
		p.skip()
	}
}

// skipAll passes everything up to a semicolon.
func (p *Parser) skipAll() {
	for !p.atEnd() {
		p.advance()
	}
}

func (p *Parser) withStatement() Statement {
	if (p.key(1) == "FUNCTION" || p.key(1) == "SESSION") && p.isName(2) && p.key(2) != "AS" {
		// Trino's inline routines and settings.
		for p.keyword(); !p.atEOF() && !p.at("SELECT") && (!p.at("WITH") || !p.ahead(p.atCTE)); {
			p.skip()
		}
	}
	with := p.with()
	switch p.key(0) {
	case "FROM":
		return p.fromStatement(with)
	case "INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "CREATE":
		return &Block{With: with, Statements: []Statement{p.statement()}}
	}
	return p.queryAfter(with)
}

// explain reads EXPLAIN, which runs its statement only with ANALYZE.
func (p *Parser) explain() Statement {
	runs := false
	for p.keyword(); !p.atEnd() && !dataVerbs[p.key(0)] && !p.at("WITH") && !p.at("FROM"); p.advance() {
		runs = runs || p.at("ANALYZE") && p.key(1) != "FALSE" && p.key(1) != "OFF"
		if p.atSubquery(0) {
			break
		}
	}
	if runs && !p.atEnd() {
		return p.statement()
	}
	p.skipAll()
	return nil
}

func (p *Parser) use() Statement {
	p.keyword()
	if p.variant == lex.Snowflake || p.variant == lex.Databricks {
		return p.useInCatalog()
	}
	if p.isName(1) && !p.ahead(p.atNewStatement) && !p.acceptAny("DATABASE", "SCHEMA", "NAMESPACE") {
		p.skipRest() // a catalog, role or warehouse
		return nil
	}
	return &Use{Database: p.tableName()}
}

// useInCatalog reads USE where one statement chooses the first of a table's three names, and another the second.
func (p *Parser) useInCatalog() Statement {
	kind := ""
	if p.isName(1) && !p.ahead(p.atNewStatement) {
		kind = p.key(0)
		p.keyword()
	}
	snowflake := p.variant == lex.Snowflake
	if kind != "" && kind != "CATALOG" && kind != "DATABASE" && kind != "SCHEMA" && kind != "NAMESPACE" {
		p.skipRest() // a role or a warehouse
		return nil
	}
	switch name := p.tableName(); {
	case len(name) > 1:
		p.catalog = name[:1:1]
		return &Use{Database: name}
	case snowflake && kind != "SCHEMA":
		p.catalog = name
		return &Use{Database: Name{name[0], {Text: "public"}}}
	case kind == "CATALOG":
		p.catalog = name
		return &Use{Database: Name{name[0], {Text: "default"}}}
	default:
		return &Use{Database: slices.Concat(p.catalog, name)}
	}
}
