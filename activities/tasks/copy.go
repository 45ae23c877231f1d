package tasks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/store"
)

// copyJob is a rendered copy task. Its ends reach their connections through the attempt.
type copyJob struct {
	copyOptions
	transfer transfer.Copy
	checks   commitChecks
	preview  strings.Builder

	attempt *activities.Attempt
	// target is the latest session with the target's database, and checked the outputs of the checks there.
	target  *session
	checked pipeline.Values
}

func planCopy(t *activities.Task, o copyOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	job := renderCopy(r, o)
	return activities.Step{Preview: job.preview.String() + job.checks.preview(), Run: job.run, Inspect: job.inspect}, r.err
}

func (j *copyJob) start(a *activities.Attempt) *transfer.Copy {
	j.attempt = a
	j.transfer.Scratch, j.transfer.BeginEffect, j.transfer.Logf = a.PrivatePath(""), a.BeginEffect, a.Logf
	return &j.transfer
}

func (j *copyJob) run(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
	rows, began := j.start(a), time.Now()
	a.Logf("%s", j.preview.String())
	defer a.ReportProgress(rows.Meter.String)()
	result, err := rows.Run(ctx)
	if err != nil {
		a.GatherLineage(func() { j.recordFailure(ctx) })
		return nil, err
	}
	a.Logf("%s, in %s", &rows.Meter, time.Since(began).Round(time.Millisecond))
	a.GatherLineage(func() { j.recordLineage(ctx, result) })
	return derive.Overlay(j.checked, pipeline.Values{"rows": number(result.Rows)}), nil
}

func (j *copyJob) inspect(ctx context.Context, a *activities.Attempt) (string, error) {
	mapping, err := j.start(a).Plan(ctx)
	return "columns:\n" + mapping.String(), err
}

func (j *copyJob) connectSource(ctx context.Context) (*database.Conn, error) {
	db, err := j.connect(ctx, j.From.Connection, true)
	if err != nil {
		return nil, err
	}
	return db.Conn, nil
}

func (j *copyJob) connectTarget(ctx context.Context) (_ *database.Conn, err error) {
	j.target, err = j.connect(ctx, j.To.Connection, false)
	if err != nil {
		return nil, err
	}
	return j.target.Conn, nil
}

// connect makes no file of SQLite that it would only read. In a dry run, an empty one stands in for the target's.
func (j *copyJob) connect(ctx context.Context, name pipeline.ConnectionName, source bool) (*session, error) {
	a := j.attempt
	address, err := a.LocateConnection(name)
	if err != nil {
		return nil, err
	}
	_, err = os.Stat(address.Path)
	switch missing := strings.HasPrefix(address.Scheme, "sqlite") && errors.Is(err, fs.ErrNotExist); {
	case missing && source:
		return nil, fmt.Errorf("connection %q: there is no file %s", name, address.Path)
	case missing && a.Spec.Inputs.DryRun:
		conn, err := database.Open(ctx, &url.URL{Scheme: address.Scheme, Path: a.PrivatePath("empty.db")}, database.Options{})
		return &session{Conn: conn}, err
	}
	return openDatabase(ctx, a, name)
}

func (j *copyJob) verify(ctx context.Context) (err error) {
	j.checked, err = j.checks.run(ctx, j.target)
	return err
}

// filesOf gives the way to a connection's files or, without one, to the worker's.
func (j *copyJob) filesOf(name pipeline.ConnectionName) func(context.Context) (store.Store, error) {
	return func(ctx context.Context) (store.Store, error) {
		if name == "" {
			return store.Local(j.attempt.Dir), nil
		}
		address, err := j.attempt.Connection(name)
		if err != nil {
			return nil, err
		}
		files, err := store.Connect(ctx, address)
		if err != nil {
			return nil, fmt.Errorf("connection %q: %w", name, err)
		}
		return files, nil
	}
}
