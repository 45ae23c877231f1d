package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/derive"
)

// Prefix is where the REST API is served.
const Prefix = "/api/v1"

// Client calls a server's REST API. A refusal comes back as a [*Problem].
type Client struct {
	URL   string
	Token string
	// Transport, if set, replaces the default one.
	Transport http.RoundTripper
}

// ErrUnreachable marks a call that got no answer.
var ErrUnreachable = errors.New("the server does not answer")

// Request is a call of the API.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         io.Reader
}

// Path joins the parts of a route, each of which stays one part.
func Path(parts ...string) string {
	var path strings.Builder
	for _, part := range parts {
		path.WriteString("/" + url.PathEscape(part))
	}
	return path.String()
}

// Do makes a call that is expected to succeed. The caller closes the answer's body.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	query := url.Values{}
	for name, values := range r.Query {
		if len(values) > 0 && values[0] != "" {
			query[name] = values
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, strings.TrimSuffix(c.URL+Prefix+r.Path+"?"+query.Encode(), "?"), r.Body)
	if err != nil {
		return nil, err
	}
	for name, values := range r.Header {
		if values[0] != "" {
			request.Header.Set(name, values[0])
		}
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	answer, err := (&http.Client{Transport: c.Transport, CheckRedirect: keepMethod}).Do(request)
	if cause, ok := errors.AsType[*url.Error](err); ok && ctx.Err() == nil {
		return nil, fmt.Errorf("%w at %s: %w%s", ErrUnreachable, c.URL, cause.Err, adviceOnTLS(cause.Err))
	} else if err != nil || answer.StatusCode < http.StatusMultipleChoices {
		return answer, err
	}
	defer func() { _ = answer.Body.Close() }()
	problem := NewProblem(answer.StatusCode, "%s answered %s%s", c.URL, answer.Status, adviceOnAnswer(answer))
	_ = json.NewDecoder(answer.Body).Decode(problem)             // a proxy's page leaves it as it is
	seconds, _ := strconv.Atoi(answer.Header.Get("Retry-After")) // most refusals have none
	problem.RetryAfter = time.Duration(seconds) * time.Second
	return nil, problem
}

// keepMethod stops at a redirect that would make a GET of a change, which could then seem to have succeeded.
func keepMethod(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	if next.Method != via[0].Method || len(via) >= mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Call makes a call that answers with JSON.
func Call[Answer any](ctx context.Context, c *Client, r Request) (answer Answer, err error) {
	response, err := c.Do(ctx, r)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusNoContent {
		return answer, nil
	}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return answer, fmt.Errorf("%s answered with a web page; check that it is the server's address, with no page's path after it", c.URL)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w at %s: %w", ErrUnreachable, c.URL, err)
	}
	return answer, err
}

// Get reads something.
func Get[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return Call[Answer](ctx, c, Request{Method: http.MethodGet, Path: path, Query: query})
}

// Send makes a call with a JSON body.
func Send[Answer, Body any](ctx context.Context, c *Client, r Request, body Body) (answer Answer, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set("Content-Type", "application/json")
	r.Body = bytes.NewReader(data)
	return Call[Answer](ctx, c, r)
}

// Collect follows a list's pages, up to limit items if that is above zero.
func Collect[Item any](ctx context.Context, c *Client, path string, query url.Values, limit int) ([]Item, error) {
	const largestPage = 1000
	paged, items := derive.Overlay(query, nil), []Item{}
	for {
		paged.Set("limit", strconv.Itoa(largestPage))
		if limit > 0 {
			paged.Set("limit", strconv.Itoa(min(limit-len(items), largestPage)))
		}
		page, err := Get[List[Item]](ctx, c, path, paged)
		items = append(items, page.Items...)
		if err != nil || page.Next == "" || len(items) == limit {
			return items, err
		}
		paged.Set("cursor", page.Next)
	}
}
