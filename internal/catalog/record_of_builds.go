package catalog

import (
	"errors"
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// The ends of all dates.
const firstDate, lastDate = "0000-00-00", "9999-99-99"

// Record is the stored builds as a [builds.Record]. It reads each once. As with its JobLookup, the caller checks Err at the end.
type Record struct {
	*JobLookup
	State builds.State

	byID    map[int64]*builds.Build
	answers map[question][]*builds.Build
	unbuilt map[models.Side][]*builds.Build
	// added counts the unbuilt ones, whose ids are negative.
	added int64
	// sharedRuns, if set, has the runs for all its tick readers.
	sharedRuns *JobLookup
	// ahead has what the caller has read already of some datasets.
	ahead map[lineage.Dataset]*datasetFacts
	// spans and due have what runDates and dueTicks have worked out.
	spans map[int64]models.DateSpan
	due   map[timetable][]calendar.Tick
}

type question struct {
	side   models.Side
	column string
	bounds dates.Span
	since  string
}

// NewRecord gives the builds as a transaction sees them.
func (s *Service) NewRecord(tx txn.Tx) *Record { return newRecordOf(s.NewJobLookup(tx, "", "")) }

func newRecordOf(lookup *JobLookup) *Record {
	r := &Record{
		JobLookup: lookup,
		byID:      map[int64]*builds.Build{},
		answers:   map[question][]*builds.Build{},
		unbuilt:   map[models.Side][]*builds.Build{},
		spans:     map[int64]models.DateSpan{},
		due:       map[timetable][]calendar.Tick{},
	}
	r.State = builds.State{Record: r}
	return r
}

// shareRuns has a question about many datasets read each pipeline's runs once. The lookup must cover every date that is asked about.
func (r *Record) shareRuns(runs *JobLookup) {
	runs.pipelines, runs.schedules = r.pipelines, r.schedules
	r.sharedRuns = runs
}

// runDates gives the earliest and the latest date for which a pipeline has a counted run.
func (r *Record) runDates(pipelineID int64) models.DateSpan {
	span, read := r.spans[pipelineID]
	if !read {
		first, firstErr := r.tx.Rows.FirstRunDate(pipelineID)
		last, lastErr := r.tx.Rows.LastRunDate(pipelineID)
		r.keepError(errors.Join(firstErr, lastErr))
		span = models.DateSpan{First: first, Last: last}
		r.spans[pipelineID] = span
	}
	return span
}

// Decode turns the answer to a query into builds.
func (r *Record) Decode(stored []models.StoredBuild, err error) []*builds.Build {
	r.keepError(err)
	found := make([]*builds.Build, 0, len(stored))
	for _, row := range stored {
		b := r.byID[row.ID]
		if b == nil && row.Body == nil {
			found = append(found, r.Decode(r.tx.Rows.BuildByID(row.ID))...)
			continue
		}
		if b == nil {
			b, err = row.Decode()
			if err != nil {
				r.keepError(err)
				continue
			}
			r.byID[row.ID] = b
		}
		found = append(found, b)
	}
	return found
}

func (r *Record) on(side models.Side, rows dates.Range, since string) []*builds.Build {
	bounds := rows.Bounds()
	if bounds.From != dates.Earliest && bounds.To != dates.Latest {
		since = "" // it leaves out few, and would make another question of the same range
	}
	q := question{side, rows.Column, bounds, since}
	found, asked := r.answers[q]
	if !asked {
		found = r.Decode(r.tx.Rows.BuildsOn(side, rows, since))
		r.answers[q] = found
	}
	return append(slices.Clip(found), r.unbuilt[side]...)
}

// Writers implements [builds.Record].
func (r *Record) Writers(dataset lineage.Dataset, rows dates.Range, since string) []*builds.Build {
	return r.on(models.SideOf(dataset, lineage.Written), rows, since)
}

// Readers implements [builds.Record].
func (r *Record) Readers(dataset lineage.Dataset, rows dates.Range, since string) []*builds.Build {
	return r.on(models.SideOf(dataset, lineage.Read), rows, since)
}

// Followers implements [builds.Record].
func (r *Record) Followers(b *builds.Build) []*builds.Build {
	return slices.DeleteFunc(slices.Clone(r.on(models.FollowersOf(b.ID), dates.Range{}, "")), func(other *builds.Build) bool {
		return !slices.Contains(other.After, b.ID)
	})
}

// Build implements [builds.Record].
func (r *Record) Build(id int64) *builds.Build {
	if r.byID[id] == nil {
		r.Decode(r.tx.Rows.BuildByID(id))
	}
	return r.byID[id]
}

// AddUnbuilt has the record find a task that is yet to succeed, as if it had. Nothing is stored.
func (r *Record) AddUnbuilt(b *builds.Build) {
	r.added++
	b.ID = -r.added
	r.byID[b.ID] = b.Expect()
	var sides []models.Side
	for _, use := range models.UsesOf(b) {
		sides = append(sides, models.Side(use.Side))
	}
	for _, side := range lineage.Distinct(sides) {
		r.unbuilt[side] = append(r.unbuilt[side], b)
	}
}

// put stores a build, in the place of an older one if that is not nil.
func (r *Record) put(b, older *builds.Build) {
	r.keepError(r.tx.Rows.PutBuild(b, older))
	r.byID[b.ID] = b
	clear(r.answers)
}

// writtenFor lists the builds that wrote a dataset for a date.
func (r *Record) writtenFor(dataset lineage.Dataset, date string) []*builds.Build {
	return slices.DeleteFunc(slices.Clone(r.Writers(dataset, dates.Range{}, date)), func(b *builds.Build) bool {
		return b.Date != date || !b.Writes(dataset)
	})
}

// Flagged lists the builds whose rows are wrong.
func (r *Record) Flagged() []*builds.Build {
	return r.Decode(r.tx.Rows.FlaggedBuilds(firstDate, lastDate))
}
