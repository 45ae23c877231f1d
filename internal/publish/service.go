// Package publish changes what projects hold: applies, edits, drafts, rollbacks,
// uploads, imports and shared objects. It also deletes the stored files that nothing uses.
package publish

import (
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/schedules"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB        *txn.DB
	Projects  *projects.Service
	Runs      *runs.Service
	Schedules *schedules.Service
	Catalog   *catalog.Service

	Blobs files.Blobs
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
	// Retention is how long an ended run is kept, which sets how often unused files are looked for.
	Retention time.Duration
}

// Service publishes projects and describes what they hold.
type Service struct {
	o         Options
	db        *txn.DB
	projects  *projects.Service
	runs      *runs.Service
	schedules *schedules.Service
	catalog   *catalog.Service
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{o: o, db: o.DB, projects: o.Projects, runs: o.Runs, schedules: o.Schedules, catalog: o.Catalog}
}
