// Package schedules makes runs for dates: at the ticks of a schedule, and in backfills.
package schedules

import (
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
}

// Service fires schedules and advances backfills.
type Service struct {
	db       *txn.DB
	engine   txn.Engine
	projects *projects.Service
	runs     *runs.Service
	lineage  Lineage
}

// New makes a Service.
func New(o Options) *Service {
	return &Service{db: o.DB, engine: o.Engine, projects: o.Projects, runs: o.Runs}
}
