package dolphin

import (
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// taskWriter writes one task.
type taskWriter struct {
	*task
	*workflowWriter
	at     draft.Origin
	out    *draft.Task
	scope  scope
	callee *workflowWriter

	outputs   map[string]output
	ancestors map[*task]bool // found when first needed
	uploads   map[string]bool
}

// kind is how one of DolphinScheduler's task types is written.
type kind struct {
	write func(*taskWriter)
	// works is set for a type that takes a worker's slot, and process for one that starts a program there.
	works, process bool
}

var (
	logicKinds = map[string]func(*taskWriter){
		"SUB_PROCESS": (*taskWriter).writeCall, "SUB_WORKFLOW": (*taskWriter).writeCall, "DYNAMIC": (*taskWriter).writeDynamic,
		"CONDITIONS": (*taskWriter).writeConditions, "SWITCH": (*taskWriter).writeSwitch, "BLOCKING": (*taskWriter).writeBlocking,
		"DEPENDENT": (*taskWriter).writeDependent,
	}
	clientKinds = map[string]func(*taskWriter){
		"SQL":          (*taskWriter).writeSQL,
		"PROCEDURE":    (*taskWriter).writeProcedure,
		"HTTP":         (*taskWriter).writeHTTP,
		"DATA_QUALITY": (*taskWriter).writeCheck,
	}
	programKinds = map[string]func(*taskWriter){
		"SHELL": (*taskWriter).writeShell, "PYTHON": (*taskWriter).writePython, "SPARK": (*taskWriter).writeSpark,
		"FLINK": (*taskWriter).writeFlink, "FLINK_STREAM": (*taskWriter).writeFlink, "MR": (*taskWriter).writeMapReduce,
		"HIVECLI": (*taskWriter).writeHive, "DATAX": (*taskWriter).writeDataX, "SQOOP": (*taskWriter).writeSqoop,
		"SEATUNNEL": (*taskWriter).writeSeaTunnel, "WATERDROP": (*taskWriter).writeSeaTunnel, "MLFLOW": (*taskWriter).writeMLflow,
	}
)

func kindOf(name string) kind {
	if write := programKinds[name]; write != nil {
		return kind{write, true, true}
	} else if write := clientKinds[name]; write != nil {
		return kind{write, true, false}
	}
	return kind{write: logicKinds[name]}
}

func (w *workflowWriter) addTask(source *task) *taskWriter {
	k := &taskWriter{
		task: source, workflowWriter: w, at: source.at, out: &draft.Task{Name: w.names.Of(source.name, source.at), Origin: source.at},
		callee: w.find(source.calleeCode(), ""), outputs: map[string]output{}, uploads: map[string]bool{},
	}
	k.scope = scope{workflowWriter: w, lookup: k.lookup, at: k.at}
	w.writers[source], w.out.Tasks = k, append(w.out.Tasks, k.out)
	for _, o := range k.declaredOutputs() {
		if _, seen := k.outputs[o.name]; !seen && !k.disabled() {
			k.outputs[o.name], w.producers[o.name] = o, append(w.producers[o.name], k)
		}
	}
	return k
}

func (k *task) disabled() bool {
	return k.definition.is("flag", "NO") || k.definition.is("runFlag", "FORBIDDEN")
}

func (k *taskWriter) declaredOutputs() (outputs []output) {
	params := k.locals
	if k.callee != nil && k.kind != "DYNAMIC" {
		params = k.callee.globals
	}
	for _, p := range params {
		if p.isOut {
			outputs = append(outputs, output{p, p.name})
		}
	}
	switch k.kind {
	case "SQL":
		return k.sqlOutputs(outputs)
	case "HTTP":
		return []output{{parameter{name: k.name + ".response"}, "body"}}
	}
	return outputs
}

func (k *taskWriter) write() {
	definition, fields, kind := k.definition, &k.out.Fields, kindOf(k.kind)
	fields.Add("description", describe(definition.text("description", "desc"), k.name, k.out.Name))
	if k.disabled() {
		fields.Set("disabled", draft.Text("true"))
	}
	k.writeNeeds()
	k.writeParams()
	k.writeTiming()
	if kind.works {
		k.writePlacement(kind.process)
	}
	if kind.write == nil {
		k.Failf(k.out, "the task type %s has no counterpart", k.kind)
	} else {
		kind.write(k)
	}
	if k.out.Kind == draft.KindFail {
		k.out.Comment += draft.YAML(new(draft.Map).Add("taskParams", original(k.params.node)))
		return
	}
	if kind.process {
		for _, resource := range k.params.nested("resourceList").Elements() {
			k.resource(resource)
		}
		fields.Add("outputs", draft.Texts(derive.Keys(k.outputs)...))
	}
	k.params.skip("displayRows", "showType", "conditionResult", "dependence", "switchResult")
	if unread := k.params.unread(); len(unread) > 0 {
		k.Notef(draft.LeftOut, k.at, "these options have no counterpart: %s", strings.Join(unread, ", "))
	}
}

func (k *taskWriter) writeTiming() {
	definition, fields := k.definition, &k.out.Fields
	if retries := definition.number("failRetryTimes", "maxRetryTimes"); retries > 0 && k.calleeCode() == "" {
		fields.Set("retries", draft.Text(strconv.Itoa(retries))).
			Set("retry_delay", draft.Text(minutes(definition.number("failRetryInterval", "retryInterval"))))
	}
	if delay := definition.number("delayTime"); delay > 0 {
		fields.Set("delay", draft.Text(minutes(delay)))
	}
	limit, strategy, on := definition.number("timeout"), definition.text("timeoutNotifyStrategy"), definition.is("timeoutFlag", "OPEN")
	if old := definition.object("timeout"); old.exists() {
		limit, strategy, on = old.number("interval"), old.text("strategy"), old.is("enable", "true")
	}
	if !on || limit == 0 {
		return
	}
	k.warnsOfTimeout = k.warnsOfTimeout || strings.Contains(strategy, "WARN")
	fields.Set("timeout", draft.Text(minutes(limit)))
	if !strings.Contains(strategy, "FAILED") {
		fields.Set("timeout", draft.Fields("after", minutes(limit), "then", "alert"))
	}
}

// writePlacement says where a task runs, and in what turn.
func (k *taskWriter) writePlacement(isProcess bool) {
	definition, fields := k.definition, &k.out.Fields
	fields.Add("priority", draft.Text(priority(definition.text("taskPriority", "taskInstancePriority"))))
	fields.Add("worker_group", draft.Text(k.workerGroup(definition.text("workerGroup"), k.at)))
	if code := definition.id("environmentCode"); code != "" && isProcess {
		fields.Set("environment", draft.Text(k.environment(code, k.at)))
	}
	if id := definition.id("taskGroupId"); id != "" {
		fields.Set("pool", draft.Text(k.pool(id, k.at)))
		if rank := definition.number("taskGroupPriority"); rank > 0 && !fields.Has("priority") {
			fields.Set("priority", draft.Text("high"))
			k.Notef(draft.Approximated, k.at, "its priority of %d in the task group is now high, one of five levels", rank)
		} else if rank > 0 {
			k.Notef(draft.LeftOut, k.at, "its own priority orders it in the pool, not its priority of %d in the task group", rank)
		}
	}
	for _, key := range []string{"cpuQuota", "memoryMax", "workerGroupId"} {
		if definition.number(key) > 0 {
			k.Notef(draft.LeftOut, k.at, "%s has no counterpart", key)
		}
	}
	if definition.is("isCache", "YES") {
		k.Notef(draft.LeftOut, k.at, "its result is not cached: it executes in every run")
	}
}

// helper adds a task that the translation of this one needs.
func (k *taskWriter) helper(suffix string) *draft.Task {
	t := &draft.Task{Name: k.names.New(k.out.Name + "." + suffix), Origin: k.at}
	k.workflowWriter.out.Tasks = append(k.workflowWriter.out.Tasks, t)
	return t
}

// original returns a part of the export, without its empty values, for a comment.
func original(n *document.Node) draft.Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == document.List:
		var list draft.List
		for _, item := range n.Items {
			list = append(list, original(item))
		}
		return list
	case n.Kind == document.Map:
		m := &draft.Map{}
		for _, entry := range n.Entries {
			m.Add(entry.Key.Text, original(entry.Value))
		}
		return m
	default:
		return draft.Text(lineEnds.Replace(n.Text))
	}
}
