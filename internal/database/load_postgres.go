package database

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tideway-dev/tideway/internal/record"
)

var copyContext = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column (.*?)(?:: |$))?`)

func (s *postgresSession) load(ctx context.Context, table string, rows *feed) (int64, error) {
	if err := s.conn.Exec(ctx, exactOutput).Close(); err != nil {
		return 0, postgresError(err)
	}
	data, statement := &copyData{rows: rows, encoders: binaryEncoders(rows.Columns())}, "COPY "+table+" ("+rows.list+") FROM STDIN"
	if data.encoders != nil {
		data.pending, statement = []byte(binaryHeader), statement+" (FORMAT binary)"
	}
	tag, err := s.conn.CopyFrom(ctx, data, statement)
	if err := data.finish(); err != nil {
		return 0, err
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Severity != "FATAL" {
		if found := copyContext.FindStringSubmatch(failure.Where); found != nil {
			line, _ := strconv.ParseInt(found[1], 10, 64)
			return 0, rows.fault(line, found[2]+failure.ColumnName, postgresError(err))
		}
	}
	return tag.RowsAffected(), postgresError(err)
}

// copyData writes rows in a format of COPY, as they are asked for. The driver asks from a goroutine
// of its own, for which it does not wait if the connection is lost.
type copyData struct {
	mu   sync.Mutex
	rows *feed
	// encoders are set for the binary format.
	encoders []binaryEncoder
	pending  []byte
	sent     int
	err      error
}

// finish ends the reading of rows, and gives any error that came from them.
func (c *copyData) finish() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !errors.Is(c.err, io.EOF) {
		err = c.err
	}
	c.err = io.ErrClosedPipe
	return err
}

func (c *copyData) Read(out []byte) (_ int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil { // which here would end the worker
			c.err = fmt.Errorf("internal error in reading rows: %v", cause)
			err = c.err
		}
	}()
	if c.sent > 0 && len(c.pending)-c.sent < len(out) {
		c.pending, c.sent = c.pending[:copy(c.pending, c.pending[c.sent:])], 0
	}
	for c.err == nil && len(c.pending)-c.sent < len(out) {
		c.err = c.appendRow()
	}
	if c.err != nil && (c.sent == len(c.pending) || !errors.Is(c.err, io.EOF)) {
		return 0, c.err
	}
	n := copy(out, c.pending[c.sent:])
	c.sent += n
	return n, nil
}

// copyEscapes gives the letter that follows a backslash for each byte that needs one.
var copyEscapes = [256]byte{0: '0', '\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}

var errNUL = errors.New("the text holds a NUL character, which PostgreSQL cannot store")

func (c *copyData) appendRow() error {
	row, err := c.rows.Next()
	switch {
	case err == nil && c.encoders != nil:
		return c.appendBinaryRow(row)
	case err == nil:
		return c.appendTextRow(row)
	case errors.Is(err, io.EOF) && c.encoders != nil:
		c.pending = append(c.pending, binaryTrailer...)
	}
	return err
}

func (c *copyData) appendTextRow(row record.Row) error {
	out := c.pending
	for column, v := range row {
		switch v.Kind {
		case record.Null:
			out = append(out, `\N`...)
		case record.Binary:
			out = hex.AppendEncode(append(out, `\\x`...), v.Data)
		case record.Text, record.JSON:
			start := 0
			for i, b := range v.Data {
				if escape := copyEscapes[b]; escape == '0' {
					return c.rows.Place().Fault(c.rows.Columns()[column].Name, errNUL)
				} else if escape != 0 {
					out, start = append(append(out, v.Data[start:i]...), '\\', escape), i+1
				}
			}
			out = append(out, v.Data[start:]...)
		default:
			out = append(out, v.Data...)
		}
		out = append(out, '\t')
	}
	out[len(out)-1] = '\n'
	c.pending = out
	return nil
}
