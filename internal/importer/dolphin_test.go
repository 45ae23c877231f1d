package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

type taskJSON struct{ definition, relations string }

func node(code int, name, kind, params string, parents ...int) taskJSON {
	relations := fmt.Sprintf(`{"preTaskCode": 0, "postTaskCode": %d}`, code)
	for _, parent := range parents {
		relations += fmt.Sprintf(`, {"preTaskCode": "%d", "postTaskCode": "%d"}`, parent, code)
	}
	return taskJSON{fmt.Sprintf(`{"code": %d, "name": %q, "taskType": %q, "taskParams": {%s}}`, code, name, kind, params), relations}
}

func workflow(code int, name, globals string, tasks ...taskJSON) string {
	var definitions, relations []string
	for _, task := range tasks {
		definitions, relations = append(definitions, task.definition), append(relations, task.relations)
	}
	return fmt.Sprintf(
		`{"workflowDefinition": {"code": %d, "name": %q, "globalParams": %q}, "taskDefinitionList": [%s], "workflowTaskRelationList": [%s]}`,
		code,
		name,
		"["+globals+"]",
		strings.Join(definitions, ", "),
		strings.Join(relations, ", "),
	)
}

func export(workflows ...string) string {
	return "-- export.json --\n[" + strings.Join(workflows, ", ") + "]\n"
}

// params writes name=value pairs, of which those that start with > are OUT.
func params(pairs ...string) string {
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name, isOut := strings.CutPrefix(name, ">")
		pairs[i] = fmt.Sprintf(`{"prop": %q, "value": %q, "direct": %q}`, name, value, map[bool]string{true: "OUT", false: "IN"}[isOut])
	}
	return strings.Join(pairs, ", ")
}

func script(code string, locals ...string) string {
	return `"rawScript": ` + strconv.Quote(code) + `, "localParams": [` + params(locals...) + `]`
}

func TestScriptsKeepTheirMeaning(t *testing.T) {
	for code, want := range map[string]string{
		"false\nfalse | true\necho on":                             "on\n",
		"printf '<%s>' ${words} \"${words}\" ${code}":              "<a><b><a b><3>",
		"date=x; time=y; echo ${date} ${time:0:1} ${run:-z}":       "x y z\n",
		"a=(p q); i=0; echo ${#a[@]} ${a[1]} $[i+1] '${x.y} $[0]'": "2 q 1 ${x.y} $[0]\n",
		"echo p q r | awk '{print $${column}}'":                    "q\n",
		"echo ${system.biz.date} $[yyyy-MM-dd+${column}] ${day}":   "20270228 2027-03-03 2027-02\n",
		"echo '${setValue(k=${column})}' '${t:k}' '$${u}'":         "${setValue(k=2)} ${t:k} $${u}\n",
		"echo ${system.biz.curdate}; exit\necho ${x(y)}":           "20270301\n",
	} {
		globals := params("words=a b", "code=$((1 + 2))", "column=2", "day=$[add_months(yyyy-MM,-1)]")
		project := imported(t, DolphinScheduler, export(workflow(1, "w", globals, node(1, "t", "SHELL", script(code)))))
		run, _ := walk(t, project, "w", nil, nil)
		assert.Equal(t, want, run.prints(project.Pipeline("w"), "t"), code)
	}
}

func TestPastedSQLIsWhatDolphinSchedulerWouldRun(t *testing.T) {
	const spark, sql = `"programType": "SQL", "rawScript": %q`, `"type": "MYSQL", "datasource": 1, "sqlType": "1", "sql": %q`
	for _, c := range []struct{ kind, form, script, want string }{
		{"SPARK", spark, `SELECT 1 WHERE a IN ('${list}') AND b RLIKE '${regex}' AND d = '${system.biz.date}'`, `SELECT 1 WHERE a IN ('x','y') AND b RLIKE '\\d' AND d = '20270228'`},
		{"HIVECLI", `"hiveSqlScript": %q`, `SELECT 1 WHERE a IN ('${list}')`, `SELECT 1 WHERE a IN ('x','y')`},
		{"SQL", sql, `DELETE FROM t WHERE a IN ('w!{list}z') OR a = '!{quoted}' OR a = '${list}'`, `DELETE FROM t WHERE a IN ('wx','yz') OR a = 'q' OR a = 'x'',''y'`},
	} {
		task := node(1, "t", c.kind, fmt.Sprintf(c.form, c.script))
		project := imported(t, DolphinScheduler, export(workflow(1, "w", params("list=x','y", `regex=\\d`, "quoted='q'"), task)))
		run, _ := walk(t, project, "w", nil, nil)
		var options struct{ SQL, Script pipeline.SQLScript }
		require.NoError(t, json.Unmarshal(project.Pipeline("w").Task("t").Options, &options))
		got, err := run.scopes["t"].SQL(options.SQL+options.Script, sqlparse.MySQL)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestParametersLeaveTheEnvironmentAlone(t *testing.T) {
	for tool, source := range map[Tool]string{
		DolphinScheduler: export(workflow(1, "f", params("PATH=/in", "HOME=/out"), node(1, "t", "SHELL", script("echo ${PATH} ${HOME} ${http.proxy}", "http.proxy=p")))),
		Azkaban:          flow2 + "config: {PATH: /in, HOME: /out}\nnodes: [{name: t, type: command, config: {http.proxy: p, command: 'echo ${PATH} ${HOME} ${http.proxy}'}}]",
	} {
		result, err := Import(tool, archive(source), options)
		require.NoError(t, err)
		project := load(t, result)
		run, _ := walk(t, project, "f", nil, nil)
		assert.Equal(t, "/in /out p\n", run.prints(project.Pipeline("f"), "t"))
		assert.ElementsMatch(t, []string{"PATH_param", "HOME_param", "http_proxy_param"}, slices.Collect(maps.Keys(run.params["t"])))
		assert.Contains(t, fmt.Sprint(result.Notes), `"PATH" is now "PATH_param", since that would replace the variable PATH`)
	}
}

func TestParametersKeepTheirPriority(t *testing.T) {
	project := imported(t, DolphinScheduler, export(
		workflow(1, "parent", params("a=global", "b=global", "c=global", "d=global", "e=global"),
			node(1, "first", "SHELL", script("x", ">b=", ">c=", ">d=declared", ">e=")),
			node(2, "call", "SUB_WORKFLOW", `"workflowDefinitionCode": 2`, 1),
			node(3, "last", "SHELL", script("echo ${a} ${b} ${c} ${d} ${e} ${back}", "a=${a}+", "c=local"), 2)),
		workflow(2, "child", params("a=own", "own=own", ">back="), node(1, "inner", "SHELL", script("echo ${a} ${b} ${own}", ">back=")))))
	given := map[string]pipeline.Result{"first": outputs(`{"b": "output", "c": "output"}`), "call:inner": outputs(`{"back": "returned"}`)}
	run, _ := walk(t, project, "parent", nil, given)
	assert.Equal(t, "global+ output local declared global returned\n", run.prints(project.Pipeline("parent"), "last"))
	inner, err := run.scopes["call:inner"].Text("${a} ${b} ${own}")
	require.NoError(t, err)
	assert.Equal(t, "global output own", inner)

	run, _ = walk(t, project, "parent", outputs(`{"b": "launch", "c": "launch"}`).Outputs, given)
	assert.Equal(t, "global+ launch launch declared global returned\n", run.prints(project.Pipeline("parent"), "last"))
}

func TestBranches(t *testing.T) {
	const test = `"dependence": {"relation": "AND", "dependTaskList": [{"relation": "AND", "dependItemList": [{"depTaskCode": 2, "status": "SUCCESS"}]}]}`
	project := imported(t, DolphinScheduler, export(workflow(1, "w", "",
		node(1, "start", "SHELL", script("x")),
		node(2, "load", "SHELL", script("x", ">n=0"), 1),
		node(3, "next", "SHELL", script("x"), 2),
		node(4, "check", "CONDITIONS", test+`, "conditionResult": {"successNode": [5], "failedNode": [6]}`, 2),
		node(5, "size", "SWITCH", `"switchResult": {"dependTaskList": [{"condition": "${n} > 9", "nextNode": 7}]}`, 4),
		node(6, "hold", "BLOCKING", test+`, "blockingOpportunity": "BlockingOnFailed"`, 4),
		node(7, "big", "SHELL", script("x"), 5),
		node(8, "join", "SHELL", script("x"), 6, 7))))
	for want, given := range map[string]map[string]pipeline.Result{
		"start load next check size big join":      {"load": outputs(`{"n": "10"}`)},
		"start load next check size size.no_match": nil,
		"start load check hold hold.pause join":    {"load": failure},
		"start":                                    {"start": failure},
	} {
		run, _ := walk(t, project, "w", nil, given)
		var ran []string
		for _, task := range project.Pipelines[0].Tasks {
			if state := run.states[task.Name]; state == pipeline.Succeeded || state == pipeline.Failed {
				ran = append(ran, task.Name)
			}
		}
		assert.Equal(t, want, strings.Join(ran, " "))
	}
}

func TestDolphinRefusals(t *testing.T) {
	a := node(1, "a", "SHELL", script("x"))
	for source, want := range map[string]string{
		"-- export.json --\n[\n{,]":                                                             "export.json:2:2: invalid JSON",
		"-- export.json --\n[]":                                                                 "no workflows found",
		"-- export.json --\n{\"name\": \"x\"}":                                                  "not an exported workflow",
		"-- export.json --\n{\"processDefinitionJson\": \"{\"}":                                 "processDefinitionJson: invalid JSON",
		export(workflow(1, "", "", a)):                                                          "a workflow has no name",
		export(workflow(1, "w", "", a), workflow(2, "w", "", a)):                                "workflow w: duplicate name",
		export(workflow(1, "w", "", a, node(2, "a", "SHELL", ""))):                              "task a: duplicate task name",
		export(workflow(1, "w", "", node(1, "a", "SHELL", "", 7))):                              "depends on unknown task 7",
		export(workflow(1, "w", "", node(1, "a", "SHELL", "", 1))):                              "cycle: a needs a",
		export(workflow(1, "w", "", node(1, "a", "SUB_PROCESS", `"processDefinitionCode": 1`))): "cycle: w calls w",
	} {
		_, err := Import(DolphinScheduler, archive(source), options)
		assert.ErrorContains(t, err, want)
	}
}
