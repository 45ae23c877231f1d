package runs

import (
	"context"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// businessDate is where a named date stands, and the days that it moves along.
type businessDate struct {
	api.BusinessDate
	date calendar.Date
	days calendar.Calendar
}

func (s *Service) businessDate(tx txn.Tx, project, name string) (b businessDate, err error) {
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return b, err
	}
	declared, ok := settings.BusinessDates[name]
	if !ok {
		return b, api.NotFound(
			"project %q has no business date %q%s",
			project,
			name,
			pipeline.Suggest(name, derive.Keys(settings.BusinessDates)),
		)
	}
	b.Name, b.Calendar, b.date, b.days = name, declared.Calendar, declared.Start, settings.Calendars[declared.Calendar]
	moved, err := tx.Rows.BusinessDate(project, name)
	if moved != nil {
		b.MovedBy, b.MovedAt = moved.Actor, txn.TimeOf(moved.Updated)
		b.date, err = calendar.ParseDate(moved.Date)
	}
	b.Date = b.date.String()
	return b, err
}

func (s *Service) moveDate(tx txn.Tx, project, name string, to calendar.Date, actor string) error {
	return models.Put(tx.Rows, &models.BusinessDate{Project: project, Name: name, Date: to.String(), Actor: actor, Updated: tx.Instant()})
}

// advanceDate moves a business date on, but only from the run's own date, so
// that neither a retry nor a second run can move it twice.
func (t Task) advanceDate() (*api.Outcome, error) {
	b, err := t.s.businessDate(t.Tx, t.Run.Row.Project, t.Def.AdvanceDate)
	if err != nil {
		return nil, err
	}
	backfilled, err := t.Run.backfilled()
	if err != nil {
		return nil, err
	}
	moves := b.date == t.Run.date() && !t.Run.Row.Debug && !backfilled
	if moves {
		if b.date, err = b.days.Move(b.date, 1); err != nil {
			return nil, userError{err}
		}
		err = t.s.moveDate(t.Tx, t.Run.Row.Project, b.Name, b.date, RunActor(t.Run.Row.ID))
	}
	return success(pipeline.Values{"date": pipeline.TextValue(b.date.String()), "moved": pipeline.BoolValue(moves)}), err
}

// BusinessDates lists where a project's named dates stand.
func (s *Service) BusinessDates(ctx context.Context, project string) ([]api.BusinessDate, error) {
	tx := s.db.Read(ctx)
	settings, err := s.projects.Settings(tx, project)
	if err != nil {
		return nil, err
	}
	dates := []api.BusinessDate{}
	for _, name := range derive.Keys(settings.BusinessDates) {
		b, err := s.businessDate(tx, project, name)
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
	err := s.db.Write(ctx, func(tx txn.Tx) (err error) {
		b, err = s.businessDate(tx, project, name)
		switch {
		case err != nil:
			return err
		case to.IsZero():
			return api.Invalid("give the date to set, such as 2027-03-01")
		case !b.days.Contains(to):
			return api.Invalid("%s is not a day of calendar %q", to, b.Calendar)
		}
		if err := s.moveDate(tx, project, name, to, actor); err != nil {
			return err
		}
		b, err = s.businessDate(tx, project, name)
		return err
	})
	return b.BusinessDate, err
}
