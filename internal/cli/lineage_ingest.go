package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
)

// ingester sends a log's statements to the server in batches.
type ingester struct {
	*app
	client           *api.Client
	log              *lineage.LogReader
	name, job        string
	batch            api.Ingest
	bytes, malformed int
	found            bool // any statement
	total            api.Ingested
}

func (a *app) ingest() *cobra.Command {
	in := &ingester{app: a}
	var pattern string
	var follow bool
	command := a.remote("ingest FILE", "Record lineage from the SQL log of another system; - is standard input", cobra.ExactArgs(1), func(ctx context.Context, c *api.Client, args []string) (err error) {
		address, err := url.Parse(in.batch.Address)
		if err != nil || address.Scheme == "" {
			return api.Invalid("give --address, the database that the log is of, such as postgres://db:5432/dw")
		}
		if address.User != nil { // the server has no use for a password
			address.User = url.User(address.User.Username())
		}
		in.client, in.name, in.batch.Address = c, args[0], address.String()
		if in.log, err = lineage.NewLogReader(pattern); err != nil {
			return invalid(err)
		}
		if err := in.readLog(ctx, follow); err != nil && (!follow || ctx.Err() == nil) {
			return err
		}
		err = show(a, in.total, func() { a.out.printf("Recorded %s.\n", phrase.Count(in.total.Recorded, "statement")) })
		if pattern != "" && !in.found {
			a.err.printf("warning: no line of %s matches --pattern\n", in.name)
		}
		if err == nil && in.malformed > 0 {
			return api.Invalid("%s could not be read", phrase.Count(in.malformed, "line"))
		}
		return err
	})
	flags := command.Flags()
	flags.StringVar(&in.batch.Address, "address", "", "the database that the log is of, as a `URL`; it is not contacted")
	flags.StringVar(&in.batch.Dialect, "dialect", "", "its SQL (default that of the address)")
	flags.StringVar(&pattern, "pattern", "", "a regular expression with the group sql, and perhaps time, job and database (default JSON Lines)")
	flags.StringVar(&in.job, "job", "", "the job of the statements that name none")
	flags.BoolVarP(&follow, "follow", "f", false, "go on reading as the file grows or is rotated")
	return command
}

func (in *ingester) readLog(ctx context.Context, follow bool) error {
	source := in.in
	if in.name != "-" {
		file, err := os.Open(in.name)
		if err != nil {
			return invalid(err)
		}
		t := &tail{ctx: ctx, file: file, idle: func() error { return in.finish(ctx) }}
		defer func() { _ = t.file.Close() }()
		if source = file; follow {
			source = t
		}
	}
	lines := bufio.NewReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	for {
		line, readErr := lines.ReadString('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		statement, err := in.log.Feed(line)
		if err != nil {
			in.malformed++
			in.err.printf("%s: %s\n", in.name, oneLine(err.Error()))
		}
		if in.add(statement); readErr != nil {
			return in.finish(ctx)
		}
		if len(in.batch.Statements) >= 200 || in.bytes > 1<<20 || follow && in.name == "-" {
			if err := in.send(ctx); err != nil {
				return err
			}
		}
	}
}

func (in *ingester) add(s *lineage.Statement) {
	if s != nil {
		s.Job, in.found = cmp.Or(s.Job, in.job), true
		in.batch.Statements, in.bytes = append(in.batch.Statements, *s), in.bytes+len(s.SQL)
	}
}

func (in *ingester) finish(ctx context.Context) error {
	in.add(in.log.Flush())
	return in.send(ctx)
}

func (in *ingester) send(ctx context.Context) error {
	if len(in.batch.Statements) == 0 {
		return nil
	}
	result, err := patiently(ctx, in.app, func() (api.Ingested, error) {
		return api.Send[api.Ingested](ctx, in.client, api.Post("/lineage/statements", ""), in.batch)
	})
	for _, gap := range result.Unknown {
		in.err.printf("%s: warning: lineage unknown: %s\n", in.name, oneLine(gap))
	}
	in.total.Recorded += result.Recorded
	in.batch.Statements, in.bytes = nil, 0
	return err
}

// tail reads a file that grows, is cut short or is replaced. It has no end.
type tail struct {
	ctx  context.Context
	file *os.File
	idle func() error // called when nothing has come for a while
}

func (t *tail) Read(buffer []byte) (int, error) {
	for waited := false; ; waited = true {
		if n, err := t.file.Read(buffer); n > 0 || !errors.Is(err, io.EOF) {
			return n, err
		}
		if waited {
			if err := cmp.Or(t.idle(), t.reopen()); err != nil {
				return 0, err
			}
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-t.ctx.Done():
			return 0, t.ctx.Err()
		}
	}
}

// reopen starts again at the top of the file that now has the name, if that is a new or a shorter one.
func (t *tail) reopen() error {
	offset, seekErr := t.file.Seek(0, io.SeekCurrent)
	old, statErr := t.file.Stat()
	if err := errors.Join(seekErr, statErr); err != nil {
		return err
	}
	now, err := os.Stat(t.file.Name())
	if err != nil || old.Size() > offset || os.SameFile(old, now) && now.Size() >= offset {
		return nil // between a rotation's two steps there is no file
	}
	file, err := os.Open(t.file.Name())
	if err == nil {
		err, t.file = t.file.Close(), file
	}
	return err
}
