package models

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// ProjectSet names some projects. A nil one holds every project, and an empty one none.
type ProjectSet []string

// Has reports whether the set holds a project.
func (s ProjectSet) Has(project string) bool { return s == nil || slices.Contains(s, project) }

// Union holds the projects of either set.
func (s ProjectSet) Union(other ProjectSet) ProjectSet {
	if s == nil || other == nil {
		return nil
	}
	return append(ProjectSet{}, lineage.Distinct(slices.Concat(s, other))...)
}

// Intersection holds the projects of both sets.
func (s ProjectSet) Intersection(other ProjectSet) ProjectSet {
	if s == nil {
		return other
	}
	return slices.DeleteFunc(slices.Clone(s), func(project string) bool { return !other.Has(project) })
}

// Publisher is someone who published a pipeline, and owned other projects as they did.
// That grants the pipeline's writes of their datasets, which may be known only once it runs.
type Publisher struct {
	Project  string `gorm:"primaryKey"`
	Pipeline string `gorm:"primaryKey"`
	Actor    string
	Owns     ProjectSet `gorm:"serializer:json"`
	// Revoked are the projects that have revoked their grant since.
	Revoked []string `gorm:"serializer:json"`
}

// Publishers lists those of a project's pipelines, or of one.
func (tx *Tx) Publishers(project, pipeline string) ([]Publisher, error) {
	return all[Publisher](tx.db.Where(&Publisher{Project: project, Pipeline: pipeline}))
}

// ProjectsUsing lists the projects with a task that reads or writes a dataset.
func (l Lineage) ProjectsUsing(d lineage.Dataset) (projects []string, err error) {
	err = l.edges().Where("pipeline <> ''").
		Where("from_name = ? AND from_namespace = ? OR to_name = ? AND to_namespace = ?", d.Name, d.Namespace, d.Name, d.Namespace).
		Distinct().Pluck("project", &projects).Error
	return projects, err
}

// EndUngrantedWrites ends the edges by which tasks write a project's datasets without its grant.
func (tx *Tx) EndUngrantedWrites(owner string, now Instant) error {
	return tx.db.Exec(`UPDATE lineage_edges SET until = ?
		WHERE until = 0 AND NOT trial AND pipeline <> '' AND project <> ?
		AND (to_name, to_namespace) IN (SELECT name, namespace FROM datasets WHERE owner = ?)
		AND project NOT IN (SELECT project FROM grants WHERE kind IN ('project', 'datasets') AND name = ?)`, now, owner, owner, owner).Error
}
