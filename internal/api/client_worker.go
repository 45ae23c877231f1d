package api

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// WorkerHeader names the worker that makes a call under /worker.
const WorkerHeader = "Tideway-Worker"

// Engine is what a worker must know to reach Temporal through the server.
type Engine struct {
	Namespace string `json:"namespace"`
}

// FileRequest asks for content that an attempt needs.
type FileRequest struct {
	Ref    Ref    `json:"ref"`
	Digest string `json:"digest"`
}

// LogPiece is a part of an attempt's log.
type LogPiece struct {
	Ref    Ref    `json:"ref"`
	Offset int64  `json:"offset"`
	Data   []byte `json:"data"`
	// Closing says that it is the log's end, which is worth more than its middle.
	Closing bool `json:"closing,omitempty"`
}

// WorkerClient is the server as a worker on another machine sees it. It implements activities.Server.
type WorkerClient struct {
	Client *Client
	Worker string
}

func (w WorkerClient) request(call string) Request {
	return Request{Method: http.MethodPost, Path: Path("worker", call), Header: http.Header{WorkerHeader: {w.Worker}}}
}

func ask[Answer, Question any](ctx context.Context, w WorkerClient, call string, question Question) (Answer, error) {
	answer, err := Send[Answer](ctx, w.Client, w.request(call), question)
	return answer, outlast(err)
}

// outlast makes a refused token a fault that may pass: one that has just expired must not fail a task, or lose its outcome.
func outlast(err error) error {
	if StatusOf(err) == http.StatusUnauthorized {
		return NewProblem(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}

// Engine is a worker's first call, and the only one that a wrong token fails.
func (w WorkerClient) Engine(ctx context.Context, status WorkerStatus) (Engine, error) {
	return Send[Engine](ctx, w.Client, w.request("engine"), status)
}

func (w WorkerClient) PollCommands(ctx context.Context, status WorkerStatus) ([]WorkerCommand, error) {
	return ask[[]WorkerCommand](ctx, w, "orders", status)
}

func (w WorkerClient) Claim(ctx context.Context, claim Claim) (Grant, error) {
	return ask[Grant](ctx, w, "claim", claim)
}

func (w WorkerClient) Lookup(ctx context.Context, lookup Lookup) (Found, error) {
	return ask[Found](ctx, w, "lookup", lookup)
}

func (w WorkerClient) File(ctx context.Context, ref Ref, digest string) (io.ReadCloser, error) {
	body, err := json.Marshal(FileRequest{ref, digest})
	if err != nil {
		return nil, err
	}
	request := w.request("file")
	request.Body = bytes.NewReader(body)
	answer, err := w.Client.Do(ctx, request)
	if err != nil {
		return nil, outlast(err)
	}
	return answer.Body, nil
}

func (w WorkerClient) WriteLog(ctx context.Context, piece LogPiece) error {
	_, err := ask[struct{}](ctx, w, "log", piece)
	return err
}

func (w WorkerClient) Note(ctx context.Context, note Note) error {
	_, err := ask[struct{}](ctx, w, "note", note)
	return err
}

func (w WorkerClient) Finish(ctx context.Context, report Report) (Status, error) {
	return ask[Status](ctx, w, "finish", report)
}

func (w WorkerClient) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return ask[[]string](ctx, w, "kept-runs", runs)
}

func (w WorkerClient) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return ask[[]string](ctx, w, "live-runs", runs)
}
