package activities

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// The catalogue adds detail to lineage, so it is asked only as far as that stays cheap.
const (
	describeTime   = 2 * time.Second
	describeTables = 50
	describeBytes  = 256 << 10
)

// testify adds scripts that have run to the attempt's evidence. They go as one,
// since a USE or a temporary table in one bears on the next.
func (db *session) testify(ctx context.Context, scripts ...script) {
	evidence := lineage.Script{SQL: joinScripts(scripts), Dialect: db.Dialect(), Place: lineage.PlaceOf(db.address), Rows: map[int]int64{}}
	above := 0
	for _, s := range scripts {
		for line, rows := range s.rows {
			evidence.Rows[above+line] = rows
		}
		above += strings.Count(s.text+scriptJoint, "\n")
	}
	if len(evidence.SQL) <= describeBytes {
		db.attempt.forLineage(func() {
			evidence.Tables = db.describe(ctx, sqlparse.Analyze(evidence.SQL, evidence.Dialect, nil), evidence.Place)
		})
	}
	db.attempt.evidence.Scripts = append(db.attempt.evidence.Scripts, evidence)
}

func (db *session) describe(ctx context.Context, read sqlparse.Lineage, place lineage.Place) map[string]lineage.Described {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	tables := map[string]lineage.Described{}
	names := append(read.Outputs, read.Inputs...)
	for _, altered := range read.Alterations {
		names = append(names, altered.Table)
	}
	for _, name := range names[:min(len(names), describeTables)] {
		parts := read.Names[name]
		if _, done := tables[name]; done || len(parts) == 0 {
			continue
		}
		table, err := db.Describe(ctx, parts)
		// Datasets are named in lower case, so another spelling that is missing says nothing of one.
		if err != nil || len(table.Columns) == 0 && strings.Join(parts, ".") != name {
			continue
		}
		described := lineage.Described{Dataset: place.Table(name), View: slices.Contains(read.Inputs, name) && db.IsView(ctx, parts)}
		if table.Schema != "" && len(parts) == 1 {
			described.Dataset = place.Table(strings.ToLower(table.Schema) + "." + name)
		}
		for _, column := range table.Columns {
			described.Columns = append(described.Columns, lineage.Field(column))
		}
		tables[name] = described
	}
	return tables
}

// inquest looks at the tables of SQL that has failed, since a column may have
// changed under it. The attempt's own connection may be left in a failed transaction.
func (a *attempt) inquest(ctx context.Context, failure error, connection pipeline.ConnectionName, scripts ...script) {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	if failure == nil || ctx.Err() != nil {
		return
	}
	db, err := a.openDatabase(ctx, connection, false)
	if err != nil {
		return // the task's own error says more
	}
	defer db.close()
	db.testify(ctx, scripts...)
	a.evidence.Tried, a.evidence.Scripts = a.evidence.Scripts, nil
}

// bodyOf is a call of a routine, after its definition if the database will tell it.
func (db *session) bodyOf(ctx context.Context, name string) []script {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	call := script{text: "CALL " + name + "()"}
	query, column := `SELECT pg_get_functiondef(`+sqlparse.Literal(name, sqlparse.Postgres)+`::regproc)`, 0
	if db.Dialect() == sqlparse.MySQL {
		query, column = "SHOW CREATE PROCEDURE "+name, 2
	}
	found, err := db.Query(ctx, query, 1)
	if err != nil || len(found.Rows) == 0 || len(found.Rows[0]) <= column || found.Rows[0][column].IsNull() {
		return []script{call}
	}
	return []script{{text: found.Rows[0][column].String()}, call}
}
