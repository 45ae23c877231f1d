package runs

import (
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/phrase"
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

// summarize says what tells a run from the others of its pipeline and date.
func summarize(run *models.Run, schedule *calendar.Schedule) string {
	const longestValue, longest = 40, 200
	var parts []string
	date, err := calendar.ParseDate(run.Date)
	if err == nil && schedule != nil && schedule.SeveralOn(date) {
		parts = append(parts, strings.TrimSuffix(run.Time.Time().In(ZoneOf(run)).Format(time.TimeOnly), ":00"))
	}
	if run.Partial {
		parts = append(parts, "partial")
	}
	if run.Launch.DryRun {
		parts = append(parts, "dry run")
	} else if run.Launch.Debug {
		parts = append(parts, "debug")
	}
	given := run.Launch.Params.Shown()
	for _, name := range derive.Keys(given) {
		if !given[name].IsNull() {
			parts = append(parts, name+"="+phrase.Clip(given[name].String(), longestValue))
		}
	}
	return phrase.Clip(strings.Join(parts, ", "), longest)
}
