package dolphin

import (
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
)

// sqoopJob is the options of a job that was made in the form.
type sqoopJob struct {
	*taskWriter
	options *draft.Map
	more    []string
}

func (j *sqoopJob) set(key, value string) { j.options.Add(key, draft.Text(j.scope.plain(value))) }

func (j *sqoopJob) add(flag, value string) {
	if value != "" {
		j.more = append(j.more, flag, j.scope.plain(value))
	}
}

func (j *sqoopJob) flag(flag string, o object, key string) {
	if o.is(key, "true") {
		j.more = append(j.more, flag)
	}
}

func (j *sqoopJob) list(key, commaSeparated string) {
	j.options.Add(key, draft.Texts(strings.FieldsFunc(j.scope.plain(commaSeparated), func(r rune) bool { return r == ',' || r == ' ' })...))
}

func (k *taskWriter) writeSqoop() {
	if k.params.is("jobType", "CUSTOM") {
		k.runScript(k.params.script("customShell"))
		return
	}
	j := &sqoopJob{taskWriter: k, options: draft.Fields("direction", k.params.text("modelType"))}
	source, target := k.params.object("sourceParams"), k.params.object("targetParams")
	if from, to := k.params.text("sourceType"), k.params.text("targetType"); k.params.is("modelType", "export") {
		j.toDatabase(target, to)
		j.onHadoop(source)
	} else {
		j.fromDatabase(source, from)
		j.onHadoop(target)
		j.set("split_by", k.params.text("splitBy"))
	}
	j.set("mappers", k.params.id("concurrency"))
	j.set("name", k.params.text("jobName"))
	for _, p := range readParameters(k.params.objects("hadoopCustomParams")) {
		j.options.Section("conf").Set(p.name, draft.Text(k.scope.plain(p.value)))
	}
	for _, p := range readParameters(k.params.objects("sqoopAdvancedParams")) {
		j.more = append(j.more, p.name)
		if p.value != "" {
			j.more = append(j.more, k.scope.plain(p.value))
		}
	}
	k.out.Do("sqoop", j.options.Add("options", draft.Texts(j.more...)))
	if unread := append(source.unread(), target.unread()...); len(unread) > 0 {
		k.Notef(draft.LeftOut, k.at, "these options have no counterpart: %s", strings.Join(unread, ", "))
	}
}

var whereKeyword = regexp.MustCompile(`(?i)\bwhere\b`)

func (j *sqoopJob) fromDatabase(o object, kind string) {
	o.skip("srcType", "srcColumnType")
	j.options.Set("connection", draft.Text(j.datasource(o, "srcDatasource", kind)))
	if query := strings.TrimSuffix(o.text("srcQuerySql"), ";"); o.is("srcQueryType", "1") {
		if whereKeyword.MatchString(query) && !strings.Contains(query, "$CONDITIONS") {
			query += " AND $CONDITIONS"
		} else if !strings.Contains(query, "$CONDITIONS") {
			query += " WHERE $CONDITIONS"
		}
		j.options.Set("query", j.pastedSQL(query, dialectOf(kind)))
	} else {
		j.set("table", o.text("srcTable"))
		j.list("columns", o.text("srcColumns"))
	}
	for _, types := range [][2]string{{"mapColumnHive", "--map-column-hive"}, {"mapColumnJava", "--map-column-java"}} {
		var pairs []string
		for _, p := range readParameters(o.objects(types[0])) {
			pairs = append(pairs, p.name+"="+p.value)
		}
		j.add(types[1], strings.Join(pairs, ","))
	}
}

func (j *sqoopJob) toDatabase(o object, kind string) {
	o.skip("targetType")
	j.options.Set("connection", draft.Text(j.datasource(o, "targetDatasource", kind)))
	j.set("table", o.text("targetTable"))
	j.list("columns", o.text("targetColumns"))
	j.set("field_separator", o.script("fieldsTerminated"))
	j.add("--input-lines-terminated-by", o.script("linesTerminated"))
	if key, upserts := o.text("targetUpdateKey"), o.is("targetUpdateMode", "allowinsert"); o.is("isUpdate", "true") && key != "" {
		j.list("update_key", key)
		if upserts {
			j.set("upsert", "true")
		}
	}
}

// onHadoop adds the folder or the Hive table, whichever way the rows go.
func (j *sqoopJob) onHadoop(o object) {
	table := o.text("hiveTable")
	j.set("hive_table", strings.TrimPrefix(o.text("hiveDatabase")+"."+table, "."))
	if key, value := o.text("hivePartitionKey"), o.text("hivePartitionValue"); key != "" && value != "" {
		j.options.Set("partition", draft.Fields(key, j.scope.plain(value)))
	}
	j.set("dir", o.text("targetPath", "hiveTargetDir", "exportDir"))
	if j.options.Has("query") && !j.options.Has("dir") {
		j.options.Set("dir", draft.Text("/tmp/sqoop/${run.id}/${task.name}"))
		j.Notef(draft.Approximated, j.at, "Sqoop needs a folder to import a query through, so it is given one under /tmp/sqoop")
	}
	if hive, files := o.is("hiveOverWrite", "true"), o.is("deleteTargetDir", "true"); hive || files {
		j.set("overwrite", "true")
	}
	j.set("field_separator", o.script("fieldsTerminated"))
	j.add("--lines-terminated-by", o.script("linesTerminated"))
	j.add("--compression-codec", o.text("compressionCodec"))
	j.add("--hive-delims-replacement", o.script("replaceDelimiter"))
	j.flag("--create-hive-table", o, "createHiveTable")
	j.flag("--hive-drop-import-delims", o, "dropDelimiter")
	if format := o.text("fileType"); format != "" {
		j.more = append(j.more, format)
	}
}
