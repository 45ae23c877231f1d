package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

var liveStates = []pipeline.State{pipeline.Queued, pipeline.Running, pipeline.Paused, pipeline.Cancelling}

// StartBackfill accepts a backfill. The same non-empty key gives the same one.
func (s *Service) StartBackfill(ctx context.Context, actor, project, name, key string, request api.BackfillRequest) (*api.Backfill, error) {
	id := randomID()
	var warnings []string
	err := s.write(ctx, func(d desk) error {
		t, err := d.backfillSubject(project, name, &request)
		if err != nil {
			return err
		}
		if key != "" {
			key = derivedID("backfill", strconv.FormatInt(t.row.ID, 10), key)
			earlier, err := d.tx.BackfillByStartKey(key)
			if earlier != nil {
				id = earlier.ID
			}
			if earlier != nil || err != nil {
				return err
			}
		}
		if err := d.checkLeftOut(project, t.def, request.Launch, actor); err != nil {
			return err
		}
		plan, err := t.planBackfill(request)
		if err != nil {
			return err
		} else if plan.Count+plan.Skipped == 0 {
			return api.Invalid("the schedule and calendar of %q have no tick on those dates", name)
		}
		warnings = plan.Warnings
		// Its runs yield to scheduled ones, unless someone says otherwise.
		request.Priority = cmp.Or(request.Priority, pipeline.Lowest)
		err = models.Put(d.tx, &models.Backfill{
			ID: id, PipelineID: t.row.ID, Project: project, Pipeline: name, VersionID: t.def.version.ID, State: pipeline.Running,
			Launch: request.Launch, Parallel: max(request.Parallel, 1), Total: plan.Count, Actor: actor, StartKey: key, Created: d.instant(),
		})
		if err != nil {
			return err
		}
		ticks := make([]models.BackfillTick, len(plan.Ticks))
		for i, tick := range plan.Ticks {
			ticks[i] = models.BackfillTick{BackfillID: id, Position: i + 1, Date: tick.Date.String(), Time: models.At(tick.Time)}
		}
		d.nudgeBackfill(id)
		return models.PutAll(d.tx, ticks)
	})
	if err != nil {
		return nil, err
	}
	backfill, err := s.Backfill(ctx, id)
	if err != nil {
		return nil, err
	}
	backfill.Warnings = warnings
	return backfill, nil
}

func backfillBell(id string) string { return "backfill/" + id }

func (d desk) nudgeBackfill(id string) {
	d.afterwards("wake a backfill", func(ctx context.Context) error { return d.wakeBackfill(ctx, id) })
}

func (s *Service) wakeBackfill(ctx context.Context, id string) error {
	return wakeKeeper(ctx, s.o.Temporal, workflows.BackfillID(id), workflows.RunBackfill, id)
}

func (b *books) AdvanceBackfill(ctx context.Context, id string) (rest workflows.Rest, err error) {
	var toCancel []models.Run
	err = b.s.write(ctx, func(d desk) error {
		backfill, err := d.tx.Backfill(id)
		if err != nil {
			rest.Done = true
			return ignore(err, models.ErrNotFound)
		}
		if backfill.Ended > 0 {
			rest.Done = true
			return d.noticeMendedBackfill(backfill)
		}
		live, err := d.tx.Runs(models.RunFilter{BackfillID: id, States: liveStates}, models.Page{Limit: math.MaxInt32})
		if err != nil {
			return err
		}
		for _, run := range live {
			if backfill.State == pipeline.Cancelling && run.State != pipeline.Cancelling {
				toCancel = append(toCancel, run)
			}
		}
		err = d.advance(backfill, len(live))
		rest.Done = backfill.Ended > 0
		return err
	})
	if err != nil {
		return rest, err
	}
	b.s.bells.ring(backfillBell(id))
	return rest, b.s.tell(ctx, api.Cancel, "backfill "+id, toCancel)
}

// advance starts runs while there is room, and ends the backfill once none is left.
func (d desk) advance(b *models.Backfill, live int) error {
	if b.State == pipeline.Running && live < b.Parallel {
		ticks, err := d.tx.NextBackfillTicks(b.ID, b.Parallel-live)
		for i := 0; i < len(ticks) && err == nil; i++ {
			if err = d.try(func() error { return d.runTick(b, ticks[i]) }); err == nil {
				live, err = live+1, d.tx.DeleteBackfillTick(ticks[i])
			}
		}
		if api.Refused(err) { // every later date would be refused alike
			b.Error = err.Error()
		} else if err != nil {
			return err
		}
	}
	if live > 0 || b.State == pipeline.Paused {
		return nil
	}
	counts, err := d.tx.CountBackfillRuns(b.ID)
	if err != nil {
		return err
	}
	switch {
	case b.State == pipeline.Cancelling:
		b.State = pipeline.Cancelled
	case counts[pipeline.Succeeded] < b.Total:
		b.State, b.Error = pipeline.Failed, cmp.Or(b.Error, unsuccessfulRuns(b, counts))
	default:
		b.State = pipeline.Succeeded
	}
	b.Ended = d.instant()
	return models.Put(d.tx, b)
}

// runTick starts the run of a tick, or retries the one that it has.
func (d desk) runTick(b *models.Backfill, tick models.BackfillTick) error {
	id := cmp.Or(tick.RunID, tickID(b.ID, tick.Time.Time()))
	l, err := d.ledger(id)
	switch {
	case api.Refused(err): // it has none
	case err != nil:
		return err
	case l.run.Pruned:
		id = randomID()
	case l.run.Ended == 0 || l.run.State == pipeline.Succeeded:
		d.nudgeBackfill(b.ID) // someone retried it first
		return nil
	default:
		return l.reopen(api.Command{Action: api.Retry, Actor: "backfill " + b.ID, Key: randomID()})
	}
	d.startAfterwards(id)
	row, err := d.pipeline(b.Project, b.Pipeline)
	if err != nil {
		return err
	}
	def, err := d.definition(b.VersionID)
	if err != nil {
		return err
	}
	run := &models.Run{ID: id, Launch: b.Launch, Origin: api.OriginBackfill, Actor: b.Actor, BackfillID: b.ID}
	run.Launch.Time = tick.Time.Time()
	if run.Launch.Date, err = calendar.ParseDate(tick.Date); err != nil {
		return err
	}
	_, err = d.createRun(row, def, run)
	return err
}

func (d desk) backfill(id string) (*models.Backfill, error) {
	b, err := d.tx.Backfill(id)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("unknown backfill %q", id)
	}
	return b, err
}

// SteerBackfill pauses, resumes, cancels or retries a backfill. A pause lets the runs under way finish.
func (s *Service) SteerBackfill(ctx context.Context, id string, action api.Action) (*api.Backfill, error) {
	err := s.write(ctx, func(d desk) error {
		b, err := d.backfill(id)
		if err != nil {
			return err
		}
		steerable := b.State == pipeline.Running || b.State == pipeline.Paused
		switch {
		case action == api.Pause && steerable:
			b.State = pipeline.Paused
		case action == api.Resume && steerable:
			b.State = pipeline.Running
		case action == api.Cancel && b.Ended == 0:
			b.State = pipeline.Cancelling
		case action == api.Retry && (b.State == pipeline.Failed || b.State == pipeline.Cancelled):
			b.State, b.Ended, b.Error = pipeline.Running, 0, ""
			if err := d.requeue(b); err != nil {
				return err
			}
		default:
			return api.Conflict("a backfill that is %s cannot take %s", b.State, action)
		}
		d.nudgeBackfill(id)
		return models.Put(d.tx, b)
	})
	if err != nil {
		return nil, err
	}
	return s.Backfill(ctx, id)
}

// requeue puts the runs that did not succeed back at the head of the line, in their first order.
// A date whose run has been pruned gets a new one.
func (d desk) requeue(b *models.Backfill) error {
	unsuccessful := []pipeline.State{pipeline.Failed, pipeline.Cancelled}
	runs, err := d.tx.Runs(models.RunFilter{BackfillID: b.ID, States: unsuccessful}, models.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	pruned, err := d.tx.BackfillResults(b.ID)
	if err != nil {
		return err
	}
	for _, result := range pruned {
		if slices.Contains(unsuccessful, result.State) {
			runs = append(runs, models.Run{ID: randomID(), Seq: result.Seq, Date: result.Date, Time: result.Time})
		}
	}
	return models.PutAll(d.tx, derive.Each(runs, func(run models.Run) models.BackfillTick {
		return models.BackfillTick{BackfillID: b.ID, Position: int(math.MinInt32 + run.Seq%math.MaxInt32), Date: run.Date, Time: run.Time, RunID: run.ID}
	}))
}

// reopenBackfill has an ended backfill follow one of its runs that is taken up again by itself.
// One that stopped with dates still in line stays ended, since nobody has asked for those.
func (d desk) reopenBackfill(id string) error {
	b, err := d.tx.Backfill(id)
	if err != nil || b.Ended == 0 {
		return ignore(err, models.ErrNotFound)
	}
	inLine, err := d.tx.NextBackfillTicks(id, 1)
	if err != nil || len(inLine) > 0 {
		return err
	}
	b.State, b.Ended, b.Error = pipeline.Running, 0, ""
	d.nudgeBackfill(id)
	return models.Put(d.tx, b)
}

// noticeMendedBackfill lets a backfill that stayed ended succeed, once all its runs have.
func (d desk) noticeMendedBackfill(b *models.Backfill) error {
	counts, err := d.tx.CountBackfillRuns(b.ID)
	if err != nil {
		return err
	}
	switch mended := counts[pipeline.Succeeded] == b.Total; {
	case mended && b.State != pipeline.Succeeded:
		b.State, b.Error = pipeline.Succeeded, ""
	case !mended && b.State == pipeline.Succeeded:
		b.State, b.Error = pipeline.Failed, unsuccessfulRuns(b, counts)
	default:
		return nil
	}
	b.Ended = d.instant()
	return models.Put(d.tx, b)
}

func unsuccessfulRuns(b *models.Backfill, counts map[pipeline.State]int) string {
	return fmt.Sprintf("%d of %d runs did not succeed", b.Total-counts[pipeline.Succeeded], b.Total)
}

// Backfill tells how far a backfill has come.
func (s *Service) Backfill(ctx context.Context, id string) (*api.Backfill, error) {
	d := s.read(ctx)
	b, err := d.backfill(id)
	if err != nil {
		return nil, err
	}
	view := describeBackfill(b)
	view.Runs, err = d.tx.CountBackfillRuns(id)
	return &view, err
}

// AwaitBackfill is Backfill, once that has ended or patience has run out.
func (s *Service) AwaitBackfill(ctx context.Context, id string, patience time.Duration) (b *api.Backfill, err error) {
	err = s.bells.await(ctx, patience, func() (bool, error) {
		b, err = s.Backfill(ctx, id)
		return err == nil && b.EndedAt != nil, err
	}, backfillBell(id))
	if err != nil {
		return nil, err
	}
	return b, s.awaitLineage(ctx, b.EndedAt)
}

// Backfills lists backfills, newest first. Empty names select all.
func (s *Service) Backfills(ctx context.Context, project, name string, paging api.Paging) (api.List[api.Backfill], error) {
	tx := s.o.Store.Read(ctx)
	backfills, err := list(paging, func(page models.Page) ([]models.Backfill, error) {
		return s.visible(ctx).Backfills(project, name, page)
	}, func(b *models.Backfill) (api.Backfill, int64) { return describeBackfill(b), b.Seq })
	for i := 0; i < len(backfills.Items) && err == nil; i++ {
		backfills.Items[i].Runs, err = tx.CountBackfillRuns(backfills.Items[i].ID)
	}
	return backfills, err
}

func describeBackfill(b *models.Backfill) api.Backfill {
	return api.Backfill{
		ID: b.ID, Project: b.Project, Pipeline: b.Pipeline, State: b.State, Parallel: b.Parallel, Total: b.Total,
		Error: b.Error, StartedBy: b.Actor, CreatedAt: b.Created.Time(), EndedAt: timeOf(b.Ended),
	}
}
