package control

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Start accepts a run. The same non-empty key gives the same run.
func (s *Service) Start(ctx context.Context, actor, project, name, key string, start api.Start) (*api.Run, error) {
	run := &models.Run{ID: randomID(), Launch: start.Launch, Origin: api.OriginManual, Actor: actor}
	created := false
	err := s.write(ctx, func(d desk) error {
		row, err := d.pipeline(project, name)
		if err != nil {
			return err
		}
		if key != "" {
			run.StartKey = derivedID(strconv.FormatInt(row.ID, 10), key)
			earlier, err := d.tx.RunByStartKey(run.StartKey)
			if earlier != nil {
				run = earlier
			}
			if earlier != nil || err != nil {
				return err
			}
		}
		if err := d.checkRoom(); err != nil {
			return err
		}
		var def *definition
		if start.Draft {
			run.Launch.Debug = true
			def, err = d.draft(row)
		} else {
			def, err = d.numbered(row, start.Version)
		}
		if err != nil {
			return err
		}
		if err := d.checkLeftOut(project, def, run.Launch, actor); err != nil {
			return err
		}
		l, err := d.createRun(row, def, run)
		if created = err == nil; created && start.Borrow != "" {
			return l.borrow(start.Borrow)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if created {
		s.startSoon(ctx, run.ID)
	}
	return s.Run(ctx, run.ID)
}

// checkRoom keeps callers from piling up runs faster than they end. Ticks,
// backfills and sub-pipelines are not held to it, as they are already promised.
func (d desk) checkRoom() error {
	if d.o.MaxRuns == 0 {
		return nil
	}
	live, err := d.tx.CountLiveRuns()
	if err == nil && live >= int64(d.o.MaxRuns) {
		return api.TooMany(5*time.Second, "%d runs have not ended, and the server's --max-runs is %d; try again when some have", live, d.o.MaxRuns)
	}
	return err
}

// createRun completes and stores a run, which is accepted once the write commits.
// It changes nothing if it refuses.
func (d desk) createRun(row *models.Pipeline, def *definition, run *models.Run) (ledger, error) {
	l := ledger{d, run, def}
	clock, settings, err := d.clockOf(row.Project, def)
	if err != nil {
		return l, err
	}
	if err := def.CheckLaunch(run.Launch, settings); err != nil {
		return l, api.Invalid("%v", err)
	}
	if err := d.checkGroup(row.Project, run.Launch.WorkerGroup); err != nil {
		return l, err
	}
	moment := clock.Moment(run.Launch, d.now)
	run.PipelineID, run.Project, run.Pipeline = row.ID, row.Project, row.Name
	run.Version, run.VersionID = def.version.Number, def.version.ID
	run.Date, run.Time, run.Timezone = moment.Date.String(), models.At(moment.Time), clock.Zone.String()
	run.State, run.Created = pipeline.Queued, d.instant()
	run.Trial, run.Partial = run.Launch.Debug || run.Launch.DryRun, len(def.LeftOut(run.Launch)) > 0
	if err := errors.Join(l.takeBusinessDate(), l.pinUploads()); err != nil {
		return l, err
	}
	if err := l.save(); err != nil {
		return l, err
	}
	d.stir(pipelineTopic(row.ID))
	return l, l.setDeadlines()
}

func (l ledger) followsBusinessDate() bool {
	return l.def.BusinessDate != "" && l.run.Launch.Date.IsZero() && !l.run.Retried
}

func (l ledger) takeBusinessDate() error {
	if !l.followsBusinessDate() {
		return nil
	}
	b, err := l.businessDate(l.run.Project, l.def.BusinessDate)
	if err == nil {
		l.run.Date = b.Date
	}
	return err
}

// borrow gives the tasks that a partial run leaves out the outputs that they had in another run.
func (l ledger) borrow(from string) error {
	lender, err := l.ledger(from)
	switch {
	case err != nil:
		return err
	case lender.run.PipelineID != l.run.PipelineID:
		return api.Invalid("run %s is of pipeline %q, so it has nothing to lend", from, lender.run.Pipeline)
	case lender.run.Pruned:
		return api.Conflict("run %s has been pruned, and its outputs with it", from)
	case !l.run.Partial:
		return api.Invalid("only the tasks that are left out borrow outputs; choose some with only, from_task or until_task")
	}
	rows, err := l.tx.TaskRuns(from)
	if err != nil {
		return err
	}
	var lent []models.TaskRun
	for name := range l.def.LeftOut(l.run.Launch) {
		// A borrowed choice could rule out the very task that was asked for.
		if row := rows[name]; row != nil && row.Seen() == pipeline.Succeeded && l.def.Task(name).Switch == nil {
			lent = append(lent, models.TaskRun{
				RunID: l.run.ID, Name: name, State: pipeline.Disabled, Effect: pipeline.Succeeded,
				Outputs: row.Outputs, Secrets: row.Secrets, Ended: l.instant(),
			})
		}
	}
	return models.PutAll(l.tx, lent)
}
