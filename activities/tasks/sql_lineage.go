package tasks

import (
	"cmp"
	"context"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// recordLineage adds scripts that have run to the attempt's evidence. They go as one,
// since a USE or a temporary table in one bears on the next.
func (db *session) recordLineage(ctx context.Context, scripts ...script) {
	evidence := lineage.Script{SQL: joinScripts(scripts), Dialect: db.Dialect(), Place: lineage.PlaceOf(db.address), Rows: map[int]int64{}}
	if len(evidence.SQL) <= describeBytes {
		db.attempt.GatherLineage(func() {
			routines := db.defineRoutines(ctx, evidence.SQL)
			own := evidence.SQL
			evidence.SQL, evidence.RoutineLines = routines+own, strings.Count(routines, "\n")
			evidence.Tables = db.describeScript(ctx, routines, own, evidence.Place)
		})
	}
	above := evidence.RoutineLines
	for _, s := range scripts {
		for line, rows := range s.rows {
			evidence.Rows[above+line] = rows
		}
		above += strings.Count(s.text+scriptSeparator, "\n")
	}
	db.attempt.Evidence.Scripts = append(db.attempt.Evidence.Scripts, evidence)
}

// recordFailedSQL looks at the tables of SQL that has failed, since a column may have
// changed under it. The attempt's own connection may be left in a failed transaction.
func recordFailedSQL(ctx context.Context, a *activities.Attempt, failure error, connection pipeline.ConnectionName, scripts ...script) {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	if failure == nil || ctx.Err() != nil {
		return
	}
	db, err := openDatabase(ctx, a, connection)
	if err != nil {
		return // the task's own error says more
	}
	defer db.close()
	db.recordLineage(ctx, scripts...)
	a.Evidence.Tried, a.Evidence.Scripts = a.Evidence.Scripts, nil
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
