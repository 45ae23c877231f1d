package models

import (
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// LineageJob says where a job's present edges come from.
type LineageJob struct {
	Debug     bool   `gorm:"primaryKey;column:trial"`
	Project   string `gorm:"primaryKey"`
	Pipeline  string `gorm:"primaryKey"`
	Task      string `gorm:"primaryKey"`
	Series    string `gorm:"primaryKey"`
	VersionID int64
	RunID     string
	Revised   Instant  // when that run first reported
	Gaps      []string `gorm:"serializer:json"`
	GapKind   lineage.GapKind
	Audience  ProjectSet `gorm:"serializer:json"` // the projects that wait for it
}

// Job names the job.
func (j *LineageJob) Job() lineage.Job {
	return lineage.Job{Project: j.Project, Pipeline: j.Pipeline, Task: j.Task, Series: j.Series}
}

// Gap says what is not known of the job's lineage.
func (j *LineageJob) Gap() lineage.Gap {
	return lineage.Gap{Job: j.Job(), Kind: j.GapKind, Reasons: j.Gaps}
}

// LineageEdge is an edge, and the time for which it held.
type LineageEdge struct {
	ID           int64
	Debug        bool         `gorm:"column:trial"`
	Edge         lineage.Edge `gorm:"embedded"`
	Since, Until Instant
}

// Scope chooses one of the two lineage graphs. Debug runs have their own, so that they never change production's.
type Scope int

// The scopes.
const (
	Production Scope = iota
	Debug
)

// ScopeOf gives Debug if debug is set, and Production otherwise.
func ScopeOf(debug bool) Scope {
	if debug {
		return Debug
	}
	return Production
}

// Scope is the graph that the run's lineage goes into.
func (r *Run) Scope() Scope { return ScopeOf(r.Debug) }

// Lineage reads one of the lineage graphs: production's, or that of debug runs.
type Lineage struct {
	tx    *Tx
	Scope Scope
	// AsOf reads the edges that held at an earlier time.
	AsOf Instant
	// First and Last add the edges that held when their jobs ran for those dates.
	First, Last string
}

// Lineage gives a graph as it is now.
func (tx *Tx) Lineage(scope Scope) Lineage { return Lineage{tx: tx, Scope: scope} }

func (l Lineage) debug() bool { return l.Scope == Debug }

// rows selects the rows of this scope. SQLite would rather use an index on trial = ? than a better one.
func (l Lineage) rows() *gorm.DB { return l.tx.db.Where("trial <> ?", !l.debug()) }

// ofEverySeries selects the rows of a job's task.
func ofEverySeries(query *gorm.DB, job lineage.Job) *gorm.DB {
	return query.Where("project = ? AND pipeline = ? AND task = ?", job.Project, job.Pipeline, job.Task)
}

func ofJob(query *gorm.DB, job lineage.Job) *gorm.DB {
	return ofEverySeries(query, job).Where("series = ?", job.Series)
}

// Job finds a job, or gives an unsaved one.
func (l Lineage) Job(job lineage.Job) (*LineageJob, error) {
	row, err := optional[LineageJob](ofJob(l.rows(), job))
	if row == nil {
		row = &LineageJob{Debug: l.debug(), Project: job.Project, Pipeline: job.Pipeline, Task: job.Task, Series: job.Series}
	}
	return row, err
}

// Jobs lists a project's jobs, or one pipeline's.
func (l Lineage) Jobs(project, pipeline string) ([]LineageJob, error) {
	return all[LineageJob](l.rows().Where(&LineageJob{Project: project, Pipeline: pipeline}))
}

// JobsWithGaps lists the jobs whose lineage is not wholly known.
func (l Lineage) JobsWithGaps() ([]LineageJob, error) {
	return all[LineageJob](l.rows().Where("gaps IS NOT NULL").Order("project, pipeline, task"))
}

// EndJob ends a job's edges, and forgets it. Its task's checks go with its last series.
func (l Lineage) EndJob(job lineage.Job, now Instant) error {
	if err := ofJob(l.rows(), job).Model(&LineageEdge{}).Where("until = 0").Update("until", now).Error; err != nil {
		return err
	}
	if err := remove[LineageJob](ofJob(l.rows(), job)); err != nil {
		return err
	}
	other, err := optional[LineageJob](ofEverySeries(l.rows(), job))
	if other != nil || err != nil {
		return err
	}
	return remove[DatasetCheck](ofEverySeries(l.rows(), job))
}

func namesOf(datasets []lineage.Dataset) (names []string, wanted map[lineage.Dataset]bool) {
	wanted = make(map[lineage.Dataset]bool, len(datasets))
	for _, d := range datasets {
		names, wanted[d] = append(names, d.Name), true
	}
	return lineage.Distinct(names), wanted
}

// RevisableEdges lists a job's present edges, and those that its latest revision ended.
// Given datasets, it may leave out the edges that touch none.
func (l Lineage) RevisableEdges(job *LineageJob, near []lineage.Dataset) ([]LineageEdge, error) {
	query := ofJob(l.rows(), job.Job()).Where("until IN ?", []Instant{0, job.Revised})
	if names, _ := namesOf(near); len(names) > 0 && len(names) < 400 {
		query = query.Where("to_name IN ? OR to_name = '' AND from_name IN ?", names, names)
	}
	return all[LineageEdge](query)
}

func (l Lineage) edges() *gorm.DB {
	query := l.rows().Table("lineage_edges e")
	switch {
	case l.AsOf != 0:
		return query.Where("since <= ? AND (until = 0 OR until > ?)", l.AsOf, l.AsOf)
	case l.First != "":
		return query.Where(`until = 0 OR EXISTS (SELECT 1 FROM builds b
			WHERE b.project = e.project AND b.pipeline = e.pipeline AND b.task = e.task AND b.series = e.series
			AND b.date BETWEEN ? AND ? AND b.ended >= e.since AND b.ended < e.until)`, l.First, l.Last)
	}
	return query.Where("until = 0")
}

// scanEdges reads edges of any role or, more quickly, only those between tables.
func scanEdges(query *gorm.DB, anyRole bool) ([]lineage.Edge, error) {
	const columns = "project, pipeline, task, series, from_namespace, from_name, to_namespace, to_name"
	e := &lineage.Edge{Role: lineage.RoleTable}
	fields := []any{&e.Job.Project, &e.Job.Pipeline, &e.Job.Task, &e.Job.Series, &e.From.Namespace, &e.From.Name, &e.To.Namespace, &e.To.Name}
	if !anyRole {
		return scan(query.Where("role = 'table'"), columns, e, fields...)
	}
	fields = append(fields, &e.From.Column, &e.To.Column, (*string)(&e.Role), &e.Expression)
	return scan(query, columns+", from_column, to_column, role, expression", e, fields...)
}

// Edges is the graph as a [lineage.Source].
func (l Lineage) Edges(d lineage.Direction, datasets []lineage.Dataset, columns bool) ([]lineage.Edge, error) {
	end := map[lineage.Direction]string{lineage.Upstream: "to_name", lineage.Downstream: "from_name"}[d]
	if columns {
		end = "role <> 'table' AND " + end
	}
	names, wanted := namesOf(datasets)
	edges, err := inBatches(names, func(names []string) ([]lineage.Edge, error) {
		return scanEdges(l.edges().Where(end+" IN ?", names), columns)
	})
	return slices.DeleteFunc(edges, func(e lineage.Edge) bool {
		near, _ := d.Ends(e)
		return !wanted[near.Dataset]
	}), err
}

// JobEdges lists all of a job's edges.
func (l Lineage) JobEdges(job lineage.Job) ([]lineage.Edge, error) {
	return scanEdges(ofJob(l.edges(), job), true)
}

// TableEdgesOf lists some jobs' edges between tables.
func (l Lineage) TableEdgesOf(jobs []lineage.Job) (edges []lineage.Edge, err error) {
	wanted, pipelines := map[lineage.Job]bool{}, map[string][]string{}
	for _, job := range jobs {
		wanted[job], pipelines[job.Project] = true, append(pipelines[job.Project], job.Pipeline)
	}
	for project, names := range pipelines {
		more, err := inBatches(lineage.Distinct(names), func(names []string) ([]lineage.Edge, error) {
			return scanEdges(l.edges().Where("project = ? AND pipeline IN ?", project, names), false)
		})
		if err != nil {
			return nil, err
		}
		edges = append(edges, slices.DeleteFunc(more, func(e lineage.Edge) bool { return !wanted[e.Job] })...)
	}
	return edges, nil
}
