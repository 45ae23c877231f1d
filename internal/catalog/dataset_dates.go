package catalog

import (
	"cmp"
	"slices"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// recentDays is how many days a dataset's state is shown for.
const recentDays = 14

// recentDates tells how a dataset stands on the days up to its producers' latest run, and on any earlier day that is wrong.
func (s *Service) recentDates(tx txn.Tx, dataset lineage.Dataset) ([]api.DateState, error) {
	stored := s.NewRecord(tx)
	first, last, err := s.recentSpan(stored, dataset)
	if err != nil || first.IsZero() {
		return nil, err
	}
	states := map[string]api.DateState{}
	set := func(date string, state api.DataState, detail string) {
		states[date] = api.DateState{Date: date, State: state, Detail: detail}
	}
	var lastWritten string
	for _, b := range stored.Writers(dataset, dates.Range{}, first.String()) {
		if b.Date >= first.String() && b.Writes(dataset) {
			set(b.Date, api.DataReady, "")
			lastWritten = max(lastWritten, b.Date)
		}
	}
	lacking, err := s.lackingOn(stored, dataset, first, last)
	if err != nil {
		return nil, err
	}
	for _, tick := range slices.Backward(lacking) {
		detail := describeTicks([]builds.Tick{tick}, tick.Date)
		stillDue := models.Instant(tick.Tick) > tx.Instant() && tick.Progress == builds.Missed && tick.Date >= lastWritten
		switch written := states[tick.Date].State != ""; {
		case tick.Progress == builds.Underway || stillDue && written && tick.SubDaily:
			set(tick.Date, api.DataBuilding, detail)
		case !stillDue || written:
			set(tick.Date, api.DataMissing, detail)
		}
	}
	for _, b := range stored.Decode(tx.Rows.FlaggedOn(models.SideOf(dataset, lineage.Written), dates.Range{})) {
		if states[b.Date].State == api.DataBuilding || !slices.Contains(stored.State.Holding(b), dataset) {
			continue
		}
		cause, mend := DescribeStale(b)
		if b.Rejected != nil && b.Rejected.Dataset == dataset {
			set(b.Date, api.DataRejected, cause+"; "+mend)
		} else if (b.Stale != nil || b.Undone != nil) && states[b.Date].State != api.DataRejected {
			set(b.Date, api.DataStale, cause+"; "+mend)
		}
	}
	list := derive.Each(derive.Keys(states), func(date string) api.DateState { return states[date] })
	slices.Reverse(list)
	return list, stored.Err()
}

// recentSpan ends at the latest date for which a producer has run or, if one is online and that is recent, today.
// It is zero for a dataset whose producers have never run.
func (s *Service) recentSpan(stored *Record, dataset lineage.Dataset) (first, last calendar.Date, err error) {
	producers, err := s.producersOf(stored, dataset, lineage.Job{Project: stored.ownerOf(dataset)})
	if err != nil {
		return first, last, err
	}
	var earliest, latest string
	online := false
	for _, p := range producers {
		began := p.firstDate(stored)
		earliest = min(cmp.Or(earliest, began), cmp.Or(began, earliest))
		for _, b := range stored.Decode(stored.tx.Rows.LatestBuilds(p.jobs[0], lastDate, 1)) {
			latest = max(latest, b.Date)
		}
		if row := stored.PipelineRow(p.task); row != nil {
			date, err := stored.tx.Rows.LastRunDate(row.ID)
			if err != nil {
				return first, last, err
			}
			latest, online = max(latest, date), online || row.Online && stored.Schedule(p.task) != nil
		}
	}
	if latest == "" {
		return first, last, nil
	}
	last = dayOf(latest)
	first = dayOf(max(earliest, last.AddDays(1-recentDays).String()))
	if today := calendar.DateOf(stored.tx.Now); online && today.Compare(last) > 0 && today.Sub(last) < recentDays {
		last = today
	}
	return first, last, nil
}
