package models

import (
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Secret is a project's or, with no project, a shared one.
type Secret struct {
	Project string `gorm:"primaryKey"`
	Name    string `gorm:"primaryKey"`
	Sealed  string
	Actor   string
	Updated Instant
}

// Secret finds a secret, or gives nil.
func (tx *Tx) Secret(project, name string) (*Secret, error) {
	return optional[Secret](tx.db.Where("project = ? AND name = ?", project, name))
}

// Secrets lists a project's secrets.
func (tx *Tx) Secrets(project string) ([]Secret, error) {
	return all[Secret](tx.db.Where("project = ?", project).Order("name"))
}

// DeleteSecret removes a secret.
func (tx *Tx) DeleteSecret(project, name string) error {
	return remove[Secret](tx.db.Where("project = ? AND name = ?", project, name))
}

// Reseal replaces every sealed value, in secrets and in tasks' outputs, and counts them.
func (tx *Tx) Reseal(reseal func(string) (string, error)) (int, error) {
	secrets, err := all[Secret](tx.db)
	if err != nil {
		return 0, err
	}
	for _, secret := range secrets {
		sealed, err := reseal(secret.Sealed)
		if err != nil {
			return 0, err
		}
		row := tx.db.Model(&Secret{}).Where("project = ? AND name = ?", secret.Project, secret.Name)
		if err := row.Update("sealed", sealed).Error; err != nil {
			return 0, err
		}
	}
	if err := tx.resealKeyCheck(reseal); err != nil {
		return 0, err
	}
	tasks, err := all[TaskRun](tx.db.Select("run_id", "name", "item", "secrets").Where("secrets <> ''"))
	if err != nil {
		return 0, err
	}
	for _, task := range tasks {
		sealed, err := reseal(task.Secrets)
		if err != nil {
			return 0, err
		}
		row := tx.db.Model(&TaskRun{}).Where("run_id = ? AND name = ? AND item = ?", task.RunID, task.Name, task.Item)
		if err := row.Update("secrets", sealed).Error; err != nil {
			return 0, err
		}
	}
	return len(secrets) + len(tasks), nil
}

// SharedObject is something of the server's that projects can be granted.
type SharedObject struct {
	Kind api.Kind `gorm:"primaryKey"`
	Name string   `gorm:"primaryKey"`
	// Settings hold just this object; for a secret or a worker group, nothing.
	Settings pipeline.Settings `gorm:"serializer:json"`
}

// SharedObjects lists the shared objects like an example's kind and name.
func (tx *Tx) SharedObjects(kind api.Kind, name string) ([]SharedObject, error) {
	return all[SharedObject](tx.db.Where(&SharedObject{Kind: kind, Name: name}).Order("kind, name"))
}

// GrantedObjects lists the shared objects that a project may use.
func (tx *Tx) GrantedObjects(project string) ([]SharedObject, error) {
	return all[SharedObject](tx.db.Where("(kind, name) IN (SELECT kind, name FROM grants WHERE project = ?)", project))
}

// Grant lets a project use a shared object, or call and wait for another project's pipelines.
type Grant struct {
	Project string   `gorm:"primaryKey"`
	Kind    api.Kind `gorm:"primaryKey"`
	Name    string   `gorm:"primaryKey"`
}

// Grants lists the grants like an example.
func (tx *Tx) Grants(like Grant) ([]Grant, error) {
	return all[Grant](tx.db.Where(&like).Order("project"))
}

// Delete removes the rows like an example, which must not be empty.
func Delete[Row Member | SharedObject | Grant](tx *Tx, like Row) error {
	return remove[Row](tx.db.Where(&like))
}
