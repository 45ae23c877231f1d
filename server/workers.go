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
	workerCall(r, calls, "engine", func(_ activities.Host, c *gin.Context, hello api.Hello) (api.Engine, error) {
		return api.Engine{Namespace: namespace}, s.Runs.CheckWorker(c.Request.Context(), hello.Worker, hello.Groups...)
	})
	workerCall(r, calls, "orders", hostMethod(activities.Host.Orders))
	workerCall(r, calls, "claim", hostMethod(activities.Host.Claim))
	workerCall(r, calls, "lookup", hostMethod(activities.Host.Lookup))
	workerCall(r, calls, "finish", hostMethod(activities.Host.Finish))
	workerCall(r, calls, "kept-runs", hostMethod(activities.Host.KeptRuns))
	workerCall(r, calls, "live-runs", hostMethod(activities.Host.LiveRuns))
	workerCall(r, calls, "note", func(h activities.Host, c *gin.Context, note api.Note) (struct{}, error) {
		return struct{}{}, h.Note(c.Request.Context(), note)
	})
	workerCall(r, calls, "log", func(h activities.Host, c *gin.Context, piece api.LogPiece) (struct{}, error) {
		return struct{}{}, h.WriteLog(c.Request.Context(), piece)
	})
	workerCall(r, calls, "file", func(h activities.Host, c *gin.Context, request api.FileRequest) (struct{}, error) {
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

func hostMethod[Question, Answer any](
	method func(activities.Host, context.Context, Question) (Answer, error),
) func(activities.Host, *gin.Context, Question) (Answer, error) {
	return func(h activities.Host, c *gin.Context, question Question) (Answer, error) {
		return method(h, c.Request.Context(), question)
	}
}

func workerCall[Question, Answer any](
	r routes,
	calls *gin.RouterGroup,
	name string,
	handle func(activities.Host, *gin.Context, Question) (Answer, error),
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
