package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// inquest looks at the tables of SQL that has failed, since a column may have
// changed under it. The attempt's own connection may be left in a failed transaction.
func (a *attempt) inquest(ctx context.Context, failure error, connection pipeline.ConnectionName, scripts ...script) {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	if failure == nil || ctx.Err() != nil {
		return
	}
	db, err := a.openDatabase(ctx, connection, false)
	if err != nil {
		return // the task's own error says more
	}
	defer db.close()
	db.testify(ctx, scripts...)
	a.evidence.Tried, a.evidence.Scripts = a.evidence.Scripts, nil
}

// bodyOf is a call of a routine, after its definition if the database will tell it.
func (db *session) bodyOf(ctx context.Context, name string) []script {
	ctx, cancel := context.WithTimeout(ctx, describeTime)
	defer cancel()
	call := script{text: "CALL " + name + "()"}
	query, column := `SELECT pg_get_functiondef(`+sqlparse.Literal(name, sqlparse.Postgres)+`::regproc)`, 0
	if db.Dialect() == sqlparse.MySQL {
		query, column = "SHOW CREATE PROCEDURE "+name, 2
	}
	found, err := db.Query(ctx, query, 1)
	if err != nil || len(found.Rows) == 0 || len(found.Rows[0]) <= column || found.Rows[0][column].IsNull() {
		return []script{call}
	}
	return []script{{text: found.Rows[0][column].String()}, call}
}

// The hook holds up its task's end, so it gets little time.
const (
	hookTime  = 10 * time.Second
	hookBytes = 1 << 20
)

// hookDataset is a URI, {connection, table} or {namespace, name}.
type hookDataset struct {
	declared pipeline.Dataset
	named    lineage.Dataset
}

func (d *hookDataset) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &d.declared.URI) == nil {
		return nil
	}
	return errors.Join(json.Unmarshal(data, &d.declared), json.Unmarshal(data, &d.named))
}

// askHook adds what the project's hook says of the task. Its failure is a gap, and never the task's.
func (a *attempt) askHook(ctx context.Context, text string) {
	if len(a.spec.LineageHook) == 0 {
		return
	}
	if err := a.runHook(ctx, text); err != nil {
		gap := phrase.Clip(a.secrets.text("the lineage hook failed: "+err.Error()), 500)
		a.evidence.Gaps = append(a.evidence.Gaps, gap)
		a.logf("%s", gap)
	}
}

func (a *attempt) runHook(ctx context.Context, text string) error {
	in := a.spec.Inputs
	input, err := json.Marshal(struct {
		Project  string         `json:"project"`
		Pipeline string         `json:"pipeline"`
		Run      string         `json:"run"`
		Date     string         `json:"date"`
		Task     *pipeline.Task `json:"task"`
		Text     string         `json:"text"`
	}{in.Project, in.Pipeline, in.RunID, in.Date.String(), a.spec.Task, a.secrets.text(text)})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, hookTime, fmt.Errorf("it took more than %s", hookTime))
	defer cancel()
	program := a.spec.LineageHook[0]
	if own := filepath.Join(a.root, filepath.FromSlash(program)); runnable(own) {
		program = own
	}
	hook := exec.CommandContext(ctx, program, a.spec.LineageHook[1:]...)
	out, errOut := &capped{room: hookBytes}, &capped{room: hookBytes}
	hook.Dir, hook.Env, hook.WaitDelay = a.root, workerEnvironment(), time.Second
	hook.Stdin, hook.Stdout, hook.Stderr = bytes.NewReader(input), out, errOut
	if err := hook.Run(); err != nil {
		return fmt.Errorf("%w %s", cmp.Or(context.Cause(ctx), out.err, err), lastLine(string(errOut.data)))
	}
	var said struct{ Reads, Writes []hookDataset }
	decoder := json.NewDecoder(bytes.NewReader(out.data))
	if decoder.DisallowUnknownFields(); len(bytes.TrimSpace(out.data)) > 0 {
		if err := decoder.Decode(&said); err != nil {
			return fmt.Errorf(`it must print {"reads": [...], "writes": [...]}: %w`, err)
		}
	}
	return errors.Join(a.addHooked(&a.evidence.Reads, said.Reads), a.addHooked(&a.evidence.Writes, said.Writes))
}

func runnable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// capped gathers output up to a limit.
type capped struct {
	data []byte
	room int
	err  error
}

func (c *capped) Write(data []byte) (int, error) {
	if c.room -= len(data); c.room < 0 {
		c.err = errors.New("it printed more than 1 MiB")
		return 0, c.err
	}
	c.data = append(c.data, data...)
	return len(data), nil
}

func (a *attempt) addHooked(to *[]lineage.Dataset, datasets []hookDataset) (err error) {
	// What it prints is data, and holds no references.
	escape := func(text pipeline.Text) pipeline.Text { return pipeline.Escape(string(text)) }
	for _, d := range datasets {
		switch given := d.declared; {
		case d.named.Namespace != "" && d.named.Name != "":
		case given.URI != "" || given.Connection != "" && given.Table != "":
			connection := pipeline.ConnectionName(escape(pipeline.Text(given.Connection)))
			if d.named, err = a.dataset(pipeline.Dataset{Connection: connection, Table: escape(given.Table), URI: escape(given.URI)}); err != nil {
				return err
			}
		default:
			return errors.New("a dataset is a URI, {connection, table} or {namespace, name}")
		}
		*to = append(*to, d.named)
	}
	return nil
}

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

// Legible reports whether a task's lineage can be told from its definition.
func Legible(t *pipeline.Task) bool {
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

// Foresee gives the evidence that a task would leave, as far as its definition
// tells, with nothing run. locate names the database behind a connection.
func Foresee(spec api.Spec, source pipeline.Source, files fs.FS, locate func(pipeline.ConnectionName) (*url.URL, error)) *lineage.Evidence {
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
		s := lineage.Script{Dialect: map[string]sqlparse.Dialect{"hive": sqlparse.Hive, "spark": sqlparse.SparkSQL}[spec.Task.Kind], Place: r.metastore()}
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
