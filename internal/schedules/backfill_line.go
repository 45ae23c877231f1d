package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/models"
)

// Lineage is what a backfill asks of the catalog.
type Lineage interface {
	// Downstream lists the pipelines that read or wait for one, directly or not, each after those upstream of it.
	Downstream(ctx context.Context, of lineage.Job) ([]lineage.Job, error)
	// SharedBetweenDates names a dataset through which the runs of different ticks bear on each other, if there is one.
	SharedBetweenDates(ctx context.Context, members []Member) (dataset lineage.Dataset, shared bool, err error)
}

// SetLineage must be called before the service is used.
func (s *Service) SetLineage(l Lineage) { s.lineage = l }

// Member is a pipeline of a backfill, with the ticks at which it is to run.
type Member struct {
	Row    *models.Pipeline
	Def    *projects.Definition
	Launch pipeline.Launch
	Ticks  []calendar.Tick
}

// line is the runs that a backfill makes, in their order.
type line struct {
	plan     api.BackfillPlan
	members  []Member
	ticks    []models.BackfillTick
	parallel int
}

// PlanBackfill tells what a backfill would run.
func (s *Service) PlanBackfill(ctx context.Context, project, name string, request api.BackfillRequest) (api.BackfillPlan, error) {
	l, err := s.lineUp(ctx, project, name, request)
	return l.plan, err
}

// lineUp plans a backfill. It reads the pipelines' files, so it is not for a write.
func (s *Service) lineUp(ctx context.Context, project, name string, request api.BackfillRequest) (line, error) {
	l := line{parallel: max(request.Parallel, 1)}
	if err := s.addMember(ctx, &l, project, name, request); err != nil {
		return l, err
	}
	if request.Downstream {
		if err := s.addDownstream(ctx, &l, request); err != nil {
			return l, err
		}
	}
	var dataset lineage.Dataset
	var byDate bool
	if !request.DryRun && (l.parallel > 1 || request.NewestFirst || len(l.members) > 1) {
		var err error
		dataset, byDate, err = s.lineage.SharedBetweenDates(ctx, l.members)
		if err != nil {
			return l, err
		}
	}
	if byDate && (l.parallel > 1 || request.NewestFirst) {
		l.parallel = 1
		l.plan.Warnings = append(l.plan.Warnings, "the dates run one at a time, oldest first, since they share "+dataset.Label())
		for _, member := range l.members { // the plan has the same slices
			slices.SortFunc(member.Ticks, func(a, b calendar.Tick) int { return a.Time.Compare(b.Time) })
		}
	}
	l.order(byDate)
	return l, nil
}

// order puts the runs in line: one pipeline after another or, where dates bear on each other, one date after another.
func (l *line) order(byDate bool) {
	for _, member := range l.members {
		for _, tick := range member.Ticks {
			l.ticks = append(l.ticks, models.BackfillTick{PipelineID: member.Row.ID, Date: tick.Date.String(), Time: models.At(tick.Time)})
		}
	}
	if byDate {
		slices.SortStableFunc(l.ticks, func(a, b models.BackfillTick) int { return cmp.Compare(a.Date, b.Date) })
	}
	for i := range l.ticks {
		l.ticks[i].Position = i + 1
	}
}

func (s *Service) addMember(ctx context.Context, l *line, project, name string, request api.BackfillRequest) error {
	t, err := s.backfillSubject(s.db.Read(ctx), project, name, &request)
	if err != nil {
		return err
	}
	plan, err := t.planBackfill(request)
	if err != nil {
		return err
	}
	// Its runs yield to scheduled ones, unless someone says otherwise.
	request.Priority = cmp.Or(request.Priority, pipeline.Lowest)
	l.members = append(l.members, Member{Row: t.row, Def: t.def, Launch: request.Launch, Ticks: plan.Ticks})
	if len(l.members) == 1 {
		l.plan = plan
		return nil
	}
	l.plan.Count, l.plan.Skipped = l.plan.Count+plan.Count, l.plan.Skipped+plan.Skipped
	l.plan.Warnings = append(l.plan.Warnings, plan.Warnings...)
	l.plan.Downstream = append(l.plan.Downstream, api.BackfilledPipeline{Project: project, Pipeline: name, Ticks: plan.Ticks})
	if l.plan.Count > maxBackfillRuns {
		return errBackfillTooLarge
	}
	return nil
}

// addDownstream adds the pipelines downstream of the first. They take the request's dates, and none of the options that are about its tasks.
func (s *Service) addDownstream(ctx context.Context, l *line, request api.BackfillRequest) error {
	own := l.members[0].Row
	downstream, err := s.lineage.Downstream(ctx, lineage.Job{Project: own.Project, Pipeline: own.Name})
	if err != nil {
		return err
	}
	request.Launch = pipeline.Launch{
		Priority:    request.Priority,
		DryRun:      request.DryRun,
		Debug:       request.Debug,
		Changed:     request.Changed,
		IgnoreWaits: request.IgnoreWaits,
	}
	// What has succeeded downstream of a date that is now run was made without it.
	request.SkipSucceeded = request.SkipSucceeded && len(l.members[0].Ticks) == 0
	for _, job := range downstream {
		if !auth.CallerOf(ctx).May(job.Project, api.Operator) {
			l.plan.Warnings = append(l.plan.Warnings, job.Path()+" is left out, since you may not run the pipelines of its project")
			continue
		}
		if err := s.addMember(ctx, l, job.Project, job.Pipeline, request); api.Refused(err) && !errors.Is(err, errBackfillTooLarge) {
			return api.Invalid("%s is downstream, and cannot be run: %v", job.Path(), err)
		} else if err != nil {
			return fmt.Errorf("plan the runs of %s: %w", job.Path(), err)
		}
	}
	return nil
}
