package dolphin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// StoredProject is a project of the metadata database.
type StoredProject struct {
	// Title is its name there, and Name here.
	Title, Name string
	// Files hold an export of each workflow.
	Files map[string][]byte
	// Known is what the database says of all that those only point to.
	Known draft.Mapping
}

// ReadDatabase gives the projects that have workflows. currentSchema is the SQL for the schema that the session is in.
func ReadDatabase(query Query, currentSchema string) ([]StoredProject, error) {
	m, err := readMetadata(query, currentSchema)
	if err != nil {
		return nil, err
	}
	shared := m.sharedObjects()
	workflows, parameters := groupBy("project_code", m.workflows), groupBy("project_code", m.parameters)
	var projects []StoredProject
	names := uniqueNames{}
	for _, row := range m.projects {
		if len(workflows[row["code"]]) == 0 {
			continue
		}
		p := StoredProject{Title: row["name"], Name: names.of(row["name"], "project"), Files: map[string][]byte{}, Known: shared}
		for _, workflow := range workflows[row["code"]] {
			p.Files["workflow-"+workflow["code"]+".json"], err = json.Marshal(m.export(workflow))
			if err != nil {
				return nil, fmt.Errorf("workflow %s: %w", workflow["name"], err)
			}
		}
		p.Known.Params = map[string]*string{}
		for _, parameter := range parameters[row["code"]] {
			p.Known.Params[parameter["param_name"]] = new(parameter["param_value"])
		}
		// Only a translation tells the names that other projects must use. All share these two maps.
		for code, w := range translate(p.Files, p.Known).byCode {
			if w.out != nil {
				shared.Workflows[code] = p.Name + "/" + w.out.Name
				for _, k := range w.writers {
					shared.Tasks[k.key] = k.out.Name
				}
			}
		}
		projects = append(projects, p)
	}
	return projects, nil
}

// uniqueNames gives valid names that differ even on a file system that ignores case.
type uniqueNames map[string]bool

func (taken uniqueNames) of(text, fallback string) string {
	stem := cmp.Or(strings.TrimLeft(draft.Name(fmt.Sprintf("%.60s", text), fallback), ".-"), fallback)
	name := stem
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprint(stem, "_", n)
	}
	taken[strings.ToLower(name)] = true
	return name
}

// sharedObjects gives what belongs to no one project.
func (m *metadata) sharedObjects() draft.Mapping {
	known := draft.Mapping{
		Datasources: map[string]draft.Datasource{}, Environments: map[string]draft.Environment{}, TaskGroups: map[string]draft.TaskGroup{},
		AlertGroups: map[string]draft.AlertGroup{}, Resources: map[string]string{}, Workflows: map[string]string{}, Tasks: map[string]string{},
	}
	names := uniqueNames{}
	for _, row := range m.datasources {
		known.Datasources[row["id"]] = datasourceOf(row, names.of(row["name"], "datasource"))
	}
	names = uniqueNames{}
	for _, row := range m.environments {
		setup := pipeline.Escape(cmp.Or(strings.TrimSpace(lineEnds.Replace(row["config"])), "true"))
		known.Environments[row["code"]] = draft.Environment{Name: names.of(row["name"], "environment"), Setup: string(setup)}
	}
	names = uniqueNames{}
	for _, row := range m.taskGroups {
		known.TaskGroups[row["id"]] = draft.TaskGroup{Name: names.of(row["name"], "task_group"), Slots: row["group_size"]}
	}
	names = uniqueNames{}
	for _, row := range m.alertGroups { // whose channels hold credentials, and are not read
		known.AlertGroups[row["id"]] = draft.AlertGroup{Name: names.of(row["group_name"], "alert_group")}
	}
	for _, row := range m.resources {
		known.Resources[row["id"]] = row["full_name"]
	}
	return known
}
