package dolphin

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	periods = map[string]string{
		"currentHour": "this_hour", "last1Days": "yesterday", "thisMonthBegin": "this_month_first",
		"lastMonthBegin": "last_month_first", "lastMonthEnd": "last_month_last", "last1Hour": "last_1_hours",
		"thisMonthEnd": "this_month_first", // whatever its name says, that is the day that DolphinScheduler waits for
	}
	wordStart = regexp.MustCompile(`[A-Z]|\d+`)
)

// period translates a dateValue. Most, such as lastMonday and last7Days, only change their spelling.
func period(dateValue string) string {
	return cmp.Or(periods[dateValue], strings.ToLower(wordStart.ReplaceAllString(dateValue, "_$0")))
}

func (k *taskWriter) writeDependent() {
	dependence := k.logic("dependence")
	var outer draft.List
	for _, g := range groups(dependence) {
		var inner draft.List
		for _, item := range g.items {
			inner = append(inner, k.wait(item))
		}
		outer = append(outer, combine(inner, g.isAny))
	}
	if len(outer) == 0 {
		k.Failf(k.out, "it depends on nothing")
		return
	}
	k.out.Do(pipeline.KindWaitFor, combine(outer, dependence.is("relation", "OR")))
	waitingTime := dependence.number("failureWaitingTime")
	if waitingTime > 0 && dependence.is("failurePolicy", "DEPENDENT_FAILURE_WAITING") {
		k.Notef(
			draft.Approximated,
			k.at,
			"it waits for a failed upstream run to be repaired until its own timeout, not for %d minutes",
			waitingTime,
		)
	} else {
		k.Notef(draft.Approximated, k.at, "a failed upstream run now keeps it waiting, until a rerun or its timeout, and does not fail it")
	}
}

func combine(waits draft.List, isAny bool) draft.Node {
	if len(waits) == 1 {
		return waits[0]
	} else if isAny {
		return new(draft.Map).Set("any", waits)
	}
	return new(draft.Map).Set("all", waits)
}

func (k *taskWriter) wait(item object) *draft.Map {
	name, taskName := item.text("definitionName"), item.text("depTasks")
	if taskName == "ALL" {
		taskName = ""
	}
	code, taskKey := cmp.Or(item.id("definitionCode", "definitionId"), name), cmp.Or(item.id("depTaskCode"), taskName)
	pipelineName, target := k.mapping.Workflows[code], cmp.Or(k.mapping.Tasks[taskKey], draft.Name(taskName, ""))
	if upstream := k.find(code, name); upstream != nil {
		pipelineName = upstream.out.Name
		if upstream.byKey[taskKey] != nil {
			target = upstream.writers[upstream.byKey[taskKey]].out.Name
		} else if taskKey != "" {
			k.Failf(k.out, "it waits for task %s, which the workflow %s does not have", taskKey, upstream.name)
		}
	} else {
		k.noteGrant(pipelineName, k.at)
		if taskKey != "" && target == "" {
			k.Mapping.Section("tasks").Set(taskKey, draft.Text(""))
			k.Notef(
				draft.Placeholder,
				k.at,
				"the name of task %s of workflow %s is not in the export; %s",
				taskKey,
				code,
				fillIn("tasks", taskKey),
			)
			k.remind("task", "tasks", taskKey)
		}
		if pipelineName == "" {
			absent := k.absentWorkflow(code, name, k.at)
			if target != "" && !slices.ContainsFunc(absent.Tasks, func(t *draft.Task) bool { return t.Name == target }) {
				absent.Tasks = append(absent.Tasks, reminder(target, "workflow", "workflows", code, k.at))
			}
			pipelineName = absent.Name
			k.remind("workflow", "workflows", code)
		}
	}
	dateValue := item.text("dateValue")
	if dateValue == "last24Hours" {
		k.Notef(draft.Approximated, k.at, "last24Hours is now the 24 hours before the run's, not yesterday 01:00 to today 01:00")
	}
	if item.is("parameterPassing", "true") {
		k.Notef(draft.LeftOut, k.at, "the upstream's parameters are not passed on; read its outputs as ${%s:key}", k.out.Name)
	}
	return draft.Fields("pipeline", pipelineName, "task", target, "period", strings.TrimPrefix(period(dateValue), "today"))
}

// remind makes a wait fail at once with what to fill in, since it could only wait for ever.
func (k *taskWriter) remind(what, key, code string) {
	if k.disabled() {
		return
	}
	if k.reminders[key+code] == "" {
		t := reminder(k.names.New("fill_in_"+what+"_"+code), what, key, code, k.at)
		k.reminders[key+code], k.workflowWriter.out.Tasks = t.Name, append(k.workflowWriter.out.Tasks, t)
	}
	k.out.Need(k.reminders[key+code])
}
