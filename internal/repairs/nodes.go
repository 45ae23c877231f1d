package repairs

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// nodesOfOneTask reports whether two builds of a run can be repeated by one attempt, whose tool puts them in order.
func nodesOfOneTask(a, b *builds.Build) bool {
	return a.Node != "" && b.Node != "" && a.Job == b.Job && a.Item == b.Item
}

// addNode gathers the repeats of a task with nodes into one entry, or one for each item of its fan-out.
func (t *tasks) addNode(step *api.RepairStep, task api.RepairTask, r *builds.Repeat) {
	// A task that has not succeeded must not seem to, by building only some of its nodes.
	task.Resumes = endedBadly(t.runOf(r.Run).state(task.Name))
	if r.Item > 0 {
		task.Items = []int{r.Item}
	}
	if r.Node != "" {
		task.Nodes = []string{r.Node}
	}
	i := slices.IndexFunc(step.Tasks, func(other api.RepairTask) bool {
		return other.Name == task.Name && slices.Equal(other.Items, task.Items)
	})
	if i < 0 {
		step.Tasks = append(step.Tasks, task)
		return
	}
	entry := &step.Tasks[i]
	entry.Restores = entry.Restores && task.Restores
	if wholeTask := !task.Resumes && (len(task.Nodes) == 0 || len(entry.Nodes) == 0); wholeTask {
		entry.Nodes = nil
	} else {
		entry.Nodes = append(entry.Nodes, task.Nodes...)
	}
}

// nodesMemo tells a task's next attempt which nodes to build.
func nodesMemo(old map[string]string, planned api.RepairTask) map[string]string {
	if !planned.Resumes {
		return map[string]string{api.MemoOnlyNodes: api.JoinNodes(planned.Nodes)}
	}
	memo := map[string]string{api.MemoRedoNodes: api.JoinNodes(append(api.SplitNodes(old[api.MemoRedoNodes]), planned.Nodes...))}
	if only := api.SplitNodes(old[api.MemoOnlyNodes]); len(only) > 0 { // an earlier repair failed
		memo[api.MemoOnlyNodes] = api.JoinNodes(append(only, planned.Nodes...))
	}
	return derive.Overlay(old, memo)
}

// withNodeNames gives a plan's held builds, with each one's node in its reason. A node that is also repeated has its run named too.
func withNodeNames(plan builds.Plan) []builds.Held {
	type node struct {
		job lineage.Job
		id  string
	}
	repeated := map[node]bool{}
	for _, r := range plan.Repeats {
		repeated[node{r.Job, r.Node}] = true
	}
	return derive.Each(plan.Held, func(h builds.Held) builds.Held {
		switch {
		case h.Node == "":
		case repeated[node{h.Job, h.Node}]:
			h.Reason = h.Node + ", as run " + h.Run + " built it: " + h.Reason
		default:
			h.Reason = h.Node + ": " + h.Reason
		}
		return h
	})
}
