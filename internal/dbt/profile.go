package dbt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
)

// ProfileName is the name of the profile that is written for a connection.
const ProfileName = "tideway"

// Supports reports whether a profile can be written for a connection's scheme.
func Supports(scheme string) bool { return scheme == "postgres" || scheme == "postgresql" }

// postgresTarget is a target of dbt-postgres.
type postgresTarget struct {
	Type           string  `json:"type"`
	Host           literal `json:"host"`
	Port           int     `json:"port"`
	User           literal `json:"user"`
	Password       literal `json:"password"`
	Database       literal `json:"dbname"`
	Schema         literal `json:"schema"`
	Threads        int     `json:"threads"`
	SearchPath     literal `json:"search_path,omitempty"`
	ConnectTimeout int     `json:"connect_timeout,omitempty"`
	SSLMode        literal `json:"sslmode,omitempty"`
	SSLCert        literal `json:"sslcert,omitempty"`
	SSLKey         literal `json:"sslkey,omitempty"`
	SSLRootCert    literal `json:"sslrootcert,omitempty"`
}

// literal is text that dbt must not read as Jinja.
type literal string

func (l literal) MarshalJSON() ([]byte, error) {
	quoted, err := json.Marshal(string(l))
	if err != nil || !strings.ContainsAny(string(l), "{}") {
		return quoted, err
	}
	return json.Marshal("{{ " + string(quoted) + " }}")
}

// Profile gives a profiles.yml with one target, for a PostgreSQL address.
func Profile(address *url.URL, target, schema string) (string, error) {
	const threads = 4 // as dbt's own guides have it
	query := address.Query()
	password, _ := address.User.Password()
	port, err := strconv.Atoi(cmp.Or(query.Get("port"), address.Port(), "5432"))
	if err != nil {
		return "", fmt.Errorf("read its port: %w", err)
	}
	timeout, _ := strconv.Atoi(query.Get("connect_timeout")) // without one, dbt has its own
	option := func(name string, otherwise ...string) literal {
		return literal(cmp.Or(query.Get(name), cmp.Or(otherwise...)))
	}
	output := postgresTarget{
		Type: "postgres", Host: option("host", address.Hostname(), "localhost"), Port: port,
		User: option("user", address.User.Username()), Password: option("password", password),
		Database: option("dbname", strings.TrimPrefix(address.Path, "/"), address.User.Username()),
		Schema:   literal(schema), Threads: threads, SearchPath: option("search_path"), ConnectTimeout: timeout,
		SSLMode: option("sslmode"), SSLCert: option("sslcert"), SSLKey: option("sslkey"), SSLRootCert: option("sslrootcert"),
	}
	type profile struct {
		Target  string                    `json:"target"`
		Outputs map[string]postgresTarget `json:"outputs"`
	}
	text, err := json.Marshal(map[string]profile{ProfileName: {target, map[string]postgresTarget{target: output}}})
	return string(text), err
}

// ownTarget is what says where a target of a user's own profile is, whatever its adapter.
type ownTarget struct {
	Host    string `yaml:"host"`
	Server  string `yaml:"server"`
	Port    string `yaml:"port"`
	Account string `yaml:"account"`
	Path    string `yaml:"path"`
}

// Whereabouts say which of a user's own profiles dbt used.
type Whereabouts struct {
	// ProfilesDir and Profile are empty where dbt was left to find them.
	ProfilesDir, Profile, Target string
	Adapter                      string
	// Home names the project's folder in a way that is the same in every run.
	Home string
}

// Namespace names the database of a target of the user's own, as connections and other tools name it.
func (p Project) Namespace(w Whereabouts, variables Variables) string {
	t := p.findTarget(w, variables)
	host, port := variables.render(cmp.Or(t.Host, t.Server)), variables.render(t.Port)
	switch w.Adapter {
	case "bigquery":
		return "bigquery"
	case "snowflake":
		host = variables.render(t.Account)
	case "spark":
		return lineage.Metastore("", "").Namespace
	case "duckdb":
		file := filepath.ToSlash(cmp.Or(variables.render(t.Path), ":memory:"))
		if !filepath.IsAbs(file) && !strings.HasPrefix(file, "md:") {
			file = filepath.ToSlash(filepath.Join(w.Home, file))
		}
		return "duckdb:" + file
	}
	if host == "" || strings.Contains(host+port, "{") {
		return w.Adapter + "://" + cmp.Or(w.Profile, p.Profile) + "." + w.Target
	}
	if port != "" {
		host = net.JoinHostPort(host, port)
	}
	scheme := w.Adapter
	if scheme == "redshift" || scheme == "greenplum" { // which a connection reaches as PostgreSQL
		scheme = "postgres"
	}
	return lineage.PlaceOf(&url.URL{Scheme: scheme, Host: strings.ToLower(host)}).Namespace
}

// RelativeFile gives the path of a target's DuckDB file, if that starts in the project's folder.
func (p Project) RelativeFile(w Whereabouts, variables Variables) string {
	file := variables.render(p.findTarget(w, variables).Path)
	if w.Adapter != "duckdb" || filepath.IsAbs(file) || strings.ContainsAny(file, ":{") || strings.HasPrefix(file, "~") {
		return ""
	}
	return file
}

func (p Project) findTarget(w Whereabouts, variables Variables) ownTarget {
	type profiles map[string]struct {
		Outputs map[string]ownTarget `yaml:"outputs"`
	}
	home, _ := os.UserHomeDir() // without one, there is no profile there
	dirs := []string{p.Dir, filepath.Join(cmp.Or(variables("HOME"), home), ".dbt")}
	if named := cmp.Or(w.ProfilesDir, variables("DBT_PROFILES_DIR")); named != "" {
		dirs = []string{p.path(named)}
	}
	for _, dir := range dirs {
		if found, err := readYAML[profiles](filepath.Join(dir, "profiles.yml")); err == nil {
			return found[cmp.Or(w.Profile, variables("DBT_PROFILE"), p.Profile)].Outputs[w.Target]
		}
	}
	return ownTarget{}
}
