package runs

import (
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// clocks holds the schedules of versions by their ids, so that a list works each out once.
type clocks map[int64]*calendar.Schedule

// scheduleOf gives the schedule of a run's version, or nil if it has none or that cannot be found.
func (s *Service) scheduleOf(tx txn.Tx, run *models.Run, known clocks) *calendar.Schedule {
	if schedule, ok := known[run.VersionID]; ok {
		return schedule
	}
	known[run.VersionID] = nil
	def, err := s.projects.Definition(tx, run.VersionID)
	if err != nil || def.Schedule == nil {
		return nil
	}
	clock, _, err := s.projects.Clock(tx, run.Project, def)
	if err != nil {
		return nil
	}
	known[run.VersionID] = clock.Schedule
	return clock.Schedule
}

// tickOf gives a run's clock time if its date has several ticks, and otherwise "".
func tickOf(run *models.Run, schedule *calendar.Schedule) string {
	date, err := calendar.ParseDate(run.Date)
	if err != nil || schedule == nil || !schedule.SeveralOn(date) {
		return ""
	}
	return strings.TrimSuffix(run.Time.Time().In(ZoneOf(run)).Format(time.TimeOnly), ":00")
}
