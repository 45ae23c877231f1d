package pages

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/record"
	"github.com/tideway-dev/tideway/internal/transfer/format"
)

const (
	// maxPageBytes is of a page once it is decompressed.
	maxPageBytes = 64 << 20
	pageTimeout  = 5 * time.Minute
	// A page is tried maxFailures times, or maxTries if the server says each time when to come back.
	maxFailures   = 5
	maxTries      = 20
	maxRetryAfter = 15 * time.Minute
)

var errPageSize = fmt.Errorf("it exceeds the limit of %d MiB for a page; ask for smaller pages", maxPageBytes>>20)

// askedToWait is a refusal with a Retry-After.
type askedToWait struct {
	error
	pause time.Duration
}

// fetch gets a page, and tries again after a failure that may pass.
func (api API) fetch(ctx context.Context, address *url.URL, name string) (*page, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	for tries, failures := 1, 0; ; tries++ {
		found, err := api.get(ctx, address)
		if final, ok := errors.AsType[*backoff.PermanentError](err); ok {
			return nil, final.Err
		} else if err == nil || ctx.Err() != nil {
			return found, context.Cause(ctx)
		}
		wait, asked := errors.AsType[askedToWait](err)
		if !asked {
			wait.pause = pauses.NextBackOff()
			failures++
		}
		switch {
		case wait.pause > maxRetryAfter:
			return nil, fmt.Errorf("%w; it asks for a pause of %s, past the limit of %s", err, wait.pause.Round(time.Second), maxRetryAfter)
		case failures == maxFailures || tries == maxTries:
			return nil, fmt.Errorf("%w (tried %d times)", err, tries)
		}
		api.Logf("%s: %v; trying again in %s", name, err, wait.pause.Round(time.Millisecond))
		select {
		case <-time.After(wait.pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (api API) get(ctx context.Context, address *url.URL) (*page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, backoff.Permanent(errors.New("its address is not valid"))
	}
	api.setHeaders(request)
	client := http.Client{Timeout: pageTimeout, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if api.setHeaders(next); len(earlier) >= 10 {
			return backoff.Permanent(errors.New("it was redirected 10 times"))
		}
		return nil
	}}
	response, err := client.Do(request)
	if _, final := errors.AsType[*backoff.PermanentError](err); err != nil && api.Secret && !final {
		return nil, errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), address.Hostname(), "***"))
	} else if err != nil {
		return nil, errors.Unwrap(err) // which quoted the address
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if response.StatusCode/100 != 2 {
		return nil, api.refusal(response)
	} else if response.ContentLength > maxPageBytes {
		return nil, backoff.Permanent(errPageSize)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the answer broke off: %w", err)
	case len(body) > maxPageBytes:
		return nil, backoff.Permanent(errPageSize)
	case response.StatusCode == http.StatusNoContent:
		body = nil
	default:
		body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
		if err := checkJSON(body); err != nil {
			return nil, err
		}
	}
	return &page{body: body, header: response.Header, asked: address, address: response.Request.URL}, nil
}

// checkJSON lets a page be tried again if it is cut short.
func checkJSON(body []byte) error {
	values := jsontext.NewDecoder(bytes.NewBuffer(body))
	_, err := values.ReadValue()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the answer is empty or cut short")
	case err != nil:
		err = format.JSONError(err)
	case int(values.InputOffset()) < len(body):
		err = errors.New("it is more than one document of JSON")
	default:
		return nil
	}
	return backoff.Permanent(fmt.Errorf("%w; it begins %s", err, record.Value{Kind: record.Text, Data: body}.Quoted()))
}

// setHeaders gives a request the task's headers and login only if it goes to the task's own host, since any may be a credential.
func (api API) setHeaders(request *http.Request) {
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"Tideway"}}
	if !api.owns(request.URL) {
		return
	}
	if password, ok := api.URL.User.Password(); ok {
		request.SetBasicAuth(api.URL.User.Username(), password)
	}
	for name, values := range api.Header {
		if name != "Accept-Encoding" { // with which the client would not decompress
			request.Header[name] = values
		}
	}
	request.Host = cmp.Or(api.Header.Get("Host"), request.Host)
}

func (api API) owns(address *url.URL) bool {
	origin := func(at *url.URL) string {
		return strings.ToLower(
			at.Scheme+"://"+at.Hostname(),
		) + ":" + cmp.Or(
			at.Port(),
			map[string]string{"http": "80", "https": "443"}[at.Scheme],
		)
	}
	return origin(address) == origin(api.URL)
}

// refusal is permanent unless the server is busy or in trouble.
func (api API) refusal(response *http.Response) error {
	said, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status is enough
	message := strings.TrimSuffix(response.Status+": "+phrase.Clip(strings.Join(strings.Fields(string(said)), " "), 300), ": ")
	if !api.owns(response.Request.URL) && len(api.Header) > 0 {
		message += " (the task's headers are not sent to another host)"
	}
	err, status := errors.New(message), response.StatusCode
	passing := status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		status >= 500 && status != http.StatusNotImplemented
	if pause, ok := retryAfter(response.Header); ok && (passing || status == http.StatusForbidden) {
		return askedToWait{err, pause}
	} else if passing {
		return err
	}
	return backoff.Permanent(err)
}

// retryAfter reads seconds, or a time by the server's own clock.
func retryAfter(header http.Header) (time.Duration, bool) {
	text := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second)), true
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	at, err := http.ParseTime(text)
	return max(at.Sub(now), 0), err == nil
}
