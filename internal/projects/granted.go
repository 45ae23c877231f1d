package projects

import (
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

func MergeShared(objects []models.SharedObject, err error) (all pipeline.Settings, _ error) {
	for _, o := range objects {
		all = all.With(o.Settings)
	}
	return all, err
}

// WithGranted is all that a project may use, given its own settings.
func (s *Service) WithGranted(tx txn.Tx, project string, own pipeline.Settings) (pipeline.Settings, error) {
	granted, err := MergeShared(tx.Rows.GrantedObjects(project))
	return WithSealedPasswords(granted.With(own)), err
}
