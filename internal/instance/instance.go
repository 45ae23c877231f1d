// Package instance assembles a whole Tideway in one process: the database, the
// embedded engine, a worker and the HTTP server, on one data folder.
package instance

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/cluster"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/projects"
	"github.com/tideway-dev/tideway/internal/runs"
	"github.com/tideway-dev/tideway/models"
	"github.com/tideway-dev/tideway/server"
	"github.com/tideway-dev/tideway/worker"
)

// Options configure an instance.
type Options struct {
	// Dir is the data folder. Without one, nothing outlasts Close.
	Dir string
	// Listen is the address of the HTTP server.
	Listen string
	// TLSCert and TLSKey are the files that make it HTTPS.
	TLSCert, TLSKey string
	// Database, Cluster and Storage replace the data folder's database, engine and files.
	Database string
	Cluster  Cluster
	Storage  string
	// TakeOver makes this server's key, storage and namespace the database's, whatever it had.
	TakeOver bool
	OIDC     server.OIDC
	Proxies  []string
	Slots    int
	// Grace is how long a process has between TERM and KILL, and how long its background work may outlast it.
	Grace time.Duration
	// MaxLog is the most that the built-in worker keeps of an attempt's log; 0 is the default.
	MaxLog int64
	// Settings are those of the control service. Its parts are filled in here.
	Settings control.Options
	Version  string
	Logger   *slog.Logger
}

// Instance is a running Tideway.
type Instance struct {
	Control  *control.Service
	Temporal client.Client
	// Client reaches its REST API, as the administrator.
	Client *api.Client

	dir       string
	public    string
	namespace string
	logger    *slog.Logger
	tls       *tls.Config
	worker    *worker.Worker
	listener  net.Listener
	handler   http.Handler
	failed    chan error // tells why the server must stop
	closers   []func() error
}

// Start starts everything but the HTTP server, whose callers wait until [Instance.Serve].
func Start(ctx context.Context, o Options) (*Instance, error) {
	in := &Instance{failed: make(chan error, 3)}
	if err := in.start(ctx, o); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Instance) onClose(closer func() error) { in.closers = append(in.closers, closer) }

func (in *Instance) onStop(stop func()) { in.onClose(func() error { stop(); return nil }) }

func (in *Instance) path(name string) string { return filepath.Join(in.dir, name) }

func (in *Instance) start(ctx context.Context, o Options) error {
	if err := in.openFolder(ctx, o); err != nil {
		return err
	}
	store, err := in.openStore(ctx, o)
	if err != nil {
		return err
	}
	in.onClose(store.Close)
	ui, err := in.openEngine(ctx, o)
	if err != nil {
		return err
	}
	o.Settings.URL = strings.TrimSuffix(cmp.Or(o.Settings.URL, in.Client.URL), "/")
	in.public, in.logger = o.Settings.URL, o.Logger
	if err := in.startControl(ctx, o, store); err != nil {
		return err
	}
	if err := withholdCredentials(o); err != nil {
		return err
	}
	in.worker, err = worker.Start(worker.Options{
		TaskTypes:     in.Control.TaskTypes,
		MaxLog:        o.MaxLog,
		Reserved:      []string{in.path(databaseFile), in.path(engineDir)},
		Client:        in.Temporal,
		Control:       in.Control.ForWorkflows(),
		Server:        in.Control.Runs.Server(),
		Dir:           in.path(workerDir),
		Groups:        []string{api.DefaultGroup},
		Slots:         o.Slots,
		Grace:         o.Grace,
		PruneInterval: runs.PruneInterval(o.Settings.Retention),
		Logger:        o.Logger,
	})
	if err != nil {
		return err
	}
	in.onStop(in.worker.Stop)
	in.Control.Reconcile()
	if o.Cluster.Address != "" || store.Shared() {
		in.watchEngine(o.Cluster.Address != "")
	}

	in.handler, err = server.New(server.Options{
		Control: in.Control, URL: o.Settings.URL, OIDC: o.OIDC, Proxies: o.Proxies, Engine: in.Temporal.WorkflowService(),
		TemporalUI: ui, Namespace: in.namespace, Version: o.Version, Logger: o.Logger,
	})
	return err
}

// openFolder takes the data folder and the address, so that a clash is told before anything starts.
func (in *Instance) openFolder(ctx context.Context, o Options) (err error) {
	in.dir, err = filepath.Abs(o.Dir)
	if o.Dir == "" {
		in.dir, err = os.MkdirTemp("", "tideway-")
		if err == nil {
			in.onClose(func() error { return os.RemoveAll(in.dir) })
		}
	}
	if err != nil {
		return err
	}
	held, err := lock(ctx, in.dir)
	if err != nil {
		return err
	}
	in.onClose(held.Close)
	in.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	in.onStop(func() { _ = in.listener.Close() }) // the server may have closed it

	in.Client = &api.Client{URL: "http://" + localAddress(in.listener.Addr().String())}
	if o.TLSCert+o.TLSKey != "" {
		in.Client.URL, in.tls = "https://"+localAddress(in.listener.Addr().String()), &tls.Config{}
		in.tls.Certificates, err = loadCertificate("--tls", o.TLSCert, o.TLSKey)
	}
	return err
}

func localAddress(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

func (in *Instance) startControl(ctx context.Context, o Options, store *models.Store) (err error) {
	settings := o.Settings
	settings.TaskTypes = tasks.Registry()
	settings.Store, settings.Temporal, settings.Logger = store, in.Temporal, o.Logger
	settings.Keys, err = in.keys(settings.Keys)
	if err != nil {
		return err
	}
	settings.Blobs, settings.Logs, err = in.openStorage(ctx, o.Storage)
	if err != nil {
		return err
	}
	if settings.Secret == nil {
		settings.Secret = projects.SecretFromEnvironment
	}
	in.Control, err = control.New(settings)
	if err != nil {
		return err
	}
	in.onStop(in.Control.Close)
	host, _ := os.Hostname() // only a label
	_, notRestored := os.Stat(in.path(restoredFile))
	joining := cluster.JoinOptions{TakeOver: o.TakeOver, Restored: notRestored == nil}
	if o.Cluster.Address == "" {
		joining.Embedded = host + ":" + in.dir
	}
	if err := in.Control.Cluster.Join(ctx, joining); err != nil {
		return err
	}
	if err := in.Control.Cluster.SealStoredSecrets(ctx); err != nil {
		return err
	}
	in.Client.Token, err = in.Control.Auth.LocalToken(ctx, "the commands of whoever runs the server in "+host+":"+in.dir)
	if err != nil {
		return err
	}
	if !joining.Restored {
		return nil
	}
	return os.Remove(in.path(restoredFile))
}

// watchEngine keeps the server in step with an engine that may come back empty, and
// stops it if the engine turns out to be another database's.
func (in *Instance) watchEngine(isCluster bool) {
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	in.onStop(func() {
		stop()
		watching.Wait()
	})
	check := func() error {
		if isCluster {
			if err := in.ensureNamespace(ctx); err != nil {
				return err
			}
		}
		return in.Control.Cluster.CheckEngine(ctx)
	}
	watching.Go(func() {
		for ticks := time.Tick(cluster.EngineCheckInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			// An outage is logged by whatever it holds up.
			if err := check(); api.Refused(err) {
				in.failed <- err
				return
			}
		}
	})
}

// Serve begins to answer HTTP requests. The channel tells if that, or the worker, fails.
func (in *Instance) Serve() <-chan error {
	// Ending this context ends the long polls, which Shutdown would wait for.
	serving, stop := context.WithCancel(context.Background())
	web := &http.Server{
		Handler:           in.handler,
		ReadHeaderTimeout: 30 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return serving },
	}
	web.ErrorLog = slog.NewLogLogger(in.logger.Handler(), slog.LevelWarn)
	// A worker reaches the engine by gRPC, which needs HTTP/2 even without TLS.
	web.TLSConfig, web.Protocols = in.tls, &http.Protocols{}
	web.Protocols.SetHTTP1(true)
	web.Protocols.SetHTTP2(true)
	web.Protocols.SetUnencryptedHTTP2(true)
	failed := in.failed
	go func() {
		if in.tls != nil {
			failed <- web.ServeTLS(in.listener, "", "")
		} else {
			failed <- web.Serve(in.listener)
		}
	}()
	go func() {
		select {
		case err := <-in.worker.Failed():
			failed <- err
		case <-serving.Done():
		}
	}()
	in.onClose(func() error {
		stop()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = web.Shutdown(ctx) // whatever is left is closed next
		return web.Close()
	})
	return failed
}

// Close stops everything. Runs and their processes carry on at the next start in the same folder.
func (in *Instance) Close() (err error) {
	for _, closer := range slices.Backward(in.closers) {
		err = errors.Join(err, closer())
	}
	in.closers = nil
	return err
}
