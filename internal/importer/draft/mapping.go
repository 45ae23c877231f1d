package draft

import (
	"cmp"
	"maps"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Mapping fills in what a source only points to. Its keys are the source's own
// ids and codes, and a blank leaves a placeholder in place.
type Mapping struct {
	// Timezone is that of the old scheduler's machines.
	Timezone string `yaml:"timezone"`
	// Params become the project's.
	Params       map[string]*string     `yaml:"params"`
	Datasources  map[string]Datasource  `yaml:"datasources"`
	Environments map[string]Environment `yaml:"environments"`
	TaskGroups   map[string]TaskGroup   `yaml:"task_groups"`
	AlertGroups  map[string]AlertGroup  `yaml:"alert_groups"`
	// Resources are paths, Workflows are pipeline or project/pipeline, and Tasks are names.
	Resources map[string]string `yaml:"resources"`
	Workflows map[string]string `yaml:"workflows"`
	Tasks     map[string]string `yaml:"tasks"`
	// Found holds "section/id" for each entry that the source itself has filled in.
	Found map[string]bool `yaml:"-"`
}

// Datasource is a connection.
type Datasource struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url"`
	// Secret stands in the URL for a password of the source's, and LeftOut names the source's options that the URL lacks.
	Secret  string   `yaml:"-"`
	LeftOut []string `yaml:"-"`
}

// Environment is a script that comes before a task.
type Environment struct {
	Name  string `yaml:"name"`
	Setup string `yaml:"setup"`
}

// TaskGroup is a pool.
type TaskGroup struct {
	Name  string `yaml:"name"`
	Slots string `yaml:"slots"`
}

// AlertGroup is where alerts go.
type AlertGroup struct {
	Name    string   `yaml:"name"`
	Webhook string   `yaml:"webhook"`
	Email   []string `yaml:"email"`
}

// Fill gives a mapping's blanks the values that a source knows.
func (m *Mapping) Fill(known Mapping) {
	m.Found = map[string]bool{}
	m.Datasources = fill(m, "datasources", m.Datasources, known.Datasources, func(own, found Datasource) (Datasource, bool) {
		found.Name = cmp.Or(own.Name, found.Name)
		return found, own.URL == ""
	})
	m.Environments = fill(m, "environments", m.Environments, known.Environments, func(own, found Environment) (Environment, bool) {
		return Environment{cmp.Or(own.Name, found.Name), found.Setup}, own.Setup == ""
	})
	m.TaskGroups = fill(m, "task_groups", m.TaskGroups, known.TaskGroups, func(own, found TaskGroup) (TaskGroup, bool) {
		return TaskGroup{cmp.Or(own.Name, found.Name), found.Slots}, own.Slots == ""
	})
	m.AlertGroups = fill(m, "alert_groups", m.AlertGroups, known.AlertGroups, func(own, found AlertGroup) (AlertGroup, bool) {
		return AlertGroup{Name: cmp.Or(own.Name, found.Name)}, own.Webhook == "" && len(own.Email) == 0
	})
	m.Params = fill(m, "params", m.Params, known.Params, func(own, found *string) (*string, bool) { return found, own == nil })
	text := func(own, found string) (string, bool) { return found, own == "" }
	m.Resources = fill(m, "resources", m.Resources, known.Resources, text)
	m.Workflows = fill(m, "workflows", m.Workflows, known.Workflows, text)
	m.Tasks = fill(m, "tasks", m.Tasks, known.Tasks, text)
}

func fill[Entry any](
	m *Mapping,
	section string,
	own, known map[string]Entry,
	take func(own, found Entry) (_ Entry, isBlank bool),
) map[string]Entry {
	filled := map[string]Entry{}
	maps.Copy(filled, own)
	for id, found := range known {
		if entry, isBlank := take(own[id], found); isBlank {
			filled[id], m.Found[section+"/"+id] = entry, true
		}
	}
	return filled
}

// AddMappedParams gives the project the parameters that a mapping fills in.
func (p *Project) AddMappedParams(m Mapping, names *Names) {
	for _, name := range derive.Keys(m.Params) {
		if value := m.Params[name]; value != nil {
			ours := names.Of(name, Origin{File: MappingFile})
			p.Settings.Section("params").Set(ours, Text(*value))
			p.Placeholders["params/"+ours] = m.Found["params/"+name]
		}
	}
}

// The files that an import adds to a project.
const (
	MappingFile = "import-mapping.yaml"
	ReportFile  = "import-report.md"
)
