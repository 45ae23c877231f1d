package dolphin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// configFile keeps a tool's own configuration in a file, with a variable for each reference.
func (k *taskWriter) configFile(text, extension string) *draft.Map {
	var content strings.Builder
	vars, names := &draft.Map{}, map[string]string{}
	for _, piece := range k.scope.template(text, asText) {
		if piece.Ref {
			if names[piece.Text] == "" {
				names[piece.Text] = fmt.Sprint("value_", len(names)+1)
				if match := likelyParameter.FindStringSubmatch(piece.Text); match != nil && simpleName.MatchString(match[1]) {
					names[piece.Text] = match[1]
				}
			}
			vars.Set(names[piece.Text], draft.Text(piece.Text))
			piece.Text = "${" + names[piece.Text] + "}"
		}
		content.WriteString(piece.Text)
	}
	return draft.Fields("file", k.Generate(k.workflowWriter.out.Name, k.out.Name, extension, content.String())).Add("vars", vars)
}

func (k *taskWriter) writeDataX() {
	options := &draft.Map{}
	if k.params.is("customConfig", "1") || k.params.is("customConfig", "true") {
		options = k.configFile(k.params.script("json"), ".json")
	} else {
		source, target := k.params.text("dsType"), k.params.text("dtType")
		query, statements := k.params.script("sql"), func(key string) (list draft.List) {
			for _, text := range k.params.texts(key) {
				list = append(list, k.pastedSQL(text, dialectOf(target)))
			}
			return list
		}
		columns := selectedColumns(query, dialectOf(source))
		if columns == nil {
			k.Notef(draft.Approximated, k.at, "the query's columns now fill the target's in order, not by name; list them under to.columns")
		}
		options.Set(
			"from",
			draft.Fields("connection", k.datasource(k.params, "dataSource", source)).Set("query", k.pastedSQL(query, dialectOf(source))),
		)
		options.Set(
			"to",
			draft.Fields("connection", k.datasource(k.params, "dataTarget", target), "table", k.scope.plain(k.params.text("targetTable"))).
				Add("columns", draft.Texts(columns...)).Add("before", statements("preStatements")).Add("after", statements("postStatements")),
		)
		options.Add("bytes_per_second", draft.Text(k.params.id("jobSpeedByte"))).
			Add("records_per_second", draft.Text(k.params.id("jobSpeedRecord")))
	}
	if heap := max(k.params.number("xms"), k.params.number("xmx")); heap > 0 {
		options.Set("memory", draft.Text(strconv.Itoa(heap)+"g"))
	}
	k.out.Do("datax", options)
}

// selectedColumns returns the names of a query's columns, or nil if its text does not give them all.
func selectedColumns(query string, dialect sqlparse.Dialect) (names []string) {
	query = anyReference.ReplaceAllString(query, "1")
	for _, write := range sqlparse.Analyze("CREATE TABLE target AS "+query, dialect, nil).Writes {
		for _, column := range write.Columns {
			if !simpleName.MatchString(column.Name) || strings.HasPrefix(column.Name, "_col_") {
				return nil
			}
			names = append(names, column.Name)
		}
	}
	return names
}

func (k *taskWriter) writeSeaTunnel() {
	script, c := k.params.script("rawScript"), k.command("seatunnel")
	engine := k.params.text("engine")
	switch {
	case k.params.get("useCustom") == nil && k.params.text("startupScript") == "" && engine == "":
		k.runScript(script) // before 3.1 the form built a script
		k.params.skip("deployMode", "master", "masterUrl", "queue")
		return
	case k.params.is("useCustom", "false"):
		c.options.Set("file", draft.Text(k.firstResource()))
		k.Notef(draft.Approximated, k.at, "parameters are no longer replaced in its configuration file; list those that it uses under vars")
	case json.Valid([]byte(script)):
		c.options = *k.configFile(script, ".json")
	default:
		c.options = *k.configFile(script, ".conf")
	}
	launcher := cmp.Or(k.params.text("startupScript"), "start-seatunnel-"+strings.ToLower(engine)+".sh")
	c.options.Set("launcher", draft.Text(launcher))
	mode, master := k.params.text("deployMode"), strings.ToLower(k.params.text("master"))
	switch address, runMode := k.params.text("masterUrl"), k.params.text("runMode"); {
	case strings.Contains(launcher, "flink"):
		mode, master = strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(runMode), "_", "-"), "none"), ""
		if others := k.params.text("others"); mode == "run-application" && !strings.Contains(others, "-application") {
			master = "yarn-application"
			k.Notef(draft.Approximated, k.at, "run-application names no target, so it is given yarn-application")
		}
	case !strings.Contains(launcher, "spark"):
		master = ""
	case mode == "local":
		mode, master = "client", "local"
	case master == "spark" || master == "mesos":
		master += "://" + address
	}
	c.set("master", "--master", master)
	c.set("deploy_mode", "--deploy-mode", mode)
	c.words("options", k.params.text("others"))
	c.finishScript("seatunnel")
}
