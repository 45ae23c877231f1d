package syntax

import "github.com/tideway-dev/tideway/internal/sqlparse/lex"

var (
	objectModifiers = lex.NewSet("MATERIALIZED FOREIGN EXTERNAL TEMP TEMPORARY ONLINE IGNORE DYNAMIC ICEBERG STREAMING SNAPSHOT")
	columnChanges   = lex.NewSet("DROP CHANGE MODIFY REPLACE")
	notColumns      = lex.NewSet("PARTITION PARTITIONS IF TEMPORARY ROLLUP CONSTRAINT INDEX KEY PRIMARY FOREIGN")
	// columnActions and tableProperties stand where a new type, and a column, could.
	columnActions = lex.NewSet(
		"SET DROP ADD RESET RESTART REMOVE OPTIONS FIRST AFTER CONSTRAINT VISIBLE INVISIBLE CODEC TTL MATERIALIZED ALIAS",
	)
	tableProperties = lex.NewSet("TTL ORDER SAMPLE SETTING COMMENT DISTRIBUTION ENGINE DEFAULT LOB")
	alteredKinds    = lex.NewSet("VIEW EVENT")
	transferWords   = lex.NewSet("FROM TO WITH")
)

func (p *Parser) alter() Statement {
	start := p.pos
	p.keyword()
	p.acceptAll(objectModifiers)
	if p.key(1) == "=" || p.at("SQL", "SECURITY") {
		p.skipUntil(alteredKinds) // ALGORITHM = MERGE
	}
	view := p.at("VIEW")
	if (p.at("SCHEMA") || p.at("DATABASE")) && p.mentionsAny("RENAME", "SWAP", "TRANSFER") {
		return p.untraced("a change of a whole schema")
	}
	if !p.acceptAny("TABLE", "VIEW") {
		p.skipDefinition()
		return nil
	}
	p.accept("IF", "EXISTS")
	p.accept("ONLY")
	table := p.tableName()
	if p.accept("ON", "CLUSTER") {
		p.skip()
	}
	if view && (p.at("AS") || p.at("(")) || p.accept("MODIFY", "QUERY") {
		c := &Create{Table: table, View: true}
		p.definition(c)
		c.Text = p.textFrom(start)
		return c
	}
	block := &Block{}
	change := &Alter{Table: table}
	p.list(func() {
		if s := p.alteration(change); s != nil {
			block.Statements = append(block.Statements, p.noted(s))
		}
		for !p.atEnd() && !p.at(",") && (!p.atNewStatement() || p.at("DROP") || p.at("ALTER")) {
			p.skip()
		}
	})
	block.Statements = append([]Statement{change}, block.Statements...)
	return block
}

// alteration reads the start of one action of ALTER TABLE. It notes changes of
// columns, and returns a statement for an action that moves rows.
func (p *Parser) alteration(change *Alter) Statement {
	table, offset := change.Table, p.token(0).Start
	switch {
	case p.accept("RENAME"):
		return p.renameAction(change)
	case p.accept("SWAP", "WITH"):
		return &Transfer{Kind: Swap, From: sibling(p.tableName(), table), To: table}
	case p.accept("REPLACE", "WITH", "TABLE"):
		t := &Transfer{Kind: Swap, From: sibling(p.tableName(), table), To: table}
		if p.at("PROPERTIES", "(") && lex.Unquote(p.key(2)) == "SWAP" && lex.Unquote(p.key(4)) == "FALSE" {
			t.Kind = Rename
		}
		return t
	case p.accept("APPEND", "FROM"):
		return &Transfer{Kind: Move, From: p.tableName(), To: table}
	case p.accept("SET", "SCHEMA"):
		return &Transfer{Kind: Rename, From: table, To: Name{p.ident(), table.Last()}}
	case p.at("ATTACH", "PARTITION") && p.dialect == lex.Postgres && p.isName(2):
		p.pos += 2
		change.Attached = append(change.Attached, p.tableName())
	case p.accept("DROP", "IF", "EXISTS", "PARTITION"), p.accept("DROP", "PARTITION"), change.Emptied != nil && p.accept("PARTITION"):
		p.accept("IF", "EXISTS")
		p.pos--
		change.Emptied = append(change.Emptied, p.partitionTerms())
	case p.key(1) == "PARTITION" && p.acceptAny("EXCHANGE", "ATTACH", "REPLACE", "MOVE"), p.accept("SWITCH"):
		return p.partitionTransfer(table)
	case p.accept("UPDATE") && p.key(1) == "=":
		u := &Update{Offset: offset, Tables: []Source{{Table: table}}, Set: p.assignments()}
		p.writeTail(&u.Where)
		return u
	case p.at("DELETE", "WHERE"), p.at("DELETE", "IN"):
		p.keyword()
		d := &Delete{Offset: offset, Targets: []Source{{Table: table}}}
		p.writeTail(&d.Where)
		return d
	case p.accept("TRUNCATE"):
		return &Truncate{Tables: []Name{table}, Partial: true, Partitions: p.partitionTerms()}
	case p.accept("ADD"):
		p.addColumns(change)
	case p.at("ALTER") && !notColumns[p.key(1)]:
		p.keyword()
		p.accept("COLUMN")
		p.retype(change)
	case columnChanges[p.key(0)] && !notColumns[p.key(1)]:
		change.Reshaped = true
		p.reshapeAction(change)
	}
	return nil
}

func (p *Parser) reshapeAction(change *Alter) {
	verb := p.key(0)
	p.keyword()
	p.accept("COLUMN")
	p.accept("IF", "EXISTS")
	switch {
	case verb == "MODIFY" && p.at("("):
		p.parenList(func() {
			p.retype(change)
			p.skipUntil(entryEnd)
		})
	case verb == "MODIFY" && (p.key(-1) != "MODIFY" || !tableProperties[p.key(0)]):
		p.retype(change)
	case verb == "DROP" && p.atName():
		change.Drops = append(change.Drops, p.ident())
	case verb == "CHANGE" && p.atName():
		switch old := p.ident(); {
		case p.at("TYPE") && p.key(2) != "COMMENT" && p.dialect == lex.SparkSQL:
			p.newType(change, old)
		case !p.atName():
		case p.ident().Key() != old.Key():
			change.Drops = append(change.Drops, old)
		default:
			p.newType(change, old)
		}
	}
}

// retype reads a column, and its new type if one follows.
func (p *Parser) retype(change *Alter) {
	p.accept("IF", "EXISTS")
	if p.atName() {
		p.newType(change, p.name()[0])
	}
}

func (p *Parser) newType(change *Alter, column Ident) {
	p.accept("SET", "DATA")
	p.accept("TYPE")
	if start := p.pos; p.atName() && !columnOptions[p.key(0)] && (!columnActions[p.key(0)] || p.at("SET", "(")) {
		p.skipType()
		change.Retypes = append(change.Retypes, ColumnDef{column, p.textFrom(start)})
	}
}

func (p *Parser) renameAction(change *Alter) Statement {
	switch {
	case p.acceptAny("TO", "AS"), p.kind(1) == lex.EOF, p.key(1) == ";", p.key(1) == ".":
		to := p.tableName()
		if p.dialect != lex.MySQL && p.dialect != lex.Hive {
			to = sibling(to, change.Table)
		}
		return &Transfer{Kind: Rename, From: change.Table, To: to}
	case p.accept("COLUMN"), p.key(1) == "TO":
		p.accept("IF", "EXISTS")
		old := p.name().Last()
		p.accept("TO")
		change.Renames = append(change.Renames, [2]Ident{old, p.ident()})
	}
	return nil
}

// sibling puts a bare name into the schema of another table.
func sibling(name, of Name) Name {
	if len(name) > 1 {
		return name
	}
	return append(of[:len(of)-1:len(of)-1], name...)
}

func (p *Parser) addColumns(change *Alter) {
	explicit := p.acceptAny("COLUMN", "COLUMNS")
	p.accept("IF", "NOT", "EXISTS")
	switch {
	case p.at("("):
		var added Create
		p.parenList(func() { p.element(&added) })
		change.Adds = append(change.Adds, added.Columns...)
	case p.atName() && (explicit || !notColumns[p.key(0)] && !p.atConstraint()):
		change.Adds = append(change.Adds, p.columnDef())
	}
	for d := 0; p.kind(d) != lex.EOF && p.key(d) != "," && p.key(d) != ";"; d = p.past(d) {
		change.Reshaped = change.Reshaped || p.key(d) == "AFTER" || p.key(d) == "FIRST"
	}
}

// partitionTransfer reads an action that passes a partition to or from another table.
func (p *Parser) partitionTransfer(table Name) Statement {
	verb := p.key(-1)
	t := &Transfer{Kind: Move, To: table, Replaces: verb == "EXCHANGE" || verb == "REPLACE", Copies: verb == "ATTACH" || verb == "REPLACE"}
	if p.at("PARTITION") {
		t.Partitions = p.partitionTerms()
	}
	if p.at("PARTITION", "(") {
		t.Partition = p.partition()
	}
	p.skipUntil(transferWords)
	switch {
	case p.accept("WITH", "TABLE"):
		t.From = p.tableName()
		if !p.dialect.Has(lex.Variables) && t.Partition == nil {
			t.Kind = Swap
		}
	case p.at("FROM") && p.isName(1):
		p.keyword()
		t.From = p.tableName()
	case p.accept("TO", "TABLE"), p.dialect == lex.SQLServer && p.accept("TO"):
		t.From, t.To = table, p.tableName()
	default:
		return nil
	}
	return t
}

// rename reads RENAME TABLE a TO b, ... and ClickHouse's EXCHANGE TABLES a AND b.
func (p *Parser) rename() Statement {
	kind, joiner := Rename, "TO"
	if p.at("EXCHANGE") {
		kind, joiner = Swap, "AND"
	}
	p.keyword()
	if p.key(1) != "TO" && p.accept("OBJECT") {
		p.accept("::")
		from := p.tableName()
		p.expect("TO")
		return &Transfer{Kind: Rename, From: from, To: sibling(p.tableName(), from)}
	}
	if p.at("DATABASE") && p.key(1) != "TO" {
		return p.untraced("a change of a whole database")
	}
	if !p.acceptAny("TABLE", "TABLES") && p.key(1) != "TO" {
		p.skipRest()
		return nil
	}
	block := &Block{}
	p.list(func() {
		from := p.tableName()
		p.expect(joiner)
		block.Statements = append(block.Statements, &Transfer{Kind: kind, From: from, To: p.tableName()})
	})
	p.skipRest()
	return block
}

func (p *Parser) drop() Statement {
	d := &Drop{Offset: p.token(0).Start}
	p.keyword()
	d.Temporary = p.at("TEMPORARY")
	p.acceptAll(objectModifiers)
	d.View = p.at("VIEW")
	if !p.acceptAny("TABLE", "TABLES", "VIEW") {
		p.skipRest()
		return nil
	}
	p.accept("IF", "EXISTS")
	d.Tables = p.tableNames()
	p.skipRest()
	return d
}

func (p *Parser) truncate() Statement {
	p.keyword()
	if p.at("DATABASE") && p.isName(1) || p.at("ALL", "TABLES") {
		p.skipRest()
		return &Call{}
	}
	p.accept("TEMPORARY")
	p.accept("TABLE")
	p.accept("IF", "EXISTS")
	t := &Truncate{Tables: p.tableNames()}
	t.Partial = p.at("PARTITION")
	if t.Partial {
		t.Partitions = p.partitionTerms()
		t.Partition = p.partition()
	} else if p.at("WITH", "(") && p.Terms { // SQL Server's WITH (PARTITIONS (1))
		t.Partitions = p.termsIn(p.pos + 1)
	}
	p.skipRest()
	return t
}
