package draft

import "github.com/tideway-dev/tideway/internal/derive"

// Mapping fills in what a source only points to. Its keys are the source's own
// ids and codes, and a blank leaves a placeholder in place.
type Mapping struct {
	// Timezone is that of the old scheduler's machines.
	Timezone string `yaml:"timezone"`
	// Params become the project's.
	Params      map[string]*string `yaml:"params"`
	Datasources map[string]struct {
		Name string `yaml:"name"`
		URL  string `yaml:"url"`
	} `yaml:"datasources"`
	Environments map[string]struct {
		Name  string `yaml:"name"`
		Setup string `yaml:"setup"`
	} `yaml:"environments"`
	TaskGroups map[string]struct {
		Name  string `yaml:"name"`
		Slots string `yaml:"slots"`
	} `yaml:"task_groups"`
	AlertGroups map[string]struct {
		Name    string   `yaml:"name"`
		Webhook string   `yaml:"webhook"`
		Email   []string `yaml:"email"`
	} `yaml:"alert_groups"`
	// Resources are paths, Workflows are pipeline or project/pipeline, and Tasks are names.
	Resources map[string]string `yaml:"resources"`
	Workflows map[string]string `yaml:"workflows"`
	Tasks     map[string]string `yaml:"tasks"`
}

// AddMappedParams gives the project the parameters that a mapping fills in.
func (p *Project) AddMappedParams(m Mapping, names *Names) {
	for _, name := range derive.Keys(m.Params) {
		if value := m.Params[name]; value != nil {
			p.Settings.Section("params").Set(names.Of(name, Origin{File: MappingFile}), Text(*value))
		}
	}
}

// The files that an import adds to a project.
const (
	MappingFile = "import-mapping.yaml"
	ReportFile  = "import-report.md"
)
