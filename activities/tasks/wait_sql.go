package tasks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type waitSQLOptions struct {
	Connection pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Script     pipeline.SQLScript      `json:"script,omitempty" doc:"A query. The wait ends when its first value is not null, false, 0 or empty."`
	File       pipeline.Text           `json:"file,omitempty" doc:"A file with the query, relative to the pipeline's folder."`
	Every      pipeline.Duration       `json:"every,omitzero" doc:"The pause between two tries. Default: 10s."`
}

func (o waitSQLOptions) Check(c *pipeline.Checker) {
	checkDatabase(c, "connection", o.Connection)
	checkScript(c, "wait_sql", o.Script, o.File, o.Connection)
}

func planWaitSQL(t *activities.Task, o waitSQLOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	dialect := r.dialect(o.Connection)
	query := newScript(r.text(o.File), r.sql(o.Script, o.File, dialect), dialect)
	return activities.Step{Preview: query.text, Run: func(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
		db, err := openDatabase(ctx, a, o.Connection)
		if _, down := errors.AsType[connectError](err); down {
			return nil, a.KeepWaiting(ctx, err, o.Every)
		} else if err != nil {
			return nil, err
		}
		defer db.close()
		if err := db.checkSendable(query); err != nil {
			return nil, err
		}
		db.quiet = true // or a week of polls would say the same
		// A poll is made to be repeated, so it has no effect to record.
		work := db.Start(query.statements, false, func() error { return nil })
		result, _, err := db.run(ctx, work, query, database.Keep{Rows: 1, Bytes: pipeline.MaxOutputBytes, Abandon: true})
		switch {
		case err != nil && ctx.Err() == nil && !db.Alive():
			return nil, a.KeepWaiting(ctx, err, o.Every)
		case err != nil:
			return nil, err
		case result.Columns == nil:
			return nil, errors.New("the script has no query")
		}
		outputs, err := queryOutputs(result, false)
		if err == nil && !isTrue(result.First()) {
			return nil, &activities.NotYet{
				WaitingFor: "a true result from: " + a.Excerpt(query.statements[len(query.statements)-1].Text, 120),
				Every:      o.Every,
			}
		}
		a.Evidence.Scripts = []lineage.Script{{SQL: query.text, Dialect: dialect, Place: lineage.PlaceOf(db.address)}}
		return outputs, err
	}}, r.err
}

func isTrue(v pipeline.Value) bool {
	n, isNumber := numberIn(v)
	return (!isNumber || n != 0) && !slices.Contains([]string{"", "false", "f"}, strings.ToLower(strings.TrimSpace(v.String())))
}
