package database

import (
	"context"
	"errors"
	"io"

	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// cursor is a session's way through a query's rows.
type cursor struct {
	columns []record.Column
	// next fills a row, or gives io.EOF.
	next func(record.Row) error
	// close follows the end of the query's context, unless all rows have been read.
	close func()
}

// ReadOnly keeps the session from changing anything, where the database can, so that its queries are safe to repeat.
func (c *Conn) ReadOnly(ctx context.Context) error {
	switch c.engine {
	case &postgres, &mySQL:
		c.open = true
		if err := c.exec(ctx, "START TRANSACTION READ ONLY"); err != nil && (c.engine == &postgres || !c.Alive()) { // TiDB refuses it
			return err
		}
	case &sqlite:
		return c.exec(ctx, "PRAGMA query_only = 1")
	}
	return nil
}

// IsQuery reports whether a statement selects rows, and names no write.
func IsQuery(text string, d sqlparse.Dialect) bool {
	return wordsOf(sqlparse.Statement{Text: text}, d).reads()
}

// Stream starts a query, whose rows come exactly as they are stored. Its errors call the rows source.
// Closing it before its end ends the query, and may end the session.
func (c *Conn) Stream(ctx context.Context, source, query string) (record.Reader, error) {
	reading, stop := context.WithCancel(ctx)
	rows, err := c.session.stream(reading, query)
	if err != nil {
		stop()
		return nil, c.Diagnose(ctx, err)
	}
	place := record.Place{Source: source, Unit: "row"}
	return &stream{cursor: rows, conn: c, ctx: ctx, stop: stop, place: place, row: make(record.Row, len(rows.columns))}, nil
}

// Diagnose marks an error as [record.ErrCutOff] if the session has gone with it.
func (c *Conn) Diagnose(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, record.ErrCutOff), errors.Is(err, record.ErrRowSize), c.Alive():
		return err
	}
	return record.CutOff(err)
}

type stream struct {
	*cursor
	conn  *Conn
	ctx   context.Context
	stop  func()
	place record.Place
	row   record.Row
	// ended is io.EOF or the failure, once the cursor is closed.
	ended error
}

func (s *stream) Columns() []record.Column { return s.columns }
func (s *stream) Place() record.Place      { return s.place }

func (s *stream) Next() (record.Row, error) {
	if s.ended != nil {
		return nil, s.ended
	}
	s.place.Number++
	err := s.next(s.row)
	if err == nil {
		return s.row, nil
	}
	s.close()
	if s.ended = err; !errors.Is(err, io.EOF) {
		s.ended = s.place.Fault("", s.conn.Diagnose(s.ctx, err))
	}
	return nil, s.ended
}

func (s *stream) Close() error {
	s.stop()
	if s.ended == nil {
		s.ended = io.ErrClosedPipe
		s.close()
	}
	return nil
}

// brokenOff keeps the end of a connection from passing for the end of the rows.
func brokenOff(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New(err.Error())
	}
	return err
}
