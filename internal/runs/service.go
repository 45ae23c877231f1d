// Package runs is the state machine of runs: their tasks and attempts, pools, waits,
// commands, workers, deadlines and retention. The interpreter reaches it
// through [Control], and a worker through [Service.Server].
package runs

import (
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/notify"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/txn"
)

// Options are the parts and settings of a Service.
type Options struct {
	DB       *txn.DB
	Engine   txn.Engine
	Logger   *slog.Logger
	Projects *projects.Service
	Notify   *notify.Service

	Blobs files.Blobs
	Logs  files.Logs
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
	// Keys are the server's, from which those that workers seal with are derived.
	Keys []string
	// URL is where people reach the server, for the links in alerts.
	URL string
	// Retention is how long an ended run is kept; 0 is for ever.
	Retention time.Duration
	// WorkerTimeout is how long an attempt waits for its worker to return.
	WorkerTimeout time.Duration
	// MaxRuns is how many runs may be live before a request to start another is turned away; 0 is any number.
	MaxRuns int
	// HistoryLimit is how many events a run gathers before it continues as new.
	HistoryLimit int
	// Tap, if set, sees each piece of each task's log as it is stored.
	Tap func(ref api.Ref, offset int64, data []byte)
}

// Service starts, steers and describes runs.
type Service struct {
	// SlotWaits holds how long each attempt that this server granted had waited.
	SlotWaits prometheus.Histogram

	o        Options
	db       *txn.DB
	engine   txn.Engine
	log      *slog.Logger
	projects *projects.Service
	notify   *notify.Service

	hooks     Hooks
	manifests *lru.Cache[string, map[string]bool] // the digests in each
	changed   txn.Gatherer[string]                // topics
	wakes     txn.Gatherer[api.Ref]
}

// New makes a Service.
func New(o Options) (*Service, error) {
	s := &Service{o: o, db: o.DB, engine: o.Engine, log: o.Logger, projects: o.Projects, notify: o.Notify}
	s.SlotWaits = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "tideway_slot_wait_seconds",
		Help:    "How long ready tasks waited for a slot: of a worker, of a pool, or under a limit of their run.",
		Buckets: []float64{0.1, 1, 10, 60, 600, 3600},
	})
	var err error
	s.manifests, err = lru.New[string, map[string]bool](64)
	return s, err
}
