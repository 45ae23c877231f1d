package control

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// businessDate is where a named date stands, and the days that it moves along.
type businessDate struct {
	api.BusinessDate
	date calendar.Date
	days calendar.Calendar
}

func (d desk) businessDate(project, name string) (b businessDate, err error) {
	settings, err := d.settingsOf(project)
	if err != nil {
		return b, err
	}
	declared, ok := settings.BusinessDates[name]
	if !ok {
		return b, api.NotFound("project %q has no business date %q%s", project, name, pipeline.Suggest(name, derive.Keys(settings.BusinessDates)))
	}
	b.Name, b.Calendar, b.date, b.days = name, declared.Calendar, declared.Start, settings.Calendars[declared.Calendar]
	moved, err := d.tx.BusinessDate(project, name)
	if moved != nil {
		b.MovedBy, b.MovedAt = moved.Actor, timeOf(moved.Updated)
		b.date, err = calendar.ParseDate(moved.Date)
	}
	b.Date = b.date.String()
	return b, err
}

func (d desk) moveDate(project, name string, to calendar.Date, actor string) error {
	return models.Put(d.tx, &models.BusinessDate{Project: project, Name: name, Date: to.String(), Actor: actor, Updated: d.instant()})
}

// advanceDate moves a business date on, but only from the run's own date, so
// that neither a retry nor a second run can move it twice.
func (e entry) advanceDate() (*api.Outcome, error) {
	b, err := e.businessDate(e.run.Project, e.task.AdvanceDate)
	if err != nil {
		return nil, err
	}
	backfilled, err := e.backfilled()
	if err != nil {
		return nil, err
	}
	moves := b.date == e.date() && !e.run.Trial && !backfilled
	if moves {
		if b.date, err = b.days.Move(b.date, 1); err != nil {
			return nil, mistake{err}
		}
		err = e.moveDate(e.run.Project, b.Name, b.date, runActor(e.run.ID))
	}
	return success(pipeline.Values{"date": pipeline.TextValue(b.date.String()), "moved": pipeline.BoolValue(moves)}), err
}

// BusinessDates lists where a project's named dates stand.
func (s *Service) BusinessDates(ctx context.Context, project string) ([]api.BusinessDate, error) {
	d := s.read(ctx)
	settings, err := d.settingsOf(project)
	if err != nil {
		return nil, err
	}
	dates := []api.BusinessDate{}
	for _, name := range derive.Keys(settings.BusinessDates) {
		b, err := d.businessDate(project, name)
		if err != nil {
			return nil, err
		}
		dates = append(dates, b.BusinessDate)
	}
	return dates, nil
}

// SetBusinessDate moves a named date to any day of its calendar.
func (s *Service) SetBusinessDate(ctx context.Context, actor, project, name string, to calendar.Date) (api.BusinessDate, error) {
	var b businessDate
	err := s.write(ctx, func(d desk) (err error) {
		switch b, err = d.businessDate(project, name); {
		case err != nil:
			return err
		case to.IsZero():
			return api.Invalid("give the date to set, such as 2027-03-01")
		case !b.days.Contains(to):
			return api.Invalid("%s is not a day of calendar %q", to, b.Calendar)
		}
		if err := d.moveDate(project, name, to, actor); err != nil {
			return err
		}
		b, err = d.businessDate(project, name)
		return err
	})
	return b.BusinessDate, err
}
