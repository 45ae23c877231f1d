package catalog

import (
	"context"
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

// timeline tells how one dataset stands, date by date.
type timeline struct {
	s       *Service
	stored  *Record
	dataset lineage.Dataset
	owner   string

	producers []*producer
	// Something is due from the earliest date for which a producer has run until the latest or, if one is online, until today.
	ran    models.DateSpan
	online bool
}

func (s *Service) newTimeline(stored *Record, dataset lineage.Dataset, owner string) (*timeline, error) {
	producers, err := s.producersOf(stored, dataset, lineage.Job{Project: owner})
	if err != nil {
		return nil, err
	}
	t := &timeline{s: s, stored: stored, dataset: dataset, owner: owner, producers: producers}
	for _, p := range producers {
		t.ran = t.ran.With(p.dates(stored))
		if row := stored.PipelineRow(p.task); row != nil && row.Online && stored.Schedule(p.task) != nil {
			t.online = true
		}
	}
	return t, stored.Err()
}

// states gives the state of each date from first to last that has one, and of the dates of some flagged builds.
func (t *timeline) states(first, last string, flagged []*builds.Build) (map[string]api.DateState, error) {
	states := map[string]api.DateState{}
	set := func(date string, state api.DataState, detail, run string) {
		states[date] = api.DateState{Date: date, State: state, Detail: detail, Run: run}
	}
	written, err := t.stored.tx.Rows.DatesOn(models.SideOf(t.dataset, lineage.Written), first)
	if err != nil {
		return nil, err
	}
	var lastWritten string
	for _, date := range written {
		lastWritten = max(lastWritten, date)
		if date <= last {
			set(date, api.DataReady, "", "")
		}
	}
	for _, tick := range slices.Backward(t.lacking(first, last)) {
		detail := describeTicks([]builds.Tick{tick}, tick.Date)
		stillDue := models.Instant(tick.Tick) > t.stored.tx.Instant() && tick.Progress == builds.Missed && tick.Date >= lastWritten
		switch written := states[tick.Date].State != ""; {
		case tick.Progress == builds.Underway || stillDue && written && tick.SubDaily:
			set(tick.Date, api.DataBuilding, detail, tick.Run)
		case !stillDue || written:
			states[tick.Date] = api.DateState{Date: tick.Date, State: api.DataMissing, Detail: detail, Run: tick.Run, Lacks: tick.Blocker}
		}
	}
	for _, b := range flagged {
		if states[b.Date].State == api.DataBuilding || !slices.Contains(t.stored.State.Holding(b), t.dataset) {
			continue
		}
		cause, mend := DescribeStale(b)
		if isRejected(b, t.dataset) {
			set(b.Date, api.DataRejected, cause+"; "+mend, b.Rejected.Run)
		} else if isStale(b) && states[b.Date].State != api.DataRejected {
			set(b.Date, api.DataStale, cause+"; "+mend, b.Run)
		}
	}
	return states, t.stored.Err()
}

// lacking lists the ticks that were due on some dates, and at which the producers have not passed.
func (t *timeline) lacking(first, last string) []builds.Tick {
	until := t.ran.Last
	if t.online {
		until = max(until, calendar.DateOf(t.stored.tx.Now).String())
	}
	first, last = max(first, t.ran.First), min(last, until)
	if t.ran.Last == "" || first > last {
		return nil
	}
	return t.s.lackingOf(t.stored, t.producers, t.owner, first, last)
}

// wrongOn lists the builds of a dataset whose rows are wrong.
func (r *Record) wrongOn(dataset lineage.Dataset) []*builds.Build {
	return r.Decode(r.tx.Rows.FlaggedOn(models.SideOf(dataset, lineage.Written), dates.Range{}))
}

// recentDates tells how a dataset stands on the days up to its producers' latest run, or up to today if
// one is online and that is recent, and on any earlier day that is wrong.
func (s *Service) recentDates(tx txn.Tx, dataset lineage.Dataset) ([]api.DateState, error) {
	stored := s.NewRecord(tx)
	t, err := s.newTimeline(stored, dataset, stored.ownerOf(dataset))
	if err != nil || t.ran.Last == "" {
		return nil, err
	}
	last := dayOf(t.ran.Last)
	first := last.AddDays(1 - recentDays)
	if today := calendar.DateOf(tx.Now); t.online && today.Compare(last) > 0 && today.Sub(last) < recentDays {
		last = today
	}
	states, err := t.states(first.String(), last.String(), stored.wrongOn(dataset))
	list := derive.Each(derive.Keys(states), func(date string) api.DateState { return states[date] })
	slices.Reverse(list)
	return list, err
}

// DatasetOn tells how a dataset stands for one date.
func (s *Service) DatasetOn(ctx context.Context, name, date string) (api.DateState, error) {
	day, err := calendar.ParseDate(date)
	if err != nil {
		return api.DateState{}, api.Invalid("%v", err)
	}
	if err := s.CatchUp(ctx); err != nil {
		return api.DateState{}, err
	}
	stored := s.NewRecord(s.db.Read(ctx))
	node, err := s.Resolve(stored.tx, api.DatasetQuery{Dataset: name})
	if err != nil {
		return api.DateState{}, err
	}
	t, err := s.newTimeline(stored, node.Dataset, stored.ownerOf(node.Dataset))
	if err != nil {
		return api.DateState{}, err
	}
	date = day.String()
	states, err := t.states(date, date, stored.wrongOn(node.Dataset))
	if err != nil {
		return api.DateState{}, err
	}
	state, due := states[date]
	if !due {
		return state, api.NotFound("nothing was due or written in %s for %s", node.Dataset.Label(), date)
	}
	for _, b := range stored.writtenFor(node.Dataset, date) {
		if state.State == api.DataReady && !b.Job.Outside() {
			state.Run = b.Run
		}
	}
	return state, stored.Err()
}
