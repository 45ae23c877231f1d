package tasks

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type httpOptions struct {
	URL      pipeline.Text            `json:"url" required:"true" shorthand:"true" doc:"The address. Values in it are percent-encoded, unless they begin it."`
	Method   string                   `json:"method,omitempty" enum:"GET,POST,PUT,PATCH,DELETE,HEAD,OPTIONS" doc:"Default: GET, or POST with a body."`
	Query    map[string]pipeline.Text `json:"query,omitempty" doc:"Parameters to add to the address."`
	Headers  map[string]pipeline.Text `json:"headers,omitempty" doc:"Request headers."`
	JSON     pipeline.Value           `json:"json,omitzero" doc:"A body to send as JSON."`
	Form     map[string]pipeline.Text `json:"form,omitempty" doc:"A body to send as a URL-encoded form."`
	Body     pipeline.Text            `json:"body,omitempty" doc:"A body to send as it is."`
	Expect   httpExpectation          `json:"expect,omitzero" doc:"What the response must be. Default: any status of 2xx."`
	Save     pipeline.Text            `json:"save,omitempty" doc:"A file to write the response's body to, relative to the working folder."`
	Insecure bool                     `json:"insecure,omitempty" doc:"Accepts any TLS certificate."`
}

type httpExpectation struct {
	Status      []int           `json:"status,omitempty" shorthand:"true" min:"100" doc:"The statuses that count as success."`
	Contains    []pipeline.Text `json:"contains,omitempty" doc:"Text that the body must hold."`
	NotContains []pipeline.Text `json:"not_contains,omitempty" doc:"Text that the body must not hold."`
}

// webAddress starts with its scheme, or with a reference that may give it.
var webAddress = regexp.MustCompile(`^(?i)(https?://|(https?)?\$)`)

func (o httpOptions) Check(c *pipeline.Checker) {
	if count(!o.JSON.IsNull(), o.Form != nil, o.Body != "") > 1 {
		c.Errorf("", "http takes only one of json, form and body")
	}
	if !webAddress.MatchString(string(o.URL)) {
		c.Errorf("url", "the url must start with http:// or https://")
	}
	for name := range o.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			c.Errorf("headers."+name, "%q cannot be a header's name", name)
		}
	}
	if slices.ContainsFunc(o.Expect.Status, func(status int) bool { return status > 599 }) {
		c.Errorf("expect.status", "a status is between 100 and 599")
	}
}

func (httpOptions) OutsideEffect() string { return "it makes an HTTP request" }

// httpCall is a rendered http task.
type httpCall struct {
	httpOptions
	address, body, save   string
	header                http.Header
	contains, notContains []string
}

func planHTTP(t *activities.Task, o httpOptions) (activities.Step, error) {
	r := &renderer{Task: t}
	call := &httpCall{
		httpOptions: o,
		header:      http.Header{},
		save:        r.text(o.Save),
		contains:    r.args(o.Expect.Contains),
		notContains: r.args(o.Expect.NotContains),
	}
	call.address = strings.TrimSpace(r.keep(t.URL(o.URL)))
	if len(o.Query) > 0 {
		call.address, _, _ = strings.Cut(call.address, "#") // a fragment is never sent, and would swallow the query
		joint := "?"
		if strings.Contains(call.address, "?") {
			joint = "&"
		}
		call.address += joint + encodeForm(r.texts(o.Query))
	}
	call.Method = cmp.Or(o.Method, http.MethodPost)
	switch {
	case !o.JSON.IsNull():
		call.body = r.json(o.JSON)
		call.header.Set("Content-Type", "application/json")
	case o.Form != nil:
		call.body = encodeForm(r.texts(o.Form))
		call.header.Set("Content-Type", "application/x-www-form-urlencoded")
	case o.Body != "":
		call.body = r.text(o.Body)
	default:
		call.Method = cmp.Or(o.Method, http.MethodGet)
	}
	for name, value := range o.Headers {
		call.header.Set(name, r.keep(t.Header(value)))
	}
	preview := call.Method + " " + call.address + "\n"
	for _, name := range derive.Keys(call.header) {
		preview += name + ": " + call.header.Get(name) + "\n"
	}
	return activities.Step{Preview: preview + "\n" + call.body, Run: call.run}, r.err
}

func encodeForm(fields map[string]string) string {
	form := url.Values{}
	for name, value := range fields {
		form.Set(name, value)
	}
	return form.Encode()
}

func (c *httpCall) run(ctx context.Context, a *activities.Attempt) (pipeline.Values, error) {
	request, shown, err := c.request(ctx, a)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, c.Method) {
		if err := a.BeginEffect(); err != nil {
			return nil, err
		}
	}
	hostIsSecret := !strings.Contains(shown, request.URL.Hostname())
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		// The query is left out, since a signed address is a credential.
		target := a.Mask(next.URL.Scheme + "://" + next.URL.Host + next.URL.EscapedPath())
		if hostIsSecret {
			target = activities.Masked
		}
		a.Logf("%s, to %s", next.Response.Status, target)
		return c.checkRedirect(next, earlier, target)
	}}
	if c.Insecure {
		client.Transport = &http.Transport{
			Proxy:             http.ProxyFromEnvironment,
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		}
	}
	a.Logf("%s", shown)
	response, err := client.Do(request)
	if err != nil {
		err = errors.Unwrap(err) // which quoted the address
		if hostIsSecret && ctx.Err() == nil {
			err = errors.New(strings.ReplaceAll(err.Error(), request.URL.Hostname(), activities.Masked))
		}
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	outputs, err := c.read(a, response)
	err = errors.Join(err, response.Body.Close())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shown, err)
	}
	return outputs, nil
}

// request also gives the request's first line, as it may be shown.
func (c *httpCall) request(ctx context.Context, a *activities.Attempt) (_ *http.Request, shown string, _ error) {
	request, err := http.NewRequestWithContext(ctx, c.Method, encodeAddress(c.address), strings.NewReader(c.body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, "", fmt.Errorf("the url %q is not an address such as https://example.com/path", a.Mask(c.address))
	}
	if password, ok := request.URL.User.Password(); ok {
		a.AddSecret(password)
		a.AddSecret(request.URL.User.String())
	}
	request.Header, request.Host = c.header.Clone(), cmp.Or(c.header.Get("Host"), request.Host)
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "Tideway")
	}
	return request, c.Method + " " + a.Mask(c.address), nil
}

// checkRedirect follows a redirect only if the request stays the same, or if the
// server says with 303 that it has dealt with it.
func (c *httpCall) checkRedirect(next *http.Request, earlier []*http.Request, target string) error {
	status, last := next.Response.StatusCode, earlier[len(earlier)-1]
	changed := next.Method != last.Method || next.ContentLength != last.ContentLength
	switch {
	case slices.Contains(c.Expect.Status, status):
		return http.ErrUseLastResponse
	case len(earlier) >= 10:
		return errors.New("it was redirected 10 times")
	case changed && status == http.StatusMovedPermanently:
		return fmt.Errorf("it has moved to %s, where it would arrive as a GET with no body; change the url", target)
	case changed && status != http.StatusSeeOther:
		return fmt.Errorf("it was redirected (%s) to %s, where it would arrive as a GET with no body; "+
			"check the url and the credentials or, if this answer means success, set expect: {status: %d}", next.Response.Status, target, status)
	}
	if next.URL.Hostname() != earlier[0].URL.Hostname() {
		for name := range c.Headers {
			if !strings.EqualFold(name, "Content-Type") { // any other may be a credential
				next.Header.Del(name)
			}
		}
	}
	next.Header.Del("Referer")
	next.URL.RawQuery = encodeTarget(next.URL.RawQuery)
	return nil
}
