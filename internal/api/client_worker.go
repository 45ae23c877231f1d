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

// Host is the server as a worker on another machine sees it. It implements activities.Host.
type Host struct {
	Client *Client
	Worker string
}

func (h Host) request(call string) Request {
	return Request{Method: http.MethodPost, Path: Path("worker", call), Header: http.Header{WorkerHeader: {h.Worker}}}
}

func ask[Answer, Question any](ctx context.Context, h Host, call string, question Question) (Answer, error) {
	answer, err := Send[Answer](ctx, h.Client, h.request(call), question)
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
func (h Host) Engine(ctx context.Context, hello Hello) (Engine, error) {
	return Send[Engine](ctx, h.Client, h.request("engine"), hello)
}

func (h Host) Orders(ctx context.Context, hello Hello) ([]Order, error) {
	return ask[[]Order](ctx, h, "orders", hello)
}

func (h Host) Claim(ctx context.Context, claim Claim) (Grant, error) {
	return ask[Grant](ctx, h, "claim", claim)
}

func (h Host) Lookup(ctx context.Context, lookup Lookup) (Found, error) {
	return ask[Found](ctx, h, "lookup", lookup)
}

func (h Host) File(ctx context.Context, ref Ref, digest string) (io.ReadCloser, error) {
	body, err := json.Marshal(FileRequest{ref, digest})
	if err != nil {
		return nil, err
	}
	request := h.request("file")
	request.Body = bytes.NewReader(body)
	answer, err := h.Client.Do(ctx, request)
	if err != nil {
		return nil, outlast(err)
	}
	return answer.Body, nil
}

func (h Host) WriteLog(ctx context.Context, piece LogPiece) error {
	_, err := ask[struct{}](ctx, h, "log", piece)
	return err
}

func (h Host) Note(ctx context.Context, note Note) error {
	_, err := ask[struct{}](ctx, h, "note", note)
	return err
}

func (h Host) Finish(ctx context.Context, report Report) (Status, error) {
	return ask[Status](ctx, h, "finish", report)
}

func (h Host) KeptRuns(ctx context.Context, runs []string) ([]string, error) {
	return ask[[]string](ctx, h, "kept-runs", runs)
}

func (h Host) LiveRuns(ctx context.Context, runs []string) ([]string, error) {
	return ask[[]string](ctx, h, "live-runs", runs)
}
