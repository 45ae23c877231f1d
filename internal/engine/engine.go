// Package engine embeds a Temporal server on SQLite. It is the only package that
// imports Temporal's server and UI.
//
// The engine listens on loopback only, and admits only holders of a certificate
// that never leaves this process. It runs no system workflows, so Temporal's own
// Schedules and batch operations are not available.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	commonpb "go.temporal.io/api/common/v1"
	namespacepb "go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Namespace is the Temporal namespace of all Tideway's workflows.
const Namespace = "tideway"

// Options configures an engine.
type Options struct {
	// Dir holds the database, and is created if need be. With "" the engine lives
	// in memory. The caller must keep a second engine out of the folder.
	Dir string
	// Durable syncs each commit to disk, so that it survives a loss of power and
	// not only a crash.
	Durable bool
	// Retention is how long an ended workflow is kept: 30 days, unless this is less.
	Retention time.Duration
	// Logger receives the server's errors, and its clients' warnings. Nil discards them.
	Logger *slog.Logger
}

func (o Options) retention() time.Duration {
	const longest = 30 * 24 * time.Hour
	return min(cmp.Or(o.Retention, longest), longest)
}

// Engine is a running Temporal server.
type Engine struct {
	ports    ports
	identity *identity
	database *database
	logger   *slog.Logger
	server   temporal.Server

	open  context.Context // ends when Close begins
	close func() error
}

// Start starts an engine, and returns once a workflow started now would run at
// once. Ctx bounds only the start.
func Start(ctx context.Context, o Options) (*Engine, error) {
	identity, err := newIdentity()
	if err != nil {
		return nil, fmt.Errorf("make the engine's certificate: %w", err)
	}
	database, err := openDatabase(ctx, o)
	if err != nil {
		return nil, fmt.Errorf("open the engine's database: %w", err)
	}
	open, closing := context.WithCancel(context.Background())
	e := &Engine{identity: identity, database: database, logger: newLogger(open, o.Logger), open: open}
	e.close = sync.OnceValue(func() (err error) {
		closing()
		if e.server != nil {
			err = e.server.Stop()
		}
		return errors.Join(err, database.close())
	})

	// The server binds its ports itself, so another program can get in between.
	for range 5 {
		if e.ports, err = reservePorts(); err == nil {
			err = e.serve()
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	if err == nil {
		err = e.prepare(ctx, o.retention())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the engine: %w", err), e.Close())
	}
	return e, nil
}

// ClientOptions returns what a client in this process needs to reach the engine.
func (e *Engine) ClientOptions() client.Options {
	return client.Options{
		HostPort:  address(e.ports.frontend),
		Namespace: Namespace,
		Logger:    clientLogger{e.logger},
		ConnectionOptions: client.ConnectionOptions{
			TLS:             e.identity.config(),
			GrpcCompression: &client.GrpcCompressionNone{}, // on loopback it only costs
		},
	}
}

// Close stops the engine without waiting for its clients. Open workflows carry
// on when an engine next starts in the same folder. It may be called again.
func (e *Engine) Close() error { return e.close() }

// serve starts the server.
func (e *Engine) serve() (err error) {
	defer func() {
		// The server reports some failures, such as a port in use, only as fatal.
		switch cause := recover().(type) {
		case nil:
		case fatalError:
			err = cause
		default:
			panic(cause)
		}
	}()
	server, err := temporal.NewServer(e.serverOptions(e.ports)...)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	e.server = server
	return nil
}

func (e *Engine) dial(options ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient(
		address(e.ports.frontend),
		append(options, grpc.WithTransportCredentials(credentials.NewTLS(e.identity.config())))...)
}

// prepare waits for the server, and brings the namespace's retention up to date.
func (e *Engine) prepare(ctx context.Context, retention time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := e.dial()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	service := workflowservice.NewWorkflowServiceClient(conn)
	if err := awaitReady(ctx, service); err != nil {
		return err
	}
	known, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: Namespace})
	if err != nil || known.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration() == retention {
		return err
	}
	_, err = service.UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: Namespace, Config: &namespacepb.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(retention)},
	})
	return err
}

// awaitReady asks for a workflow that does not exist. The answer "not found"
// shows that the namespace is known and that history has taken its shard.
func awaitReady(ctx context.Context, service workflowservice.WorkflowServiceClient) error {
	var last error
	ask := func() (struct{}, error) {
		_, last = service.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
			Namespace: Namespace,
			Execution: &commonpb.WorkflowExecution{WorkflowId: "engine/readiness"},
		})
		if _, absent := errors.AsType[*serviceerror.NotFound](serviceerror.FromStatus(status.Convert(last))); absent {
			return struct{}{}, nil
		}
		return struct{}{}, last
	}
	pause := backoff.NewConstantBackOff(5 * time.Millisecond)
	if _, err := backoff.Retry(ctx, ask, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(0)); err != nil {
		return fmt.Errorf("%w; its last answer: %w", err, last)
	}
	return nil
}

// endOnClose ends a call when the engine closes. The server would otherwise wait
// for every long poll.
func (e *Engine) endOnClose(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.open, cancel)()
	response, err := handle(ctx, request)
	if err != nil && e.open.Err() != nil {
		return nil, status.Error(codes.Unavailable, "the engine is closing")
	}
	return response, err
}
