package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/format"
)

func renderCopy(r *renderer, o copyOptions) *copyJob {
	j := &copyJob{copyOptions: o}
	c := &j.transfer
	c.Columns, c.Rename, c.Incremental, c.Spelling = r.args(o.From.Columns), r.texts(o.From.Rename), r.text(o.From.Incremental), j.spelling(r)
	if len(o.From.Columns) > 0 && len(c.Columns) == 0 {
		r.fail(errors.New("from.columns comes to no columns"))
	}
	switch {
	case o.From.URL != "":
		c.From = j.fromAPI(r)
	case o.From.File != "":
		c.From = j.fromFiles(r)
	default:
		c.From = j.fromDatabase(r)
	}
	j.show("\n  columns %s", strings.Join(c.Columns, ", "))
	j.show("\n  at or past the target's greatest %s", c.Incremental)
	for _, name := range derive.Keys(c.Rename) {
		j.show("\n  with %s", name+" as "+c.Rename[name])
	}
	if o.To.File != "" {
		c.To = j.toFile(r)
	} else {
		c.To = j.toTable(r)
	}
	return j
}

// show adds to the preview, unless there is nothing to show.
func (j *copyJob) show(layout, text string) {
	if text != "" {
		fmt.Fprintf(&j.preview, layout, text)
	}
}

func (j *copyJob) spelling(r *renderer) record.Spelling {
	s := record.Spelling{DateOrder: j.From.DateOrder, ZeroPadded: j.From.ZeroPadded}
	if j.From.Decimal != "" {
		s.DecimalMark = j.From.Decimal[0]
	}
	zone, err := calendar.LoadZone(cmp.Or(r.text(j.Timezone), r.Spec.Inputs.Timezone))
	switch {
	case err != nil && !r.Previewing():
		r.fail(err)
	case err != nil:
	case j.Timezone != "":
		s.Zone = zone
	default:
		_, offset := r.Spec.Inputs.Time.In(zone).Zone()
		_, later := r.Spec.Inputs.Time.Add(180 * 24 * time.Hour).In(zone).Zone()
		s.ZoneInDoubt = offset != 0 || later != 0
	}
	return s
}

// filled expands a text that must not come to nothing.
func (r *renderer) filled(key string, written pipeline.Text) string {
	text := r.text(written)
	if written != "" && strings.TrimSpace(text) == "" {
		r.fail(fmt.Errorf("%s comes to nothing", key))
	}
	return text
}

func (j *copyJob) fromDatabase(r *renderer) *transfer.Database {
	o, dialect := j.From, r.dialect(j.From.Connection)
	from := &transfer.Database{Connect: j.connectSource, Table: r.keep(plainName(r.filled("from.table", o.Table), r.Previewing()))}
	if o.Where != "" {
		from.Where = r.oneQuery(o.Where, dialect)
	}
	if o.Query != "" {
		from.Query = r.oneQuery(o.Query, dialect)
		if !database.IsQuery(from.Query, dialect) && !r.Previewing() {
			r.fail(errors.New("from.query must only select rows, since a copy that is interrupted runs it again"))
		}
	}
	j.show("from %s: ", r.text(pipeline.Text(o.Connection)))
	j.show("%s", from.Table+from.Query)
	j.show("\n  where %s", from.Where)
	return from
}

func (j *copyJob) fromFiles(r *renderer) *transfer.Files {
	o := j.From
	from := &transfer.Files{
		Connect: j.filesOf(o.Connection), Pattern: r.filled("from.file", o.File), Options: o.render(r), AllowEmpty: j.To.AllowEmpty,
	}
	from.Options.Skip, from.Options.MaxExpansion = o.Skip, o.MaxExpansion
	j.show("from %s", strings.TrimPrefix(r.text(pipeline.Text(o.Connection))+": ", ": ")+from.Pattern)
	return from
}

func (o fileOptions) render(r *renderer) format.Options {
	options := format.Options{Format: o.Format, Header: o.Header, Encoding: r.text(o.Encoding)}
	options.Delimiter = r.keep(format.Delimiter(r.text(o.Delimiter)))
	if o.Null != nil {
		options.Null = new(r.text(*o.Null))
	}
	return options
}

func (j *copyJob) fromAPI(r *renderer) *transfer.API {
	o := j.From
	from := &transfer.API{
		URL:      &url.URL{},
		Header:   http.Header{},
		Records:  r.text(o.Records),
		Next:     r.text(o.Next),
		Cursor:   r.text(o.Cursor),
		Paging:   o.Paging,
		MaxPages: o.MaxPages,
	}
	written := strings.TrimSpace(r.keep(r.URL(o.URL)))
	address, err := url.Parse(encodeAddress(written))
	if err == nil && address.Host != "" && slices.Contains([]string{"http", "https"}, address.Scheme) {
		from.URL = address
	} else if !r.Previewing() {
		r.fail(fmt.Errorf("the url %q is not an address such as https://example.com/path", r.Mask(written)))
	}
	// A secret that is the whole address would not be found in the parts that are shown.
	from.Secret = !strings.Contains(r.Mask(written), from.URL.Hostname())
	if password, ok := from.URL.User.Password(); ok {
		r.AddSecret(password)
		r.AddSecret(from.URL.User.String())
	}
	j.show("from %s", written)
	for _, name := range derive.Keys(o.Headers) {
		from.Header.Set(name, r.keep(r.Header(o.Headers[name])))
		j.show("\n  %s", name+": "+from.Header.Get(name))
	}
	return from
}

func (j *copyJob) toFile(r *renderer) *transfer.File {
	o := j.To
	to := &transfer.File{Connect: j.filesOf(o.Connection), Name: r.filled("to.file", o.File), Options: o.render(r)}
	of, err := format.Of(to.Name, o.Format)
	if to.Options.Format = of; !r.Previewing() {
		r.fail(err)
	}
	j.show("\nto %s", strings.TrimPrefix(r.text(pipeline.Text(o.Connection))+": ", ": ")+to.Name)
	return to
}

func (j *copyJob) toTable(r *renderer) *transfer.Table {
	o := j.To
	to := &transfer.Table{
		Connect: j.connectTarget, Name: r.keep(plainName(r.filled("to.table", o.Table), r.Previewing())), Mode: o.Mode, Key: r.args(o.Key),
		Create: o.Create, AllowEmpty: o.AllowEmpty, Verify: j.verify,
	}
	if scheme := r.address(o.Connection).Scheme; scheme != "" && !database.CanLoad(scheme) {
		r.fail(fmt.Errorf("connection %q %w", o.Connection, cannotLoad(scheme)))
	}
	if o.Mode == transfer.Merge && len(to.Key) == 0 {
		r.fail(errors.New("to.key comes to no columns"))
	}
	if o.Where != "" {
		to.Where = r.oneQuery(o.Where, r.dialect(o.Connection))
	} else if j.From.Where != "" && j.From.Incremental != "" {
		trial := &renderer{Task: r.Task, locate: r.locate}
		if where := trial.oneQuery(j.From.Where, r.dialect(o.Connection)); trial.err == nil {
			to.SourceWhere = where
		}
	}
	checks := slices.Clone(j.Checks)
	for i, check := range checks {
		if check.Table == "" {
			checks[i].Table, checks[i].Where = o.Table, cmp.Or(check.Where, o.Where)
		}
	}
	j.checks = r.commitChecks(o.Connection, checks, "rows")
	j.show("\nto %s", r.text(pipeline.Text(o.Connection))+": "+to.Name+", "+to.Mode)
	j.show(" by %s", strings.Join(to.Key, ", "))
	j.show("\n  where %s", to.Where)
	return to
}
