package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

const defaultRetryDelay = Duration(10 * time.Second)

// taskLoader reads and checks one task.
type taskLoader struct {
	*pipelineLoader
	t        *Task
	position int
	label    string // such as `task "load"`
	written  writtenTask
	// own is the task as written, and node the same with the defaults added.
	own, node *document.Node
	sites     []site
	// sound is set if the fields that every task has were read without error.
	sound bool
	// options points to a value of its Kind's Options type, if that was read without error.
	options any
	// dialects holds those that the type's Check gave its scripts.
	dialects map[string]sqlparse.Dialect
	// scripts and uses are what that Check has told of, and read is the scripts once they have been read.
	scripts []taskScript
	uses    []taskUse
	read    []taskSQL
	// unreadScript says why one of its scripts cannot be read before it runs.
	unreadScript string
}

func (pl *pipelineLoader) loadTask(written writtenTask, defaults *document.Node) *taskLoader {
	defer pl.inside(written.binding, written.node)()
	own := written.node
	t := &Task{RetryDelay: defaultRetryDelay, RetryBackoff: 1}
	tl := &taskLoader{pipelineLoader: pl, t: t, position: len(pl.tasks), written: written, own: own, label: "a task"}
	if name := own.Get("name"); isText(name) {
		tl.label = fmt.Sprintf("task %.200q", name.Text)
	}
	tl.findKind()
	tl.pasteArguments()
	tl.node = tl.withDefaults(defaults)
	tl.nameTasksOfUses()
	arguments := written.arguments()
	tl.node = pl.settle(tl.node, shapeOf(reflect.TypeFor[Task]()), func() Values {
		return derive.Overlay(derive.Overlay(pl.p.Params, arguments), valueFields(tl.node.Get("params")))
	})
	d := &decoder{reporter: pl.reporter}
	before := pl.failures
	d.decodeStruct(tl.node, reflect.ValueOf(t).Elem(), tl.label, pl.typeKeys()...)
	tl.sound = pl.failures == before
	if t.Kind != "" {
		d.key = t.Kind
		tl.loadOptions(d, pl.kinds[t.Kind], tl.node.Get(t.Kind))
	}
	tl.sites = d.sites

	seen := map[string]bool{t.Name: own.Get("needs") == nil} // a default need passes over the task that it names
	t.Needs = slices.DeleteFunc(t.Needs, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
	if len(t.Needs) == 0 {
		t.Needs = nil
	}
	t.When = strings.TrimSpace(t.When)
	tl.addUse(arguments)
	if f := t.Foreach; f != nil {
		f.Parallel, f.Max = cmp.Or(f.Parallel, defaultForeachParallel), cmp.Or(f.Max, defaultForeachMax)
	}
	if t.Pool != "" && !tl.holdsSlot(t.Kind) {
		pl.warnf(own.Find("pool"), "pool", "the pool has no effect: a %s task holds no slot", t.Kind)
		t.Pool = ""
	}
	return tl
}

func (tl *taskLoader) findKind() {
	misspelt := false
	for _, entry := range tl.own.Entries {
		key := entry.Key.Text
		if _, ok := tl.kinds[key]; !ok {
			misspelt = misspelt || (shapeOf(reflect.TypeFor[Task]()).byKey[key] == nil && closest(key, tl.typeKeys()) != "")
		} else if tl.t.Kind == "" {
			tl.t.Kind = key
		} else {
			tl.errorf(entry.Key, "task-type", "%s has two types, %s and %s; keep one, or make it two tasks", tl.label, tl.t.Kind, key)
		}
	}
	if tl.t.Kind == "" && !misspelt {
		tl.errorf(tl.own, "task-type", "%s needs a type: one of %s", tl.label, strings.Join(tl.kindNames, ", "))
	}
}

// typeKeys lists the keys of which a task has one.
func (l *loader) typeKeys() []string { return append(slices.Clip(l.kindNames), useKey) }

// holdsSlot is false for a type that only waits, decides or calls a pipeline.
func (l *loader) holdsSlot(kind string) bool {
	return canFanOut(kind) && kind != KindPipeline && !l.kinds[kind].Polls
}

func canFanOut(kind string) bool {
	return !slices.Contains([]string{KindSwitch, KindApproval, KindWaitFor, KindAdvanceDate}, kind)
}

func (tl *taskLoader) loadOptions(d *decoder, kind Kind, n *document.Node) {
	before := tl.failures
	options := reflect.New(kind.Options)
	switch isStruct := kind.Options.Kind() == reflect.Struct; {
	case isStruct && n.Kind == document.Null:
		d.decodeStruct(n, options.Elem(), kind.Name)
	case !isStruct && isEmpty(n):
		tl.errorf(keyOf(tl.own, kind.Name), "required", "the %s of %s is empty", kind.Name, tl.label)
	default:
		d.decode(n, options.Elem(), kind.Name, limits{})
	}
	if tl.failures > before {
		return
	}
	tl.options = options.Interface()
	switch t := tl.t; kind.Name {
	case KindNoop:
	case KindSwitch:
		t.Switch = tl.options.(*Switch)
	case KindPipeline:
		t.Call = tl.options.(*Call)
		t.Call.Name = tl.ownName(t.Call.Name)
	case KindApproval:
		t.Approval = tl.options.(*Approval)
	case KindWaitFor:
		t.WaitFor = tl.options.(*WaitFor)
		tl.completeWait(t.WaitFor, n)
	case KindAdvanceDate:
		t.AdvanceDate = n.Text
	default:
		tl.storeOptions()
	}
}

func (tl *taskLoader) storeOptions() {
	var err error
	if tl.t.Options, err = json.Marshal(tl.options); err != nil {
		tl.errorf(tl.own, "value", "cannot store the options of %s: %v", tl.label, err)
	}
}

// ownName drops the project from the name of a pipeline in this one.
func (tl *taskLoader) ownName(pipeline string) string {
	if project, name := SplitName(pipeline); project != "" && slices.Contains(tl.ownNames, project) {
		return name
	}
	return pipeline
}

// completeWait checks a wait's form and fills in its defaults.
func (tl *taskLoader) completeWait(w *WaitFor, n *document.Node) {
	for key, group := range map[string][]WaitFor{"all": w.All, "any": w.Any} {
		for i := range group {
			tl.completeWait(&group[i], n.Get(key).Elements()[i])
		}
	}
	switch isGroup := len(w.All)+len(w.Any) > 0; {
	case isGroup && len(n.Entries) > 1:
		tl.errorf(n, "wait", "all or any must stand alone; put the other keys in a wait inside it")
	case isGroup:
	case w.Pipeline == "" && w.Task == "":
		tl.errorf(n, "required", "wait_for needs a pipeline, or a list of waits under all or any")
	default:
		w.Pipeline, w.Require = cmp.Or(tl.ownName(w.Pipeline), tl.p.Name), cmp.Or(w.Require, RequireEvery)
		if w.Period == (calendar.Period{}) {
			w.Period.Name = "today"
		}
	}
}
