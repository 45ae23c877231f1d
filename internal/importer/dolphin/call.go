package dolphin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// calleeCode returns the workflow that the task runs, if it runs one.
func (k *task) calleeCode() string {
	if k.kind != "SUB_PROCESS" && k.kind != "SUB_WORKFLOW" && k.kind != "DYNAMIC" {
		return ""
	}
	return k.params.id("processDefinitionCode", "workflowDefinitionCode", "processDefinitionId")
}

// itemNames returns the parameters that a DYNAMIC task varies.
func (k *task) itemNames() (names []string) {
	for _, o := range k.params.objects("listParameters") {
		names = append(names, o.text("name"))
	}
	return names
}

// writeCall passes the child whatever it has a use for, since there it sees all its parent's variables.
func (k *taskWriter) writeCall() {
	code, params, items := k.calleeCode(), &draft.Map{}, k.itemNames()
	name := k.mapping.Workflows[code]
	var wanted []string
	switch {
	case code == "":
		k.Failf(k.out, "it names no workflow to run")
	case k.callee != nil:
		name, wanted = k.callee.out.Name, derive.Keys(k.callee.inherited)
		for _, p := range k.callee.globals {
			wanted = append(wanted, p.name)
		}
	case name != "":
		wanted = items
		k.noteGrant(name, k.at)
		k.Notef(draft.Approximated, k.at, "%s is not in this import, so the workflow's parameters are not passed to it", name)
	default:
		absent := k.absentWorkflow(code, "", k.at)
		name, wanted = absent.Name, items
		for _, item := range items {
			absent.Params.Set(k.paramNames.Of(item, k.at), draft.Text(""))
		}
	}
	for _, key := range wanted {
		if ours := k.paramNames.Of(key, k.at); slices.Contains(items, key) {
			params.Set(ours, draft.Text("${item:"+ours+"}"))
		} else if _, ok := k.lookup(key); ok {
			params.Set(ours, draft.Text("${"+ours+"}"))
		}
	}
	k.out.Do(pipeline.KindPipeline, draft.Text(name))
	if len(params.Keys()) > 0 {
		k.out.Do(pipeline.KindPipeline, draft.Fields("name", name).Set("params", params))
	}
}

func (k *taskWriter) writeDynamic() {
	values := &draft.Map{}
	var excluded []string
	for _, o := range k.params.objects("listParameters") {
		name := k.paramNames.Of(o.text("name"), k.at)
		values.Set(name, k.items(name, o.text("value"), cmp.Or(o.script("separator"), ",")))
		for item := range strings.SplitSeq(k.params.text("filterCondition"), ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				excluded = append(excluded, fmt.Sprintf("${item:%s} == %q", name, k.scope.plain(item)))
			}
		}
	}
	foreach := new(draft.Map).Set("values", values).Add("exclude", draft.Text(strings.Join(excluded, " || ")))
	foreach.Set("parallel", draft.Text(strconv.Itoa(max(k.params.number("degreeOfParallelism"), 1))))
	if most := k.params.number("maxNumOfSubWorkflowInstances"); most > 0 {
		foreach.Set("max", draft.Text(strconv.Itoa(min(most, pipeline.MaxItems))))
		k.Notef(draft.Approximated, k.at, "more than %d items now fail the task, where DolphinScheduler drops the rest", most)
	}
	k.out.Fields.Set("foreach", foreach)
	k.writeCall()
}

// items returns the list that a text stands for, or a reference that cuts it when the task runs.
func (k *taskWriter) items(name, text, separator string) draft.Node {
	if !anyReference.MatchString(text) {
		var list draft.List
		for item := range strings.SplitSeq(text, separator) {
			list = append(list, draft.Text(strings.TrimSpace(item)))
		}
		return list
	}
	whole := k.scope.plain(text)
	if parameterReference.FindString(whole) != whole {
		k.out.Params.Set(name+"_list", draft.Text(whole))
		whole = "${" + name + "_list}"
	}
	if separator != "," {
		separator = "'" + separator + "'"
	}
	return draft.Text(strings.TrimSuffix(whole, "}") + "|split=" + separator + "}")
}
