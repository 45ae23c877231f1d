package pipeline

import (
	"path"
	"reflect"
	"slices"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// pipelineLoader reads and checks one pipeline.
type pipelineLoader struct {
	*loader
	p    *Pipeline
	root *document.Node // nil if the file is unreadable
	// tasks run parallel to p.Tasks.
	tasks    []*taskLoader
	graph    *graph
	ancestry ancestry // built when first needed
	// reported holds the references already reported in a parameter's
	// definition, so that they are not reported again at each use.
	reported map[string]bool
	// paramNodes has where each of p.Params is written, and fixed becomes p.FixedParams.
	paramNodes map[string]*document.Node
	fixed      map[string]string
	// groups are the uses by their full names. namedInUses counts the tasks that naming those has stood for.
	groups      map[string]*group
	namedInUses int
}

func (l *loader) newPipelineLoader(p *Pipeline) *pipelineLoader {
	return &pipelineLoader{
		loader: l, p: p, graph: newGraph(nil),
		reported: map[string]bool{}, fixed: map[string]string{}, groups: map[string]*group{},
	}
}

func (l *loader) loadPipeline(file string) *Pipeline {
	p := &Pipeline{File: file}
	pl := l.newPipelineLoader(p)
	inherited := l.folder(path.Dir(file))
	d := &decoder{reporter: l.reporter}
	pl.root = l.parse(file)
	if pl.root != nil {
		params := func() Values { return derive.Overlay(inherited.params, valueFields(pl.root.Get("params"))) }
		pl.root = pl.settle(pl.withProjectSettings(pl.root), shapeOf(reflect.TypeFor[Pipeline]()), params)
		d.decodeStruct(pl.root, reflect.ValueOf(p).Elem(), "the pipeline", "tasks", "defaults", schemaKey)
	}
	if p.Name == "" {
		p.Name = defaultName(file)
	}
	if first := l.names[p.Name]; first != nil && pl.root != nil {
		l.errorf(pl.root.Find("name"), "duplicate-name", "duplicate pipeline name %q, also used by %s", p.Name, first.File)
	} else {
		l.names[p.Name] = p
	}
	l.project.Pipelines, l.loaded[p] = append(l.project.Pipelines, p), pl
	if pl.root == nil {
		return p
	}

	own := p.Params
	p.Params = derive.Overlay(inherited.params, own)
	pl.paramNodes = inherited.with(own, pl.root.Get("params")).nodes
	if p.Notify.Group != "" && len(p.Notify.Events) == 0 {
		p.Notify.Events = []Event{EventFailure, EventTimeout, EventDeadline, EventApproval}
	}
	if !pl.loadTasks() {
		pl.root = nil
		return p
	}
	if len(pl.fixed) > 0 {
		p.FixedParams = pl.fixed
	}
	pl.loadParamTypes(inherited)
	pl.checkFields()
	pl.checkParams(inherited, own, d.sites)
	for _, task := range pl.tasks {
		task.check()
	}
	before := pl.failures
	pl.checkCycles()
	if pl.failures == before {
		pl.inferNeeds()
	}
	for _, task := range pl.tasks {
		task.checkReferences()
	}
	pl.checkPublished()
	return p
}

func (pl *pipelineLoader) loadTasks() bool {
	list := pl.root.Get("tasks")
	nodes, listed := pl.withSQLTasks(list.Elements())
	defaults := pl.loadDefaults()
	switch {
	case !listed:
		return false
	case len(nodes) == 0:
		pl.errorf(keyOf(pl.root, "tasks"), "required", "the pipeline needs at least one task under tasks")
		return false
	case len(nodes) > MaxTasks:
		pl.errorf(nodes[MaxTasks], "limit", "the pipeline has %d tasks, which exceeds the limit of 10,000", len(nodes))
		return false
	case list != nil && list.Kind == document.Map && list.Get("name") == nil:
		pl.errorf(list, "type", `tasks must be a list; start each task with "- name:"`)
		return false
	}
	tasks, complete := pl.expandUses(nodes)
	if !complete {
		return false
	}
	if defaults != nil && defaults.Size()*len(tasks) > 4*MaxFileBytes {
		pl.errorf(defaults, "limit", "copied into every task, the defaults exceed the limit of %d MiB", 4*MaxFileBytes>>20)
		return false
	}
	for _, written := range tasks {
		task := pl.loadTask(written, defaults)
		if pl.namedInUses > maxNamedInUses {
			pl.errorf(task.own, "limit", "the needs of whole uses exceed the limit of 500,000; put a noop task between two large uses")
			return false
		}
		pl.tasks, pl.p.Tasks = append(pl.tasks, task), append(pl.p.Tasks, task.t)
	}
	pl.graph = newGraph(pl.p.Tasks)
	return true
}

func (pl *pipelineLoader) checkFields() {
	root, settings := pl.root, pl.settings
	pl.checkName(root.Get("name"))
	pl.checkName(root.Get("worker_group"))
	pl.checkParamEntries(root.Get("params"))
	pl.checkZone(root.Get("timezone"))
	pl.checkOnUpdate()
	checkKnown(pl.loader, "environment", settings.Environments, root.Get("environment"))
	checkKnown(pl.loader, "business date", settings.BusinessDates, root.Get("business_date"))
	if notify := root.Get("notify"); notify != nil {
		checkKnown(pl.loader, "alert group", settings.AlertGroups, notify.Find("group"))
	}
	if pl.p.Schedule != nil {
		pl.checkOwnSchedule(*pl.p.Schedule, root.Get("schedule"))
	}
}

func (pl *pipelineLoader) checkOwnSchedule(s Schedule, n *document.Node) {
	if s.Name != "" {
		checkKnown(pl.loader, "schedule", pl.settings.Schedules, n)
		s = pl.settings.Schedules[s.Name]
	} else if zone, err := calendar.LoadZone(pl.p.Timezone); err == nil && pl.p.Timezone != "" {
		pl.checkSchedule(s, n, zone)
	} else {
		pl.checkSchedule(s, n, nil)
	}
	if len(s.Cron) == 0 || pl.unreadable {
		return
	}
	pl.p.LaunchProblems(s.Launch, pl.settings, func(key, message string) {
		pl.errorf(n.Find(key), "schedule", "schedule: %s", message)
	})
	for _, name := range pl.p.MissingParams(s.Launch) {
		pl.warnf(n, "schedule", "scheduled runs cannot start: parameter %q has no default, and the schedule's params give it no value", name)
	}
}

// checkParams checks the parameters as they are defined, and the pipeline's
// outputs. What depends on the task that reads a parameter is checked there.
func (pl *pipelineLoader) checkParams(inherited folder, own Values, sites []site) {
	definitions := pl.usage(anyTask, 0)
	for _, s := range sites {
		if s.key == "params" {
			definitions.check(s)
		}
	}
	shared := pl.usage(anyTask, openNames)
	for _, name := range derive.Keys(inherited.nodes) {
		if _, replaced := own[name]; !replaced {
			d := &decoder{reporter: pl.reporter}
			d.value(inherited.nodes[name], true)
			for _, s := range d.sites {
				shared.check(s)
			}
		}
	}
	outputs := pl.usage(noTask, noSecrets)
	for _, s := range sites {
		if s.key == "outputs" {
			outputs.check(s)
		}
	}
	pl.checkDescribed(pl.root, "param_docs", definitions.params)
}

func (pl *pipelineLoader) checkCycles() {
	findCycles(pl.graph.needs, func(cycle []int) {
		var names []string
		for _, i := range append(slices.Clip(cycle), cycle[0]) {
			names = append(names, pl.p.Tasks[i].Name)
		}
		pl.errorf(pl.tasks[cycle[0]].node.Find("needs"), "cycle", "tasks form a cycle: %s", abridge(names, " needs "))
	})
}

// isUpstream reports whether one task is an ancestor of another, by position.
func (pl *pipelineLoader) isUpstream(ancestor, task int) bool {
	if pl.ancestry == nil {
		pl.ancestry = pl.graph.ancestry()
	}
	return pl.ancestry.has(task, ancestor)
}
