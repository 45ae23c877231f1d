package lineage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Job is a task or, with no pipeline, a job of another tool, whose namespace is in Project.
type Job struct {
	Project  string `json:"project"`
	Pipeline string `json:"pipeline,omitempty"`
	Task     string `json:"task"`
	Series   string `json:"series,omitempty" doc:"The parameters that tell one call of its pipeline from another."`
}

// Outside reports whether another tool runs the job.
func (j Job) Outside() bool { return j.Pipeline == "" }

// Path is PROJECT/PIPELINE.
func (j Job) Path() string { return j.Project + "/" + j.Pipeline }

// Sibling is another task of the job's pipeline, in the same series.
func (j Job) Sibling(task string) Job { return Job{j.Project, j.Pipeline, task, j.Series} }

// Whole names the job's pipeline, as a job with no task and no series.
func (j Job) Whole() Job { return Job{Project: j.Project, Pipeline: j.Pipeline} }

// Bare is the job's task, in whatever series.
func (j Job) Bare() Job { return j.Whole().Sibling(j.Task) }

func (j Job) seriesNote() string {
	if j.Series == "" {
		return ""
	}
	return " (" + j.Series + ")"
}

func (j Job) String() string {
	if j.Outside() {
		return j.Project + ":" + j.Task
	}
	return j.Path() + ":" + j.Task + j.seriesNote()
}

// Phrase names the job in a sentence.
func (j Job) Phrase() string {
	if j.Outside() {
		return "job " + j.Task + " of " + j.Project
	}
	return "task " + j.Task + " of " + j.Path() + j.seriesNote()
}

// Compare orders jobs by name.
func (j Job) Compare(other Job) int {
	return cmp.Or(
		cmp.Compare(j.Project, other.Project), cmp.Compare(j.Pipeline, other.Pipeline),
		cmp.Compare(j.Task, other.Task), cmp.Compare(j.Series, other.Series),
	)
}

// AnyColumn stands for columns that are not known by name.
const AnyColumn = "*"

// Node is a dataset, or one of its columns, in lower case.
type Node struct {
	Dataset
	Column string `json:"column,omitempty"`
}

func (n Node) absent() bool { return n.Name == "" }

func (n Node) String() string { return strings.TrimSuffix(n.Dataset.String()+"."+n.Column, ".") }

// Label is what people call the table or column.
func (n Node) Label() string { return strings.TrimSuffix(n.Dataset.Label()+"."+n.Column, ".") }

// Compare orders nodes by name.
func (n Node) Compare(other Node) int {
	if n.Dataset != other.Dataset {
		return n.Dataset.Compare(other.Dataset)
	}
	return strings.Compare(n.Column, other.Column)
}

// Role is how one end of an edge bears on the other.
type Role string

// The roles. Besides these, a column may filter, join, group or sort a whole table.
const (
	// RoleTable joins two datasets. The edges of every other role are about columns.
	RoleTable Role = "table"
	// RoleCopy passes values on unchanged, and RoleValue computes from them.
	RoleCopy  Role = "copy"
	RoleValue Role = "value"
	// RoleRead is a column that is looked at, and written nowhere.
	RoleRead Role = "read"
	// RoleUnknown says that any column may be used.
	RoleUnknown Role = "unknown"
)

// Edge says that a job takes something into something else. From is absent
// where the job only writes, and To where it only reads.
type Edge struct {
	Job        Job    `json:"job" gorm:"embedded"`
	From       Node   `json:"from,omitzero" gorm:"embedded;embeddedPrefix:from_"`
	To         Node   `json:"to,omitzero" gorm:"embedded;embeddedPrefix:to_"`
	Role       Role   `json:"role"`
	Expression string `json:"expression,omitempty"`
}

// Key is the edge without its expression, which may hold the date of the run.
func (e Edge) Key() Edge {
	e.Expression = ""
	return e
}

// Reads reports whether the edge has a From.
func (e Edge) Reads() bool { return !e.From.absent() }

// Writes reports whether the edge has a To.
func (e Edge) Writes() bool { return !e.To.absent() }

// Indirect reports whether the edge decides which rows there are, and passes no values on.
func (e Edge) Indirect() bool { return e.Role != RoleTable && e.Writes() && e.To.Column == "" }

// Compare orders edges by their ends, and then by job, with the indirect ones last.
func (e Edge) Compare(other Edge) int {
	switch {
	case e.Indirect() && !other.Indirect():
		return +1
	case other.Indirect() && !e.Indirect():
		return -1
	case e.From != other.From:
		return e.From.Compare(other.From)
	case e.To != other.To:
		return e.To.Compare(other.To)
	}
	return cmp.Or(e.Job.Compare(other.Job), cmp.Compare(e.Role, other.Role))
}

// jobsOf lists the jobs of some edges, each once.
func jobsOf(edges []Edge) []Job {
	return Distinct(derive.Each(edges, func(e Edge) Job { return e.Job }))
}

func sortedJobs[Value any](byJob map[Job]Value) []Job {
	return slices.SortedFunc(maps.Keys(byJob), Job.Compare)
}
