package server

import (
	"context"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // the SDK compresses its calls
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/workflows"
)

// engineProxy lets a worker on another machine poll for its own activities and answer them, and nothing else.
type engineProxy struct {
	service   *control.Service
	namespace string
}

func newEngineProxy(o Options) (*grpc.Server, error) {
	proxy, err := client.NewWorkflowServiceProxyServer(client.WorkflowServiceProxyOptions{Client: o.Engine})
	if err != nil {
		return nil, err
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(engineProxy{o.Control, o.Namespace}.intercept))
	workflowservice.RegisterWorkflowServiceServer(server, proxy)
	return server, nil
}

func (p engineProxy) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	token, _ := bearerOf(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ""))
	caller, err := p.service.Auth.Authenticate(ctx, token)
	if api.Refused(err) {
		return nil, status.Error(codes.Unauthenticated, err.Error())
	} else if err == nil {
		err = p.check(auth.WithCaller(ctx, caller), caller, request)
	}
	if api.Refused(err) {
		return nil, status.Error(codes.PermissionDenied, err.Error())
	} else if err != nil {
		return nil, status.Error(codes.Unavailable, "the database does not answer")
	}
	// Headers go on to the engine, where the worker's token would take the place of the server's API key.
	headers, _ := metadata.FromIncomingContext(ctx)
	headers.Delete("authorization")
	answer, err := handle(metadata.NewIncomingContext(ctx, headers), request)
	// gRPC would send the SDK's errors as Unknown, which a worker retries however final they are.
	return answer, serviceerror.ToStatus(err).Err()
}

var errNotForWorkers = api.Forbidden("this token may not make that call")

func (p engineProxy) check(ctx context.Context, caller *api.Caller, request any) error {
	if !caller.Serves() {
		return errNotForWorkers
	}
	if in, ok := request.(interface{ GetNamespace() string }); ok && in.GetNamespace() != p.namespace {
		return api.Forbidden("the server's namespace is %q; restart this worker", p.namespace)
	}
	switch request := request.(type) {
	case *workflowservice.GetSystemInfoRequest, *workflowservice.DescribeNamespaceRequest, *workflowservice.RecordWorkerHeartbeatRequest,
		*workflowservice.RecordActivityTaskHeartbeatRequest, *workflowservice.RespondActivityTaskCompletedRequest,
		*workflowservice.RespondActivityTaskFailedRequest, *workflowservice.RespondActivityTaskCanceledRequest,
		*workflowservice.RespondNexusTaskCompletedRequest, *workflowservice.ShutdownWorkerRequest:
		return nil
	case *workflowservice.PollNexusTaskQueueRequest: // the engine's word that an activity is cancelled
		if strings.HasPrefix(request.GetTaskQueue().GetName(), "temporal-sys/worker-commands/"+p.namespace+"/") {
			return nil
		}
	case *workflowservice.PollActivityTaskQueueRequest:
		queue := request.GetTaskQueue().GetName()
		if worker, ok := strings.CutPrefix(queue, workflows.WorkerQueue("")); ok {
			return p.service.Runs.CheckWorker(ctx, worker)
		}
		group, ok := strings.CutPrefix(queue, workflows.GroupQueue(""))
		if ok && caller.Serves(group) || queue == workflows.Queue && caller.Serves(api.DefaultGroup) {
			return nil
		}
	}
	return errNotForWorkers
}
