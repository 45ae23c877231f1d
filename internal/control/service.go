// Package control is what a Tideway server does: it publishes pipelines, starts
// and steers runs, and keeps the books for the workflows and the workers.
//
// The database is a full checkpoint of every run. Each change is committed
// first and passed on to Temporal afterwards; a reconciler passes on whatever a
// crash cut off.
package control

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/alert"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/openlineage"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/models"
)

// Options are the parts and settings of a service.
type Options struct {
	Store    *models.Store
	Temporal Engine
	Blobs    files.Blobs
	Logs     files.Logs
	// Keys open sealed secrets, and the first seals them.
	Keys []string
	// Secret finds the value of a secret that the database lacks.
	Secret func(name string) (string, bool)
	Mail   alert.SMTP
	// URL is where people reach the server, for the links in alerts.
	URL string
	// Retention is how long an ended run is kept, and AuditRetention an entry of the audit trail; 0 is for ever.
	Retention, AuditRetention time.Duration
	// WorkerPatience is how long an attempt waits for its worker to return. Default: 2 minutes.
	WorkerPatience time.Duration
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

// Service carries out what users, workflows and workers ask.
type Service struct {
	o       Options
	kinds   []pipeline.Kind
	keys    keyring
	started time.Time
	member  membership

	definitions *lru.Cache[int64, *definition]
	projects    *lru.Cache[projectRevision, pipeline.Settings]
	manifests   *lru.Cache[string, map[string]bool] // the digests in each

	bells     bells
	stirred   stirred
	recording recording
	probes    singleflight.Group
	errands   errands
}

// New makes a service. It does nothing by itself until [Service.Reconcile].
func New(o Options) (*Service, error) {
	o.WorkerPatience = cmp.Or(o.WorkerPatience, 2*time.Minute)
	o.HistoryLimit = cmp.Or(o.HistoryLimit, 4000)
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Secret == nil {
		o.Secret = func(string) (string, bool) { return "", false }
	}
	keys, keyErr := newKeyring(o.Keys)
	manifests, manifestsErr := lru.New[string, map[string]bool](64)
	definitions, definitionsErr := lru.New[int64, *definition](4096)
	projects, projectsErr := lru.New[projectRevision, pipeline.Settings](256)
	if err := errors.Join(keyErr, manifestsErr, definitionsErr, projectsErr); err != nil {
		return nil, err
	}
	s := &Service{o: o, kinds: activities.Kinds(), keys: keys, manifests: manifests, started: o.Now(), definitions: definitions, projects: projects}
	s.recording.again, s.recording.turns = map[string]bool{}, make(chan struct{}, recordedAtOnce)
	s.errands.open(o.Logger)
	return s, nil
}

// Close ends the service's background work.
func (s *Service) Close() { s.errands.close() }

// desk is the service at work on the database, at one instant.
type desk struct {
	*Service
	tx  *models.Tx
	now time.Time
}

func (s *Service) read(ctx context.Context) desk { return desk{s, s.o.Store.Read(ctx), s.o.Now()} }

// write runs change in a transaction that no other write comes into.
func (s *Service) write(ctx context.Context, change func(desk) error) error {
	err := s.o.Store.Write(ctx, func(tx *models.Tx) error { return change(desk{s, tx, s.o.Now()}) })
	if err != nil && api.StatusOf(err) == 0 && ctx.Err() == nil {
		// The caches may have seen rows of a commit that was lost.
		s.definitions.Purge()
		s.projects.Purge()
	}
	return err
}

// try runs a part of a write, and undoes it if it fails, so that a caller who
// carries on after a refusal commits no half of a change. What can never be stored is a refusal too.
func (d desk) try(change func() error) error {
	err := d.tx.Try(change)
	if models.Permanent(err) {
		d.o.Logger.Error("a change cannot be stored", "error", err)
		return api.Invalid("it cannot be stored: %s", firstLine(err))
	}
	return err
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return phrase.Clip(line, 500)
}

func (d desk) instant() models.Instant { return models.At(d.now) }

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
