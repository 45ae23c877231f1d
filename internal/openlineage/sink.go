// Package openlineage sends events to a receiver: an HTTP endpoint, a Kafka topic or a file.
package openlineage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tideway-dev/tideway/internal/kafka"
)

// ErrRejected means that the receiver will not take one event, though it may take others.
var ErrRejected = errors.New("the receiver rejects the event")

// ErrFailed means that the receiver broke on an event, which may be the fault of either.
var ErrFailed = errors.New("the receiver failed on the event")

// Sink takes events in order, and says how many it has taken.
type Sink func(ctx context.Context, events [][]byte) (taken int, err error)

// Open gives the sink at an address. The key, if any, is an HTTP receiver's bearer token.
func Open(address, key string) (Sink, error) {
	if !strings.Contains(address, "://") {
		return toFile(address), nil
	}
	at, err := url.Parse(address)
	switch {
	case err != nil: // its text would show the password
	case at.Scheme == "file" && at.Host == "":
		return toFile(filepath.FromSlash(at.Path)), nil
	case at.Scheme == "kafka" && at.Host != "" && strings.Trim(at.Path, "/") != "":
		return toKafka(at), nil
	case (at.Scheme == "http" || at.Scheme == "https") && at.Host != "":
		if strings.Trim(at.Path, "/") == "" {
			at.Path = "/api/v1/lineage"
		}
		return toHTTP(at, key), nil
	}
	return nil, errors.New("the OpenLineage receiver must be http(s)://host/path, kafka://host/topic or a file")
}

func toFile(path string) Sink {
	return func(_ context.Context, events [][]byte) (int, error) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return 0, err
		}
		size, err := file.Seek(0, io.SeekEnd)
		if err == nil {
			if _, err = file.Write(append(bytes.Join(events, []byte("\n")), '\n')); err != nil {
				_ = os.Truncate(path, size) // half a line would spoil the next
			}
		}
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return 0, err
		}
		return len(events), nil
	}
}

const timeout = 30 * time.Second

func toKafka(address *url.URL) Sink {
	return func(ctx context.Context, events [][]byte) (int, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		client, err := kafka.Dial(ctx, address)
		if err != nil {
			return 0, err
		}
		defer client.Close()
		for i, event := range events {
			// One key keeps the events in one partition, and so in order.
			if err := client.Produce(ctx, strings.Trim(address.Path, "/"), "tideway", event); errors.Is(err, kafka.ErrTooLarge) {
				return i, fmt.Errorf("%w: %w", ErrRejected, err)
			} else if err != nil {
				return i, err
			}
		}
		return len(events), nil
	}
}

func toHTTP(address *url.URL, key string) Sink {
	// Following a redirect could turn the POST into a GET that succeeds.
	client := &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	post := func(ctx context.Context, event []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(event))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		if key != "" {
			request.Header.Set("Authorization", "Bearer "+key)
		}
		answer, err := client.Do(request)
		if cause, ok := errors.AsType[*url.Error](err); ok { // whose own text has the query, and any key in it
			return fmt.Errorf("%s: %w", address.Host, cause.Err)
		} else if err != nil {
			return err
		}
		defer func() { _ = answer.Body.Close() }()
		said, _ := io.ReadAll(io.LimitReader(answer.Body, 300)) // only for the message
		switch {
		case answer.StatusCode < http.StatusMultipleChoices:
			return nil
		case slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, answer.StatusCode):
			return fmt.Errorf("%w: %s %q", ErrRejected, answer.Status, said)
		case answer.StatusCode == http.StatusInternalServerError:
			return fmt.Errorf("%w: %s answered %s %q", ErrFailed, address.Host, answer.Status, said)
		}
		return fmt.Errorf("%s answered %s", address.Host, answer.Status)
	}
	return func(ctx context.Context, events [][]byte) (int, error) {
		for i, event := range events {
			if err := post(ctx, event); err != nil {
				return i, err
			}
		}
		return len(events), nil
	}
}
