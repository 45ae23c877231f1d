package tasks

import (
	"context"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

// commitCheck is a check within the transaction of a task that writes, so that no reader ever sees rows that break it.
type commitCheck struct {
	Table       pipeline.Text      `json:"table,omitempty" doc:"The table that is checked. In a copy, by default its target."`
	Where       pipeline.SQLScript `json:"where,omitempty" doc:"Which of its rows. Default: all."`
	OnViolation string             `json:"on_violation,omitempty" enum:"fail,alert" doc:"Whether a broken rule fails the task (default) or only alerts."`
	Rules       []checkRule        `json:"rules" required:"true" doc:"What must hold."`
}

// checkCommitChecks checks a task's option check. own is the task's own output, which no rule may be named after.
func checkCommitChecks(c *pipeline.Checker, connection pipeline.ConnectionName, checks []commitCheck, own string) {
	taken := append(slices.Clip(checkOutputs), own)
	for i, check := range checks {
		field := fmt.Sprint("check.", i)
		sqlName.check(c, field+".table", check.Table)
		taken = checkRules(c, field+".rules", check.Rules, taken)
		c.Uses(infer.Reads, pipeline.Dataset{Connection: connection, Table: check.Table})
		noteComparedTables(c, connection, check.Rules)
	}
}

// commitChecks are a task's checks, rendered.
type commitChecks []*checker

func (r *renderer) commitChecks(connection pipeline.ConnectionName, checks []commitCheck, own string) (rendered commitChecks) {
	for _, check := range checks {
		c := newChecker(r.Task, checkOptions{connection, check.Table, check.Where, check.OnViolation, check.Rules})
		rendered = append(rendered, c)
		r.fail(c.err)
	}
	nameProbes(rendered, append(slices.Clip(checkOutputs), own))
	return rendered
}

// preview follows the task's own.
func (checks commitChecks) preview() (text string) {
	for _, c := range checks {
		text += scriptSeparator + "-- checked before the commit\n" + c.preview()
	}
	return text
}

// checkEngines refuses, before a script has run, a table whose violations could not be rolled back.
func (checks commitChecks) checkEngines(ctx context.Context, db *session) error {
	for _, c := range checks {
		if !c.exact || c.dialect != sqlparse.MySQL {
			continue
		}
		found, err := table.Find(ctx, db.Conn, c.table)
		if err == nil {
			err = found.CheckEngine(ctx)
		}
		if err != nil {
			return fmt.Errorf("check: table %s: %w", c.table, err)
		}
	}
	return nil
}

// run measures the checks in the session's open transaction, and gives their outputs. After an error the caller must not commit.
func (checks commitChecks) run(ctx context.Context, db *session) (pipeline.Values, error) {
	if len(checks) == 0 {
		return nil, nil
	}
	db.attempt.Evidence.Checks = nil // of a try that lost its connection
	for _, c := range checks {
		if err := checkMeansWritten(ctx, db, c.table); err != nil {
			return nil, fmt.Errorf("check: %w", err)
		}
		if _, err := c.measureAll(ctx, db); err != nil {
			return nil, fmt.Errorf("check: %w", err)
		}
	}
	outputs, err := judge(db.attempt, checks...)
	if err != nil {
		return nil, fmt.Errorf("%w; the task was rolled back", err)
	}
	return outputs, nil
}

// checkMeansWritten refuses a bare name that a later search path, or a temporary table, has taken from the table
// that the transaction wrote. PostgreSQL's locks show which that is.
func checkMeansWritten(ctx context.Context, db *session, name string) error {
	if db.Dialect() != sqlparse.Postgres || !db.TellsStructure() || len(table.Parts(name, sqlparse.Postgres)) > 1 {
		return nil
	}
	written, err := db.Query(ctx, `SELECT min(w.oid::regclass::text) FROM pg_locks JOIN pg_class w ON w.oid = relation, pg_class checked
		WHERE checked.oid = to_regclass(`+sqlparse.Literal(name, sqlparse.Postgres)+`) AND w.relname = checked.relname
		AND pid = pg_backend_pid() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock') AND w.relpersistence <> 't'
		HAVING NOT bool_or(w.oid = checked.oid)`, 1)
	if err != nil || len(written.Rows) == 0 {
		return err
	}
	return fmt.Errorf("the script wrote %s, but at its end %s means another table; give the check's table its schema", written.First(), name)
}
