package dolphin

import (
	"cmp"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// workflowWriter writes one workflow as a pipeline.
type workflowWriter struct {
	*translator
	*workflow
	out     *draft.Pipeline
	names   *draft.Names
	writers map[*task]*taskWriter
	// mentions holds the names that it or its sub-workflows refer to or declare.
	mentions map[string]bool
	// inherited holds those that only callers define, and whether every run gets them.
	inherited map[string]bool
	callers   []*taskWriter
	// producers are the tasks that output each name.
	producers map[string][]*taskWriter
	// reminders are the names of the tasks that stand for what its waits lack.
	reminders map[string]string

	readsClock, warnsOfTimeout bool
}

func (w *workflowWriter) callees() (callees []*workflowWriter) {
	for _, k := range w.tasks {
		if callee := w.find(k.calleeCode(), ""); callee != nil {
			callees = append(callees, callee)
		}
	}
	return callees
}

// prepare names everything, and finds out which task outputs what. Its callees have been prepared.
func (w *workflowWriter) prepare() {
	names := derive.Each(w.tasks, func(k *task) string { return k.name })
	w.out, w.names = &draft.Pipeline{Name: w.pipelines.Of(w.name, w.at), Dir: ".", Origin: w.at}, w.TaskNames(names...)
	w.Pipelines = append(w.Pipelines, w.out)
	w.writers, w.producers, w.reminders = map[*task]*taskWriter{}, map[string][]*taskWriter{}, map[string]string{}
	w.mentions, w.inherited = map[string]bool{}, map[string]bool{}
	mention := func(text string) {
		for _, match := range parameterReference.FindAllStringSubmatch(text, -1) {
			w.mentions[match[1]] = true
		}
	}
	for _, p := range w.globals {
		w.mentions[p.name] = true
		mention(p.value)
	}
	for _, source := range w.tasks {
		k := w.addTask(source)
		eachText(source.definition.node, mention)
		if k.callee != nil {
			k.callee.callers = append(k.callee.callers, k)
			for name := range k.callee.mentions {
				w.mentions[name] = true
			}
		}
	}
	if w.code != "" { // so that a later import can link to it
		w.Mapping.Section("workflows").Set(w.code, draft.Text(w.out.Name))
	}
}

func (w *workflowWriter) write() {
	fields := &w.out.Fields
	fields.Add("description", describe(w.description, w.name, w.out.Name))
	concurrency := map[string]pipeline.Concurrency{
		"SERIAL_WAIT":     pipeline.Queue,
		"SERIAL_DISCARD":  pipeline.Skip,
		"SERIAL_PRIORITY": pipeline.Replace,
	}
	fields.Add("concurrency", draft.Text(concurrency[w.definition.text("executionType")]))
	if timeout := w.definition.number("timeout"); timeout > 0 { // for a workflow it only ever warns
		fields.Set("timeout", draft.Fields("after", minutes(timeout), "then", "alert"))
	}
	if tenant := cmp.Or(w.definition.text("tenantCode"), w.schedule.text("tenantCode")); tenant != "" && tenant != "default" {
		w.Notef(draft.LeftOut, w.at, "tasks run as the worker's user, not as the tenant %s; use a worker group for that", tenant)
	}
	w.writeParams()
	for _, k := range w.tasks {
		w.writers[k].write()
	}
	if len(w.tasks) == 0 {
		w.out.Tasks = []*draft.Task{{Name: "empty", Origin: w.at}}
		w.Failf(w.out.Tasks[0], "the workflow has no tasks")
	}
	w.writeSchedule()
}

// describe keeps a name that had to change.
func describe(description, name, newName string) draft.Text {
	if name != newName {
		description = strings.TrimSpace(description + "\nNamed " + name + " in DolphinScheduler.")
	}
	return draft.Text(description)
}

func minutes(n int) string {
	return pipeline.Duration(time.Duration(min(n, 1e8)) * time.Minute).String()
}

// priority returns nothing for the default.
func priority(name string) string {
	return strings.TrimPrefix(strings.ToLower(name), string(pipeline.Medium))
}

func (w *workflowWriter) workerGroup(name string, at draft.Origin) string {
	if name == "" || name == "default" {
		return ""
	}
	group := draft.Name(name, "group")
	if key := [2]string{"worker_groups", name}; w.objects[key] == "" {
		w.objects[key] = group
		w.Notef(draft.Placeholder, at, "the worker group %s needs a worker: tideway worker --group %s", name, group)
	}
	return group
}

// scheduleKey returns a key of the schedule as this version spells it.
func (w *workflowWriter) scheduleKey(key string) string {
	if w.schedulePrefix == "" {
		return key
	}
	return w.schedulePrefix + strings.ToUpper(key[:1]) + key[1:]
}

var catchUps = map[string]string{"SKIP_MISSED": pipeline.CatchUpNone, "FIRE_ONCE_NOW": pipeline.CatchUpLatest}

func (w *workflowWriter) writeSchedule() {
	text := func(key string) string { return w.schedule.text(w.scheduleKey(key)) }
	zone, cron := text("timezoneId"), text("crontab")
	if cron == "" || zone == "" {
		zone = w.mapping.Timezone
		w.out.Fields.Add("timezone", draft.Text(zone))
		if zone == "" && (cron != "" || w.readsClock) {
			w.Mapping.Set("timezone", draft.Text(""))
			w.Notef(
				draft.Placeholder,
				draft.Origin{File: draft.MappingFile, Place: "timezone"},
				"pipelines whose zone is not in the export keep time in UTC until this gives one",
			)
		}
		zone = ""
	}
	group := w.definition.id("warningGroupId")
	var events []string
	if cron != "" {
		at := w.at
		at.Place += ", schedule"
		schedule := draft.Fields(
			"cron",
			cron,
			"timezone",
			zone,
			"from",
			w.bound(text("startTime"), "00:00:00", at),
			"until",
			w.bound(text("endTime"), "23:59:59", at),
			"catch_up",
			cmp.Or(catchUps[text("missedFirePolicy")], pipeline.CatchUpAll),
			"priority",
			priority(cmp.Or(text("processInstancePriority"), text("workflowInstancePriority"))),
			"worker_group",
			w.workerGroup(cmp.Or(text("workerGroup"), text("workerGroupName")), at),
		)
		if code := w.schedule.id("environmentCode"); code != "" {
			schedule.Set("environment", draft.Text(w.environment(code, at)))
		}
		w.out.Fields.Set("schedule", schedule)
		if w.schedule.is(switchedOff, "true") {
			w.Notef(draft.LeftOut, at, "it is offline in DolphinScheduler, so leave it offline here")
		}
		if text("failureStrategy") == "END" {
			w.out.Fields.Set("on_failure", draft.Text(pipeline.Stop))
		}
		events = map[string][]string{"SUCCESS": {"success"}, "FAILURE": {"failure"}, "ALL": {"success", "failure"}}[text("warningType")]
		group = cmp.Or(w.schedule.id(w.scheduleKey("warningGroupId")), group)
	}
	if w.warnsOfTimeout || w.out.Fields.Has("timeout") {
		events = append(events, string(pipeline.EventTimeout))
	}
	if group != "" && len(events) > 0 {
		w.out.Fields.Set("notify", draft.Fields("group", w.alertGroup(group, w.at)).Set("events", draft.Texts(events...)))
	}
}

// bound returns the date of a schedule's first or last instant. The form
// offers a hundred years for "no end", which is left out.
func (w *workflowWriter) bound(instant, wholeDay string, at draft.Origin) string {
	const farOff = 2100
	if instant == "" {
		return ""
	}
	date, err := calendar.ParseDate(instant[:min(len(instant), len(time.DateOnly))])
	if year, _, _ := date.Civil(); err != nil {
		w.Notef(draft.LeftOut, at, "%v", err)
		return ""
	} else if year >= farOff {
		return ""
	} else if !strings.HasSuffix(instant, wholeDay) {
		w.Notef(draft.Approximated, at, "the bound %s now takes in the whole of that day", instant)
	}
	return date.String()
}
