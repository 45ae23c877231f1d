package schedules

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
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/workflows"
)

// ProjectOfBackfill tells whose a backfill is.
func (s *Service) ProjectOfBackfill(ctx context.Context, id string) (string, error) {
	b, err := s.backfill(s.db.Read(ctx), id)
	if err != nil {
		return "", err
	}
	return b.Project, nil
}

var liveStates = []pipeline.State{pipeline.Queued, pipeline.Running, pipeline.Paused, pipeline.Cancelling}

// StartBackfill accepts a backfill. The same non-empty key gives the same one.
func (s *Service) StartBackfill(ctx context.Context, actor, project, name, key string, request api.BackfillRequest) (*api.Backfill, error) {
	l, err := s.lineUp(ctx, project, name, request)
	if err != nil {
		return nil, err
	}
	if l.plan.Count+l.plan.Skipped == 0 {
		return nil, api.Invalid("the schedule and calendar of %q have no tick on those dates", name)
	}
	own := l.members[0]
	row := &models.Backfill{
		ID: txn.RandomID(), PipelineID: own.Row.ID, Project: project, Pipeline: name, VersionID: own.Def.Version.ID,
		State: pipeline.Running, Launch: own.Launch, Parallel: l.parallel, Total: l.plan.Count, Actor: actor,
		SkipSucceeded: request.SkipSucceeded,
	}
	for _, tick := range l.ticks {
		row.FirstDate, row.LastDate = min(cmp.Or(row.FirstDate, tick.Date), tick.Date), max(row.LastDate, tick.Date)
	}
	if key != "" {
		row.StartKey = txn.DerivedID("backfill", strconv.FormatInt(own.Row.ID, 10), key)
	}
	for _, member := range l.members[1:] {
		row.Downstream = append(row.Downstream, models.BackfillMember{
			PipelineID: member.Row.ID, Path: member.Row.Project + "/" + member.Row.Name, VersionID: member.Def.Version.ID, Launch: member.Launch,
		})
	}
	if err := s.db.Write(ctx, func(tx txn.Tx) error { return s.storeBackfill(tx, row, l) }); err != nil {
		return nil, err
	}
	backfill, err := s.Backfill(ctx, row.ID)
	if err != nil {
		return nil, err
	}
	backfill.Warnings = l.plan.Warnings
	return backfill, nil
}

// storeBackfill stores a backfill with its line. If its key has started one already, the row becomes that one.
func (s *Service) storeBackfill(tx txn.Tx, row *models.Backfill, l line) error {
	if row.StartKey != "" {
		earlier, err := tx.Rows.BackfillByStartKey(row.StartKey)
		if earlier != nil {
			*row = *earlier
		}
		if earlier != nil || err != nil {
			return err
		}
	}
	if err := s.runs.CheckLeftOut(tx, row.Project, l.members[0].Def, row.Launch, row.Actor); err != nil {
		return err
	}
	row.Created = tx.Instant()
	if err := models.Put(tx.Rows, row); err != nil {
		return err
	}
	for i := range l.ticks {
		l.ticks[i].BackfillID = row.ID
	}
	s.wakeBackfillAfterCommit(tx, row.ID)
	return models.PutAll(tx.Rows, l.ticks)
}

func backfillKey(id string) string { return "backfill/" + id }

// wakeBackfillAfterCommit has a backfill's workflow look at it afresh.
func (s *Service) wakeBackfillAfterCommit(tx txn.Tx, id string) {
	tx.AfterCommit("wake a backfill", func(ctx context.Context) error { return s.wakeBackfill(ctx, id) })
}

func (s *Service) wakeBackfill(ctx context.Context, id string) error {
	return txn.WakeLoop(ctx, s.engine, workflows.BackfillID(id), workflows.RunBackfill, id)
}

// AdvanceBackfill starts as many of a backfill's runs as it has room for.
func (s *Service) AdvanceBackfill(ctx context.Context, id string) (next workflows.NextWake, err error) {
	var toCancel []models.Run
	err = s.db.Write(ctx, func(tx txn.Tx) error {
		backfill, err := tx.Rows.Backfill(id)
		if err != nil {
			next.Done = true
			return txn.Ignore(err, models.ErrNotFound)
		}
		if backfill.Ended > 0 {
			next.Done = true
			return s.noticeMendedBackfill(tx, backfill)
		}
		live, err := tx.Rows.Runs(models.RunFilter{BackfillID: id, States: liveStates}, models.Page{Limit: math.MaxInt32})
		if err != nil {
			return err
		}
		for _, run := range live {
			if backfill.State == pipeline.Cancelling && run.State != pipeline.Cancelling {
				toCancel = append(toCancel, run)
			}
		}
		err = s.advance(tx, backfill, live)
		next.Done = backfill.Ended > 0
		return err
	})
	if err != nil {
		return next, err
	}
	s.db.Notifier.Notify(backfillKey(id))
	return next, s.runs.Signal(ctx, api.Cancel, "backfill "+id, toCancel)
}

// advance starts runs while there is room, and ends the backfill once none is left.
func (s *Service) advance(tx txn.Tx, b *models.Backfill, liveRuns []models.Run) error {
	live := len(liveRuns)
	if b.State == pipeline.Running && live < b.Parallel {
		started, err := s.runNextTicks(tx, b, liveRuns)
		if err != nil {
			return err
		}
		live += started
	}
	if live > 0 || b.State == pipeline.Paused {
		return nil
	}
	counts, err := tx.Rows.CountBackfillRuns(b.ID)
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
	b.Ended = tx.Instant()
	return models.Put(tx.Rows, b)
}

// runNextTicks starts some of the runs that are next in line. A refusal becomes the backfill's error.
func (s *Service) runNextTicks(tx txn.Tx, b *models.Backfill, live []models.Run) (started int, err error) {
	ticks, err := tx.Rows.NextBackfillTicks(b.ID, b.Parallel-len(live))
	if err != nil {
		return 0, err
	}
	for i, tick := range ticks {
		// Runs of different pipelines never overlap, since one is upstream of the other.
		if tick.PipelineID != ticks[0].PipelineID ||
			slices.ContainsFunc(live, func(run models.Run) bool { return run.PipelineID != tick.PipelineID }) {
			return i, nil
		}
		err := tx.Try(func() error { return s.runTick(tx, b, tick) })
		if api.Refused(err) { // every later date would be refused alike
			b.Error = err.Error()
			return i, nil
		}
		if err != nil {
			return i, fmt.Errorf("start the run of %s: %w", tick.Date, err)
		}
		if err := tx.Rows.DeleteBackfillTick(tick); err != nil {
			return i, err
		}
	}
	return len(ticks), nil
}

// runTick starts the run of a tick, or retries the one that it has.
func (s *Service) runTick(tx txn.Tx, b *models.Backfill, tick models.BackfillTick) error {
	members := b.Members()
	place := slices.IndexFunc(members, func(member models.BackfillMember) bool { return member.PipelineID == tick.PipelineID })
	member, owner := members[place], b.ID
	if place > 0 {
		owner += "-" + strconv.Itoa(place)
		if err := checkUpstream(tx, b, members[:place], tick); err != nil {
			return err
		}
	}
	id := cmp.Or(tick.RunID, tickID(owner, tick.Time.Time()))
	r, err := s.runs.FindRun(tx, id)
	switch {
	case api.Refused(err): // it has none
	case err != nil:
		return err
	case r.Row.Pruned:
		id = txn.RandomID()
	case r.Row.Ended == 0 || r.Row.State == pipeline.Succeeded:
		s.wakeBackfillAfterCommit(tx, b.ID) // someone retried it first
		return nil
	default:
		return r.Reopen(api.Command{Action: api.Retry, Actor: "backfill " + b.ID, Key: txn.RandomID()})
	}
	s.runs.StartAfterCommit(tx, id)
	project, name := pipeline.SplitName(member.Path)
	row, err := s.projects.FindPipeline(tx, project, name)
	if err != nil {
		return err
	}
	def, err := s.projects.Definition(tx, member.VersionID)
	if err != nil {
		return err
	}
	run := &models.Run{ID: id, Launch: member.Launch, Origin: api.OriginBackfill, Actor: b.Actor, BackfillID: b.ID}
	run.Launch.Time = tick.Time.Time()
	if run.Launch.Date, err = calendar.ParseDate(tick.Date); err != nil {
		return err
	}
	if _, err = s.runs.CreateRun(tx, row, def, run); err != nil || !b.SkipSucceeded || place > 0 {
		return err
	}
	t := Timetable{s: s, tx: tx, row: row, def: def}
	if t.Clock, _, err = s.projects.Clock(tx, project, def); err != nil {
		return err
	}
	return t.keepParts(run)
}

// checkUpstream refuses a tick whose pipeline comes after one that has not succeeded on its date, or on an earlier one.
func checkUpstream(tx txn.Tx, b *models.Backfill, upstream []models.BackfillMember, tick models.BackfillTick) error {
	filter := models.RunFilter{BackfillID: b.ID, States: []pipeline.State{pipeline.Failed, pipeline.Cancelled}, LastDate: tick.Date}
	unsuccessful, err := tx.Rows.Runs(filter, models.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, run := range unsuccessful {
		if slices.ContainsFunc(upstream, func(member models.BackfillMember) bool { return member.PipelineID == run.PipelineID }) {
			return api.Conflict("%s/%s did not succeed for %s, so the pipelines after it were not run", run.Project, run.Pipeline, run.Date)
		}
	}
	return nil
}

func (s *Service) backfill(tx txn.Tx, id string) (*models.Backfill, error) {
	b, err := tx.Rows.Backfill(id)
	if errors.Is(err, models.ErrNotFound) {
		return nil, api.NotFound("unknown backfill %q", id)
	}
	return b, err
}

// SteerBackfill pauses, resumes, cancels or retries a backfill. A pause lets the runs under way finish.
func (s *Service) SteerBackfill(ctx context.Context, id string, action api.Action) (*api.Backfill, error) {
	err := s.db.Write(ctx, func(tx txn.Tx) error {
		b, err := s.backfill(tx, id)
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
			if err := s.requeue(tx, b); err != nil {
				return err
			}
		default:
			return api.Conflict("a backfill that is %s cannot take %s", b.State, action)
		}
		s.wakeBackfillAfterCommit(tx, id)
		return models.Put(tx.Rows, b)
	})
	if err != nil {
		return nil, err
	}
	return s.Backfill(ctx, id)
}

// requeue puts the runs that did not succeed back at the head of the line, in their first order.
// A date whose run has been pruned gets a new one.
func (s *Service) requeue(tx txn.Tx, b *models.Backfill) error {
	unsuccessful := []pipeline.State{pipeline.Failed, pipeline.Cancelled}
	runs, err := tx.Rows.Runs(models.RunFilter{BackfillID: b.ID, States: unsuccessful}, models.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	pruned, err := tx.Rows.BackfillResults(b.ID)
	if err != nil {
		return err
	}
	for _, result := range pruned {
		if slices.Contains(unsuccessful, result.State) {
			runs = append(
				runs,
				models.Run{ID: txn.RandomID(), PipelineID: result.PipelineID, Seq: result.Seq, Date: result.Date, Time: result.Time},
			)
		}
	}
	return models.PutAll(tx.Rows, derive.Each(runs, func(run models.Run) models.BackfillTick {
		return models.BackfillTick{
			BackfillID: b.ID,
			Position:   int(math.MinInt32 + run.Seq%math.MaxInt32),
			PipelineID: run.PipelineID,
			Date:       run.Date,
			Time:       run.Time,
			RunID:      run.ID,
		}
	}))
}

// RunReopened has an ended backfill follow one of its runs that is taken up again by itself.
// One that stopped with dates still in line stays ended, since nobody has asked for those.
func (s *Service) RunReopened(r runs.Run) error {
	id, tx := r.Row.BackfillID, r.Tx
	if id == "" {
		return nil
	}
	b, err := tx.Rows.Backfill(id)
	if err != nil || b.Ended == 0 {
		return txn.Ignore(err, models.ErrNotFound)
	}
	inLine, err := tx.Rows.NextBackfillTicks(id, 1)
	if err != nil || len(inLine) > 0 {
		return err
	}
	b.State, b.Ended, b.Error = pipeline.Running, 0, ""
	s.wakeBackfillAfterCommit(tx, id)
	return models.Put(tx.Rows, b)
}

// noticeMendedBackfill lets a backfill that stayed ended succeed, once all its runs have.
func (s *Service) noticeMendedBackfill(tx txn.Tx, b *models.Backfill) error {
	counts, err := tx.Rows.CountBackfillRuns(b.ID)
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
	b.Ended = tx.Instant()
	return models.Put(tx.Rows, b)
}

func unsuccessfulRuns(b *models.Backfill, counts map[pipeline.State]int) string {
	return fmt.Sprintf("%d of %d runs did not succeed", b.Total-counts[pipeline.Succeeded], b.Total)
}

// Backfill tells how far a backfill has come.
func (s *Service) Backfill(ctx context.Context, id string) (*api.Backfill, error) {
	tx := s.db.Read(ctx)
	b, err := s.backfill(tx, id)
	if err != nil {
		return nil, err
	}
	view := describeBackfill(b)
	view.Runs, err = tx.Rows.CountBackfillRuns(id)
	return &view, err
}

// AwaitBackfill is Backfill, once that has ended or the timeout has passed.
func (s *Service) AwaitBackfill(ctx context.Context, id string, timeout time.Duration) (b *api.Backfill, err error) {
	err = s.db.Notifier.Await(ctx, timeout, func() (bool, error) {
		b, err = s.Backfill(ctx, id)
		return err == nil && b.EndedAt != nil, err
	}, backfillKey(id))
	if err != nil {
		return nil, err
	}
	return b, s.runs.AwaitLineage(ctx, b.EndedAt)
}

// Backfills lists backfills, newest first. Empty names select all.
func (s *Service) Backfills(ctx context.Context, project, name string, paging api.Paging) (api.List[api.Backfill], error) {
	tx := s.db.Store.Read(ctx)
	backfills, err := txn.List(paging, func(page models.Page) ([]models.Backfill, error) {
		return auth.Visible(ctx, s.db).Backfills(project, name, page)
	}, func(b *models.Backfill) (api.Backfill, int64) { return describeBackfill(b), b.Seq })
	if err != nil {
		return backfills, err
	}
	for i := range backfills.Items {
		b := &backfills.Items[i]
		if b.Runs, err = tx.CountBackfillRuns(b.ID); err != nil {
			return backfills, err
		}
	}
	return backfills, nil
}

func describeBackfill(b *models.Backfill) api.Backfill {
	return api.Backfill{
		ID: b.ID, Project: b.Project, Pipeline: b.Pipeline, State: b.State, First: b.FirstDate, Last: b.LastDate,
		Parallel: b.Parallel, Total: b.Total,
		Downstream: derive.Each(b.Downstream, func(member models.BackfillMember) string { return member.Path }),
		Error:      b.Error, StartedBy: b.Actor, CreatedAt: b.Created.Time(), EndedAt: txn.TimeOf(b.Ended),
	}
}

// RunEnded wakes the run's backfill, if it has one.
func (s *Service) RunEnded(r runs.Run) error {
	if r.Row.BackfillID != "" {
		s.wakeBackfillAfterCommit(r.Tx, r.Row.BackfillID)
	}
	return nil
}

// WakeBackfills makes up for any wake of a live backfill that a crash cut off.
func (s *Service) WakeBackfills(ctx context.Context) error {
	backfills, err := s.db.Store.Read(ctx).LiveBackfills()
	if err != nil {
		return fmt.Errorf("list the live backfills: %w", err)
	}
	for _, b := range backfills {
		if err := s.wakeBackfill(ctx, b.ID); err != nil {
			return fmt.Errorf("wake backfill %s: %w", b.ID, err)
		}
	}
	return nil
}
