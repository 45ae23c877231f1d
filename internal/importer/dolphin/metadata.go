package dolphin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Row is a row of the metadata database, by column. A null is empty.
type Row map[string]string

// Query runs a SELECT on the metadata database. All calls must see it at one moment.
type Query func(sql string) ([]Row, error)

// metadata is what an import needs of the database of DolphinScheduler 3.1 to 3.4.
type metadata struct {
	projects, workflows []Row
	// These are by the code of their workflow.
	relations, schedules map[string][]Row
	// tasks are by code and version.
	tasks map[[2]string]Row

	datasources, environments, taskGroups, alertGroups, resources, tenants, parameters []Row
}

// metadataReader keeps the first error of its queries.
type metadataReader struct {
	query  Query
	tables []string
	err    error
}

func (r *metadataReader) rows(sql string) (rows []Row) {
	if r.err == nil {
		rows, r.err = r.query(sql)
	}
	return rows
}

// optional reads a table that some versions lack.
func (r *metadataReader) optional(table, columns string) []Row {
	if !slices.Contains(r.tables, table) {
		return nil
	}
	return r.rows("SELECT " + columns + " FROM " + table + " ORDER BY id")
}

// readMetadata reads the version of each workflow that would run: its relations and tasks come from the logs, as they do for a run.
func readMetadata(query Query, currentSchema string) (*metadata, error) {
	r := &metadataReader{query: query}
	for _, row := range r.rows("SELECT table_name AS name FROM information_schema.tables WHERE table_schema = " + currentSchema) {
		r.tables = append(r.tables, row["name"])
	}
	word := "workflow" // which was process before 3.3
	switch {
	case r.err != nil:
		return nil, r.err
	case slices.Contains(r.tables, "t_ds_workflow_task_relation_log"):
	case slices.Contains(r.tables, "t_ds_process_task_relation_log"):
		word = "process"
	case slices.Contains(r.tables, "t_ds_process_definition"):
		return nil, errors.New("this database is of DolphinScheduler 1.x, or its user may not read all its tables; import an export instead")
	default:
		return nil, errors.New("this database has no tables of DolphinScheduler that its user may read; " +
			"check the database's name and, on PostgreSQL, add ?search_path=SCHEMA if they are not in public")
	}
	workflow := "t_ds_" + word + "_definition"
	current := fmt.Sprintf(
		"t_ds_%s_task_relation_log r JOIN %s w ON w.code = r.%[1]s_definition_code AND w.version = r.%[1]s_definition_version",
		word,
		workflow,
	)
	m := &metadata{
		projects:  r.rows("SELECT code, name FROM t_ds_project ORDER BY id"),
		workflows: r.rows("SELECT * FROM " + workflow + " ORDER BY id"),
		relations: groupBy("code", r.rows("SELECT w.code, r.pre_task_code, r.pre_task_version, r.post_task_code, r.post_task_version FROM "+
			current+" ORDER BY r.id")),
		schedules: groupBy(word+"_definition_code", r.rows("SELECT * FROM t_ds_schedules ORDER BY release_state DESC, id DESC")),
		tasks:     map[[2]string]Row{},

		datasources:  r.optional("t_ds_datasource", "id, name, type, connection_params"),
		environments: r.optional("t_ds_environment", "code, name, config"),
		taskGroups:   r.optional("t_ds_task_group", "id, name, group_size"),
		alertGroups:  r.optional("t_ds_alertgroup", "id, group_name"),
		resources:    r.optional("t_ds_resources", "id, full_name"),
		tenants:      r.optional("t_ds_tenant", "id, tenant_code"),
		parameters:   r.optional("t_ds_project_parameter", "project_code, param_name, param_value"),
	}
	used := "SELECT r.post_task_code, r.post_task_version FROM " + current
	for _, task := range r.rows("SELECT * FROM t_ds_task_definition_log WHERE (code, version) IN (" + used + ") ORDER BY id") {
		m.tasks[[2]string{task["code"], task["version"]}] = task
	}
	return m, r.err
}

func groupBy(column string, rows []Row) map[string][]Row {
	groups := map[string][]Row{}
	for _, row := range rows {
		groups[row[column]] = append(groups[row[column]], row)
	}
	return groups
}

var priorities = []string{"HIGHEST", "HIGH", "MEDIUM", "LOW", "LOWEST"}

// enumerations give, for each column that holds a number, the words that an export has in its place.
var enumerations = map[string][]string{
	"flag":                       {"NO", "YES"},
	"is_cache":                   {"NO", "YES"},
	"release_state":              {"OFFLINE", "ONLINE"},
	"execution_type":             {"PARALLEL", "SERIAL_WAIT", "SERIAL_DISCARD", "SERIAL_PRIORITY"},
	"timeout_flag":               {"CLOSE", "OPEN"},
	"timeout_notify_strategy":    {"WARN", "FAILED", "WARNFAILED"},
	"failure_strategy":           {"END", "CONTINUE"},
	"warning_type":               {"NONE", "SUCCESS", "FAILURE", "ALL"},
	"missed_fire_policy":         {"SKIP_MISSED", "FIRE_ONCE_NOW", "FIRE_ALL_MISSED"},
	"task_priority":              priorities,
	"process_instance_priority":  priorities,
	"workflow_instance_priority": priorities,
}

// exported gives a row as an export has it: its keys in camel case, and its enumerations as words.
func (r Row) exported() Row {
	out := Row{}
	for column, value := range r {
		if n, err := strconv.Atoi(value); err == nil && n >= 0 && n < len(enumerations[column]) {
			value = enumerations[column][n]
		}
		words := strings.Split(column, "_")
		for i, word := range words[1:] {
			words[i+1] = strings.ToUpper(word[:min(len(word), 1)]) + word[min(len(word), 1):]
		}
		out[strings.Join(words, "")] = value
	}
	return out
}

// exportedWorkflow is one workflow in the layout of an export.
type exportedWorkflow struct {
	Definition Row   `json:"workflowDefinition"`
	Tasks      []Row `json:"taskDefinitionList"`
	Relations  []Row `json:"workflowTaskRelationList"`
	Schedule   Row   `json:"schedule"`
}

func (m *metadata) export(workflow Row) exportedWorkflow {
	out := exportedWorkflow{Definition: workflow.exported()}
	if i := slices.IndexFunc(m.tenants, func(t Row) bool { return t["id"] == workflow["tenant_id"] }); i >= 0 {
		out.Definition["tenantCode"] = m.tenants[i]["tenant_code"]
	}
	latest := map[string]int{}
	for _, relation := range m.relations[workflow["code"]] {
		code := relation["post_task_code"]
		if code == "0" { // a workflow whose last task was removed
			continue
		}
		out.Relations = append(out.Relations, relation.exported())
		if task := m.tasks[[2]string{code, relation["post_task_version"]}]; task != nil {
			if _, listed := latest[code]; !listed {
				latest[code], out.Tasks = len(out.Tasks), append(out.Tasks, nil)
			}
			out.Tasks[latest[code]] = task.exported()
		}
	}
	if schedules := m.schedules[workflow["code"]]; len(schedules) > 0 {
		out.Schedule = schedules[0].exported()
		// An export calls every schedule offline, so only this key is believed.
		out.Schedule[switchedOff] = strconv.FormatBool(cmp.Or(workflow["release_state"], "1") == "0" || schedules[0]["release_state"] == "0")
	}
	return out
}

const switchedOff = "switchedOff"
