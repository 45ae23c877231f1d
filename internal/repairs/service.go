// Package repairs plans which tasks to rerun after bad data, and reruns them in order.
package repairs

import (
	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts of a Service.
type Options struct {
	DB       *txn.DB
	Engine   txn.Engine
	Projects *projects.Service
	Runs     *runs.Service
	Catalog  *catalog.Service
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
}

// Service plans and advances repairs.
type Service struct {
	db       *txn.DB
	engine   txn.Engine
	projects *projects.Service
	runs     *runs.Service
	catalog  *catalog.Service

	taskTypes activities.Registry
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{db: o.DB, engine: o.Engine, projects: o.Projects, runs: o.Runs, catalog: o.Catalog, taskTypes: o.TaskTypes}
}
