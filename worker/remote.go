package worker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/cenkalti/backoff/v5"

	"github.com/tideway-dev/tideway/internal/api"
)

// StartRemote starts a task worker that reaches everything, the engine too,
// through a server's one port. It waits for a server that is not up yet.
func StartRemote(ctx context.Context, remote *api.Client, o Options) (*Worker, error) {
	status, err := Status(o)
	if err != nil {
		return nil, err
	}
	server := api.WorkerClient{Client: remote, Worker: status.Worker}
	engine, err := awaitServer(ctx, server, status, o.Logger)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(remote.URL)
	if err != nil {
		return nil, err
	}
	options := client.Options{
		HostPort: address.Host, Namespace: engine.Namespace, HeadersProvider: bearer(remote.Token), Logger: warnings{o.Logger},
	}
	if address.Port() == "" {
		options.HostPort = net.JoinHostPort(address.Hostname(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	}
	if own, ok := remote.Transport.(*http.Transport); ok { // it knows the server's certificate
		options.ConnectionOptions.TLS = own.TLSClientConfig.Clone()
	} else if address.Scheme == "https" {
		options.ConnectionOptions.TLS = &tls.Config{}
	}
	o.Client, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("reach the engine through %s, where any proxy must carry gRPC as HTTP/2: %w", remote.URL, err)
	}
	o.Server = server
	w, err := Start(o)
	if err != nil {
		o.Client.Close()
		return nil, err
	}
	cancel := w.cancel
	w.cancel = func() { cancel(); o.Client.Close() }
	return w, nil
}

// awaitServer makes a worker's first call, and repeats it until the server is up.
func awaitServer(ctx context.Context, server api.WorkerClient, status api.WorkerStatus, log *slog.Logger) (api.Engine, error) {
	ask := func() (api.Engine, error) {
		engine, err := server.Engine(ctx, status)
		if errors.Is(err, api.ErrUnreachable) || api.StatusOf(err) >= http.StatusInternalServerError {
			log.Warn("waiting for the server", "error", err)
			return engine, err
		}
		return engine, backoff.Permanent(err)
	}
	return backoff.Retry(ctx, ask, backoff.WithBackOff(backoff.NewConstantBackOff(2*time.Second)), backoff.WithMaxElapsedTime(0))
}

type bearer string

func (b bearer) GetHeaders(context.Context) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// warnings keeps the SDK's account of each start and stop out of the log.
type warnings struct{ *slog.Logger }

func (warnings) Debug(string, ...any) {}
func (warnings) Info(string, ...any)  {}
