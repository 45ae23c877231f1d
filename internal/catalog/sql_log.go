package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Ingest records statements from the log of a system that cannot be changed.
func (s *Service) Ingest(ctx context.Context, in api.Ingest) (api.Ingested, error) {
	var result api.Ingested
	server, err := url.Parse(in.Address)
	if err != nil || server.Scheme == "" {
		return result, api.Invalid("the address must be a URL such as postgres://db:5432/dw")
	}
	implied, _ := pipeline.DialectOf(server.Scheme)
	dialect, err := sqlparse.ParseDialect(cmp.Or(in.Dialect, string(implied), "ansi"))
	if err != nil {
		return result, api.Invalid("%v", err)
	}
	if err := s.ReadDeclarations(ctx); err != nil {
		return result, err
	}
	for _, statement := range in.Statements {
		address := *server
		if statement.Database != "" {
			address.Path = "/" + statement.Database
		}
		script := lineage.Script{SQL: strings.ReplaceAll(statement.SQL, "\x00", ""), Dialect: dialect, Place: lineage.PlaceOf(&address)}
		rec, err := traceStatement(s.db.Read(ctx), statement, script)
		if err != nil {
			return result, err
		}
		for _, gap := range rec.Gaps {
			result.Unknown = append(result.Unknown, fmt.Sprintf("the statement at line %d: %s", statement.Line, gap))
		}
		changesTables := len(rec.Datasets(lineage.Written)) > 0 || len(rec.Snapshots) > 0
		readsForJob := statement.Job != "" && len(rec.Uses) > 0
		if !changesTables && !readsForJob {
			continue
		}
		err = s.db.Write(ctx, func(tx txn.Tx) error {
			withheld, err := s.storePosted(tx, rec, auth.CallerOf(ctx))
			if err != nil {
				return err
			}
			result.Withheld = lineage.Distinct(append(result.Withheld, withheld...))
			return nil
		})
		if err != nil {
			return result, err
		}
		result.Recorded++
	}
	return result, nil
}

// traceStatement makes the record of a logged statement. One that names no job gets a job named after its first target.
func traceStatement(tx txn.Tx, statement lineage.Statement, script lineage.Script) (newRecord, error) {
	job := lineage.Job{Project: "log", Task: statement.Job}
	record, err := Trace(tx, models.Production, job, &lineage.Evidence{Scripts: []lineage.Script{script}})
	if err != nil {
		return newRecord{}, err
	}
	targets := record.Datasets(lineage.Written, lineage.Defined)
	if statement.Job == "" && len(targets) > 0 {
		record.Job.Task = targets[0].Label()
		for i := range record.Edges {
			record.Edges[i].Job = record.Job
		}
	}
	when := cmp.Or(statement.Time, tx.Now)
	date := when.Format(time.DateOnly)
	id := txn.DerivedID(script.Place.Namespace, statement.Database, statement.Job, statement.SQL, date, statement.Time.String())
	rec := newRecord{
		Record: record,
		ref:    api.Ref{Run: "log:" + id},
		date:   date,
		// A log's time may lack its offset, and so seem to lie ahead. It must not outrank what happens until then.
		at: min(models.At(when), tx.Instant()),
		// A log does not say when a job has changed, so its edges only add up.
		merge: mergeAlways,
	}
	if record.Job.Task != "" {
		rec.build = postedBuild(rec, when, txn.DerivedID(statement.SQL))
	}
	return rec, nil
}
