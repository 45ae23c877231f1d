package tasks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type dataxOptions struct {
	Job  pipeline.Value           `json:"job,omitzero" doc:"DataX's own job, as a map."`
	File pipeline.Text            `json:"file,omitempty" doc:"A file with DataX's own job, relative to the pipeline's folder."`
	Vars map[string]pipeline.Text `json:"vars,omitempty" doc:"Values for the ${name} in that file."`
	From *dataxSource             `json:"from,omitempty" doc:"What to copy, for a job that is generated."`
	To   *dataxTarget             `json:"to,omitempty" doc:"Where to copy it."`

	Channels         int           `json:"channels,omitempty" min:"1" doc:"How many copy at once. Default: 1."`
	BytesPerSecond   int           `json:"bytes_per_second,omitempty" min:"1" doc:"A limit on the speed."`
	RecordsPerSecond int           `json:"records_per_second,omitempty" min:"1" doc:"A limit on the speed."`
	MaxErrors        int           `json:"max_errors,omitempty" min:"0" doc:"How many records may be dropped. Default: 0."`
	Memory           pipeline.Text `json:"memory,omitempty" doc:"The JVM's heap, such as 1g."`
}

type dataxSource struct {
	Connection pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Table      pipeline.Text           `json:"table,omitempty" doc:"Its table."`
	Query      pipeline.SQLScript      `json:"query,omitempty" doc:"A query instead of a table."`
	Columns    []pipeline.Text         `json:"columns,omitempty" doc:"The table's columns. Default: all."`
	Where      pipeline.SQLScript      `json:"where,omitempty" doc:"Which of its rows."`
	SplitBy    pipeline.Text           `json:"split_by,omitempty" doc:"The column that divides it among the channels."`
}

type dataxTarget struct {
	Connection pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Table      pipeline.Text           `json:"table" required:"true" doc:"Its table."`
	Columns    []pipeline.Text         `json:"columns,omitempty" doc:"Its columns, in the source's order. Default: the source's columns, or all."`
	Before     []pipeline.SQLScript    `json:"before,omitempty" doc:"Statements to run first."`
	After      []pipeline.SQLScript    `json:"after,omitempty" doc:"Statements to run last."`
	Mode       string                  `json:"mode,omitempty" enum:"insert,replace,update" doc:"How MySQL takes a row whose key exists."`
	LoadURL    []pipeline.Text         `json:"load_url,omitempty" doc:"Each host:port at which Doris or StarRocks takes a stream load. Default: port 8030 of the connection's host."`
}

func (o dataxOptions) Check(c *pipeline.Checker) {
	memorySize.check(c, "memory", o.Memory)
	c.File("file", o.File)
	_, isMap := o.Job.Map()
	switch {
	case count(!o.Job.IsNull(), o.File != "", o.From != nil) != 1 || (o.From == nil) != (o.To == nil):
		c.Errorf("", "datax needs exactly one of job, file, and from with to")
	case !o.Job.IsNull() && !isMap:
		c.Errorf("job", "job must be a map; keep JSON text in a file")
	case len(o.Vars) > 0 && o.File == "":
		c.Errorf("vars", "vars are for a file; elsewhere, write references")
	case o.From == nil && o.Channels+o.BytesPerSecond+o.RecordsPerSecond+o.MaxErrors > 0:
		c.Errorf("", "DataX's own job sets its own channels and limits")
	case o.From == nil:
	case (o.From.Table == "") == (o.From.Query == ""):
		c.Errorf("from", "from needs either a table or a query")
	case o.From.Query != "" && (o.From.Where != "" || o.From.SplitBy != "" || len(o.From.Columns) > 0):
		c.Errorf("from.query", "columns, where and split_by are for a table, not for a query")
	default:
		checkDataXConnection(c, "from.connection", o.From.Connection, "reader")
		checkDataXConnection(c, "to.connection", o.To.Connection, "writer")
		if len(o.To.LoadURL) > 0 {
			checkScheme(c, "to.load_url", o.To.Connection, "doris", "starrocks")
		}
		if o.To.Mode != "" {
			checkScheme(c, "to.mode", o.To.Connection, "mysql", "mariadb", "tidb")
		}
	}
}

func checkDataXConnection(c *pipeline.Checker, field string, name pipeline.ConnectionName, role string) {
	checkJDBC(c, field, name)
	if address := c.Address(name); address != nil && slices.Contains(jdbcSchemes, address.Scheme) {
		if err := checkDataXLogin(name, address, role); err != nil {
			c.Errorf(field, "%v", err)
		}
	}
}

// streamLoads reports whether DataX has a plugin that sends rows to the database by HTTP.
func streamLoads(address *url.URL, role string) bool {
	return role == "writer" && (address.Scheme == "doris" || address.Scheme == "starrocks")
}

func checkDataXLogin(name pipeline.ConnectionName, address *url.URL, role string) error {
	user, password := database.Login(address)
	if user == "" || strings.TrimSpace(password) == "" && !streamLoads(address, role) {
		return fmt.Errorf("connection %q needs a user and a password, since DataX's %s refuses empty ones; or use copy", name, role)
	}
	return nil
}

// dataxJob is as much of DataX's job format as is written or read here.
type dataxJob struct {
	Job struct {
		Setting map[string]map[string]int `json:"setting,omitempty"`
		Content []dataxContent            `json:"content"`
	} `json:"job"`
	Core json.RawMessage `json:"core,omitempty"`
}

type dataxContent struct {
	Reader dataxPlugin `json:"reader"`
	Writer dataxPlugin `json:"writer"`
}

type dataxPlugin struct {
	Name      string `json:"name"`
	Parameter struct {
		Username   string            `json:"username"`
		Password   string            `json:"password"`
		Column     []string          `json:"column,omitempty"`
		Where      string            `json:"where,omitempty"`
		SplitPk    string            `json:"splitPk,omitempty"`
		PreSQL     []string          `json:"preSql,omitempty"`
		PostSQL    []string          `json:"postSql,omitempty"`
		WriteMode  string            `json:"writeMode,omitempty"`
		Connection []dataxConnection `json:"connection"`
		LoadURL    []string          `json:"loadUrl,omitempty"`
		LoadProps  json.RawMessage   `json:"loadProps,omitempty"`
		DefaultFS  string            `json:"defaultFS,omitempty"`
		Path       pipeline.Value    `json:"path,omitzero"`
	} `json:"parameter"`
}

type dataxConnection struct {
	JDBC     pipeline.Value `json:"jdbcUrl"` // a list for a reader, and text for a writer
	Database string         `json:"selectedDatabase,omitempty"`
	Table    []string       `json:"table,omitempty"`
	// address is the connection that JDBC was made from, in a job that is generated.
	address  *url.URL
	QuerySQL []string `json:"querySql,omitempty"`
}

// planDataX puts every value in the job's file: datax.py hands its own arguments to a shell.
func planDataX(t *activities.Task, o dataxOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "datax.py", home: "DATAX_HOME", python: true})
	var job dataxJob
	switch {
	case o.File != "":
		j.previewText = j.keep(fillVariables(j.file(o.File), j.texts(o.Vars)))
	case o.From != nil:
		job = j.generateDataX(o)
		j.previewText = j.keep(indented(job))
	default:
		own := j.value(o.Job)
		if fields, _ := own.Map(); fields["job"].IsNull() {
			own = pipeline.MapValue(pipeline.Values{"job": own})
		}
		j.previewText = j.keep(indented(own))
	}
	if memory := j.text(o.Memory); memorySize.MatchString(memory) {
		memory = jvmSize(memory)
		j.add("--jvm=-Xms" + memory + " -Xmx" + memory)
	} else if memory != "" && !t.Previewing() {
		j.fail(fmt.Errorf("memory must be %s, not %q", memorySize.want, memory))
	}
	j.add(j.privateFile("job.json", j.previewText))

	if o.From == nil {
		_ = json.Unmarshal([]byte(j.previewText), &job) // it reads on past what other plugins write differently
	}
	for _, content := range job.Job.Content {
		j.dataxLineage(content.Reader, false)
		j.dataxLineage(content.Writer, true)
	}
	return j.step()
}

func (j *job) dataxLineage(plugin dataxPlugin, writes bool) {
	first := func(v pipeline.Value) string {
		if list, _ := v.List(); len(list) > 0 {
			return list[0].String()
		}
		return v.String()
	}
	p := plugin.Parameter
	j.addEndpoint(endpoint{uri: p.DefaultFS + first(p.Path)}, writes)
	for _, c := range p.Connection {
		end := endpoint{jdbc: first(c.JDBC), address: c.address, user: p.Username, tables: c.Table, queries: c.QuerySQL, where: p.Where}
		if c.Database != "" {
			end.tables = derive.Each(c.Table, func(table string) string { return c.Database + "." + table })
		}
		switch {
		case !writes || len(c.Table) == 0:
		case len(p.PreSQL) > 0: // its DELETE tells which rows are replaced
			for _, table := range end.tables {
				end.queries = append(end.queries, strings.ReplaceAll(strings.Join(p.PreSQL, scriptSeparator), "@table", table))
			}
		case p.WriteMode != "" && p.WriteMode != "insert":
			end.kind = lineage.Patch
		default:
			end.kind = lineage.Append
		}
		j.addEndpoint(end, writes)
	}
}

// dataxPlugin starts the reader or the writer of a connection.
func (j *job) dataxPlugin(name pipeline.ConnectionName, role string) (p dataxPlugin, c dataxConnection) {
	c.address = j.address(name)
	c.JDBC = pipeline.TextValue(j.jdbc(name, c.address))
	p.Name = strings.Replace(string(j.dialect(name)), "postgres", "postgresql", 1) + role
	if streamLoads(c.address, role) {
		p.Name = c.address.Scheme + role
	}
	p.Parameter.Username, p.Parameter.Password = database.Login(c.address)
	if !j.Previewing() {
		j.fail(checkDataXLogin(name, c.address, role))
	}
	return p, c
}

func (j *job) generateDataX(o dataxOptions) (job dataxJob) {
	from, to := j.dialect(o.From.Connection), j.dialect(o.To.Connection)
	columns := func(lists ...[]pipeline.Text) (names []string) {
		for _, list := range lists {
			for _, column := range j.args(list) {
				names = append(names, j.keep(plainName(column, j.Previewing())))
			}
			if len(names) > 0 {
				return names
			}
		}
		return []string{"*"}
	}
	statements := func(scripts []pipeline.SQLScript) (texts []string) {
		for _, script := range scripts {
			for _, s := range sqlparse.Split(j.sql(script, "", to), to) {
				texts = append(texts, s.Text)
			}
		}
		return texts
	}

	reader, source := j.dataxPlugin(o.From.Connection, "reader")
	source.JDBC = pipeline.ListValue([]pipeline.Value{source.JDBC})
	if p := &reader.Parameter; o.From.Query != "" {
		source.QuerySQL = []string{j.oneQuery(o.From.Query, from)}
	} else {
		source.Table = []string{j.sqlName(o.From.Table)}
		p.Column, p.Where, p.SplitPk = columns(o.From.Columns), j.sql(o.From.Where, "", from), j.sqlName(o.From.SplitBy)
	}
	reader.Parameter.Connection = []dataxConnection{source}

	writer, target := j.dataxPlugin(o.To.Connection, "writer")
	p := &writer.Parameter
	p.Column, p.WriteMode = columns(o.To.Columns, o.From.Columns), o.To.Mode
	p.PreSQL, p.PostSQL = statements(o.To.Before), statements(o.To.After)
	table := j.sqlName(o.To.Table)
	if streamLoads(target.address, "writer") {
		table, target.Database = strings.ReplaceAll(table, "`", ""), strings.TrimPrefix(target.address.Path, "/")
		if schema, bare, qualified := strings.Cut(table, "."); qualified {
			table, target.Database = bare, schema
		}
		p.LoadURL = j.args(o.To.LoadURL)
		if len(p.LoadURL) == 0 {
			p.LoadURL = []string{net.JoinHostPort(target.address.Hostname(), "8030")}
		}
		// In CSV, a tab or a line break in a value would cut its row. Unless strict, a value that does not fit becomes null.
		p.LoadProps = json.RawMessage(`{"format": "json", "strip_outer_array": true, "strict_mode": true}`)
	}
	target.Table = []string{table}
	p.Connection = []dataxConnection{target}

	channels := cmp.Or(o.Channels, 1)
	speed, each := map[string]int{"channel": channels}, map[string]int{}
	for unit, limit := range map[string]int{"byte": o.BytesPerSecond, "record": o.RecordsPerSecond} {
		if limit > 0 { // DataX refuses a limit for the job without one for each channel
			speed[unit], each[unit] = limit, max(limit/channels, 1)
		}
	}
	if len(each) > 0 {
		job.Core = json.RawMessage(`{"transport": {"channel": {"speed": ` + j.keep(indented(each)) + `}}}`)
	}
	job.Job.Setting = map[string]map[string]int{"speed": speed, "errorLimit": {"record": o.MaxErrors}}
	job.Job.Content = []dataxContent{{reader, writer}}
	return job
}
