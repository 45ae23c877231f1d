// Package cluster ties a server to its database: it checks the key, the storage and the engine,
// upgrades what an earlier release stored, and replaces workflows that are lost or out of date.
package cluster

import (
	"log/slog"

	"golang.org/x/sync/singleflight"

	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/publish"
	"github.com/tideway-dev/tideway/internal/repairs"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/schedules"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB        *txn.DB
	Engine    txn.Engine
	Logger    *slog.Logger
	Projects  *projects.Service
	Runs      *runs.Service
	Schedules *schedules.Service
	Catalog   *catalog.Service
	Repairs   *repairs.Service
	Publish   *publish.Service

	Blobs files.Blobs
}

// Service checks that one server's key, storage and engine are, and stay, those of its database.
type Service struct {
	db        *txn.DB
	engine    txn.Engine
	log       *slog.Logger
	projects  *projects.Service
	runs      *runs.Service
	schedules *schedules.Service
	catalog   *catalog.Service
	repairs   *repairs.Service
	publish   *publish.Service
	blobs     files.Blobs

	member membership
	probes singleflight.Group
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{
		db:        o.DB,
		engine:    o.Engine,
		log:       o.Logger,
		projects:  o.Projects,
		runs:      o.Runs,
		schedules: o.Schedules,
		catalog:   o.Catalog,
		repairs:   o.Repairs,
		publish:   o.Publish,
		blobs:     o.Blobs,
	}
}
