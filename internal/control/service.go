// Package control wires a server's packages together. It holds no rules of its own.
package control

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/cluster"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/notify"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/publish"
	"github.com/tideway-dev/tideway/internal/repairs"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/internal/schedules"
	"github.com/tideway-dev/tideway/internal/txn"
	"github.com/tideway-dev/tideway/models"
)

// Options are the parts and settings of a server.
type Options struct {
	Store    *models.Store
	Temporal txn.Engine
	Blobs    files.Blobs
	Logs     files.Logs
	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry
	// Keys open sealed secrets, and the first seals them.
	Keys []string
	// Secret finds the value of a secret that the database lacks.
	Secret func(name string) (string, bool)
	Mail   alert.SMTP
	// URL is where people reach the server, for the links in alerts.
	URL string
	// Retention is how long an ended run is kept, and AuditRetention an entry of the audit trail; 0 is for ever.
	Retention, AuditRetention time.Duration
	// WorkerTimeout is how long an attempt waits for its worker to return. Default: 2 minutes.
	WorkerTimeout time.Duration
	// MaxRuns is how many runs may be live before a request to start another is turned away; 0 is any number.
	MaxRuns int
	// HistoryLimit is how many events a run gathers before it continues as new. Default: 4,000.
	HistoryLimit int
	// OpenLineage, if set, is where the lineage of each attempt is sent.
	OpenLineage openlineage.Sink
	// Tap, if set, sees each piece of each task's log as it is stored.
	Tap func(ref api.Ref, offset int64, data []byte)
	// Now replaces the clock, where Temporal's is not the real one.
	Now    func() time.Time
	Logger *slog.Logger
}

// Service is a server's packages, from the lowest to the highest.
type Service struct {
	DB        *txn.DB
	Auth      *auth.Service
	Projects  *projects.Service
	Notify    *notify.Service
	Runs      *runs.Service
	Schedules *schedules.Service
	Catalog   *catalog.Service
	Repairs   *repairs.Service
	Publish   *publish.Service
	Cluster   *cluster.Service

	// TaskTypes are the types of task that run on workers.
	TaskTypes activities.Registry

	o Options
}

// New makes a service. It does nothing by itself until [Service.Reconcile].
func New(o Options) (s *Service, err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	db := txn.New(o.Store, o.Now, o.Logger)
	s = &Service{DB: db, TaskTypes: o.TaskTypes, o: o}
	s.Auth = auth.New(auth.Options{DB: db, Logger: o.Logger, AuditRetention: o.AuditRetention})
	s.Projects, err = projects.New(projects.Options{DB: db, Blobs: o.Blobs, Keys: o.Keys, Secret: o.Secret, TaskTypes: o.TaskTypes})
	if err != nil {
		return nil, err
	}
	s.Notify = notify.New(notify.Options{DB: db, Engine: o.Temporal, Projects: s.Projects, Logs: o.Logs, Mail: o.Mail})
	s.Runs, err = runs.New(runs.Options{
		DB: db, Engine: o.Temporal, Logger: o.Logger, Projects: s.Projects, Notify: s.Notify,
		Blobs: o.Blobs, Logs: o.Logs, TaskTypes: o.TaskTypes, Keys: o.Keys, URL: o.URL, Retention: o.Retention, MaxRuns: o.MaxRuns, Tap: o.Tap,
		WorkerTimeout: cmp.Or(o.WorkerTimeout, 2*time.Minute), HistoryLimit: cmp.Or(o.HistoryLimit, 4000),
	})
	if err != nil {
		return nil, err
	}
	s.Schedules = schedules.New(schedules.Options{DB: db, Engine: o.Temporal, Projects: s.Projects, Runs: s.Runs})
	s.Catalog = catalog.New(catalog.Options{
		DB: db, Engine: o.Temporal, Logger: o.Logger, Projects: s.Projects, Notify: s.Notify, Runs: s.Runs,
		URL: o.URL, OpenLineage: o.OpenLineage, TaskTypes: o.TaskTypes,
	})
	s.Repairs = repairs.New(repairs.Options{
		DB: db, Engine: o.Temporal, Projects: s.Projects, Runs: s.Runs, Catalog: s.Catalog, TaskTypes: o.TaskTypes,
	})
	s.Publish = publish.New(publish.Options{
		DB: db, Projects: s.Projects, Runs: s.Runs, Schedules: s.Schedules, Catalog: s.Catalog,
		Blobs: o.Blobs, TaskTypes: o.TaskTypes, Retention: o.Retention,
	})
	s.Cluster = cluster.New(cluster.Options{
		DB: db, Engine: o.Temporal, Logger: o.Logger, Projects: s.Projects, Runs: s.Runs, Schedules: s.Schedules,
		Catalog: s.Catalog, Repairs: s.Repairs, Publish: s.Publish, Blobs: o.Blobs,
	})
	s.Schedules.SetLineage(s.Catalog)
	s.Runs.SetHooks(runs.Hooks{
		Lineage:  s.Catalog,
		Ended:    []func(runs.Run) error{s.Schedules.RunEnded, s.Repairs.RunEnded, s.Catalog.RunEnded},
		Recorded: []func(runs.Run) error{s.Repairs.RunEnded},
		Reopened: []func(runs.Run) error{s.Schedules.RunReopened},
	})
	return s, nil
}

// Close ends the service's background work.
func (s *Service) Close() { s.DB.Background.Close() }
