package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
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

// clockTolerance is how far ahead of the server's clock another machine's may be.
const clockTolerance = 5 * time.Minute

// TakeEvents records OpenLineage events of other tools. If one is malformed or from the future, it records none.
func (s *Service) TakeEvents(ctx context.Context, body []byte) (api.Ingested, error) {
	events, err := lineage.ParseEvents(body)
	if err != nil {
		return api.Ingested{}, api.Invalid("%v", err)
	}
	// What is newest wins, so such an event would outrank every real one until its time.
	now := s.db.Now()
	for i, e := range events {
		if e.At().After(now.Add(clockTolerance)) {
			return api.Ingested{}, api.Invalid("event %d: eventTime %s is in the future, as it is now %s; check the sender's clock and time zone",
				i+1, e.Time, now.UTC().Format(time.RFC3339))
		}
	}
	var withheld []string
	for batch := range slices.Chunk(events, 50) {
		err := s.db.Write(ctx, func(tx txn.Tx) error {
			for _, e := range batch {
				notes, err := s.takeEvent(tx, e, auth.CallerOf(ctx))
				if err != nil {
					return err
				}
				withheld = append(withheld, notes...)
			}
			return nil
		})
		if err != nil {
			return api.Ingested{}, err
		}
	}
	return api.Ingested{Recorded: len(events), Withheld: lineage.Distinct(withheld)}, nil
}

func (s *Service) takeEvent(tx txn.Tx, e lineage.Event, poster *api.Caller) (withheld []string, err error) {
	id := e.RunID()
	if id != "" {
		open, err := tx.Rows.OpenEvent(id)
		if err != nil {
			return nil, err
		}
		// What someone else said of the run must not count with this poster's rights.
		if open != nil && cmp.Or(open.Poster, poster.User) == poster.User {
			e = e.After(open.Event)
		}
		if !slices.Contains([]string{"COMPLETE", "FAIL", "ABORT"}, e.Type) {
			return nil, models.Put(tx.Rows, &models.OpenEvent{RunID: id, Event: e, Poster: poster.User, Created: tx.Instant()})
		}
		if err := tx.Rows.DeleteOpenEvent(id); err != nil {
			return nil, err
		}
		// A repeat lacks what the run's earlier events said.
		uses, err := tx.Rows.RunUses(outsideRun(id))
		if err != nil || slices.ContainsFunc(uses, func(use models.DatasetUse) bool { return use.Ended == models.At(e.At()) }) {
			return nil, err
		}
	}
	return s.filePosted(tx, entry{
		Record: e.Record(), ref: api.Ref{Run: outsideRun(id)}, date: e.Date(), at: models.At(e.At()),
		failed: id != "" && e.Type != "COMPLETE", describes: id == "", joins: id != "",
	}, poster)
}

// filePosted files what someone has said of another tool's job, as far as it counts.
func (s *Service) filePosted(tx txn.Tx, f entry, poster *api.Caller) (withheld []string, err error) {
	withheld, err = s.admitPosted(tx, &f, poster)
	if err != nil {
		return nil, err
	}
	if err := s.storeRecord(tx, f); err != nil {
		return nil, err
	}
	return withheld, s.announceWrites(tx, f)
}

// outsideRun keeps another tool's run from passing as one of ours, whose ids have no colon.
func outsideRun(id string) string { return "openlineage:" + id }

// Ingest records statements from the log of a system that cannot be changed.
func (s *Service) Ingest(ctx context.Context, in api.Ingest) (result api.Ingested, err error) {
	address, err := url.Parse(in.Address)
	if err != nil || address.Scheme == "" {
		return result, api.Invalid("the address must be a URL such as postgres://db:5432/dw")
	}
	dialect, _ := pipeline.DialectOf(address.Scheme)
	if dialect, err = sqlparse.ParseDialect(cmp.Or(in.Dialect, string(dialect), "ansi")); err != nil {
		return result, api.Invalid("%v", err)
	}
	for _, statement := range in.Statements {
		at := *address
		if statement.Database != "" {
			at.Path = "/" + statement.Database
		}
		script := lineage.Script{SQL: strings.ReplaceAll(statement.SQL, "\x00", ""), Dialect: dialect, Place: lineage.PlaceOf(&at)}
		f, err := s.readStatement(s.db.Read(ctx), statement, script)
		if err != nil {
			return result, err
		}
		for _, gap := range f.Gaps {
			result.Unknown = append(result.Unknown, fmt.Sprintf("the statement at line %d: %s", statement.Line, gap))
		}
		if len(f.Datasets(lineage.Written))+len(f.Snapshots) == 0 && (statement.Job == "" || len(f.Uses) == 0) {
			continue // nobody's query
		}
		err = s.db.Write(ctx, func(tx txn.Tx) error {
			withheld, err := s.filePosted(tx, f, auth.CallerOf(ctx))
			result.Withheld = lineage.Distinct(append(result.Withheld, withheld...))
			return err
		})
		if err != nil {
			return result, err
		}
		result.Recorded++
	}
	return result, nil
}

// readStatement traces a logged statement. A log does not say when a job has changed, so its edges only add up.
func (s *Service) readStatement(tx txn.Tx, statement lineage.Statement, script lineage.Script) (f entry, err error) {
	f.Record = lineage.Trace(
		lineage.Job{Project: "log", Task: statement.Job},
		&lineage.Evidence{Scripts: []lineage.Script{script}},
		s.KnownColumns(tx, false, &err),
	)
	if targets := f.Datasets(lineage.Written, lineage.Defined); statement.Job == "" && len(targets) > 0 {
		f.Job.Task = targets[0].Label()
		for i := range f.Edges {
			f.Edges[i].Job = f.Job
		}
	}
	when := cmp.Or(statement.Time, tx.Now)
	// A log's time may lack its offset, and so seem to lie ahead. It must not outrank what happens until then.
	f.adds, f.at, f.date = true, min(models.At(when), tx.Instant()), when.Format(time.DateOnly)
	f.ref.Run = "log:" + txn.DerivedID(
		script.Place.Namespace,
		statement.Database,
		statement.Job,
		statement.SQL,
		f.date,
		statement.Time.String(),
	)
	return f, err
}
