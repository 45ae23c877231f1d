// Package projects reads what a project has: its definitions, settings, secrets, grants and trust.
package projects

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB *txn.DB

	Blobs files.Blobs
	// Keys open sealed secrets, and the first seals them.
	Keys []string
	// Secret finds the value of a secret that the database lacks.
	Secret func(name string) (string, bool)
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
}

// Service reads what projects have. It caches decoded versions and settings.
type Service struct {
	db             *txn.DB
	blobs          files.Blobs
	secretVariable func(name string) (string, bool)
	taskTypes      activities.Registry

	keys        keyring
	definitions *lru.Cache[int64, *Definition]
	settings    *lru.Cache[projectRevision, pipeline.Settings]
}

// New makes a Service.
func New(o Options) (*Service, error) {
	keys, err := newKeyring(o.Keys)
	if err != nil {
		return nil, err
	}
	definitions, err := lru.New[int64, *Definition](4096)
	if err != nil {
		return nil, err
	}
	settings, err := lru.New[projectRevision, pipeline.Settings](256)
	if err != nil {
		return nil, err
	}
	s := &Service{
		db: o.DB, blobs: o.Blobs, secretVariable: o.Secret, taskTypes: o.TaskTypes,
		keys: keys, definitions: definitions, settings: settings,
	}
	o.DB.OnLostCommit(s.ForgetCached)
	return s, nil
}

// ForgetCached empties the caches, after rows were rewritten or a commit was lost.
func (s *Service) ForgetCached() {
	s.definitions.Purge()
	s.settings.Purge()
}
