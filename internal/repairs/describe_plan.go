package repairs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// describe adds to a plan what it holds back, what it leaves wrong, and what else its reader should know.
func (t *tasks) describe(plan *api.RepairPlan, result builds.Plan) error {
	plan.Held = heldTasks(withNodeNames(result))
	holds := map[int64]builds.Hold{}
	wrong := slices.Clone(result.Victims)
	for _, held := range result.Held {
		if held.Bad && (!held.Unbuilt || endedBadly(t.runOf(held.Run).state(held.Job.Task))) {
			holds[held.ID] = held.Hold
			wrong = append(wrong, held.Build)
		}
	}
	slices.SortStableFunc(wrong, func(a, b *builds.Build) int { return cmp.Compare(a.Date, b.Date) })
	plan.Wrong = t.stored.DescribeWrong(wrong, func(b *builds.Build) (cause, mend string) {
		hold, held := holds[b.ID]
		if !held {
			return catalog.DescribeStale(b)
		}
		return b.Job.Phrase() + " is held back: " + hold.Reason, hold.Mend
	})
	var patched []lineage.Dataset
	for _, r := range result.Repeats {
		for _, out := range r.Outputs {
			plan.Writes = append(plan.Writes, out.Dataset)
			if out.Kind == lineage.Patch && !r.Restores && !r.Unbuilt {
				patched = append(patched, out.Dataset)
			}
		}
	}
	plan.Writes = lineage.Distinct(plan.Writes)
	for _, dataset := range lineage.Distinct(patched) {
		plan.Notes = append(plan.Notes, dataset.Label()+" is patched, not replaced, so it keeps the keys that are gone from its source.")
	}
	for _, c := range result.Crossings {
		const format = "%s is written by %s and read by %s, so a rerun also takes any rows that later runs have added to its dates."
		plan.Notes = append(plan.Notes, fmt.Sprintf(format, c.Dataset.Label(), c.WrittenBy, c.ReadBy))
	}
	if err := t.pointUpstream(plan, result); err != nil {
		return err
	}
	var jobs []lineage.Job
	for _, b := range result.Bad {
		jobs = append(jobs, b.Job)
	}
	var targets []lineage.Dataset
	if !t.request.Stale {
		targets = append(targets, plan.Target.Dataset)
	}
	var err error
	plan.Unknown, err = catalog.GapsAlong(t.tx.Rows.Lineage(models.Production), lineage.Downstream, lineage.Distinct(jobs), targets)
	return err
}

func heldTasks(held []builds.Held) (list []api.HeldTask) {
	type key struct {
		job lineage.Job
		builds.Hold
	}
	index := map[key]int{}
	for _, h := range held {
		i, listed := index[key{h.Job, h.Hold}]
		if !listed {
			i = len(list)
			index[key{h.Job, h.Hold}] = i
			list = append(list, api.HeldTask{Job: h.Job, Reason: h.Reason, Mend: h.Mend, Nameable: !h.Firm})
		}
		list[i].Dates = append(list[i].Dates, h.Date)
	}
	for i := range list {
		slices.Sort(list[i].Dates)
		list[i].Dates = slices.Compact(list[i].Dates)
	}
	return list
}

// pointUpstream tells whoever names a table that tasks make from others, and does not have it rebuilt, where its trouble may have begun.
func (t *tasks) pointUpstream(plan *api.RepairPlan, result builds.Plan) error {
	target := plan.Target.Dataset
	rewritten := slices.Contains(plan.Writes, target) && len(result.Mended) == 0
	if t.request.Stale || t.request.Rebuild || rewritten {
		return nil
	}
	if len(result.Victims) > 0 {
		cause, mend := catalog.DescribeStale(result.Victims[0])
		plan.Notes = append(plan.Notes, fmt.Sprintf("%s is only a victim: %s. To mend it, %s.", target.Label(), cause, mend))
		return nil
	}
	upstream, err := lineage.Walk(t.tx.Rows.Lineage(models.Production).Edges, lineage.Node{Dataset: target}, lineage.Upstream, 0)
	if err != nil {
		return fmt.Errorf("walk upstream from %s: %w", target, err)
	}
	if len(upstream.Edges) == 0 {
		return nil
	}
	note := fmt.Sprintf("This takes %s as mended by hand. To have its tasks write it again, choose to rebuild it.", target.Label())
	if sources := sourcesOf(upstream.Edges, target); len(sources) > 0 {
		const format = " It is made from %s: if that is what was wrong, mend it and repair %s instead."
		note += fmt.Sprintf(format, txn.Abridge(derive.Each(sources, lineage.Dataset.Label)), sources[0].Label())
	}
	plan.Notes = append(plan.Notes, note)
	return nil
}

// sourcesOf lists the datasets upstream of a target that are made from no other.
func sourcesOf(edges []lineage.Edge, target lineage.Dataset) (sources []lineage.Dataset) {
	made := map[lineage.Dataset]bool{target: true}
	for _, edge := range edges {
		if edge.Reads() && edge.From.Dataset != edge.To.Dataset {
			made[edge.To.Dataset] = true
		}
	}
	for _, edge := range edges {
		if edge.Reads() && !made[edge.From.Dataset] {
			sources = append(sources, edge.From.Dataset)
		}
	}
	return lineage.Distinct(sources)
}
