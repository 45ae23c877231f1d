package projects

import (
	"fmt"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// MergeShared gives the settings that some shared objects define together.
func MergeShared(objects []models.SharedObject) pipeline.Settings {
	var all pipeline.Settings
	for _, object := range objects {
		all = all.With(object.Settings)
	}
	return all
}

// WithGranted gives all the settings that a project may use: its own, over the shared objects that it is granted.
func (s *Service) WithGranted(tx txn.Tx, project string, own pipeline.Settings) (pipeline.Settings, error) {
	granted, err := tx.Rows.GrantedObjects(project)
	if err != nil {
		return pipeline.Settings{}, fmt.Errorf("read the grants of project %q: %w", project, err)
	}
	return WithSecretReferences(MergeShared(granted).With(own)), nil
}
