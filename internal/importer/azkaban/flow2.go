package azkaban

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

var nodeKeys = []string{"name", "type", "config", "dependsOn", "condition", "nodes", "trigger"}

// readFlow2 returns the flow of each *.flow file.
func (t *translator) readFlow2() (flows []*flow) {
	files := map[string]string{}
	for _, name := range t.named(".flow") {
		at := draft.Origin{File: name, Place: "flow " + stem(name)}
		if first, ok := files[stem(name)]; ok {
			t.Refusef(at, "duplicate name, also used by %s", first)
		}
		files[stem(name)] = name
		if root := t.parseYAML(name); root != nil && t.checkKeys(root, at, nodeKeys...) {
			f := t.readNodes(root, stem(name), at, "")
			f.config, f.schedule = t.readConfig(root, ""), t.readTrigger(root.Get("trigger"))
			flows = append(flows, f)
		}
	}
	return flows
}

func originOf(n *document.Node, place string) draft.Origin {
	return draft.Origin{File: n.File(), Line: n.Line, Place: place}
}

// textOf returns a scalar, and nothing for anything else.
func textOf(n *document.Node) string {
	if n == nil || n.Kind != document.Scalar {
		return ""
	}
	return n.Text
}

// checkKeys refuses unknown keys, and reports whether n is a map at all.
func (t *translator) checkKeys(n *document.Node, at draft.Origin, known ...string) bool {
	if n.Kind != document.Map {
		t.Refusef(originOf(n, at.Place), "expected a map of %s, not %s", strings.Join(known, ", "), n.Describe())
	}
	for _, entry := range n.Entries {
		if !slices.Contains(known, entry.Key.Text) {
			t.Refusef(originOf(entry.Key, at.Place), "unknown key %q%s", entry.Key.Text, pipeline.Suggest(entry.Key.Text, known))
		}
	}
	return n.Kind == document.Map
}

// readNodes reads a flow, whose jobs' full names start with prefix.
func (t *translator) readNodes(n *document.Node, name string, at draft.Origin, prefix string) *flow {
	var jobs []*job
	for _, node := range n.Get("nodes").Elements() {
		j := &job{name: textOf(node.Get("name")), kind: textOf(node.Get("type")), folder: t.root}
		j.at = originOf(node, "job "+prefix+j.name)
		if !t.checkKeys(node, j.at, nodeKeys...) {
			continue
		}
		switch {
		case j.name == "" || j.kind == "":
			t.Refusef(j.at, "a node needs a name and a type")
		case j.name == "ROOT":
			t.Refusef(j.at, "Azkaban reserves the name ROOT")
		case j.kind == "flow":
			j.inner = t.readNodes(node, j.name, j.at, prefix+j.name+":")
		case node.Get("nodes") != nil:
			t.Notef(draft.LeftOut, j.at, "its nodes are ignored, as in Azkaban, since its type is not flow")
		}
		if node.Get("trigger") != nil {
			t.Notef(draft.LeftOut, j.at, "its trigger is ignored: only a whole flow has a schedule")
		}
		for _, parent := range node.Get("dependsOn").Elements() {
			j.dependsOn = append(j.dependsOn, parent.Text)
		}
		if condition := node.Get("condition"); condition != nil && condition.Kind != document.Null {
			j.condition = &property{"condition", condition.Text, originOf(condition, j.at.Place)}
		}
		j.own, jobs = t.readConfig(node, j.at.Place+", "), append(jobs, j)
	}
	if len(n.Get("nodes").Elements()) == 0 {
		t.Refusef(at, "it has no nodes")
	}
	return &flow{name: name, at: at, jobs: t.link(jobs)}
}

func (t *translator) readConfig(node *document.Node, prefix string) properties {
	config, found := node.Get("config"), properties{}
	if config == nil {
		return nil
	} else if config.Kind != document.Map && config.Kind != document.Null {
		t.Refusef(originOf(config, prefix+"config"), "expected a map, not %s; is a space missing after a colon?", config.Describe())
	}
	for _, entry := range config.Entries {
		p := &property{entry.Key.Text, textOf(entry.Value), originOf(entry.Key, prefix+entry.Key.Text)}
		found[p.key] = p
		if entry.Value.Kind == document.List || entry.Value.Kind == document.Map {
			t.Refusef(p.at, "expected text, not %s", entry.Value.Describe())
		}
	}
	return found
}

// readTrigger returns a flow's schedule, if it has one.
func (t *translator) readTrigger(n *document.Node) *draft.Map {
	if n == nil || n.Kind == document.Null {
		return nil
	}
	at, schedule := originOf(n, "trigger"), n.Get("schedule")
	t.checkKeys(n, at, "schedule", "maxWaitMins", "triggerDependencies")
	if schedule == nil {
		t.Refusef(at, "it has no schedule")
		return nil
	}
	t.checkKeys(schedule, at, "type", "value", "timeZone")
	cron := strings.Fields(textOf(schedule.Get("value")))
	_, err := calendar.NewSchedule(calendar.Spec{Cron: strings.Join(cron, " ")})
	switch at := originOf(schedule, "trigger"); {
	case textOf(schedule.Get("type")) != "cron":
		t.Refusef(at, "the schedule's type must be cron")
	case len(cron) < 6 || (cron[3] == "?") == (cron[5] == "?"):
		t.Refusef(at, "the schedule's value must be a Quartz cron, with ? in one of its day fields, such as 0 0 2 ? * *")
	case err != nil:
		t.Refusef(at, "%v", err)
	case cron[0] != "0":
		t.Refusef(at, "the cron's seconds must be 0")
	}
	dependencies := n.Get("triggerDependencies").Elements()
	if wait, _ := strconv.Atoi(textOf(n.Get("maxWaitMins"))); wait < 1 && len(dependencies) > 0 {
		t.Refusef(at, "with triggerDependencies, maxWaitMins must be at least 1")
	}
	t.readTriggerDependencies(dependencies)
	return draft.Fields("cron", strings.Join(cron, " "), "timezone", textOf(schedule.Get("timeZone")), "catch_up", pipeline.CatchUpNone)
}

func (t *translator) readTriggerDependencies(dependencies []*document.Node) {
	names, definitions := map[string]bool{}, map[string]bool{}
	for _, n := range dependencies {
		name, kind := textOf(n.Get("name")), textOf(n.Get("type"))
		at, params := originOf(n, "trigger dependency "+name), []string{kind}
		if t.checkKeys(n, at, "name", "type", "params") && n.Get("params") != nil {
			for _, entry := range n.Get("params").Entries {
				params = append(params, entry.Key.Text+"="+entry.Value.Text)
			}
		}
		slices.Sort(params[1:])
		definition := strings.Join(params, " ")
		if name == "" || kind == "" {
			t.Refusef(at, "it needs a name and a type")
		} else if names[name] || definitions[definition] {
			t.Refusef(at, "duplicate of an earlier one, by name or by type and params")
		}
		names[name], definitions[definition] = true, true
		t.Notef(
			draft.LeftOut,
			at,
			"the schedule does not wait for it (%s); add a wait_kafka, wait_file or wait_sql task before putting the pipeline online",
			definition,
		)
	}
}
