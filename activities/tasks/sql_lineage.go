package tasks

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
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

// recordLineage adds scripts that have run to the attempt's evidence. They go as one,
// since a USE or a temporary table in one bears on the next.
func (db *session) recordLineage(ctx context.Context, scripts ...script) {
	evidence := lineage.Script{SQL: joinScripts(scripts), Dialect: db.Dialect(), Place: lineage.PlaceOf(db.address), Rows: map[int]int64{}}
	above := 0
	for _, s := range scripts {
		for line, rows := range s.rows {
			evidence.Rows[above+line] = rows
		}
		above += strings.Count(s.text+scriptSeparator, "\n")
	}
	if len(evidence.SQL) <= describeBytes {
		db.attempt.GatherLineage(func() {
			evidence.Tables = db.describe(ctx, sqlparse.Analyze(evidence.SQL, evidence.Dialect, nil), evidence.Place)
		})
	}
	db.attempt.Evidence.Scripts = append(db.attempt.Evidence.Scripts, evidence)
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

// recordFailedSQL looks at the tables of SQL that has failed, since a column may have
// changed under it. The attempt's own connection may be left in a failed transaction.
func recordFailedSQL(ctx context.Context, a *activities.Attempt, failure error, connection pipeline.ConnectionName, scripts ...script) {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	if failure == nil || ctx.Err() != nil {
		return
	}
	db, err := openDatabase(ctx, a, connection, false)
	if err != nil {
		return // the task's own error says more
	}
	defer db.close()
	db.recordLineage(ctx, scripts...)
	a.Evidence.Tried, a.Evidence.Scripts = a.Evidence.Scripts, nil
}

// routineScripts is a call of a routine, after its definition if the database will tell it.
func (db *session) routineScripts(ctx context.Context, name string) []script {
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

// staticSQL is a task's SQL as its definition gives it.
type staticSQL struct {
	// connection is the database. Without one, the SQL is in dialect, and its tables are in the metastore.
	connection pipeline.ConnectionName
	dialect    sqlparse.Dialect

	script        pipeline.SQLScript
	file          pipeline.Text
	before, after []pipeline.SQLScript
}

// addTo renders the SQL as one script of a task's static lineage.
func (s staticSQL) addTo(t *activities.StaticTask) error {
	r := &renderer{Task: t.Task}
	evidence := lineage.Script{Dialect: s.dialect, Place: r.metastore()}
	if s.connection != "" {
		address, err := t.Locate(s.connection)
		if err != nil {
			return err
		}
		dialect, _ := pipeline.DialectOf(address.Scheme)
		evidence.Dialect, evidence.Place = cmp.Or(dialect, sqlparse.ANSI), lineage.PlaceOf(address)
	}
	var parts []string
	for _, script := range s.before {
		parts = append(parts, r.sql(script, "", evidence.Dialect))
	}
	parts = append(parts, r.sql(s.script, s.file, evidence.Dialect))
	for _, script := range s.after {
		parts = append(parts, r.sql(script, "", evidence.Dialect))
	}
	evidence.SQL = strings.Join(parts, scriptSeparator)
	t.Evidence.Scripts = append(t.Evidence.Scripts, evidence)
	return r.err
}
