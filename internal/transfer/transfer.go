// Package transfer copies rows from a database, files or an API to a table or a file.
// The target changes all at once or not at all, and no value changes on the way.
package transfer

import (
	"context"
	"errors"
	"time"

	"github.com/tideway-dev/tideway/internal/record"
)

// Copy is one movement of rows.
type Copy struct {
	From Source
	To   Target

	// Columns are those of the source to take, or all. Rename gives some the names that they have in the target.
	Columns []string
	Rename  map[string]string
	// Incremental is the source's column by which only rows at or past the target's greatest value are taken.
	Incremental string
	Spelling    record.Spelling

	// Scratch is a folder for files that last as long as the copy.
	Scratch string
	// BeginEffect is called before the one step that changes the target.
	BeginEffect func() error
	Logf        func(format string, args ...any)
	// Meter counts the rows as they pass.
	Meter Meter
}

// Source is a [Database], [Files], [Rows] or an [API].
type Source interface {
	// open starts to read. Closing the rows lets go of all that it took.
	open(context.Context, *Copy, *request) (record.Reader, error)
}

// request is what a target asks of its source, and what the source says in return.
type request struct {
	// names are the target's columns, if it has any yet.
	names []string
	// since is the least value of the incremental column, if there is one.
	since watermark
	// sample says that the columns are wanted, and not the rows.
	sample bool

	// narrowed says that the source has applied since.
	narrowed bool
	// sparse says that the columns are known only after the last row, and that one which is absent is null.
	sparse bool
	// chosen says that the task has spelled out the columns, so that none can have gone missing.
	chosen bool
	// locks says that reading may keep the target from being written.
	locks bool
	// widest, if set, gives the columns with types that hold those of every file.
	widest func() ([]record.Column, error)
}

// Target is a [Table] or a [File].
type Target interface {
	fill(context.Context, *Copy) (Result, error)
	// plan maps the columns, and changes nothing.
	plan(context.Context, *Copy) (Mapping, error)
}

// Result is what a copy did.
type Result struct {
	Rows    int64
	Mapping Mapping
}

// restarts is how many times a copy starts again after it has lost a connection.
const restarts = 3

// Run does the copy. One that loses a connection before its commit has changed nothing, and so starts again.
func (c *Copy) Run(ctx context.Context) (Result, error) {
	for tries := 0; ; tries++ {
		result, err := c.To.fill(ctx, c)
		// A server that has just gone may not be back yet.
		_, away := errors.AsType[unreachable](err)
		if lost := errors.Is(err, record.ErrCutOff) || away && tries > 0; !lost || tries == restarts || ctx.Err() != nil {
			return result, err
		}
		pause := time.Second << tries
		c.Logf("%v; nothing was changed, so the copy starts again in %s", err, pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		}
	}
}

// unreachable is a failure to connect.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

// Plan says which column would go where. It reads the start of the source, and writes nothing.
func (c *Copy) Plan(ctx context.Context) (Mapping, error) { return c.To.plan(ctx, c) }
