package repairs

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
)

// maxRepairTasks is how many tasks the bad data of one repair may have reached.
const maxRepairTasks = 100_000

// plan is a repair as it is shown, with the builds that it marks.
type plan struct {
	api.RepairPlan
	bad    []*builds.Build
	reason *builds.Trouble // nil where each is stale already
	held   []builds.Held
}

// PlanRepair finds the fewest tasks to rerun, and starts none.
func (s *Service) PlanRepair(ctx context.Context, request api.RepairRequest) (api.RepairPlan, error) {
	p, err := s.makePlan(ctx, request)
	return p.RepairPlan, err
}

func (s *Service) makePlan(ctx context.Context, request api.RepairRequest) (plan, error) {
	if err := checkRequest(request); err != nil {
		return plan{}, err
	}
	if err := s.catalog.CatchUp(ctx); err != nil {
		return plan{}, err
	}
	t := s.newTasks(s.db.Read(ctx), request, auth.CallerOf(ctx))
	planner := builds.NewPlanner(t.stored.State, t, maxRepairTasks)
	var p plan
	var err error
	if request.Stale {
		err = t.addStale(ctx, planner, &p)
	} else {
		err = t.addTarget(planner, &p)
	}
	if err != nil {
		return plan{}, err
	}
	result := planner.Plan()
	if result.TooLarge {
		return plan{}, api.Invalid("the repair exceeds the limit of 100,000 tasks; take fewer dates, or one project")
	}
	for _, name := range request.Include {
		if !t.included[name] {
			return plan{}, api.Invalid("%q is not a task that the bad data reached; name one as TASK or PROJECT/PIPELINE:TASK", name)
		}
	}
	p.bad = slices.DeleteFunc(slices.Clone(result.Bad), func(b *builds.Build) bool { return b.Unbuilt || !t.mayRun(b) })
	p.held = result.Held
	p.Steps = t.makeSteps(result)
	if err := t.describe(&p.RepairPlan, result); err != nil {
		return plan{}, err
	}
	catalog.RedactGaps(ctx, p.Unknown)
	steps, err := json.Marshal(p.Steps)
	if err != nil {
		return plan{}, fmt.Errorf("encode the repair's steps: %w", err)
	}
	p.Digest = txn.DerivedID(string(steps))
	return p, t.Err()
}

func checkRequest(request api.RepairRequest) error {
	switch {
	case !request.Stale && request.Dataset == "":
		return api.Invalid("name the dataset that was bad, or ask for all that is stale")
	case !request.Stale && request.Project != "":
		return api.Invalid("a project narrows only a repair of what is stale")
	case request.Stale && (request.Dataset != "" || request.Column != "" || request.Dates != api.Dates{} || request.Rebuild):
		return api.Invalid("a repair of what is stale takes no dataset, column, dates or rebuild")
	case request.Stale:
		return nil
	}
	_, _, err := request.Span("a repair")
	return err
}

func (t *tasks) addStale(ctx context.Context, planner *builds.Planner, p *plan) error {
	stale, err := t.s.catalog.StaleBuilds(ctx, t.stored, t.request.Project)
	if err != nil {
		return err
	}
	for _, b := range stale {
		planner.AddStale(b)
	}
	if len(stale) > 0 {
		p.First, p.Last = stale[0].Date, stale[len(stale)-1].Date
	}
	return nil
}

func (t *tasks) addTarget(planner *builds.Planner, p *plan) error {
	first, last, err := t.request.Span("a repair")
	if err != nil {
		return err
	}
	p.Target, err = t.s.catalog.Resolve(t.tx, api.DatasetQuery{Dataset: t.request.Dataset, Column: t.request.Column})
	if err != nil {
		return err
	}
	p.First, p.Last = first.String(), last.String()
	p.reason = &builds.Trouble{Kind: builds.Reported, Dataset: p.Target.Dataset, Date: p.First}
	if p.Target.Column != "" {
		source, _ := t.s.catalog.NewJobLookup(t.tx, p.First, "9999-12-31").GraphWithTried()
		t.columnUsers, err = lineage.ColumnUsers(source, p.Target)
		if err != nil {
			return fmt.Errorf("follow %s downstream: %w", p.Target, err)
		}
	}
	failed, err := t.addUnfinished(p.First, p.Last)
	if err != nil {
		return err
	}
	planner.AddTarget(builds.Target{Dataset: p.Target.Dataset, First: p.First, Last: p.Last, Rebuild: t.request.Rebuild}, failed)
	return nil
}
