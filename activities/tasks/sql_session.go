package tasks

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// dialect is the SQL of a connection's database.
func (r *renderer) dialect(name pipeline.ConnectionName) sqlparse.Dialect {
	scheme := r.address(name).Scheme
	dialect, err := database.DialectOf(scheme)
	if err != nil && scheme != "" {
		r.fail(fmt.Errorf("connection %q: %w", name, err))
	}
	return cmp.Or(dialect, sqlparse.ANSI)
}

// session is an attempt's connection to a database.
type session struct {
	*database.Conn
	attempt *activities.Attempt
	name    string
	address *url.URL
	quiet   bool // its statements are not logged
}

// connectError is a failure to connect, which a wait may outlast.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

func openDatabase(ctx context.Context, a *activities.Attempt, connection pipeline.ConnectionName) (*session, error) {
	return openSession(ctx, a, connection, database.Options{})
}

func openSession(ctx context.Context, a *activities.Attempt, connection pipeline.ConnectionName, o database.Options) (*session, error) {
	name, err := a.Text(pipeline.Text(connection))
	if err != nil {
		return nil, err
	}
	address, err := a.LocateConnection(connection)
	if err != nil {
		return nil, err
	}
	o.Folder, o.Notice = a.SQLiteFolder(), func(text string) { a.Logf("%s", text) }
	conn, err := database.Open(ctx, address, o)
	if err != nil {
		return nil, connectError{fmt.Errorf("connection %q: %w", name, err)}
	}
	return &session{Conn: conn, attempt: a, name: name, address: address}, nil
}

// close disconnects. What was committed stays so, and so a failure is not the task's.
func (db *session) close() {
	if err := db.Close(); err != nil {
		reason := db.attempt.Mask(err.Error())
		db.attempt.WorkerLog().Debug("a database connection did not close cleanly", "connection", db.name, "error", reason)
	}
}

// checkSendable finds a statement that cannot be sent.
func (db *session) checkSendable(scripts ...script) error {
	for _, in := range scripts {
		for _, s := range in.statements {
			if err := database.Sendable(s, db.Dialect()); err != nil {
				return db.errorAt(in, s, err)
			}
		}
	}
	return nil
}

// run runs a script. It gives the result of its last query, and that of its last statement.
func (db *session) run(ctx context.Context, work *database.Work, in script, keep database.Keep) (query, last database.Result, err error) {
	for i, s := range in.statements {
		if !db.quiet {
			db.attempt.Logf("%s: %s", in.place(s.Line), db.attempt.Excerpt(s.Text, 120))
		}
		began := time.Now()
		limit := keep
		limit.Abandon = keep.Abandon && i == len(in.statements)-1
		last, err = work.Run(ctx, s, limit)
		if err != nil {
			return query, last, db.errorAt(in, s, err)
		}
		if !db.quiet {
			logResult(db.attempt, last, time.Since(began))
		}
		if last.Columns != nil {
			query = last
		}
		// The rows of a query must not pass for those of a write on the same line.
		sharesLine := i > 0 && in.statements[i-1].Line == s.Line || i+1 < len(in.statements) && in.statements[i+1].Line == s.Line
		if last.Counted && in.rows != nil && (last.Columns == nil || !sharesLine) {
			in.rows[s.Line] += last.Count
		}
	}
	return query, last, nil
}

// runAll runs scripts that give no outputs.
func (db *session) runAll(ctx context.Context, work *database.Work, scripts ...script) error {
	for _, in := range scripts {
		if _, _, err := db.run(ctx, work, in, database.Keep{}); err != nil {
			return err
		}
	}
	return nil
}

// finish is runAll, and then the commit.
func (db *session) finish(ctx context.Context, work *database.Work, scripts ...script) error {
	if err := db.runAll(ctx, work, scripts...); err != nil {
		return err
	}
	if err := work.Finish(ctx); err != nil {
		return fmt.Errorf("connection %q: %w", db.name, err)
	}
	return nil
}

// errorAt says where an error arose.
func (db *session) errorAt(in script, s sqlparse.Statement, err error) error {
	place := in.place(database.LineOf(s, err))
	return fmt.Errorf("connection %q, %s: %w; in the statement: %s", db.name, place, err, db.attempt.Excerpt(s.Text, 200))
}
