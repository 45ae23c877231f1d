package repairs

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// leftWrong lists what is wrong as a repair ends: what its plan held back, and whatever has turned out
// wrong since, in the datasets that it wrote or downstream of them. It also gives the builds behind that.
func (s *Service) leftWrong(tx txn.Tx, repair *models.Repair) (wrong []api.WrongData, flagged []*builds.Build, err error) {
	stored := s.catalog.NewRecord(tx)
	written := map[lineage.Dataset]bool{}
	for _, dataset := range repair.Plan.Writes {
		written[dataset] = true
	}
	foreseen := map[lineage.Dataset]bool{}
	for _, wrong := range repair.Plan.Wrong {
		foreseen[wrong.Dataset] = true
	}
	flagged = slices.DeleteFunc(stored.Flagged(), func(b *builds.Build) bool {
		trouble := b.Trouble()
		ours := written[trouble.Dataset] || slices.ContainsFunc(b.Outputs, func(out lineage.Output) bool {
			return written[out.Dataset] || foreseen[out.Dataset]
		})
		return !ours || trouble.At < builds.Instant(repair.Created) && !inPlan(b, repair.Plan)
	})
	wrong = slices.Clone(repair.Plan.Wrong)
	for _, found := range stored.DescribeWrong(flagged, catalog.DescribeStale) {
		i := slices.IndexFunc(wrong, func(known api.WrongData) bool { return known.Dataset == found.Dataset })
		if i < 0 {
			wrong = append(wrong, found)
			continue
		}
		wrong[i].Dates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(wrong[i].Dates, found.Dates))))
	}
	return wrong, flagged, stored.Err()
}

// inPlan reports whether a plan has a step for a build's task and run.
func inPlan(b *builds.Build, plan api.RepairPlan) bool {
	return slices.ContainsFunc(plan.Steps, func(step api.RepairStep) bool {
		return step.Run == b.Run && slices.ContainsFunc(step.Tasks, func(task api.RepairTask) bool {
			return task.Name == b.Job.Task && (len(task.Nodes) == 0 || slices.Contains(task.Nodes, b.Node))
		})
	})
}
