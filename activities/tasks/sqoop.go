package tasks

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type sqoopOptions struct {
	Direction  string                  `json:"direction" required:"true" enum:"import,export" doc:"import copies from the database to Hadoop, and export back."`
	Connection pipeline.ConnectionName `json:"connection" inherit:"always" required:"true" doc:"The database."`
	Table      pipeline.Text           `json:"table,omitempty" doc:"Its table."`
	Query      pipeline.SQLScript      `json:"query,omitempty" doc:"A query to import instead of a table. Its WHERE must hold $CONDITIONS."`
	Columns    []pipeline.Text         `json:"columns,omitempty" doc:"The table's columns. Default: all."`
	Where      pipeline.SQLScript      `json:"where,omitempty" doc:"Which rows of the table to import."`
	SplitBy    pipeline.Text           `json:"split_by,omitempty" doc:"The column that divides an import among the mappers."`
	Mappers    pipeline.Text           `json:"mappers,omitempty" doc:"How many mappers."`

	Dir            pipeline.Text            `json:"dir,omitempty" doc:"The folder in HDFS."`
	HiveTable      pipeline.Text            `json:"hive_table,omitempty" doc:"The Hive table, as table or database.table."`
	Partition      map[string]pipeline.Text `json:"partition,omitempty" doc:"The Hive table's partition, as one column and its value."`
	Overwrite      bool                     `json:"overwrite,omitempty" doc:"Replaces what an earlier import left."`
	UpdateKey      []pipeline.Text          `json:"update_key,omitempty" doc:"The columns by which an export updates rows."`
	Upsert         bool                     `json:"upsert,omitempty" doc:"Inserts the rows that update_key does not find."`
	FieldSeparator pipeline.Text            `json:"field_separator,omitempty" doc:"What separates the fields in the files."`

	Name    pipeline.Text            `json:"name,omitempty" doc:"The job's name."`
	Queue   pipeline.Text            `json:"queue,omitempty" doc:"The YARN queue."`
	Conf    map[string]pipeline.Text `json:"conf,omitempty" doc:"Hadoop settings."`
	Options []pipeline.Text          `json:"options,omitempty" doc:"Further arguments."`
}

func (o sqoopOptions) Check(c *pipeline.Checker) {
	checkScheme(c, "connection", o.Connection, jdbcSchemes...)
	wholeNumber.check(c, "mappers", o.Mappers)
	switch export := o.Direction == "export"; {
	case len(o.Partition) > 1 || len(o.Partition) == 1 && o.HiveTable == "":
		c.Errorf("partition", "partition is one column of hive_table, with its value")
	case o.Upsert && len(o.UpdateKey) == 0:
		c.Errorf("upsert", "upsert needs update_key")
	case export && (o.Table == "" || (o.Dir == "") == (o.HiveTable == "")):
		c.Errorf("", "an export needs a table, and either dir or hive_table")
	case export && (o.Query != "" || o.Where != "" || o.SplitBy != "" || o.Overwrite):
		c.Errorf("", "query, where, split_by and overwrite are for an import")
	case export:
	case len(o.UpdateKey) > 0:
		c.Errorf("update_key", "update_key is for an export")
	case (o.Table == "") == (o.Query == ""):
		c.Errorf("", "an import needs either a table or a query")
	case o.Query == "":
	case !strings.Contains(string(o.Query), "$CONDITIONS"):
		c.Errorf("query", "Sqoop needs $CONDITIONS in the query's WHERE")
	case o.Where != "" || len(o.Columns) > 0:
		c.Errorf("query", "where and columns are for a table, not for a query")
	case o.Dir == "":
		c.Errorf("query", "importing a query needs dir")
	}
}

func planSqoop(t *activities.Task, o sqoopOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "sqoop", home: "SQOOP_HOME"}, o.Direction)
	j.configureHadoop(o.Name, o.Queue, o.Conf)
	user, password := database.Login(j.address(o.Connection))
	dialect, export := j.dialect(o.Connection), o.Direction == "export"
	side := endpoint{
		jdbc:    j.jdbc(o.Connection),
		user:    user,
		tables:  []string{j.text(o.Table)},
		queries: []string{j.sql(o.Query, "", dialect)},
		where:   j.sql(o.Where, "", dialect),
		kind:    o.kind(),
	}
	if j.confidential(side.jdbc) {
		j.add("--options-file", j.privateFile("connect.options", "--connect\n\""+side.jdbc+"\"\n"))
	} else {
		j.add("--connect", side.jdbc)
	}
	j.set("--username", user)
	if password != "" {
		j.add("--password-file", "file://"+filepath.ToSlash(j.privateFile("password", password)))
	}
	j.set("--table", side.tables[0])
	j.set("--query", side.queries[0])
	j.list("--columns", o.Columns)
	j.set("--where", side.where)
	j.option("--split-by", o.SplitBy)
	j.option("--num-mappers", o.Mappers)
	if export {
		j.sqoopExport(o)
	} else {
		j.sqoopImport(o)
	}
	j.add(j.args(o.Options)...)

	side.queries[0] = strings.ReplaceAll(side.queries[0], "$CONDITIONS", "1 = 1")
	j.addEndpoint(side, export)
	j.sqoopHadoopLineage(o, side.tables[0])
	return j.step()
}

// kind is how the job writes. An import to a folder fails if that exists, so it never adds to one.
func (o sqoopOptions) kind() lineage.Kind {
	switch {
	case len(o.UpdateKey) > 0:
		return lineage.Patch
	case o.Direction == "export" || o.HiveTable != "" && !o.Overwrite:
		return lineage.Append
	}
	return lineage.Replace
}

func (j *job) sqoopHadoopLineage(o sqoopOptions, table string) {
	access, kind, where := lineage.Written, o.kind(), ""
	if o.Direction == "export" {
		access = lineage.Read
	}
	dataset := lineage.Dataset{Namespace: "hdfs", Name: cmp.Or(j.text(o.Dir), table)}
	if hive := j.text(o.HiveTable); hive != "" {
		dataset, where = activities.TableAt(j.metastore(), hive), "true"
	} else if strings.Contains(dataset.Name, "://") {
		dataset = lineage.DatasetAt(dataset.Name)
	}
	for column, value := range o.Partition {
		where = sqlparse.QuoteIdentifier(column, sqlparse.Hive) + " = " + sqlparse.Literal(j.text(value), sqlparse.Hive)
	}
	j.evidence.State(dataset, access, kind, where, sqlparse.Hive)
}

func (j *job) sqoopImport(o sqoopOptions) {
	j.option("--target-dir", o.Dir)
	j.flag("--delete-target-dir", o.Overwrite)
	j.option("--fields-terminated-by", o.FieldSeparator)
	j.flag("--hive-import", o.HiveTable != "")
	j.option("--hive-table", o.HiveTable)
	j.flag("--hive-overwrite", o.HiveTable != "" && o.Overwrite)
	for column, value := range o.Partition {
		j.add("--hive-partition-key", column, "--hive-partition-value", j.text(value))
	}
}

func (j *job) sqoopExport(o sqoopOptions) {
	j.option("--export-dir", o.Dir)
	j.option("--input-fields-terminated-by", o.FieldSeparator)
	table := j.text(o.HiveTable)
	if hiveDatabase, bare, ok := strings.Cut(table, "."); ok {
		j.add("--hcatalog-database", hiveDatabase)
		table = bare
	}
	j.set("--hcatalog-table", table)
	for column, value := range o.Partition {
		j.add("--hcatalog-partition-keys", column, "--hcatalog-partition-values", j.text(value))
	}
	j.list("--update-key", o.UpdateKey)
	if o.Upsert {
		j.add("--update-mode", "allowinsert")
	}
}
