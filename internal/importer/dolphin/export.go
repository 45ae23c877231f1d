package dolphin

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/textfile"
)

// maxExport bounds one file, which takes many times its size to hold.
const maxExport = 128 << 20

// workflow is one of an export, whichever version wrote it. Its tasks each come after their parents.
type workflow struct {
	code, name  string
	description string
	at          draft.Origin
	definition  object
	schedule    object
	// schedulePrefix starts the schedule's keys, where 1.3 keeps them among the workflow's.
	schedulePrefix string
	globals        []parameter
	tasks          []*task
	// byKey finds a task by its code or, as 1.3 and what was upgraded from it do, by its name.
	byKey map[string]*task
}

type task struct {
	key, name, kind    string
	at                 draft.Origin
	definition, params object
	locals             []parameter
	parents, children  []*task
}

type parameter struct {
	name, kind, value string
	isOut             bool
}

func readParameters(list []object) (params []parameter) {
	for _, o := range list {
		if name := o.text("prop"); name != "" {
			params = append(params, parameter{name, strings.ToUpper(o.text("type")), o.script("value"), o.is("direct", "OUT")})
		}
	}
	return params
}

var exportKey = regexp.MustCompile(`"(process|workflow)Definition(Json)?"\s*:`)

// isExport tells an export from the other files of a folder.
func isExport(name string, data []byte) bool {
	if !strings.EqualFold(path.Ext(name), ".json") {
		return false
	}
	return exportKey.MatchString(textfile.Decode(data))
}

func (t *translator) readExport(file string, data []byte) (workflows []*workflow) {
	root, problems := document.Parse(strings.TrimSuffix(file, ".json")+".json", data, maxExport)
	for _, p := range problems {
		t.Problems = append(
			t.Problems,
			pipeline.Diagnostic{File: file, Line: p.Line, Column: p.Column, Severity: pipeline.SeverityError, Rule: p.Rule, Message: p.Message},
		)
	}
	if answer := root.Get("data"); answer != nil { // saved from the API
		root = answer
	}
	for _, n := range root.Elements() {
		at := draft.Origin{File: file, Line: n.Line}
		o := object{broken: func(key, problem string) { t.Refusef(at, "%s: %s", key, problem) }}.wrap(n)
		w := &workflow{byKey: map[string]*task{}, definition: o.object("processDefinition", "workflowDefinition")}
		read := t.readWorkflow
		if !w.definition.exists() {
			w.definition, read = o.object("processDefinitionJson"), t.readOldWorkflow
		}
		if !w.definition.exists() {
			t.Refusef(at, "this is not an exported workflow: it has no processDefinition, workflowDefinition or processDefinitionJson")
			continue
		}
		read(w, o, at)
		if w.name == "" {
			t.Refusef(at, "a workflow has no name")
			continue
		}
		w.globals = readParameters(w.definition.objects("globalParams", "globalParamList"))
		t.order(w)
		workflows = append(workflows, w)
	}
	return workflows
}

func (t *translator) readWorkflow(w *workflow, o object, at draft.Origin) {
	w.code, w.name, w.description = w.definition.id("code"), w.definition.text("name"), w.definition.text("description")
	w.at, w.schedule = draft.Origin{File: at.File, Line: at.Line, Place: "workflow " + w.name}, o.object("schedule")
	for _, definition := range o.objects("taskDefinitionList") {
		t.addTask(w, definition, definition.text("code"), definition.node.Line)
	}
	for _, edge := range o.objects("processTaskRelationList", "workflowTaskRelationList") {
		if child := w.byKey[edge.text("postTaskCode")]; child == nil {
			t.Refusef(w.at, "a relation leads to unknown task %s", edge.text("postTaskCode"))
		} else if parent := edge.id("preTaskCode"); parent != "" {
			t.addParent(w, child, parent)
		}
	}
}

// readOldWorkflow reads the layout of 1.x.
func (t *translator) readOldWorkflow(w *workflow, o object, at draft.Origin) {
	w.code, w.name = o.id("processDefinitionId", "id"), o.text("processDefinitionName", "name")
	w.at, w.description = draft.Origin{
		File:  at.File,
		Line:  at.Line,
		Place: "workflow " + w.name,
	}, o.text(
		"processDefinitionDescription",
		"description",
	)
	w.schedule, w.schedulePrefix = o, "schedule"
	for _, definition := range w.definition.objects("tasks") {
		t.addTask(w, definition, definition.text("name"), at.Line)
	}
	for _, child := range w.tasks {
		for _, parent := range child.definition.texts("preTasks") {
			t.addParent(w, child, parent)
		}
	}
}

func (t *translator) addTask(w *workflow, definition object, key string, line int) {
	k := &task{
		key: key, name: definition.text("name"), kind: strings.ToUpper(definition.text("taskType", "type")),
		definition: definition, params: definition.object("taskParams", "params"),
	}
	k.at, k.locals = draft.Origin{
		File:  w.at.File,
		Line:  line,
		Place: w.at.Place + ", task " + k.name,
	}, readParameters(
		k.params.objects("localParams"),
	)
	switch first := w.byKey[key]; {
	case k.name == "" || key == "":
		t.Refusef(k.at, "a task needs a name and a code")
	case first == nil:
		w.byKey[key], w.tasks = k, append(w.tasks, k)
	case key == k.name || first.name != k.name: // some versions list a task once for each of its relations
		t.Refusef(k.at, "duplicate task %s", key)
	}
}

func (t *translator) addParent(w *workflow, child *task, key string) {
	if parent := w.byKey[key]; parent == nil {
		t.Refusef(child.at, "it depends on unknown task %s", key)
	} else if !slices.Contains(child.parents, parent) {
		child.parents, parent.children = append(child.parents, parent), append(parent.children, child)
	}
}

func parentsOf(k *task) []*task { return k.parents }

func (t *translator) order(w *workflow) {
	names := map[string]bool{}
	for _, k := range w.tasks {
		if names[k.name] {
			t.Refusef(k.at, "duplicate task name")
		}
		names[k.name], w.byKey[k.name] = true, cmp.Or(w.byKey[k.name], k)
	}
	var cycle []*task
	w.tasks, cycle = draft.Order(w.tasks, parentsOf)
	if cycle != nil {
		steps := derive.Each(cycle, func(k *task) string { return k.name })
		t.Refusef(w.at, "its tasks form a cycle: %s", strings.Join(steps, " needs "))
	}
}

// logic returns a part of a logic task, which 1.3 keeps beside its params.
func (k *task) logic(key string) object {
	inParams := k.params.object(key)
	return inParams.wrap(cmp.Or(inParams.node, k.definition.object(key).node))
}
