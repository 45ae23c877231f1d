package pipeline

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var (
	connectionFields = []string{"url", "host", "port", "user", "password", "database"}
	defaultPorts     = map[string]string{
		"postgres":   "5432",
		"postgresql": "5432",
		"mysql":      "3306",
		"ssh":        "22",
		"sqlserver":  "1433",
		"oracle":     "1521",
		"kafka":      "9092",
	}
)

// hiddenPassword stands for a connection's password in a preview.
const hiddenPassword = "xxxxx"

const badURLMessage = "is not a valid URL such as postgres://user:password@host/database; percent-encode any special characters in it, or keep the password in a ${secret:name}"

// Connection returns a copy of a connection's URL. Its errors never hold the
// URL. In a preview, a URL that is a secret as a whole has no scheme.
func (s *Scope) Connection(name ConnectionName) (*url.URL, error) {
	expanded, err := s.Text(Text(name))
	if err != nil {
		return nil, err
	}
	shared, err := remember(s.connections, expanded, s.openConnection)
	if err != nil {
		return nil, fmt.Errorf("connection %q: %w", expanded, err)
	}
	return new(*shared), nil
}

func (s *Scope) openConnection(name string) (*url.URL, error) {
	leave, err := s.enter("conn:" + name)
	if err != nil {
		return nil, err
	}
	defer leave()
	connection, err := s.src.Connection(name)
	if err != nil {
		return nil, sourceError{err}
	}
	r, err := s.text(string(connection.URL), encodeForURL)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(r.text)
	if err != nil || address.Scheme == "" {
		if r.standIn {
			return outlineURL(r.text), nil
		}
		return nil, fmt.Errorf("its address %s", badURLMessage)
	}
	s.hidePasswords(address, r.text)
	return address, nil
}

// outlineURL keeps only the scheme of a URL that a stand-in has made unreadable.
func outlineURL(text string) *url.URL {
	scheme, _, _ := strings.Cut(text, ":")
	if address, err := url.Parse(scheme + "://hidden"); err == nil {
		return address
	}
	return &url.URL{Opaque: "hidden"}
}

// hidePasswords reports a URL's passwords or, in a preview, takes them out.
func (s *Scope) hidePasswords(address *url.URL, written string) {
	password, hasPassword := address.User.Password()
	query := address.Query()
	if s.in.Preview {
		if hasPassword {
			address.User = url.UserPassword(address.User.Username(), hiddenPassword)
		}
		if query.Has("password") {
			query.Set("password", hiddenPassword)
			address.RawQuery = query.Encode()
		}
		return
	}
	forms := []string{password, query.Get("password"), url.QueryEscape(query.Get("password"))}
	if hasPassword {
		_, canonical, _ := strings.Cut(address.User.String(), ":")
		_, authority, _ := strings.Cut(written, "//")
		authority, _, _ = strings.Cut(authority, "/")
		_, asWritten, _ := strings.Cut(authority[:max(strings.LastIndexByte(authority, '@'), 0)], ":")
		forms = append(forms, canonical, asWritten)
	}
	for _, form := range forms {
		s.conceal(resolved{secret: true}, form)
	}
}

// splitConnectionKey cuts the "dw.url" of ${conn:dw.url}.
func splitConnectionKey(key string) (name, field string, err error) {
	dot := strings.LastIndexByte(key, '.')
	if dot < 0 {
		return "", "", fmt.Errorf("name a part of the connection, as in ${conn:%s.url}", key)
	}
	name, field = key[:dot], key[dot+1:]
	if !slices.Contains(connectionFields, field) {
		return "", "", fmt.Errorf("a connection has no %q%s", field, suggestOrList(field, connectionFields))
	}
	return name, field, nil
}

func isSecretField(field string) bool { return field == "url" || field == "password" }

func (s *Scope) connectionField(ref *reference) (resolved, error) {
	name, field, err := splitConnectionKey(ref.key)
	switch {
	case err != nil:
		return resolved{}, err
	case isSecretField(field) && s.in.Preview:
		return standIn(ref), nil
	case isSecretField(field) && s.hide == nil:
		return resolved{}, errSecretRefused
	}
	address, err := s.Connection(ConnectionName(name))
	if err != nil {
		return resolved{}, err
	}
	password, _ := address.User.Password()
	password = cmp.Or(password, address.Query().Get("password"))
	var text string
	switch field {
	case "url":
		text = address.String()
	case "host":
		text = address.Hostname()
	case "port":
		text = cmp.Or(address.Port(), defaultPorts[address.Scheme])
	case "user":
		text = address.User.Username()
	case "password":
		text = password
	default:
		text = DatabaseOf(address)
	}
	return resolved{Value: TextValue(text), secret: isSecretField(field) && password != ""}, nil
}

// DatabaseOf returns the database that a connection's URL names: for SQLite
// and DuckDB, the path of its file, with any percent-encoding undone.
func DatabaseOf(address *url.URL) string {
	if address.Opaque != "" {
		if path, err := url.PathUnescape(address.Opaque); err == nil {
			return path
		}
		return address.Opaque
	}
	if strings.HasPrefix(address.Scheme, "sqlite") || address.Scheme == "duckdb" {
		return address.Host + address.Path
	}
	return cmp.Or(strings.TrimPrefix(address.Path, "/"), address.Query().Get("database"))
}
