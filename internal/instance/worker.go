package instance

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/withheld"
	"github.com/tideway-dev/tideway/worker"
)

// Work runs a task worker for a server, on a data folder of its own, until ctx ends.
func Work(ctx context.Context, server *api.Client, o worker.Options) (err error) {
	o.Dir, err = filepath.Abs(o.Dir)
	if err != nil {
		return err
	}
	held, err := lock(ctx, o.Dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, held.Close()) }()
	o.Dir = filepath.Join(o.Dir, workerDir)
	o.TaskTypes = tasks.Registry()
	w, err := worker.StartRemote(ctx, server, o)
	if err != nil {
		return err
	}
	defer w.Stop()
	o.Logger.Info("working", "server", server.URL, "groups", o.Groups, "slots", o.Slots)
	select {
	case err = <-w.Failed():
	case <-ctx.Done():
		o.Logger.Info("stopping; running tasks carry on, and the next start takes them up")
	}
	return err
}

// withholdCredentials keeps what opens the server's stores from tasks and connections.
// The stores must be open, since they can no longer find it either.
func withholdCredentials(o Options) (err error) {
	if o.Database != "" {
		err = withheld.Postgres(o.Database)
	}
	if strings.HasPrefix(o.Storage, "s3://") {
		err = errors.Join(err, withheld.AWS())
	}
	return err
}
