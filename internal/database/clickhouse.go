package database

import (
	"bufio"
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

	"github.com/tideway-dev/tideway/internal/pipeline"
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
	if err := s.send(ctx, "SELECT 1", rand.Text(), &collector{}); err != nil {
		return nil, err
	}
	// USE is remembered only if later requests do not name the database again.
	database := settings.Get("database")
	settings.Del("database")
	settings.Set("session_id", rand.Text())
	s.endpoint.RawQuery = settings.Encode()
	if database == "" {
		return s, nil
	}
	return s, s.send(ctx, "USE "+sqlparse.QuoteIdentifier(database, sqlparse.ClickHouse), rand.Text(), &collector{})
}

func (*clickHouseSession) close() error { return nil }

func (s *clickHouseSession) run(ctx context.Context, statement sqlparse.Statement, out *collector) error {
	id := rand.Text()
	err := s.send(ctx, statement.Text, id, out)
	if err == nil || ctx.Err() == nil {
		return err
	}
	other := *s // the session is locked while its query runs
	settings := other.endpoint.Query()
	settings.Del("session_id")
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
	if response.StatusCode != http.StatusOK {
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
	return readTabSeparated(response.Body, out)
}

var (
	// lateFailure is how a query fails once the status 200 has been sent.
	lateFailure   = regexp.MustCompile(`^Code: [0-9]+[.,] .*DB::Exception`)
	tabEscapes    = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\'`, "'", `\b`, "\b", `\f`, "\f")
	typeModifiers = strings.NewReplacer("Nullable(", "", "LowCardinality(", "", ")", "")
)

func readTabSeparated(body io.Reader, out *collector) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 64<<20)
	var names, types []string
	read := func() ([]pipeline.Value, error) {
		values := make([]pipeline.Value, len(names))
		for i, cell := range strings.SplitN(lines.Text(), "\t", min(len(names), len(types))) {
			if cell != `\N` {
				values[i] = textValue(tabEscapes.Replace(cell), types[i])
			}
		}
		return values, nil
	}
	for lines.Scan() {
		switch {
		case lateFailure.Match(lines.Bytes()):
			return &serverError{message: lines.Text()}
		case names == nil:
			names = strings.Split(lines.Text(), "\t")
			for i, name := range names {
				names[i] = tabEscapes.Replace(name)
			}
			out.start(names)
		case types == nil:
			types = strings.Split(typeModifiers.Replace(lines.Text()), "\t")
			out.Types = types
		default:
			_ = out.row(read) // read never fails
		}
	}
	return lines.Err()
}
