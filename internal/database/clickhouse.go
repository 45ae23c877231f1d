package database

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

var clickHouse = engine{
	dialect: sqlparse.ClickHouse, open: openClickHouse, version: "SELECT concat('ClickHouse ', version())",
	columns: func(name []string) string { return "DESCRIBE TABLE " + quoted(name, sqlparse.ClickHouse) },
}

// clickHouseSession uses the HTTP interface, which every version and hosted service has.
type clickHouseSession struct {
	endpoint       url.URL
	user, password string
}

func openClickHouse(ctx context.Context, address *url.URL, _ Options) (session, error) {
	s := &clickHouseSession{endpoint: url.URL{Scheme: "http", Host: HostPort(address, "8123"), Path: "/"}}
	s.user, s.password = Login(address)
	settings := address.Query()
	if settings.Get("tls") == "true" {
		s.endpoint.Scheme, s.endpoint.Host = "https", HostPort(address, "8443")
	}
	for _, name := range []string{"tls", "user", "password"} {
		settings.Del(name)
	}
	if database := strings.TrimPrefix(address.Path, "/"); database != "" {
		settings.Set("database", database)
	}
	s.endpoint.RawQuery = settings.Encode()
	response, err := s.post(ctx, "SELECT 1", rand.Text())
	if err != nil {
		return nil, err
	}
	// Unless the server marks an error that follows some rows, only the status can tell that from a row.
	if response.Header.Get(exceptionTagHeader) == "" {
		s.set("wait_end_of_query", "1")
	}
	s.set("session_id", rand.Text())
	return s, response.Body.Close()
}

func (s *clickHouseSession) set(name, value string) {
	settings := s.endpoint.Query()
	settings.Set(name, value)
	s.endpoint.RawQuery = settings.Encode()
}

var (
	clickHouseUse = regexp.MustCompile(`(?is)^USE\b`)
	// clickHouseState matches the statements whose effect lasts only in the session.
	clickHouseState = regexp.MustCompile(`(?is)^(?:SET|BEGIN|CREATE\s+(?:OR\s+REPLACE\s+)?TEMPORARY)\b`)
)

// remember is for a cluster behind one address, where a session is known to only one node. Each request
// names the database, and once the session holds anything else, a node that does not know it must refuse.
func (s *clickHouseSession) remember(statement sqlparse.Statement) {
	if clickHouseState.MatchString(statement.Text) {
		s.set("session_check", "1")
	}
	if clickHouseUse.MatchString(statement.Text) {
		name := strings.TrimSpace(statement.Text[len("USE"):])
		if rest := strings.Fields(name); len(rest) > 1 && strings.EqualFold(rest[0], "DATABASE") {
			name = strings.TrimSpace(name[len("DATABASE"):])
		}
		s.set("database", strings.Trim(name, "`\""))
	}
}

func (*clickHouseSession) close() error { return nil }

func (s *clickHouseSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) error {
	id := rand.Text()
	err := s.send(ctx, statement.Text, id, out)
	switch {
	case err == nil:
		s.remember(statement)
		return nil
	case strings.Contains(err.Error(), "Session") && strings.Contains(err.Error(), "not found"):
		return fmt.Errorf("%w; SET and temporary tables last only on one node, so connect to a single one, or put settings in the URL", err)
	case ctx.Err() == nil:
		return err
	}
	other := *s // the session is locked while its query runs
	settings := other.endpoint.Query()
	settings.Del("session_id")
	settings.Del("session_check")
	other.endpoint.RawQuery = settings.Encode()
	killing, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	if err := other.send(killing, "KILL QUERY WHERE query_id = '"+id+"' SYNC", rand.Text(), &collector{}); err != nil {
		return fmt.Errorf("%w; the statement may still be running on the server: %w", context.Cause(ctx), err)
	}
	return context.Cause(ctx)
}

// post sends a statement, and gives the response to one that was accepted.
func (s *clickHouseSession) post(ctx context.Context, text, id string) (*http.Response, error) {
	endpoint, settings := s.endpoint, s.endpoint.Query()
	settings.Set("default_format", "TabSeparatedWithNamesAndTypes")
	settings.Set("query_id", id)
	endpoint.RawQuery = settings.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if s.user != "" {
		request.SetBasicAuth(s.user, s.password)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL
	}
	if response.StatusCode != http.StatusOK || response.Header.Get("X-ClickHouse-Exception-Code") != "" {
		message, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
		return nil, errors.Join(&serverError{message: strings.TrimSpace(string(message))}, err, response.Body.Close())
	}
	return response, nil
}

func (s *clickHouseSession) send(ctx context.Context, text, id string, out *collector) (err error) {
	response, err := s.post(ctx, text, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	var summary struct {
		Written int64 `json:"written_rows,string"`
	}
	if json.Unmarshal([]byte(response.Header.Get("X-ClickHouse-Summary")), &summary) == nil && summary.Written > 0 {
		out.changed(summary.Written)
	}
	rows, err := readClickHouseRows(response)
	if err != nil {
		return err
	}
	return rows.collect(out)
}
