// Package catalog is the stored lineage and the state of the data: it records what attempts and
// other tools report, answers questions about it, starts pipelines on updates, and exports events.
package catalog

import (
	"log/slog"
	"sync"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/notify"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB       *txn.DB
	Engine   txn.Engine
	Logger   *slog.Logger
	Projects *projects.Service
	Notify   *notify.Service
	Runs     *runs.Service

	// URL is where people reach the server, for the links in alerts.
	URL string
	// OpenLineage, if set, is where the lineage of each attempt is sent.
	OpenLineage openlineage.Sink
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
}

// Service records and queries lineage.
type Service struct {
	o        Options
	db       *txn.DB
	engine   txn.Engine
	log      *slog.Logger
	projects *projects.Service
	notify   *notify.Service
	runs     *runs.Service

	recording recording
	exporting exporting
	declaring sync.Mutex // so that one reading of the definitions serves all who wait for it
}

// New makes a Service.
func New(o Options) *Service {
	s := &Service{o: o, db: o.DB, engine: o.Engine, log: o.Logger, projects: o.Projects, notify: o.Notify, runs: o.Runs}
	s.recording.again = map[string]bool{}
	s.recording.slots = make(chan struct{}, recordedAtOnce)
	return s
}
