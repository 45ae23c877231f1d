package tasks

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/table"
)

var copyKinds = map[string]lineage.Kind{transfer.Append: lineage.Append, transfer.Replace: lineage.Replace, transfer.Merge: lineage.Patch}

func (o copyOptions) HasStaticLineage() bool { return true }

func (o copyOptions) StaticLineage(t *activities.StaticTask) error {
	r := &renderer{Task: t.Task, locate: t.Locate}
	evidence, err := renderCopy(r, o).evidence(t.Locate)
	t.Evidence.Copies = append(t.Evidence.Copies, evidence)
	return cmp.Or(r.err, err)
}

// evidence is the copy's lineage, as far as its definition tells.
func (j *copyJob) evidence(locate activities.Locator) (e lineage.Copy, err error) {
	c := &j.transfer
	for _, name := range derive.Keys(c.Rename) {
		e.Rename = append(e.Rename, lineage.CopiedColumn{From: name, To: c.Rename[name]})
	}
	for _, name := range c.Columns {
		e.Columns = append(e.Columns, lineage.CopiedColumn{From: name, To: c.Renamed(name)})
	}
	e.Incremental = c.Renamed(c.Incremental)
	switch from := c.From.(type) {
	case *transfer.Database:
		e.From, err = queryEnd(locate, j.From.Connection, from)
	case *transfer.Files:
		e.From, err = fileEnd(locate, j.From.Connection, from.Pattern)
	case *transfer.API:
		if !from.Secret && from.URL.Host != "" { // without its query, which may be a credential
			e.From.Dataset = lineage.Dataset{
				Namespace: from.URL.Scheme + "://" + from.URL.Host,
				Name:      cmp.Or(strings.Trim(from.URL.Path, "/"), "/"),
			}
		}
	}
	if err != nil {
		return e, err
	}
	switch to := c.To.(type) {
	case *transfer.Table:
		e.Kind, e.Key = copyKinds[to.Mode], to.Key
		if to.Mode == transfer.Replace { // a merge may write outside it
			e.Where = to.Where
		}
		e.To, err = queryEnd(locate, j.To.Connection, &transfer.Database{Table: to.Name})
	case *transfer.File:
		e.Kind = lineage.Replace
		e.To, err = fileEnd(locate, j.To.Connection, to.Name)
	}
	return e, err
}

func queryEnd(locate activities.Locator, connection pipeline.ConnectionName, rows *transfer.Database) (lineage.CopyEnd, error) {
	address, err := locate(connection)
	if err != nil {
		return lineage.CopyEnd{}, err
	}
	dialect, _ := pipeline.DialectOf(address.Scheme)
	query := lineage.Script{SQL: rows.Query, Dialect: cmp.Or(dialect, sqlparse.ANSI), Place: lineage.PlaceOf(address)}
	if rows.Table != "" {
		query.SQL = strings.TrimSuffix("SELECT * FROM "+table.Quoted(rows.Table, query.Dialect)+" WHERE "+rows.Where, " WHERE ")
	}
	return lineage.CopyEnd{Query: query}, nil
}

// fileEnd names a file of the worker as it is written, as reads and writes do, since each run has a folder of its own.
func fileEnd(locate activities.Locator, connection pipeline.ConnectionName, name string) (lineage.CopyEnd, error) {
	if connection == "" {
		return lineage.CopyEnd{Dataset: lineage.Dataset{Namespace: "file", Name: path.Clean(name)}}, nil
	}
	address, err := locate(connection)
	if err != nil {
		return lineage.CopyEnd{}, err
	}
	at := url.URL{Scheme: "s3", Host: address.Host, Path: path.Join("/", address.Path, name)}
	if address.Scheme != "s3" {
		at = url.URL{Scheme: "sftp", Host: strings.TrimSuffix(database.HostPort(address, "22"), ":22"), Path: path.Join("/", name)}
	}
	return lineage.CopyEnd{Dataset: lineage.DatasetAt(at.String())}, nil
}

// recordLineage adds what the run has shown: the columns, the rows, and the tables as their catalogues have them.
func (j *copyJob) recordLineage(ctx context.Context, result transfer.Result) {
	a := j.attempt
	e, err := j.evidence(a.LocateConnection)
	if err != nil {
		a.Evidence.Gaps = append(a.Evidence.Gaps, err.Error())
		return
	}
	e.Rows, e.Created = &result.Rows, result.Mapping.New
	e.Columns = derive.Each(result.Mapping.Pairs, func(p transfer.Pair) lineage.CopiedColumn {
		return lineage.CopiedColumn{From: p.From.Name, To: p.To.Name}
	})
	j.describe(ctx, j.From.Connection, &e.From.Query)
	j.describe(ctx, j.To.Connection, &e.To.Query)
	a.Evidence.Copies = append(a.Evidence.Copies, e)
}

// describe asks in a session of its own, since a question that failed would have ended the copy's transaction.
func (j *copyJob) describe(ctx context.Context, connection pipeline.ConnectionName, query *lineage.Script) {
	if query.SQL == "" || len(query.SQL) > describeBytes {
		return
	}
	connecting, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	db, err := j.connect(connecting, connection, true)
	if err != nil {
		return // lineage does without
	}
	defer db.close()
	query.Tables = db.describe(ctx, sqlparse.Analyze(query.SQL, query.Dialect, nil), query.Place)
}

// recordFailure looks at the tables of a copy that has failed, since a column may have changed under it.
func (j *copyJob) recordFailure(ctx context.Context) {
	e, err := j.evidence(j.attempt.LocateConnection)
	if err != nil || e.From.Query.SQL == "" || ctx.Err() != nil {
		return
	}
	j.describe(ctx, j.From.Connection, &e.From.Query)
	j.attempt.Evidence.Tried = []lineage.Script{e.From.Query}
}
