package tasks

import (
	"fmt"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
	"github.com/tideway-dev/tideway/internal/transfer"
	"github.com/tideway-dev/tideway/internal/transfer/format"
	"github.com/tideway-dev/tideway/internal/transfer/store"
)

type copyOptions struct {
	From     copySource    `json:"from" required:"true" doc:"Where the rows come from: a table, a query, files or an API."`
	To       copyTarget    `json:"to" required:"true" doc:"Where they go: a table or a file."`
	Checks   []commitCheck `json:"check,omitempty" doc:"Checks that run before the commit. A broken rule rolls the task back."`
	Timezone pipeline.Text `json:"timezone,omitempty" doc:"The zone of the times that have none, where the other side's have one. Default: UTC."`
}

type copySource struct {
	Connection pipeline.ConnectionName `json:"connection,omitempty" inherit:"table,query" doc:"The database, or the ssh:// or s3:// connection that has the file."`
	Table      pipeline.Text           `json:"table,omitempty" doc:"The table or view to read."`
	Where      pipeline.SQLScript      `json:"where,omitempty" doc:"Which of its rows. Default: all."`
	Query      pipeline.SQLScript      `json:"query,omitempty" doc:"A query to read the rows of."`
	File       pipeline.Text           `json:"file,omitempty" doc:"A file, a folder of files, or a pattern with *, ? and [a-z]."`
	URL        pipeline.Text           `json:"url,omitempty" doc:"The first page of a JSON API."`

	Columns     []pipeline.Text          `json:"columns,omitempty" doc:"The columns to take. Default: all. In a file with no header, their names in order."`
	Rename      map[string]pipeline.Text `json:"rename,omitempty" doc:"The names that columns of the source have in the target."`
	Incremental pipeline.Text            `json:"incremental,omitempty" doc:"Takes only the rows at or past the target's greatest value of this column. It needs mode: merge."`

	fileOptions
	Skip         int `json:"skip,omitempty" min:"0" doc:"How many lines of CSV come before the header."`
	MaxExpansion int `json:"max_expansion,omitempty" min:"1" doc:"How many times its size a compressed file may hold. Default: 200."`

	Decimal    string `json:"decimal,omitempty" doc:"The decimal mark of numbers in text: a point or a comma."`
	DateOrder  string `json:"date_order,omitempty" enum:"dmy,mdy" doc:"Whether the day or the month comes first in dates such as 01/02/2027."`
	ZeroPadded bool   `json:"zero_padded,omitempty" doc:"Reads 007 as the number 7."`

	Headers  map[string]pipeline.Text `json:"headers,omitempty" doc:"Request headers. They are sent to no other host."`
	Records  pipeline.Text            `json:"records,omitempty" doc:"The path of the list in each page, such as data.items. Default: the page is the list."`
	Next     pipeline.Text            `json:"next,omitempty" doc:"The path of the next page's address or cursor; link, for the Link header (default); or none."`
	Cursor   pipeline.Text            `json:"cursor,omitempty" doc:"The parameter that takes the cursor. Default: as next is named, as page for next_page, or else cursor."`
	Paging   string                   `json:"paging,omitempty" enum:"page,offset" doc:"Counts pages or records in a parameter of the url, for an API that gives no next. cursor names the parameter."`
	MaxPages int                      `json:"max_pages,omitempty" min:"1" doc:"The most pages that the API may have. Default: 10000."`
}

type copyTarget struct {
	Connection pipeline.ConnectionName `json:"connection,omitempty" inherit:"table" doc:"The database, or the ssh:// or s3:// connection that has the file."`
	Table      pipeline.Text           `json:"table,omitempty" doc:"The table to write."`
	Mode       string                  `json:"mode,omitempty" enum:"append,replace,merge" doc:"Whether the rows are added, replace the old ones, or are merged with them by key."`
	Where      pipeline.SQLScript      `json:"where,omitempty" doc:"Which rows are replaced, or which an incremental source feeds. Default: all."`
	Key        []pipeline.Text         `json:"key,omitempty" doc:"The columns that merge matches rows by."`
	Create     bool                    `json:"create,omitempty" doc:"Makes the table if it is missing."`
	AllowEmpty bool                    `json:"allow_empty,omitempty" doc:"Lets an empty source replace rows, or a file have not even a header."`
	File       pipeline.Text           `json:"file,omitempty" doc:"The file to write. It is compressed if its name ends in .gz or .zst."`
	fileOptions
}

type fileOptions struct {
	Format    string         `json:"format,omitempty" enum:"csv,jsonl,parquet" doc:"The file's format. Default: as its name tells."`
	Delimiter pipeline.Text  `json:"delimiter,omitempty" doc:"What parts the fields of CSV, such as ; or tab. Default: as the file shows, or a comma."`
	Header    *bool          `json:"header,omitempty" doc:"false says that the CSV has no row of column names."`
	Null      *pipeline.Text `json:"null,omitempty" doc:"The text of a null in CSV. Default: an empty field without quotes."`
	Encoding  pipeline.Text  `json:"encoding,omitempty" doc:"The characters of CSV, such as windows-1252 or gbk. Default: UTF-8."`
}

func (o copyOptions) Check(c *pipeline.Checker) {
	o.From.check(c)
	o.To.check(c)
	checkCommitChecks(c, o.To.Connection, o.Checks, "rows")
	c.Uses(infer.Reads, pipeline.Dataset{Connection: o.From.Connection, Table: o.From.Table, URI: o.From.File})
	c.Queries(infer.Reads, o.From.Connection, o.From.Query)
	c.Uses(infer.Writes, pipeline.Dataset{Connection: o.To.Connection, Table: o.To.Table, URI: o.To.File})
	if o.From.Incremental != "" && o.To.Mode != transfer.Merge {
		c.Errorf("from.incremental", "incremental takes the rows at the greatest value again, so it needs mode: merge")
	}
	bounded := o.To.Table != "" && (o.To.Mode == transfer.Replace || o.From.Incremental != "")
	onlyFor(c, "to", "a table in mode: replace, or an incremental copy", bounded, map[string]bool{"where": o.To.Where != ""})
	if len(o.Checks) > 0 && o.To.File != "" {
		c.Errorf("check", "check runs in the target's database, and a file has none")
	}
	if _, err := calendar.LoadZone(string(o.Timezone)); err != nil && isLiteral(o.Timezone) {
		c.Errorf("timezone", "%v", err)
	}
}

// onlyFor reports the keys of a side that are given, though they are for another kind of it.
func onlyFor(c *pipeline.Checker, side, kind string, applies bool, given map[string]bool) {
	for _, key := range derive.Keys(given) {
		if given[key] && !applies {
			c.Errorf(side+"."+key, "%s is only for %s", key, kind)
		}
	}
}

func (o copySource) check(c *pipeline.Checker) {
	inDatabase := o.Table != "" || o.Query != ""
	switch {
	case count(o.Table != "", o.Query != "", o.File != "", o.URL != "") != 1:
		c.Errorf("from", "from needs exactly one of table, query, file and url")
		return
	case inDatabase && o.Connection == "":
		c.Errorf("from", "from needs the connection of its database")
	case inDatabase:
		checkDatabase(c, "from.connection", o.Connection)
		sqlName.check(c, "from.table", o.Table)
	case o.File != "":
		checkPattern(c, "from.file", o.File)
	case !webAddress.MatchString(string(o.URL)):
		c.Errorf("from.url", "the url must start with http:// or https://")
	}
	// A pattern or a folder may leave the format to the names of its files.
	of, _ := format.Of(string(o.File), o.Format)
	o.fileOptions.check(c, "from", o.Connection, o.File, of)
	onlyFor(c, "from", "a table", o.Table != "", map[string]bool{"where": o.Where != ""})
	onlyFor(c, "from", "a file of CSV", o.File != "" && (of == "" || of == format.CSV), map[string]bool{"skip": o.Skip > 0})
	onlyFor(c, "from", "a file", o.File != "", map[string]bool{"max_expansion": o.MaxExpansion > 0})
	onlyFor(c, "from", "a database or a file", o.URL == "", map[string]bool{"connection": o.Connection != ""})
	onlyFor(c, "from", "a url", o.URL != "", map[string]bool{
		"headers": o.Headers != nil, "records": o.Records != "", "next": o.Next != "", "cursor": o.Cursor != "", "max_pages": o.MaxPages > 0,
		"paging": o.Paging != "",
	})
	if o.Paging != "" && o.Next != "" {
		c.Errorf("from.paging", "paging is for an API that gives no next; set only one of them")
	}
	if o.Decimal != "" && o.Decimal != "." && o.Decimal != "," {
		c.Errorf("from.decimal", `decimal must be "." or ","`)
	}
	for name := range o.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			c.Errorf("from.headers."+name, "%q cannot be a header's name", name)
		}
	}
}

func (o copyTarget) check(c *pipeline.Checker) {
	switch scheme := c.Scheme(o.Connection); {
	case (o.Table == "") == (o.File == ""):
		c.Errorf("to", "to needs either a table or a file")
		return
	case strings.Contains(string(o.File), "://"):
		checkPattern(c, "to.file", o.File)
	case o.File != "":
	case o.Connection == "":
		c.Errorf("to", "to needs the connection of its database")
	case scheme != "" && !database.CanLoad(scheme):
		c.Errorf("to.connection", "connection %q %v", o.Connection, cannotLoad(scheme))
	case o.Mode == "":
		c.Errorf("to", "to needs a mode: append, replace or merge")
	case o.Mode == transfer.Merge && len(o.Key) == 0:
		c.Errorf("to.mode", "merge needs the key that it matches rows by")
	}
	sqlName.check(c, "to.table", o.Table)
	of, err := format.Of(string(o.File), o.Format)
	if err != nil && isLiteral(o.File) {
		c.Errorf("to.file", "%v", err)
	}
	o.fileOptions.check(c, "to", o.Connection, o.File, of)
	onlyFor(c, "to", "a table; a file is always replaced", o.Table != "", map[string]bool{
		"mode": o.Mode != "" && o.Mode != transfer.Replace, "create": o.Create,
	})
	onlyFor(c, "to", "mode: merge", o.Mode == transfer.Merge, map[string]bool{"key": o.Key != nil})
}

func cannotLoad(scheme string) error {
	return fmt.Errorf("is for %s, and copy writes tables only in PostgreSQL, MySQL and SQLite", scheme)
}

// check takes the file's format, if that is known before a run.
func (o fileOptions) check(c *pipeline.Checker, side string, connection pipeline.ConnectionName, file pipeline.Text, of string) {
	if file != "" && connection != "" {
		checkScheme(c, side+".connection", connection, store.Schemes...)
	}
	onlyFor(c, side, "a file", file != "", map[string]bool{"format": o.Format != ""})
	onlyFor(c, side, "a file of CSV", file != "" && (of == "" || of == format.CSV), map[string]bool{
		"delimiter": o.Delimiter != "", "header": o.Header != nil, "null": o.Null != nil, "encoding": o.Encoding != "",
	})
	if c.IsNull(side + ".null") {
		c.Errorf(side+".null", `put the text of a null in quotes, as in null: "NULL"`)
	}
	if _, err := format.Delimiter(string(o.Delimiter)); err != nil && isLiteral(o.Delimiter) {
		c.Errorf(side+".delimiter", "%v", err)
	}
	if _, err := format.Encoding(string(o.Encoding)); err != nil && isLiteral(o.Encoding) {
		c.Errorf(side+".encoding", "%v", err)
	}
}
