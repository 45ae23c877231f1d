package models

import (
	"cmp"
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// A range overlaps those of its own column, or of none, by their dates, and all of any other column. Each branch is one seek.
const (
	onSide       = "SELECT build_id FROM build_uses WHERE side = $1 AND day >= $2 AND "
	inBounds     = " AND until > $3 AND since < $4"
	usesOfColumn = onSide + "date_column = 0" + inBounds +
		" UNION ALL " + onSide + "date_column = $5" + inBounds +
		" UNION ALL " + onSide + "date_column > 0 AND date_column < $5" +
		" UNION ALL " + onSide + "date_column > $5"
	usesOfAnyColumn = onSide + "date_column = 0" + inBounds + " UNION ALL " + onSide + "date_column > 0" + inBounds
)

// shortBodies leaves out the body of a build of many tables, which a question about each of them would read again.
const shortBodies = "id, CASE WHEN octet_length(body) < 4096 THEN body END"

func usesIn(side Side, rows dates.Range, since string) (query string, args []any) {
	bounds := rows.Bounds()
	args = []any{int64(side), int64(dates.Days(since, "").From), int64(bounds.From), int64(bounds.To)}
	if rows.Column == "" {
		return usesOfAnyColumn, args
	}
	return usesOfColumn, append(args, digest(rows.Column))
}

func (tx *Tx) queryBuilds(query string, args ...any) ([]StoredBuild, error) {
	b := &StoredBuild{}
	return scanSQL(tx, query, args, b, &b.ID, &b.Body)
}

const ofJobSQL = " FROM builds WHERE project = $1 AND pipeline = $2 AND task = $3 AND series = $4"

func jobArgs(job lineage.Job, more ...any) []any {
	return append([]any{job.Project, job.Pipeline, job.Task, job.Series}, more...)
}

// BuildsOn lists the builds of a side, from some date on, whose ranges may overlap one.
func (tx *Tx) BuildsOn(side Side, rows dates.Range, since string) ([]StoredBuild, error) {
	uses, args := usesIn(side, rows, since)
	// A join spares the temporary table that IN would make.
	found, err := tx.queryBuilds("SELECT "+shortBodies+" FROM ("+uses+") uses CROSS JOIN builds WHERE id = build_id", args...)
	slices.SortFunc(found, func(a, b StoredBuild) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(found, func(a, b StoredBuild) bool { return a.ID == b.ID }), err
}

// DoubtfulWriters lists a writer of a range, if there is one, that is flagged, has changed since one time,
// or has ended in another run since another.
func (tx *Tx) DoubtfulWriters(side Side, rows dates.Range, changed, ended builds.Instant, ownRun string) ([]StoredBuild, error) {
	uses, args := usesIn(side, rows, "")
	doubtful := "flagged OR changed > $6 OR ended > $7 AND root_id <> $8"
	if rows.Column == "" {
		doubtful = "flagged OR changed > $5 OR ended > $6 AND root_id <> $7"
	}
	query := "SELECT id, body FROM builds WHERE id IN (" + uses + ") AND (" + doubtful + ") LIMIT 1"
	return tx.queryBuilds(query, append(args, int64(changed), int64(ended), ownRun)...)
}

// BuildByID lists the build with an id, if there is one.
func (tx *Tx) BuildByID(id int64) ([]StoredBuild, error) {
	return tx.queryBuilds("SELECT id, body FROM builds WHERE id = $1", id)
}

// BuildsOfJob lists a job's builds on some dates.
func (tx *Tx) BuildsOfJob(job lineage.Job, first, last string) ([]StoredBuild, error) {
	return storedBuilds(ofJob(tx.db, job).Where("date BETWEEN ? AND ?", first, last))
}

// SoundDates lists the dates of those of them that are not flagged, and had ended by some time.
func (tx *Tx) SoundDates(job lineage.Job, first, last string, by Instant) ([]string, error) {
	var date string
	// The sum keeps the database from walking the index of all jobs' ends.
	const query = "SELECT date" + ofJobSQL + " AND date BETWEEN $5 AND $6 AND NOT flagged AND ended + 0 <= $7"
	return scanSQL(tx, query, jobArgs(job, first, last, int64(by)), &date, &date)
}

// BuildsLike lists the builds that one may be a repeat of.
func (tx *Tx) BuildsLike(b *builds.Build) ([]StoredBuild, error) {
	query := ofJob(tx.db, b.Job).Where("date = ?", b.Date)
	if b.Item > 0 || b.Node != "" || b.Job.Outside() { // there may be thousands of others
		query = query.Where("part = ?", b.Part)
	}
	return storedBuilds(query)
}

// LatestBuilds lists some of a job's builds on the last date, up to one, on which it has any.
func (tx *Tx) LatestBuilds(job lineage.Job, until string, limit int) ([]StoredBuild, error) {
	latest := ofJob(tx.db.Table("builds"), job).Select("max(date)").Where("date <= ?", until)
	row := &StoredBuild{}
	return scan(ofJob(tx.db.Table("builds"), job).Where("date = (?)", latest).Limit(limit), shortBodies, row, &row.ID, &row.Body)
}

// LastEndedBuild lists the one of a job's builds that ended last, whatever its date.
func (tx *Tx) LastEndedBuild(job lineage.Job) ([]StoredBuild, error) {
	// The sum keeps the database from walking the index of all jobs' ends.
	return storedBuilds(ofJob(tx.db, job).Order("ended + 0 DESC").Limit(1))
}

// LatestBuildsOn lists a job's builds of a side, on the last date on which it has any.
func (tx *Tx) LatestBuildsOn(job lineage.Job, side Side) ([]StoredBuild, error) {
	ofSide := func() *gorm.DB {
		return ofJob(tx.db.Table("build_uses CROSS JOIN builds"), job).Where("side = ? AND id = build_id", int64(side))
	}
	row := &StoredBuild{}
	return scan(ofSide().Where("day = (?)", ofSide().Select("max(day)")), "id, body", row, &row.ID, &row.Body)
}

// DateSpan is the earliest and the latest of some dates. Both are empty if there are none.
type DateSpan struct{ First, Last string }

// With spans the dates of both.
func (s DateSpan) With(other DateSpan) DateSpan {
	return DateSpan{min(cmp.Or(s.First, other.First), cmp.Or(other.First, s.First)), max(s.Last, other.Last)}
}

// BuildDates spans the dates for which a job has builds.
func (tx *Tx) BuildDates(job lineage.Job) (span DateSpan, err error) {
	// Asked apart, each is one seek.
	const query = "SELECT coalesce((SELECT min(date)" + ofJobSQL + "), ''), coalesce((SELECT max(date)" + ofJobSQL + "), '')"
	_, err = scanSQL(tx, query, jobArgs(job), &span, &span.First, &span.Last)
	return span, err
}

// DatesOn lists the dates, from some date on, for which a side has builds. It reads none of them.
func (tx *Tx) DatesOn(side Side, since string) ([]string, error) {
	var day dates.Point
	args := []any{int64(side), int64(dates.Days(since, "").From)}
	days, err := scanSQL(tx, "SELECT day FROM build_uses WHERE side = $1 AND day >= $2", args, &day, (*int64)(&day))
	slices.Sort(days)
	return derive.Each(slices.Compact(days), dates.Point.Date), err
}

// LastBuiltDate is the date of the build that ended last, or nothing.
func (tx *Tx) LastBuiltDate() (date string, err error) {
	err = tx.db.Table("builds").Select("date").Order("ended DESC").Limit(1).Scan(&date).Error
	return date, err
}

// BuildsOfRun lists the builds of a run that no other called, and of the runs that it called.
func (tx *Tx) BuildsOfRun(rootID string) ([]StoredBuild, error) {
	return tx.queryBuilds("SELECT id, body FROM builds WHERE root_id = $1", rootID)
}

// BuildsEndedSince lists the builds that ended after a time.
func (tx *Tx) BuildsEndedSince(at builds.Instant, limit int) ([]StoredBuild, error) {
	return storedBuilds(tx.db.Where("ended > ?", at).Order("ended").Limit(limit))
}

// FlaggedBuilds lists the builds on some dates whose rows are wrong.
func (tx *Tx) FlaggedBuilds(first, last string) ([]StoredBuild, error) {
	return storedBuilds(tx.db.Where("flagged AND date BETWEEN ? AND ?", first, last).Order("date"))
}

// UnspreadBuilds lists the earliest builds whose readers have yet to be judged.
func (tx *Tx) UnspreadBuilds(limit int) ([]StoredBuild, error) {
	return storedBuilds(tx.db.Where("unspread").Order("date").Limit(limit))
}

// FlaggedOn is BuildsOn for the builds whose rows are wrong.
func (tx *Tx) FlaggedOn(side Side, rows dates.Range) ([]StoredBuild, error) {
	uses, args := usesIn(side, rows, "")
	return tx.queryBuilds("SELECT id, body FROM builds WHERE id IN ("+uses+") AND flagged", args...)
}
