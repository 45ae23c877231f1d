// Package instance assembles a whole Tideway in one process: the database, the
// embedded engine, a worker and the HTTP server, on one data folder.
package instance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/engine"
	"github.com/tideway-dev/tideway/internal/files"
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
	// Token replaces the administrator's token. Without one, the stored one is used, or one is made.
	Token string
	Slots int
	// Grace is how long a process has between TERM and KILL.
	Grace time.Duration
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
	// First says that the data folder was new.
	First bool

	dir      string
	listener net.Listener
	handler  http.Handler
	closers  []func() error
}

// Start starts everything but the HTTP server, whose callers wait until [Instance.Serve].
func Start(ctx context.Context, o Options) (*Instance, error) {
	in := &Instance{}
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
	lasting := o.Dir != ""
	store, err := models.OpenSQLite(ctx, in.path(databaseFile), lasting)
	if err != nil {
		return err
	}
	in.onClose(store.Close)

	engineOptions := engine.Options{Durable: lasting, Logger: o.Logger}
	if lasting {
		engineOptions.Dir = in.path(engineDir)
	}
	embedded, err := engine.Start(ctx, engineOptions)
	if err != nil {
		return err
	}
	in.onClose(embedded.Close)
	if in.Temporal, err = client.DialContext(ctx, embedded.ClientOptions()); err != nil {
		return err
	}
	in.onStop(in.Temporal.Close)

	if err := in.startControl(ctx, o, store); err != nil {
		return err
	}
	w, err := worker.Start(worker.Options{
		Client: in.Temporal, Books: in.Control.Books(), Host: in.Control.Host(), Dir: in.path(workerDir),
		Slots: o.Slots, Grace: o.Grace, PruneInterval: control.PruneInterval(o.Settings.Retention), Logger: o.Logger,
	})
	if err != nil {
		return err
	}
	in.onStop(w.Stop)
	in.Control.Reconcile()

	ui, err := embedded.UI(server.TemporalPath)
	in.handler = server.New(server.Options{
		Control: in.Control, Token: in.Client.Token, TemporalUI: ui, Namespace: engine.Namespace, Version: o.Version, Logger: o.Logger,
	})
	return err
}

// openFolder takes the data folder and the address, so that a clash is told before anything starts.
func (in *Instance) openFolder(ctx context.Context, o Options) (err error) {
	if in.dir, err = filepath.Abs(o.Dir); o.Dir == "" {
		if in.dir, err = os.MkdirTemp("", "tideway-"); err == nil {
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
	if in.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", o.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	in.onStop(func() { _ = in.listener.Close() }) // the server may have closed it

	_, err = os.Stat(in.path(tokenFile))
	in.First = errors.Is(err, fs.ErrNotExist)
	token, err := keepSecret(in.path(tokenFile), o.Token)
	if err == nil && o.Token != "" && o.Token != token {
		token, err = o.Token, writeSynced(in.path(tokenFile), o.Token+"\n")
	}
	in.Client = &api.Client{URL: localURL(in.listener.Addr().String()), Token: token}
	return err
}

func localURL(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address
}

func (in *Instance) startControl(ctx context.Context, o Options, store *models.Store) error {
	secret, err := keepSecret(in.path(keyFile), "")
	if err != nil {
		return err
	}
	key, settings := sha256.Sum256([]byte(secret)), o.Settings
	settings.Store, settings.Temporal, settings.Key, settings.Logger = store, in.Temporal, key[:], o.Logger
	settings.Blobs, settings.Logs = files.Blobs{Dir: in.path(blobsDir)}, files.Logs{Dir: in.path(logsDir)}
	settings.URL = strings.TrimSuffix(cmp.Or(settings.URL, in.Client.URL), "/")
	if settings.Secret == nil {
		settings.Secret = control.SecretFromEnvironment
	}
	if in.Control, err = control.New(settings); err != nil {
		return err
	}
	in.onStop(in.Control.Close)
	if _, err := os.Stat(in.path(restoredFile)); err != nil {
		return nil
	}
	if err := in.Control.Recover(ctx); err != nil {
		return err
	}
	return os.Remove(in.path(restoredFile))
}

// Serve begins to answer HTTP requests. The channel tells if that fails.
func (in *Instance) Serve() <-chan error {
	// Ending this context ends the long polls, which Shutdown would wait for.
	serving, stop := context.WithCancel(context.Background())
	web := &http.Server{Handler: in.handler, ReadHeaderTimeout: 30 * time.Second, BaseContext: func(net.Listener) context.Context { return serving }}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(in.listener) }()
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
