// Package projects reads what a project has: its definitions, settings, secrets, grants and trust.
package projects

import (
	"errors"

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

// Service answers for projects, from caches where it can.
type Service struct {
	o  Options
	db *txn.DB

	keys        keyring
	definitions *lru.Cache[int64, *Definition]
	settings    *lru.Cache[projectRevision, pipeline.Settings]
}

// New makes a Service.
func New(o Options) (*Service, error) {
	s := &Service{o: o, db: o.DB}
	var keysErr, definitionsErr, settingsErr error
	s.keys, keysErr = newKeyring(o.Keys)
	s.definitions, definitionsErr = lru.New[int64, *Definition](4096)
	s.settings, settingsErr = lru.New[projectRevision, pipeline.Settings](256)
	o.DB.OnLostCommit(s.ForgetCached)
	return s, errors.Join(keysErr, definitionsErr, settingsErr)
}
