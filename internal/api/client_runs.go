package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tideway-dev/tideway/internal/files"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// Name is a pipeline's, with its project's.
type Name struct{ Project, Pipeline string }

func (n Name) String() string { return n.Project + "/" + n.Pipeline }

// Path is the route of the pipeline, or of something under it.
func (n Name) Path(under ...string) string {
	return Path("projects", n.Project, "pipelines", n.Pipeline) + Path(under...)
}

// Post describes a POST. With a key, repeating it acts once.
func Post(path, key string) Request {
	return Request{Method: http.MethodPost, Path: path, Header: http.Header{"Idempotency-Key": {key}}}
}

// Wait is the query that has the server wait for a run or a backfill to end.
func Wait(timeout time.Duration) url.Values {
	return url.Values{"wait": {strconv.FormatFloat(timeout.Seconds(), 'f', -1, 64)}}
}

// Apply uploads a project's files.
func (c *Client) Apply(ctx context.Context, project string, tree fs.FS, o ApplyOptions) (Applied, error) {
	names, err := pipeline.ListFiles(tree)
	if err != nil {
		return Applied{}, Invalid("%v", err)
	}
	body, upload := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := files.Pack(upload, tree, names)
		packed <- err
		upload.CloseWithError(err)
	}()
	applied, err := Call[Applied](ctx, c, Request{
		Method: http.MethodPut, Path: Path("projects", project), Body: body,
		Header: http.Header{"Content-Type": {"application/zip"}, "If-Match": {o.IfMatch}},
		Query: url.Values{
			"message": {o.Message}, "profile": {o.Profile}, "entry": {o.Entry}, "strict": {strconv.FormatBool(o.Strict)},
			"draft": {strconv.FormatBool(o.Draft)}, "dry_run": {strconv.FormatBool(o.DryRun)}, "prune": {strconv.FormatBool(o.Prune)},
			"no_profile": {strconv.FormatBool(o.NoProfile)},
		},
	})
	_ = body.Close() // ends the packing, if the server answered early
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return applied, packErr
	}
	return applied, err
}

// Start starts a run. The same non-empty key gives the same run.
func (c *Client) Start(ctx context.Context, name Name, key string, start Start) (Run, error) {
	return Send[Run](ctx, c, Post(name.Path("runs"), key), start)
}

// Run gives a run once it has ended, or as it stands when the timeout passes.
func (c *Client) Run(ctx context.Context, id string, timeout time.Duration) (Run, error) {
	return Get[Run](ctx, c, Path("runs", id), Wait(timeout))
}

// Progress is Run without the tasks' outputs, for those who ask often.
func (c *Client) Progress(ctx context.Context, id string, timeout time.Duration) (Run, error) {
	query := Wait(timeout)
	query.Set("brief", "true")
	return Get[Run](ctx, c, Path("runs", id), query)
}

// Steer sends a command to a run. Its actor is whoever holds the token.
func (c *Client) Steer(ctx context.Context, id string, command Command) (Run, error) {
	path := Path("runs", id, string(command.Action))
	if command.Task != "" {
		path = Path("runs", id, "tasks", command.Task, string(command.Action))
	}
	return Send[Run](ctx, c, Post(path, command.Key), command.Steering)
}

// TaskPath is the route of something under a task, and the query that selects its item.
func (r Ref) TaskPath(under string) (string, url.Values) {
	return Path("runs", r.Run, "tasks", r.Task, under), url.Values{"item": {strconv.Itoa(r.Item)}}
}

// Log reads a part of an attempt's log; of the latest, if ref names none.
func (c *Client) Log(ctx context.Context, ref Ref, offset int64, follow bool) (log Log, err error) {
	path, query := ref.TaskPath("log")
	query.Set("attempt", strconv.Itoa(ref.Attempt))
	query.Set("offset", strconv.FormatInt(offset, 10))
	query.Set("follow", strconv.FormatBool(follow))
	answer, err := c.Do(ctx, Request{Method: http.MethodGet, Path: path, Query: query})
	if err != nil {
		return log, err
	}
	defer func() { _ = answer.Body.Close() }()
	if log.Data, err = io.ReadAll(answer.Body); err != nil {
		return log, fmt.Errorf("%w at %s: %w", ErrUnreachable, c.URL, err)
	}
	header := func(name string) string { return answer.Header.Get("Tideway-"+name) + " " }
	_, err = fmt.Sscan(
		header("Attempt")+header("Next")+header("Size")+header("Ended")+header("Last"),
		&log.Attempt,
		&log.Next,
		&log.Size,
		&log.Ended,
		&log.Last,
	)
	return log, err
}
