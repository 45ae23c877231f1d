package pipeline

import (
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/infer"
)

// inferNeeds adds to each task the needs that its tables give it.
func (pl *pipelineLoader) inferNeeds() {
	infers := pl.p.InferNeeds || pl.p.SQLTasks != nil
	if !infers && !pl.options.Tables {
		return
	}
	in := pl.gatherUses()
	if pl.options.Tables {
		pl.p.Tables = pl.tablesOf(in)
	}
	if !infers {
		return
	}
	for _, tl := range pl.tasks {
		if gap := in.gaps[tl.position]; gap != "" && tl.own.Get("needs") == nil && len(tl.t.Reads)+len(tl.t.Writes) == 0 {
			tl.reportGap(gap)
		}
	}
	pl.applyOrder(infer.Needs(in.tasks))
	pl.noteClearing(in)
}

func (tl *taskLoader) reportGap(gap string) {
	defer tl.inside(tl.written.binding, tl.own)()
	if slices.ContainsFunc(tl.sql(), func(read taskSQL) bool { return read.outline.Includes }) {
		const format = "%s has its client run other files, which a task cannot; if it only lists them, name it under exclude in sql_tasks"
		tl.errorf(tl.own, "infer", format, tl.source())
		return
	}
	const format = "the place of %s in the order cannot be inferred: %s; say it under tasks with needs, reads or writes, " +
		"as in {name: %s, needs: []}"
	tl.errorf(tl.own, "infer", format, tl.source(), gap, tl.t.Name)
}

// source names a task by its file of SQL, if it has one.
func (tl *taskLoader) source() string {
	for _, script := range tl.scripts {
		if file := script.node.File(); strings.EqualFold(path.Ext(file), ".sql") {
			return file
		}
	}
	return tl.label
}

func (pl *pipelineLoader) applyOrder(order infer.Order) {
	if order.Circle != nil {
		pl.reportCircle(order.Circle)
		return
	}
	for _, clash := range order.Clashes {
		first, second := pl.tasks[clash.First], pl.tasks[clash.Second]
		format := "%s and %s both write %s"
		if clash.Dropped {
			format = "%[1]s drops %[3]s, which %[2]s counts on"
		}
		format += ", and nothing orders them; say under tasks which is the later, as in {name: %[4]s, needs: %[5]s}"
		pl.errorf(second.own, "infer", format, first.source(), second.source(), tableOfKey(clash.Table), second.t.Name, first.t.Name)
	}
	for i, needs := range order.Needs {
		if t := pl.p.Tasks[i]; len(needs) > 0 {
			t.InferredFor = map[string]string{}
			for _, need := range needs {
				t.InferredFor[pl.p.Tasks[need.Task].Name] = tableOfKey(need.Table)
			}
			t.Inferred = derive.Keys(t.InferredFor)
			t.Needs = slices.Concat(t.Needs, t.Inferred)
		}
	}
	pl.graph, pl.ancestry = newGraph(pl.p.Tasks), nil
}

func (pl *pipelineLoader) reportCircle(circle []infer.Need) {
	var steps []string
	for i, link := range circle {
		step := pl.tasks[link.Task].source() + " needs " + pl.tasks[circle[(i+1)%len(circle)].Task].source()
		if link.Table != "" {
			step += " for " + tableOfKey(link.Table)
		}
		steps = append(steps, step)
	}
	const format = "the tables form a circle: %s; if one task should read the last run's rows, have their writer need it"
	pl.errorf(pl.tasks[circle[0].Task].own, "cycle", format, abridge(steps, ", and "))
}
