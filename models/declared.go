package models

import (
	"slices"

	"github.com/tideway-dev/tideway/internal/builds"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// DeclaredUse is a dataset that a published task uses by its definition, itself or in a pipeline that it calls.
type DeclaredUse struct {
	Project         string `gorm:"primaryKey"`
	Pipeline        string `gorm:"primaryKey"`
	Position        int    `gorm:"primaryKey;autoIncrement:false"`
	Task            string
	Access          lineage.Access
	Name, Namespace string
	LastPart        string
	// Sample is what the task would do to the dataset on some date.
	Sample *builds.Build `gorm:"serializer:json"`
}

// The further accesses of a declared use.
const (
	// Guarded is that of a check which fails on a broken rule.
	Guarded lineage.Access = "guard"
	// Called is that of a call, whose pipeline stands in the place of a dataset.
	Called lineage.Access = "call"
)

// Job names the published task.
func (u DeclaredUse) Job() lineage.Job {
	return lineage.Job{Project: u.Project, Pipeline: u.Pipeline, Task: u.Task}
}

// Dataset names what it uses.
func (u DeclaredUse) Dataset() lineage.Dataset {
	return lineage.Dataset{Namespace: u.Namespace, Name: u.Name}
}

// DeclaredUses lists the declared uses of a dataset that have some accesses.
func (tx *Tx) DeclaredUses(d lineage.Dataset, accesses ...lineage.Access) ([]DeclaredUse, error) {
	query := ofDataset(tx.db, d).Where("last_part = ? AND access IN ?", lineage.LastPart(d.Name), accesses)
	return all[DeclaredUse](query.Order("project, pipeline, position"))
}

// DeclaredUsesOfEach is DeclaredUses for many datasets.
func (tx *Tx) DeclaredUsesOfEach(datasets []lineage.Dataset, accesses ...lineage.Access) (map[lineage.Dataset][]DeclaredUse, error) {
	found := map[lineage.Dataset][]DeclaredUse{}
	for batch := range slices.Chunk(datasets, batchSize) {
		names, wanted := namesOf(batch)
		query := tx.db.Where("last_part IN ? AND access IN ? AND name IN ?", derive.Each(names, lineage.LastPart), accesses, names)
		uses, err := all[DeclaredUse](query.Order("project, pipeline, position"))
		if err != nil {
			return nil, err
		}
		for _, use := range uses {
			if wanted[use.Dataset()] {
				found[use.Dataset()] = append(found[use.Dataset()], use)
			}
		}
	}
	return found, nil
}

// DeclaredDatasets lists the datasets that published tasks name, and whose names have a last part.
func (tx *Tx) DeclaredDatasets(lastPart string) ([]lineage.Dataset, error) {
	query := tx.db.Model(&DeclaredUse{}).Distinct("name", "namespace").Where("last_part = ? AND access <> ?", lastPart, Called)
	return all[lineage.Dataset](query.Order("name, namespace"))
}

// IsNamespaceDeclared reports whether a published task names any dataset in a namespace.
func (tx *Tx) IsNamespaceDeclared(namespace string) (bool, error) {
	uses, err := all[DeclaredUse](tx.db.Where("namespace = ?", namespace).Limit(1))
	return len(uses) > 0, err
}

// DeclaredUsesOf lists those of one pipeline.
func (tx *Tx) DeclaredUsesOf(project, pipeline string) ([]DeclaredUse, error) {
	return all[DeclaredUse](tx.db.Where("project = ? AND pipeline = ?", project, pipeline).Order("position"))
}

// EveryDeclaredUse lists them all.
func (tx *Tx) EveryDeclaredUse() ([]DeclaredUse, error) {
	return all[DeclaredUse](tx.db.Order("project, pipeline, position"))
}

// DeclaredSource says what a pipeline's declared uses were read from. With no pipeline, it has the project's revision.
type DeclaredSource struct {
	Project  string `gorm:"primaryKey"`
	Pipeline string `gorm:"primaryKey"`
	Source   string
}

// DeclaredSources lists those of a project.
func (tx *Tx) DeclaredSources(project string) ([]DeclaredSource, error) {
	return all[DeclaredSource](tx.db.Where("project = ?", project))
}

// UndeclaredProjects lists the projects that have changed since their declared uses were read.
func (tx *Tx) UndeclaredProjects() (names []string, err error) {
	const current = "SELECT 1 FROM declared_sources WHERE pipeline = '' AND project = projects.name AND source = CAST(revision AS TEXT)"
	err = tx.db.Model(&Project{}).Where("NOT EXISTS ("+current+")").Pluck("name", &names).Error
	return names, err
}

// SetDeclaredUses replaces a pipeline's declared uses. With an empty source, it only removes them.
func (tx *Tx) SetDeclaredUses(source DeclaredSource, uses []DeclaredUse) error {
	const ofPipeline = "project = ? AND pipeline = ?"
	if err := remove[DeclaredUse](tx.db.Where(ofPipeline, source.Project, source.Pipeline)); err != nil {
		return err
	}
	if source.Source == "" {
		return remove[DeclaredSource](tx.db.Where(ofPipeline, source.Project, source.Pipeline))
	}
	if err := PutAll(tx, uses); err != nil {
		return err
	}
	return Put(tx, &source)
}

// OutdateDeclaredUses has the pipelines that name a table read again, since a run has shown what that name means.
func (tx *Tx) OutdateDeclaredUses(table lineage.Dataset, unlessNamedSo bool) error {
	query := tx.db.Model(&DeclaredUse{}).Distinct("project", "pipeline").Where("last_part = ?", lineage.LastPart(table.Name))
	if unlessNamedSo {
		query = query.Where("name = ? AND namespace <> ? AND namespace LIKE 'sqlite:/projects/%'", table.Name, table.Namespace)
	}
	users, err := all[DeclaredUse](query)
	if err != nil {
		return err
	}
	for _, user := range users {
		outdated := tx.db.Model(&DeclaredSource{}).Where("project = ? AND pipeline IN ?", user.Project, []string{"", user.Pipeline})
		if err := outdated.Update("source", "outdated").Error; err != nil {
			return err
		}
	}
	return nil
}
