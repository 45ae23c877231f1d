package lineage

import (
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/sqlparse/ranges"
)

// Record is what one attempt of a job did.
type Record struct {
	Job    Job     `json:"job"`
	Uses   []Use   `json:"uses,omitempty"`
	Edges  []Edge  `json:"edges,omitempty"`
	Checks []Check `json:"checks,omitempty"`
	Ranges Ranges  `json:"ranges,omitzero"`
	// Snapshots are the columns that tables had when it ended.
	Snapshots []SchemaSnapshot `json:"sights,omitempty"`
	// Removed lists the tables and columns that it dropped or renamed for good.
	Removed []Node `json:"removed,omitempty"`
	// Retyped lists the columns that it altered to a type.
	Retyped []Retype `json:"retyped,omitempty"`
	// Gaps say why there may be more.
	Gaps []string `json:"gaps,omitempty"`
}

// Retype is a column, and the type that it is given.
type Retype struct {
	Column Node   `json:"column"`
	Type   string `json:"type"`
}

// Access is a way to use a dataset.
type Access string

// The accesses. To create an empty table defines it, and produces no data.
const (
	Read    Access = "read"
	Written Access = "write"
	Defined Access = "define"
)

// Use is one dataset's part in an attempt.
type Use struct {
	Dataset Dataset `json:"dataset" gorm:"embedded"`
	Access  Access  `json:"access"`
	// Partitions are such as "dt=2027-03-01/region=eu".
	Partitions []string `json:"partitions,omitempty" gorm:"serializer:json"`
	Rows       *int64   `json:"rows,omitempty" gorm:"column:row_count"`
	Columns    []Field  `json:"columns,omitempty" gorm:"serializer:json"`
}

// SchemaSource is who says what a table's columns are. Each spells types in its own way.
type SchemaSource string

// The sources of a schema.
const (
	ByCatalogue SchemaSource = "catalogue"
	ByScript    SchemaSource = "script"
	ByEvent     SchemaSource = "event"
	// BeforeDrop is the catalogue, of a table that a job has since dropped.
	BeforeDrop SchemaSource = "before_drop"
)

// SchemaSnapshot is a table's columns at one time. With none, they are no longer known.
type SchemaSnapshot struct {
	Dataset Dataset      `json:"dataset"`
	Columns []Field      `json:"columns,omitempty"`
	Source  SchemaSource `json:"witness"`
	// Own says that the job itself made or altered the table.
	Own bool `json:"own,omitempty"`
	// Gone says that there is no such table any more, and View that it is a view.
	Gone bool `json:"gone,omitempty"`
	View bool `json:"view,omitempty"`
	// Definition and Parent are as in [Known]. Sources are what a view names, if the job read through it.
	Definition string     `json:"definition,omitempty"`
	Parent     *Partition `json:"parent,omitempty"`
	Sources    []Dataset  `json:"sources,omitempty"`
}

// Datasets lists those that were used in one of some ways.
func (r *Record) Datasets(accesses ...Access) []Dataset {
	var found set[Dataset]
	for _, use := range r.Uses {
		if slices.Contains(accesses, use.Access) {
			found.add(use.Dataset)
		}
	}
	return found.items
}

// recorder builds a record with nothing in it twice.
type recorder struct {
	Record
	uses      map[useKey]int
	edges     map[Edge]bool
	snapshots map[Dataset]int
	parts     set[partition]
	gaps      set[string]
	// declared is set if the task says what it writes, which explains a call of a procedure or a name that is not known.
	declared bool
	// stated are the datasets that the task or its hook has named, whatever their names look like.
	stated set[Dataset]
	// sql follows the rows of all its scripts.
	sql ranges.Job
	// refreshed are the materialized views that it fills from their own queries.
	refreshed set[Dataset]
}

type useKey struct {
	Dataset
	Access
}

type partition struct {
	useKey
	value string
}

func newRecorder(job Job) *recorder {
	return &recorder{Record: Record{Job: job}, uses: map[useKey]int{}, edges: map[Edge]bool{}, snapshots: map[Dataset]int{}}
}

func (r *recorder) use(d Dataset, access Access) *Use {
	i, ok := r.uses[useKey{d, access}]
	if !ok {
		i, r.uses[useKey{d, access}] = len(r.Uses), len(r.Uses)
		r.Uses = append(r.Uses, Use{Dataset: d, Access: access})
	}
	return &r.Uses[i]
}

// whole gives the dataset that a path is a part of, and notes folders such as dt=2027-03-01 as a partition.
func (r *recorder) whole(d Dataset, access Access) Dataset {
	at := locate(d)
	if at.partition != "" {
		r.parts.add(partition{useKey{at.dataset, access}, at.partition})
	}
	return at.dataset
}

func (r *recorder) used(d Dataset, access Access) bool {
	_, ok := r.uses[useKey{d, access}]
	return ok
}

const maxExpression = 1000

func (r *recorder) link(from, to Node, role Role, expression string) {
	from.Column, to.Column = strings.ToLower(from.Column), strings.ToLower(to.Column)
	e := Edge{Job: r.Job, From: from, To: to, Role: role}
	if r.edges[e] {
		return
	}
	r.edges[e] = true
	e.Expression = phrase.Clip(expression, maxExpression)
	r.Edges = append(r.Edges, e)
}

func (r *recorder) feed(from, to Dataset) {
	r.link(Node{Dataset: from}, Node{Dataset: to}, RoleTable, "")
}

// blend joins every source to every target, where nothing more exact is known.
func (r *recorder) blend(sources, targets []Dataset) {
	for _, from := range sources {
		if len(targets) == 0 {
			r.link(Node{from, AnyColumn}, Node{}, RoleUnknown, "")
		}
		for _, to := range targets {
			r.feed(from, to)
			r.link(Node{from, AnyColumn}, Node{to, AnyColumn}, RoleUnknown, "")
		}
	}
}

func (r *recorder) see(s SchemaSnapshot) {
	i, ok := r.snapshots[s.Dataset]
	if !ok {
		r.snapshots[s.Dataset], r.Snapshots = len(r.Snapshots), append(r.Snapshots, s)
		return
	}
	s.Own = s.Own || r.Snapshots[i].Own && !s.Gone
	r.Snapshots[i] = s
}

// finish gives each dataset an edge, even where nothing is at its other end.
func (r *recorder) finish() Record {
	for _, p := range r.parts.items {
		if use := r.use(p.Dataset, p.Access); unfilled(p.value) == "" {
			use.Partitions = append(use.Partitions, p.value)
		}
	}
	r.dropUnnamed()
	joined := map[useKey]bool{}
	for _, e := range r.Edges {
		if e.Role == RoleTable {
			joined[useKey{e.From.Dataset, Read}], joined[useKey{e.To.Dataset, Written}] = true, true
		}
	}
	for i, use := range r.Uses {
		if at, ok := r.snapshots[use.Dataset]; ok {
			r.Uses[i].Columns = r.Snapshots[at].Columns
		}
		switch {
		case joined[useKey{use.Dataset, use.Access}]:
		case use.Access == Read:
			r.feed(use.Dataset, Dataset{})
		case use.Access == Written:
			r.feed(Dataset{}, use.Dataset)
		}
	}
	r.Uses = slices.DeleteFunc(slices.Clone(r.Uses), func(u Use) bool { return u.Access == Defined && r.used(u.Dataset, Written) })
	r.Gaps = r.gaps.items
	return r.Record
}
