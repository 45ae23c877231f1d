package database

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// Work runs statements in one transaction, as far as they and their database
// allow. A statement that no transaction can hold commits what came before it.
type Work struct {
	conn   *Conn
	atomic bool
	effect func() error
	// manual says that the script has turned MySQL's autocommit off.
	manual bool
}

// Start plans the work for some statements. With transaction false, or if they
// control their own, it adds none. It calls effect before each step whose
// result may outlast the session; until then, nothing has been committed.
func (c *Conn) Start(statements []sqlparse.Statement, transaction bool, effect func() error) *Work {
	d := c.Dialect()
	own := slices.ContainsFunc(statements, func(s sqlparse.Statement) bool {
		w := wordsOf(s, d)
		// Beginning a transaction would release MySQL's table locks.
		return s.ControlsTransaction(d) && d != sqlparse.Oracle || d == sqlparse.MySQL && w.starts("LOCK")
	})
	// SQLite takes its write lock at BEGIN, which readers should not wait for.
	reading := d == sqlparse.SQLite && !slices.ContainsFunc(statements, func(s sqlparse.Statement) bool { return !wordsOf(s, d).reads() })
	return &Work{conn: c, effect: effect, atomic: transaction && !own && !reading && c.engine.begin != ""}
}

// Begin starts work whose transaction is open at once, so that the session's own queries and loads are part of it.
func (c *Conn) Begin(ctx context.Context, effect func() error) (*Work, error) {
	if err := c.exec(ctx, c.engine.begin); err != nil {
		return nil, err
	}
	c.open = true
	return &Work{conn: c, effect: effect, atomic: true}, nil
}

// Atomic reports whether a statement can be part of a transaction that Start adds.
// On a database that has none, only one that changes nothing lasting can.
func (c *Conn) Atomic(s sqlparse.Statement) bool {
	d := c.Dialect()
	w := wordsOf(s, d)
	return s.Transactional(d) && !s.ControlsTransaction(d) && (c.engine.begin != "" || w.reads() || w.setsSession())
}

// committingWords begin the statements by which a routine of MySQL may end its caller's transaction.
var committingWords = regexp.MustCompile(
	`(?i)\b(commit|start\s+transaction|execute|(truncate|alter|rename|lock|analyze|optimize)\s+\w|(create|drop)\s+(table|view|index|unique|or)\b)`,
)

// MayCommitWithin reports whether a statement that MySQL would take in a transaction runs others that may commit it.
func (c *Conn) MayCommitWithin(ctx context.Context, s sqlparse.Statement) bool {
	w := wordsOf(s, c.Dialect())
	if c.Dialect() != sqlparse.MySQL || !w.starts("CALL", "EXECUTE") {
		return false
	}
	routines, _ := c.Routines(ctx, s.Text) // one that cannot be read may do anything
	return w.starts("EXECUTE") || len(routines) == 0 || slices.ContainsFunc(routines, func(definition string) bool {
		return committingWords.MatchString(strings.Join(wordsOf(sqlparse.Statement{Text: definition}, sqlparse.MySQL), " "))
	})
}

// Run runs the next statement.
func (w *Work) Run(ctx context.Context, s sqlparse.Statement, keep Keep) (Result, error) {
	c, d := w.conn, w.conn.Dialect()
	words := wordsOf(s, d)
	switch {
	case !w.atomic:
	case !s.Transactional(d):
		if err := w.commit(ctx); err != nil {
			return Result{}, err
		}
	case c.open, words.starts("SET") && d == sqlparse.MySQL: // which refuses SET TRANSACTION within one
	default:
		if err := c.exec(ctx, c.engine.begin); err != nil {
			return Result{}, err
		}
		c.open = true
	}
	lasting := w.mayCommit(s, words)
	if lasting {
		if err := w.effect(); err != nil {
			return Result{}, err
		}
	}
	result, err := c.Run(ctx, s, keep)
	switch {
	case err != nil && lasting:
		err = w.doubt(err)
	case err == nil && !w.atomic:
		w.follow(s, words)
	}
	return result, err
}

// mayCommit reports whether a statement that is sent now may have a lasting effect.
func (w *Work) mayCommit(s sqlparse.Statement, words words) bool {
	d := w.conn.Dialect()
	switch {
	case words.setsSession() && !s.ControlsTransaction(d):
		return false
	case words.reads():
		// A function may write. Only these two are commonly called for that.
		return !w.conn.open && (d == sqlparse.Postgres || d == sqlparse.MySQL && w.conn.engine.begin != "")
	case !w.conn.open || s.ControlsTransaction(d) || !s.Transactional(d):
		return true
	}
	// Except in PostgreSQL, a routine may commit its caller's transaction.
	return d != sqlparse.Postgres && words.starts("CALL", "EXEC", "EXECUTE", "BEGIN", "DECLARE")
}

// follow tracks the transactions of a script that controls its own.
func (w *Work) follow(s sqlparse.Statement, words words) {
	c := w.conn
	switch d := c.Dialect(); {
	case !s.ControlsTransaction(d):
		c.open = c.open && (s.Transactional(d) || d != sqlparse.MySQL) || w.manual && words.writes()
	case words.starts("SET"):
		result, err := c.Query(context.Background(), "SELECT @@autocommit", 1)
		w.manual = err == nil && result.First().String() == "0"
		c.open = c.open && w.manual
	default:
		c.open = words.starts("BEGIN", "START") && !words.has("COMMIT", "ROLLBACK")
	}
}

// Finish commits the work.
func (w *Work) Finish(ctx context.Context) error {
	if !w.atomic && w.conn.open {
		return errors.New("the script begins a transaction and never commits it, so it was rolled back")
	}
	return w.commit(ctx)
}

func (w *Work) commit(ctx context.Context) error {
	if !w.conn.open {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := w.effect(); err != nil {
		return err
	}
	if err := w.conn.exec(ctx, "COMMIT"); err != nil {
		return fmt.Errorf("commit: %w", w.doubt(err))
	}
	w.conn.open = false
	return nil
}

// doubt marks the failure of a step that may have taken effect all the same.
func (w *Work) doubt(err error) error {
	if w.conn.Alive() {
		return err
	}
	return fmt.Errorf("%w; the connection ended before the database answered, so its effect is unknown", err)
}
