package models

import (
	"slices"

	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// LineageJob says where a job's present edges come from.
type LineageJob struct {
	Trial     bool   `gorm:"primaryKey"`
	Project   string `gorm:"primaryKey"`
	Pipeline  string `gorm:"primaryKey"`
	Task      string `gorm:"primaryKey"`
	VersionID int64
	RunID     string
	Revised   Instant    // when that run first reported
	Gaps      []string   `gorm:"serializer:json"`
	Audience  ProjectSet `gorm:"serializer:json"` // the projects that wait for it
}

// Job names it.
func (j *LineageJob) Job() lineage.Job {
	return lineage.Job{Project: j.Project, Pipeline: j.Pipeline, Task: j.Task}
}

// LineageEdge is an edge, and the time for which it held.
type LineageEdge struct {
	ID           int64
	Trial        bool
	Edge         lineage.Edge `gorm:"embedded"`
	Since, Until Instant
}

// Atlas reads one of the lineage graphs: production's, or that of debug runs.
type Atlas struct {
	tx    *Tx
	Trial bool
	// AsOf reads the edges that held at an earlier time.
	AsOf Instant
	// First and Last add the edges that held when their tables were written for those dates.
	First, Last string
}

// Atlas gives a graph as it is now.
func (tx *Tx) Atlas(trial bool) Atlas { return Atlas{tx: tx, Trial: trial} }

// rows selects the graph's own. SQLite would rather use an index on trial = ? than a better one.
func (a Atlas) rows() *gorm.DB { return a.tx.db.Where("trial <> ?", !a.Trial) }

func ofJob(query *gorm.DB, job lineage.Job) *gorm.DB {
	return query.Where("project = ? AND pipeline = ? AND task = ?", job.Project, job.Pipeline, job.Task)
}

// Job finds a job, or gives an unsaved one.
func (a Atlas) Job(job lineage.Job) (*LineageJob, error) {
	row, err := optional[LineageJob](ofJob(a.rows(), job))
	if row == nil {
		row = &LineageJob{Trial: a.Trial, Project: job.Project, Pipeline: job.Pipeline, Task: job.Task}
	}
	return row, err
}

// Jobs lists a project's jobs, or one pipeline's.
func (a Atlas) Jobs(project, pipeline string) ([]LineageJob, error) {
	return all[LineageJob](a.rows().Where(&LineageJob{Project: project, Pipeline: pipeline}))
}

// JobsWithGaps lists the jobs whose lineage is not wholly known.
func (a Atlas) JobsWithGaps() ([]LineageJob, error) {
	return all[LineageJob](a.rows().Where("gaps IS NOT NULL").Order("project, pipeline, task"))
}

// EndJob ends a job's edges, and forgets it and its checks.
func (a Atlas) EndJob(job lineage.Job, now Instant) error {
	if err := ofJob(a.rows(), job).Model(&LineageEdge{}).Where("until = 0").Update("until", now).Error; err != nil {
		return err
	}
	if err := remove[DatasetCheck](ofJob(a.rows(), job)); err != nil {
		return err
	}
	return remove[LineageJob](ofJob(a.rows(), job))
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
func (a Atlas) RevisableEdges(job *LineageJob, near []lineage.Dataset) ([]LineageEdge, error) {
	query := ofJob(a.rows(), job.Job()).Where("until IN ?", []Instant{0, job.Revised})
	if names, _ := namesOf(near); len(names) > 0 && len(names) < 400 {
		query = query.Where("to_name IN ? OR to_name = '' AND from_name IN ?", names, names)
	}
	return all[LineageEdge](query)
}

func (a Atlas) edges() *gorm.DB {
	query := a.rows().Table("lineage_edges e")
	switch {
	case a.AsOf != 0:
		return query.Where("since <= ? AND (until = 0 OR until > ?)", a.AsOf, a.AsOf)
	case a.First != "":
		return query.Where(`until = 0 OR EXISTS (SELECT 1 FROM dataset_writes w
			WHERE w.name = e.to_name AND w.namespace = e.to_namespace AND w.date BETWEEN ? AND ?
			AND w.project = e.project AND w.pipeline = e.pipeline AND w.task = e.task AND w.ended >= e.since AND w.ended < e.until)`, a.First, a.Last)
	}
	return query.Where("until = 0")
}

// scanEdges reads edges of any role or, more quickly, only those between tables.
func scanEdges(query *gorm.DB, anyRole bool) ([]lineage.Edge, error) {
	const columns = "project, pipeline, task, from_namespace, from_name, to_namespace, to_name"
	e := &lineage.Edge{Role: lineage.RoleTable}
	fields := []any{&e.Job.Project, &e.Job.Pipeline, &e.Job.Task, &e.From.Namespace, &e.From.Name, &e.To.Namespace, &e.To.Name}
	if !anyRole {
		return scan(query.Where("role = 'table'"), columns, e, fields...)
	}
	return scan(
		query,
		columns+", from_column, to_column, role, expression",
		e,
		append(fields, &e.From.Column, &e.To.Column, (*string)(&e.Role), &e.Expression)...)
}

// Edges is the graph as a [lineage.Source].
func (a Atlas) Edges(d lineage.Direction, datasets []lineage.Dataset, columns bool) ([]lineage.Edge, error) {
	end := map[lineage.Direction]string{lineage.Upstream: "to_name", lineage.Downstream: "from_name"}[d]
	if columns {
		end = "role <> 'table' AND " + end
	}
	names, wanted := namesOf(datasets)
	edges, err := inBatches(names, func(names []string) ([]lineage.Edge, error) {
		return scanEdges(a.edges().Where(end+" IN ?", names), columns)
	})
	return slices.DeleteFunc(edges, func(e lineage.Edge) bool {
		near, _ := d.Ends(e)
		return !wanted[near.Dataset]
	}), err
}

// TableEdges lists every edge between tables.
func (a Atlas) TableEdges() ([]lineage.Edge, error) {
	return scanEdges(a.edges(), false)
}

// JobEdges lists all of a job's edges.
func (a Atlas) JobEdges(job lineage.Job) ([]lineage.Edge, error) {
	return scanEdges(ofJob(a.edges(), job), true)
}

// TableEdgesOf lists some jobs' edges between tables.
func (a Atlas) TableEdgesOf(jobs []lineage.Job) (edges []lineage.Edge, err error) {
	wanted, pipelines := map[lineage.Job]bool{}, map[string][]string{}
	for _, job := range jobs {
		wanted[job], pipelines[job.Project] = true, append(pipelines[job.Project], job.Pipeline)
	}
	for project, names := range pipelines {
		more, err := inBatches(lineage.Distinct(names), func(names []string) ([]lineage.Edge, error) {
			return scanEdges(a.edges().Where("project = ? AND pipeline IN ?", project, names), false)
		})
		if err != nil {
			return nil, err
		}
		edges = append(edges, slices.DeleteFunc(more, func(e lineage.Edge) bool { return !wanted[e.Job] })...)
	}
	return edges, nil
}
