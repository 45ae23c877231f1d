package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
)

// maxWorkerBody leaves room for an outcome with the largest script as its evidence.
const maxWorkerBody = 128 << 20

func (r routes) workers(router *gin.Engine, namespace string) {
	s := r.service
	route(r, anyUser, "GET /workers", "List workers", func(ctx context.Context, _ *struct{}) (api.List[api.Worker], error) {
		return whole(s.Runs.Workers(ctx))
	})
	action(
		r,
		administrator,
		"POST /workers/{id}/drain",
		"Drain a worker",
		func(ctx context.Context, in *OnID) error { return s.Runs.DrainWorker(ctx, in.ID, true) },
	)
	action(
		r,
		administrator,
		"POST /workers/{id}/resume",
		"Resume a worker",
		func(ctx context.Context, in *OnID) error { return s.Runs.DrainWorker(ctx, in.ID, false) },
	)

	// A worker's own calls are between two copies of this binary, so the OpenAPI document leaves them out.
	calls := router.Group(api.Prefix + "/worker")
	workerCall(r, calls, "engine", func(_ activities.Server, c *gin.Context, status api.WorkerStatus) (api.Engine, error) {
		return api.Engine{Namespace: namespace}, s.Runs.CheckWorker(c.Request.Context(), status.Worker, status.Groups...)
	})
	workerCall(r, calls, "orders", serverMethod(activities.Server.PollCommands))
	workerCall(r, calls, "claim", serverMethod(activities.Server.Claim))
	workerCall(r, calls, "lookup", serverMethod(activities.Server.Lookup))
	workerCall(r, calls, "finish", serverMethod(activities.Server.Finish))
	workerCall(r, calls, "kept-runs", serverMethod(activities.Server.KeptRuns))
	workerCall(r, calls, "live-runs", serverMethod(activities.Server.LiveRuns))
	workerCall(r, calls, "note", func(h activities.Server, c *gin.Context, note api.Note) (struct{}, error) {
		return struct{}{}, h.Note(c.Request.Context(), note)
	})
	workerCall(r, calls, "log", func(h activities.Server, c *gin.Context, piece api.LogPiece) (struct{}, error) {
		return struct{}{}, h.WriteLog(c.Request.Context(), piece)
	})
	workerCall(r, calls, "file", func(h activities.Server, c *gin.Context, request api.FileRequest) (struct{}, error) {
		content, err := h.File(c.Request.Context(), request.Ref, request.Digest)
		if err != nil {
			return struct{}{}, err
		}
		defer func() { _ = content.Close() }()
		c.Header("Content-Type", "application/octet-stream")
		c.Writer.WriteHeaderNow()
		_, err = io.Copy(c.Writer, content)
		return struct{}{}, err
	})
}

func serverMethod[Question, Answer any](
	method func(activities.Server, context.Context, Question) (Answer, error),
) func(activities.Server, *gin.Context, Question) (Answer, error) {
	return func(h activities.Server, c *gin.Context, question Question) (Answer, error) {
		return method(h, c.Request.Context(), question)
	}
}

func workerCall[Question, Answer any](
	r routes,
	calls *gin.RouterGroup,
	name string,
	handle func(activities.Server, *gin.Context, Question) (Answer, error),
) {
	calls.POST(name, func(c *gin.Context) {
		var question Question
		var answer Answer
		ctx, worker := c.Request.Context(), c.GetHeader(api.WorkerHeader)
		err := r.service.Runs.CheckWorker(ctx, worker)
		if err == nil {
			if err = json.NewDecoder(http.MaxBytesReader(c.Writer, c.Request.Body, maxWorkerBody)).Decode(&question); err != nil {
				err = api.Invalid("%v", err)
			}
		}
		if err == nil {
			answer, err = handle(r.service.Runs.RemoteServer(worker), c, question)
		}
		switch {
		case c.Writer.Written():
		case err != nil:
			problem := r.problem(ctx, huma.Operation{OperationID: "worker-" + name}, err)
			refuse(c, problem.Status, problem.Detail)
		default:
			c.JSON(http.StatusOK, answer)
		}
	})
}
