package repairs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
)

// The limits of one repair.
const (
	maxRepairDays  = 366
	maxRepairTasks = 100_000
)

// PlanRepair finds the fewest tasks to rerun, and starts none.
func (s *Service) PlanRepair(ctx context.Context, request api.RepairRequest) (api.RepairPlan, error) {
	first, last, err := repairDates(request)
	if err != nil {
		return api.RepairPlan{}, err
	}
	tx := s.db.Read(ctx)
	target, err := s.catalog.Resolve(tx, api.DatasetQuery{Dataset: request.Dataset, Column: request.Column})
	if err != nil {
		return api.RepairPlan{}, err
	}
	p := &planner{
		s:         s,
		tx:        tx,
		lookup:    s.catalog.NewJobLookup(tx, first.String(), last.String()),
		request:   request,
		caller:    auth.CallerOf(ctx),
		plan:      api.RepairPlan{Target: target, First: first.String(), Last: last.String(), Steps: []api.RepairStep{}},
		hasEdges:  map[lineage.Job]bool{},
		hasGaps:   map[lineage.Job]bool{},
		included:  map[string]bool{},
		held:      map[api.HeldTask]bool{},
		lastRerun: map[lineage.Job]int{},
		lookbacks: map[lineage.Job][]lookback{},
		badDates:  map[lineage.Job][]string{},
	}
	if err := p.makePlan(first, last); err != nil {
		return api.RepairPlan{}, err
	}
	catalog.RedactGaps(ctx, p.plan.Unknown)
	steps, err := json.Marshal(p.plan.Steps)
	if err != nil {
		return api.RepairPlan{}, fmt.Errorf("encode the repair's steps: %w", err)
	}
	p.plan.Digest = txn.DerivedID(string(steps))
	return p.plan, nil
}

// repairDates reads a request's one date, or its first and last.
func repairDates(request api.RepairRequest) (first, last calendar.Date, err error) {
	oneDate := request.Date != "" && request.First == "" && request.Last == ""
	dateRange := request.Date == "" && request.First != "" && request.Last != ""
	if !oneDate && !dateRange {
		return first, last, api.Invalid("a repair needs either a date, or a first and a last")
	}
	first, err = calendar.ParseDate(cmp.Or(request.Date, request.First))
	if err != nil {
		return first, last, api.Invalid("%v", err)
	}
	last, err = calendar.ParseDate(cmp.Or(request.Date, request.Last))
	if err != nil {
		return first, last, api.Invalid("%v", err)
	}
	if last.Compare(first) < 0 {
		return first, last, api.Invalid("the last date, %s, is before the first", last)
	}
	if last.Sub(first) >= maxRepairDays {
		return first, last, api.Invalid("the dates exceed the limit of %d for one repair", maxRepairDays)
	}
	return first, last, nil
}

// planner works out one repair. It finds the jobs that the bad data reached (affected.go), picks their
// reruns for each date (reruns.go), holds back the unsafe ones (hold.go), and gathers the rest into steps (order.go).
type planner struct {
	s       *Service
	tx      txn.Tx
	lookup  *catalog.JobLookup
	request api.RepairRequest
	caller  *api.Caller
	plan    api.RepairPlan

	spread lineage.Spread
	// rebuilders are the target's writers that are to write it anew.
	rebuilders []lineage.Job
	// tried are the edges that the failed attempts on the dates would have made.
	tried []lineage.Edge
	// hasEdges holds the jobs of which some lineage is known, and hasGaps those that may read or write more.
	hasEdges, hasGaps map[lineage.Job]bool

	included map[string]bool // the request's Include names that matched a job
	held     map[api.HeldTask]bool

	reruns    []*rerun
	lastRerun map[lineage.Job]int // each job's last rerun on an earlier date, as an index of reruns

	lookbacks map[lineage.Job][]lookback
	badDates  map[lineage.Job][]string // on which each job wrote bad data
}

func (p *planner) makePlan(first, last calendar.Date) error {
	if err := p.findAffected(); err != nil {
		return err
	}
	p.findLookbacks()
	horizon := last
	if len(p.lookbacks) > 0 {
		horizon = last.AddDays(maxRepairDays)
		p.lookup.ExtendTo(horizon.String())
	}
	for date := first; date.Compare(horizon) <= 0; date = date.AddDays(1) {
		jobs, err := p.jobsReachedOn(date, last)
		if err != nil {
			return err
		}
		p.planDay(date.String(), jobs)
		if err := p.lookup.Err(); err != nil {
			return err
		}
		if len(p.reruns) > maxRepairTasks {
			return api.Invalid("the repair exceeds the limit of 100,000 tasks; take fewer dates")
		}
	}
	for _, name := range p.request.Include {
		if !p.included[name] {
			return api.Invalid("%q is not a task that the bad data reached; name one as TASK or PROJECT/PIPELINE:TASK", name)
		}
	}
	p.makeSteps()
	return p.lookup.Err()
}

// jobsReachedOn lists the jobs that the bad data reached on a date. Past the last date that was asked for, only lookbacks carry it.
func (p *planner) jobsReachedOn(date, last calendar.Date) ([]lineage.Job, error) {
	if date.Compare(last) > 0 {
		return p.jobsLookingBack(date)
	}
	for _, writer := range p.spread.Writers {
		p.badDates[writer] = append(p.badDates[writer], date.String())
	}
	return p.spread.Jobs, nil
}
