package activities

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// statedSQL holds the options in which the task types that run SQL keep it.
type statedSQL struct {
	Connection pipeline.ConnectionName `json:"connection"`
	Script     pipeline.SQLScript      `json:"script"`
	File       pipeline.Text           `json:"file"`
	SQL        pipeline.SQLScript      `json:"sql"`
	SQLFile    pipeline.Text           `json:"sql_file"`
	Before     []pipeline.SQLScript    `json:"before"`
	After      []pipeline.SQLScript    `json:"after"`
	Table      pipeline.Text           `json:"table"`
	MailTo     []pipeline.Text         `json:"mail_to"`
}

func sqlOf(t *pipeline.Task) (o statedSQL, ok bool) {
	ok = slices.Contains([]string{"sql", "hive", "spark", "check"}, t.Kind) && json.Unmarshal(t.Options, &o) == nil
	return o, ok && (o.Script != "" || o.File != "" || o.SQL != "" || o.SQLFile != "" || o.Table != "")
}

// HasStaticLineage reports whether a task's lineage can be told from its definition.
func HasStaticLineage(t *pipeline.Task) bool {
	_, ok := sqlOf(t)
	return ok || len(t.Reads)+len(t.Writes) > 0
}

// OutsideEffect says what a task does that running it again could not take back, if anything.
func OutsideEffect(t *pipeline.Task) string {
	switch o, _ := sqlOf(t); {
	case t.Kind == "http":
		return "it makes an HTTP request"
	case len(o.MailTo) > 0:
		return "it sends mail"
	case t.AdvanceDate != "":
		return "it advances a business date"
	}
	return ""
}

// StaticLineage gives the evidence that a task would leave, as far as its definition
// tells, with nothing run. locate names the database behind a connection.
func StaticLineage(spec api.Spec, source pipeline.Source, files fs.FS, locate func(pipeline.ConnectionName) (*url.URL, error)) *lineage.Evidence {
	spec.Inputs.DryRun = true
	r := &renderer{task: &task{Scope: pipeline.NewScope(spec.Inputs, source, nil), spec: &spec, files: files, secrets: &masker{}}}
	at := func(connection pipeline.ConnectionName) *url.URL {
		address, err := locate(connection)
		r.fail(err)
		return cmp.Or(address, &url.URL{})
	}
	name := func(declared []pipeline.Dataset) (datasets []lineage.Dataset) {
		for _, d := range declared {
			if d.URI != "" {
				datasets = append(datasets, lineage.DatasetAt(r.text(d.URI)))
			} else {
				datasets = append(datasets, tableAt(lineage.PlaceOf(at(d.Connection)), r.text(d.Table)))
			}
		}
		return datasets
	}
	e := &lineage.Evidence{Reads: name(spec.Task.Reads), Writes: name(spec.Task.Writes)}
	if o, ok := sqlOf(spec.Task); ok && o.Table != "" {
		e.Reads = append(e.Reads, name([]pipeline.Dataset{{Connection: o.Connection, Table: o.Table}})...)
	} else if ok {
		s := lineage.Script{
			Dialect: map[string]sqlparse.Dialect{"hive": sqlparse.Hive, "spark": sqlparse.SparkSQL}[spec.Task.Kind],
			Place:   r.metastore(),
		}
		if o.Connection != "" {
			address := at(o.Connection)
			dialect, _ := pipeline.DialectOf(address.Scheme)
			s.Dialect, s.Place = cmp.Or(dialect, sqlparse.ANSI), lineage.PlaceOf(address)
		}
		var parts []string
		for _, script := range o.Before {
			parts = append(parts, r.sql(script, "", s.Dialect))
		}
		parts = append(parts, r.sql(cmp.Or(o.Script, o.SQL), cmp.Or(o.File, o.SQLFile), s.Dialect))
		for _, script := range o.After {
			parts = append(parts, r.sql(script, "", s.Dialect))
		}
		s.SQL = strings.Join(parts, scriptJoint)
		e.Scripts = append(e.Scripts, s)
	}
	if r.err != nil {
		return &lineage.Evidence{Gaps: []string{"it cannot be read before it runs: " + r.err.Error()}}
	}
	return e
}
