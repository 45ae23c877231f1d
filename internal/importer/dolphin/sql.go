package dolphin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// reachable are the kinds of data source that a connection's URL can name.
var reachable = []string{
	"",
	"MYSQL",
	"POSTGRESQL",
	"HIVE",
	"SPARK",
	"KYUUBI",
	"CLICKHOUSE",
	"ORACLE",
	"SQLSERVER",
	"AZURESQL",
	"TRINO",
	"REDSHIFT",
	"DORIS",
	"STARROCKS",
	"OCEANBASE",
}

func dialectOf(kind string) sqlparse.Dialect {
	if dialect, ok := pipeline.DialectOf(kind); ok {
		return dialect
	}
	return sqlparse.ANSI
}

func (k *taskWriter) datasource(o object, key, kind string) string {
	id := o.text(key)
	if id == "" {
		k.Failf(k.out, "it names no data source")
		return ""
	} else if !slices.Contains(reachable, kind) && k.mapping.Datasources[id].URL == "" {
		k.Notef(draft.Approximated, k.at, "there is no driver for %s; the task works only if its database speaks another's protocol", kind)
	}
	return k.connection(id, kind, o.text("datasourceName"), k.at)
}

// rewriteSQL lets rewrite change each reference of a script, given what surrounds it.
func rewriteSQL(t draft.Template, dialect sqlparse.Dialect, rewrite func(ref string, in sqlparse.ContextKind) string) draft.Text {
	var script strings.Builder
	var holes []sqlparse.Hole
	for _, piece := range t {
		if piece.Ref {
			holes = append(holes, sqlparse.Hole{Start: script.Len(), End: script.Len() + len(piece.Text)})
		}
		script.WriteString(piece.Text)
	}
	contexts := sqlparse.Contexts(script.String(), holes, dialect)
	for i, piece := range t {
		if piece.Ref {
			t[i].Text, contexts = rewrite(piece.Text, contexts[0].Kind), contexts[1:]
		}
	}
	return block(strings.TrimLeft(t.String(), "\n"))
}

// pastedSQL translates a script that takes its values as text.
func (k *taskWriter) pastedSQL(script string, dialect sqlparse.Dialect) draft.Text {
	return rewriteSQL(k.scope.template(script, pasted), dialect, func(ref string, in sqlparse.ContextKind) string {
		switch in {
		case sqlparse.InComment:
			return strings.ReplaceAll(ref, "|raw}", "}")
		case sqlparse.InString: // a parameter may hold quotes and escapes of its own, but dates and names do not
			return pastedBuiltin.ReplaceAllString(ref, "$1}")
		}
		return ref
	})
}

var (
	// boundValue is a parameter in an SQL task, with the quotes that it absorbs.
	boundValue = regexp.MustCompile(`'\$\{[^{}$\n]+\}'|"\$\{[^{}$\n]+\}"|['"]*!\{[^{}$\n]+\}['"]*|\$\[[^\]\n]+\]|\$\{[^{}$\n]+\}`)
	notText    = []string{"INTEGER", "LONG", "FLOAT", "DOUBLE", "LIST"}
	simpleName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// boundSQL translates a script in which ${name} is a bound parameter, and !{name} is pasted.
func (k *taskWriter) boundSQL(script string, dialect sqlparse.Dialect) draft.Text {
	var t draft.Template
	filters, done := map[string]string{}, 0
	for _, match := range boundValue.FindAllStringIndex(script, -1) {
		written := script[match[0]:match[1]]
		t, done = append(t, draft.Piece{Text: script[done:match[0]]}), match[1]
		ref := parameterReference.FindStringSubmatch(written)
		if ref == nil || written[:2] == "$[" {
			t = append(t, k.scope.template(written, asText)...)
			continue
		}
		p, known := k.lookup(ref[1])
		switch {
		case ref[0][0] == '!':
			if written != ref[0] {
				k.Notef(
					draft.Approximated,
					k.at,
					"the quotes of %s are left out, as DolphinScheduler leaves them out; its value must bring any that it needs",
					written,
				)
			}
			t = append(t, k.scope.template("$"+ref[0][1:], pasted)...)
			continue
		case known && (p.kind == "LIST" || written[0] == '"'):
			written = ref[0]
		}
		pieces := k.scope.template(written, asText)
		t = append(t, pieces...)
		if p.kind == "BOOLEAN" && slices.Contains([]string{"true", "false"}, p.value) {
			filters[pieces[1].Text] = "|raw}"
		} else if !slices.Contains(notText, p.kind) {
			filters[pieces[1].Text] = "|sql}"
		}
	}
	return rewriteSQL(append(t, draft.Piece{Text: script[done:]}), dialect, func(ref string, in sqlparse.ContextKind) string {
		if filter := filters[ref]; filter != "" && in == sqlparse.Bare {
			return strings.TrimSuffix(ref, "}") + filter
		}
		return ref
	})
}

func (k *taskWriter) isQuery() bool { return k.params.text("sqlType") == "0" }

// sqlOutputs says where each OUT parameter is among an sql task's outputs.
func (k *taskWriter) sqlOutputs(outputs []output) []output {
	if !k.isQuery() && len(outputs) > 0 {
		return []output{{outputs[0].parameter, "row_count"}}
	}
	if slices.ContainsFunc(outputs, func(o output) bool { return o.kind == "LIST" }) {
		for i, o := range outputs {
			if o.kind != "LIST" {
				outputs[i].key += ".0"
			}
		}
	}
	return outputs
}

func (k *taskWriter) writeSQL() {
	kind := k.params.text("type")
	dialect, script := dialectOf(kind), k.params.script("sql")
	if separator := k.params.text("segmentSeparator"); separator != "" && separator != ";" && !k.isQuery() {
		script = strings.ReplaceAll(script, separator, ";")
	}
	if statements := sqlparse.Split(script, dialect); k.isQuery() && len(statements) > 1 {
		k.out.Comment, script = script[statements[1].Offset:], script[:statements[1].Offset]
		k.Notef(draft.LeftOut, k.at, "a query runs only its first statement, as in DolphinScheduler 3.2; the rest is now a comment")
	}
	statements := func(key string) (list draft.List) {
		for _, text := range k.params.texts(key) {
			list = append(list, k.boundSQL(text, dialect))
		}
		return list
	}
	options := draft.Fields("connection", k.datasource(k.params, "datasource", kind)).Add("before", statements("preStatements"))
	options.Set("script", k.boundSQL(script, dialect)).Add("after", statements("postStatements"))
	if options.Has("after") || len(sqlparse.Split(script, dialect)) > 1 {
		options.Set("transaction", draft.Text("false")) // there each statement commits by itself
	}
	for _, o := range k.outputs {
		if o.kind == "LIST" && k.isQuery() {
			options.Set("collect", draft.Text("true"))
		}
	}
	if limit := k.params.number("limit"); limit > 0 && limit != 10_000 && k.isQuery() {
		k.Notef(draft.LeftOut, k.at, "its result is not cut at %d rows; add a LIMIT", limit)
	}
	k.writeMail(options)
	k.out.Do("sql", options)
}

func (k *taskWriter) writeMail(options *draft.Map) {
	addresses := strings.FieldsFunc(
		k.params.text("receivers")+","+k.params.text("receiversCc"),
		func(r rune) bool { return r == ',' || r == ' ' },
	)
	group, title, wanted := k.params.id("groupId"), k.params.text("title"), k.params.text("sendEmail")
	if !k.isQuery() || wanted == "false" || (wanted == "" && len(addresses) == 0) {
		return
	}
	addresses = append(addresses, k.mapping.AlertGroups[group].Email...)
	if len(addresses) > 0 {
		options.Set("mail_to", draft.OneOrMore(addresses...)).Add("mail_subject", draft.Text(k.scope.plain(title)))
		return
	}
	if group != "" {
		k.alertGroup(group, k.at)
	}
	k.Notef(
		draft.LeftOut,
		k.at,
		"its result is mailed to nobody until its alert group has an email in %s, or it has mail_to",
		draft.MappingFile,
	)
}

var (
	procedureCall = regexp.MustCompile(`(?is)^\{?\s*(?:call\s+)?([^\s(){}]+)\s*(?:\((.*)\))?\s*\}?\s*;?$`)
	callArgument  = regexp.MustCompile(`(?:'[^']*'|\$\[[^\]]*\]|[^,'])+`)
	plainArgument = regexp.MustCompile(`^(?:'[^']*'|-?[0-9.]+|\$\{[^{}]+\}|\$\[[^\]]*\])$`)
)

func (k *taskWriter) writeProcedure() {
	kind, method := k.params.text("type"), k.params.text("method")
	connection, call := k.datasource(k.params, "datasource", kind), procedureCall.FindStringSubmatch(method)
	if call == nil {
		k.Failf(k.out, "its method is not of the form call name(arguments)")
		return
	}
	written := callArgument.FindAllString(call[2], -1)
	if call[1] == method { // in 1.3, a name that takes the task's parameters in order
		written = slices.Repeat([]string{"?"}, len(k.locals))
	}
	var args draft.List
	fits, unnamed := kind == "MYSQL" || kind == "POSTGRESQL", k.locals
	for i, arg := range written {
		arg = strings.TrimSpace(arg)
		if arg == "?" && len(unnamed) > 0 {
			arg, unnamed = "${"+unnamed[0].name+"}", unnamed[1:]
		}
		written[i], fits = arg, fits && plainArgument.MatchString(arg)
		if _, isOut := k.outputs[strings.Trim(arg, "'${}")]; isOut && strings.Contains(arg, "${") {
			args = append(args, draft.Fields("out", strings.Trim(arg, "'${}")))
		} else {
			args = append(args, draft.Text(k.scope.plain(strings.Trim(arg, "'"))))
		}
	}
	switch {
	case fits:
		k.out.Do("procedure", draft.Fields("connection", connection, "call", call[1]).Add("args", args))
	case len(k.outputs) > 0:
		k.Failf(k.out, "OUT arguments need a MySQL or PostgreSQL procedure whose arguments are plain values")
	case dialectOf(kind) == sqlparse.SQLServer:
		k.out.Do(
			"sql",
			draft.Fields("connection", connection).Set("script", k.boundSQL("EXEC "+call[1]+" "+strings.Join(written, ", "), sqlparse.SQLServer)),
		)
	default:
		k.out.Do(
			"sql",
			draft.Fields("connection", connection).
				Set("script", k.boundSQL("CALL "+call[1]+"("+strings.Join(written, ", ")+")", dialectOf(kind))),
		)
	}
}
