// Package azkaban translates Azkaban projects, of Flow 1.0 and Flow 2.0.
package azkaban

import (
	"path"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// flow is a graph of jobs, each after its parents.
type flow struct {
	name     string
	at       draft.Origin
	config   properties
	jobs     []*job
	schedule *draft.Map
}

// job is a node of a flow. In Flow 1.0 it may be in several.
type job struct {
	name, kind string
	at         draft.Origin
	own        properties
	folder     *folder
	dependsOn  []string
	parents    []*job
	condition  *property
	inner      *flow // that it embeds
}

// translator holds what is common to all the flows of a project.
type translator struct {
	*draft.Project
	files     map[string][]byte
	mapping   draft.Mapping
	tasks     int
	isFlow2   bool
	root      *folder
	pipelines *draft.Names
	params    *draft.Names
	written   map[*flow]*flowWriter
	scripts   map[string]*habits
	groups    map[string]string // alert groups, by their addresses
}

// Translate turns a project's files, by their slash paths, into a draft.
func Translate(files map[string][]byte, mapping draft.Mapping) *draft.Project {
	t := &translator{
		Project: draft.NewProject(), files: files, mapping: mapping, root: &folder{dir: "."},
		written: map[*flow]*flowWriter{}, scripts: map[string]*habits{}, groups: map[string]string{},
	}
	var flows []*flow
	definitions, others := ".job", ".flow"
	t.readVersion()
	if t.isFlow2 {
		flows, definitions, others = t.readFlow2(), others, definitions
	} else {
		flows = t.readFlow1()
	}
	if len(flows) == 0 && len(t.Problems) == 0 {
		t.Refusef(draft.Origin{File: "."}, "no flows found; a Flow 1.0 project has *.job files, and one with a *.project file has *.flow files")
	}
	if len(t.Problems) > 0 {
		return t.Project
	}
	for _, name := range derive.Keys(files) {
		if path.Ext(name) == others {
			t.Notef(draft.LeftOut, draft.Origin{File: name}, "kept as a plain file: Azkaban reads only *%s files in this project", definitions)
		}
		if path.Ext(name) != definitions && !isProjectFile(name, files[name]) {
			t.Copied = append(t.Copied, name)
		}
	}
	t.write(flows)
	return t.Project
}

func (t *translator) write(flows []*flow) {
	var names, keys []string
	for _, f := range flows {
		names, keys = append(names, f.name), f.appendKeys(keys, t.isFlow2)
	}
	t.pipelines, t.params = t.PipelineNames(names...), t.ParamNames(keys...)
	t.AddMappedParams(t.mapping, t.params)
	for _, f := range flows {
		t.standalone(f)
	}
}

// appendKeys adds the keys of the properties that the flow itself sets.
func (f *flow) appendKeys(keys []string, nested bool) []string {
	keys = append(keys, derive.Keys(f.config)...)
	for _, j := range f.jobs {
		keys = append(keys, derive.Keys(j.own)...)
		if nested && j.inner != nil {
			keys = j.inner.appendKeys(keys, true)
		}
	}
	return keys
}

// named returns the files with an extension, but for hidden ones, as Azkaban does.
func (t *translator) named(extension string) (names []string) {
	for _, name := range derive.Keys(t.files) {
		if path.Ext(name) == extension && !strings.HasPrefix(path.Base(name), ".") {
			names = append(names, name)
		}
	}
	return names
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

const versionKey = "azkaban-flow-version"

// isProjectFile tells Azkaban's *.project from Eclipse's .project.
func isProjectFile(name string, data []byte) bool {
	return path.Ext(name) == ".project" && (stem(name) != "" || strings.Contains(string(data), versionKey))
}

func (t *translator) readVersion() {
	seen := map[string]string{}
	for _, name := range derive.Keys(t.files) {
		if !isProjectFile(name, t.files[name]) {
			continue
		}
		t.isFlow2 = true
		if first, ok := seen[path.Dir(name)]; ok {
			t.Refusef(draft.Origin{File: name}, "a folder may have one *.project file, and this one also has %s", path.Base(first))
		}
		seen[path.Dir(name)] = name
		if root := t.parseYAML(name); root != nil {
			version := root.Find(versionKey)
			if number, _ := strconv.ParseFloat(version.Text, 64); number != 2 || version == root {
				t.Refusef(draft.Origin{File: name, Line: version.Line}, "the file must say %s: 2.0", versionKey)
			}
		}
	}
	if flows := t.named(".flow"); !t.isFlow2 && len(flows) > 0 && len(t.named(".job")) == 0 {
		t.isFlow2 = true
		t.Notef(
			draft.Approximated,
			draft.Origin{File: flows[0]},
			"the project is read as Flow 2.0, though Azkaban needs a *.project file for that",
		)
	}
}

// parseYAML returns nil after refusing the file.
func (t *translator) parseYAML(name string) *document.Node {
	root, problems := document.Parse(name, t.files[name], pipeline.MaxFileBytes)
	for _, p := range problems {
		if at := (draft.Origin{File: name, Line: p.Line}); p.Rule == "duplicate-key" {
			t.Notef(draft.LeftOut, at, "%s: the last one is used, as in Azkaban", p.Message)
		} else {
			t.Refusef(at, "%s", p.Message)
			root = nil
		}
	}
	return root
}

// link finds each job's parents and returns the jobs in order, or nil after refusing them.
func (t *translator) link(jobs []*job) []*job {
	before, byName := len(t.Problems), map[string]*job{}
	for _, j := range jobs {
		if first, ok := byName[j.name]; ok {
			t.Refusef(j.at, "duplicate name, also used at %s:%d", first.at.File, max(first.at.Line, 1))
		}
		byName[j.name] = j
	}
	for _, j := range jobs {
		seen := map[string]bool{}
		for _, name := range j.dependsOn {
			if parent := byName[name]; parent == nil {
				t.Refusef(j.at, "unknown dependency %q%s", name, suggest(t, name, byName))
			} else if !seen[name] {
				seen[name], j.parents = true, append(j.parents, parent)
			}
		}
	}
	ordered, cycle := draft.Order(jobs, parentsOf)
	if cycle != nil {
		t.Refusef(cycle[0].at, "the dependencies form a cycle: %s", joinNames(cycle, " depends on "))
	}
	if len(t.Problems) > before {
		return nil
	}
	return ordered
}

// suggest gives up once the faults are many, so that they stay quick to list.
func suggest[V any](t *translator, name string, known map[string]V) string {
	if len(t.Problems) > 100 {
		return ""
	}
	return pipeline.Suggest(name, derive.Keys(known))
}

// fits counts a flow's jobs toward what one import may write. Flows that share
// or embed jobs each get their own copies.
func (t *translator) fits(f *flow) bool {
	const mostTasks = 500_000
	t.tasks += len(f.jobs)
	if t.tasks > mostTasks || len(t.Pipelines) >= pipeline.MaxProjectFiles {
		t.Refusef(draft.Origin{File: "."}, "with each flow written out, the project exceeds the limit of 20,000 pipelines or 500,000 tasks")
	}
	return t.tasks <= mostTasks && len(t.Pipelines) < pipeline.MaxProjectFiles
}

func parentsOf(j *job) []*job { return j.parents }

func joinNames(jobs []*job, separator string) string {
	return strings.Join(derive.Each(jobs, func(j *job) string { return j.name }), separator)
}
