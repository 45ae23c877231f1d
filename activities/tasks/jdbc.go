package tasks

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// jdbcSchemes are the connections that the data movers can be given.
var jdbcSchemes = []string{
	"mysql",
	"mariadb",
	"tidb",
	"doris",
	"starrocks",
	"postgres",
	"postgresql",
	"sqlserver",
	"mssql",
	"oracle",
	"clickhouse",
}

// mySQLTLS says a connection's tls in the options that both version 5 and version 8 of MySQL's driver read.
var mySQLTLS = map[string]url.Values{
	"true":        {"useSSL": {"true"}, "requireSSL": {"true"}, "verifyServerCertificate": {"true"}},
	"skip-verify": {"useSSL": {"true"}, "requireSSL": {"true"}, "verifyServerCertificate": {"false"}},
	"false":       {"useSSL": {"false"}},
}

// jdbc writes a connection's address for a Java program, without its user and password.
func (r *renderer) jdbc(name pipeline.ConnectionName) string {
	address := r.address(name)
	path, query := strings.TrimPrefix(address.Path, "/"), address.Query()
	for _, ours := range []string{"user", "password", "metastore"} {
		query.Del(ours)
	}
	rename := func(ours, theirs string) {
		if value := query.Get(ours); value != "" {
			query.Del(ours)
			query.Set(theirs, value)
		}
	}
	standard := func(scheme, port string) string {
		return strings.TrimSuffix("jdbc:"+scheme+"://"+database.HostPort(address, port)+"/"+path+"?"+query.Encode(), "?")
	}
	semicolons := func(start string) string {
		for _, key := range derive.Keys(query) {
			start += ";" + key + "=" + query.Get(key)
		}
		return start
	}
	switch address.Scheme {
	case "mysql", "mariadb", "tidb", "doris", "starrocks":
		maps.Copy(query, mySQLTLS[query.Get("tls")])
		query.Del("tls")
		return standard("mysql", database.MySQLPort(address))
	case "postgres", "postgresql":
		return standard("postgresql", "5432")
	case "clickhouse":
		rename("tls", "ssl")
		if query.Get("ssl") == "true" {
			return standard("clickhouse", "8443")
		}
		return standard("clickhouse", "8123")
	case "oracle":
		return "jdbc:oracle:thin:@//" + database.HostPort(address, "1521") + "/" + path
	case "sqlserver", "mssql":
		query.Set("databaseName", path)
		rename("database", "databaseName")
		return semicolons("jdbc:sqlserver://" + database.HostPort(address, "1433"))
	case "hive", "hive2", "spark":
		if query.Has("http_path") {
			query.Set("transportMode", "http")
		}
		if query.Get("auth") == "nosasl" {
			query.Set("auth", "noSasl")
		}
		rename("http_path", "httpPath")
		rename("tls", "ssl")
		return semicolons("jdbc:hive2://" + strings.TrimSuffix(database.HostPort(address, "10000"), ":") + "/" + path)
	case "":
		return "jdbc:..." // a preview of a secret
	}
	r.fail(fmt.Errorf("connection %q is for %s, which has no JDBC address", name, address.Scheme))
	return ""
}

var credentialOption = regexp.MustCompile(`(?i)[?&;][^=&;]*(password|passwd|pwd|secret|token|credential)[^=&;]*=`)

// confidential reports whether a JDBC address must stay off command lines. An
// option's name may be all that tells, as when the whole URL is one secret.
func (r *renderer) confidential(jdbc string) bool {
	return r.HasSecret(jdbc) || credentialOption.MatchString(jdbc)
}

var (
	oracleJDBC        = regexp.MustCompile(`^oracle:thin:[^@]*@(?://)?([^:/]+):([0-9]+)[:/]`)
	sqlServerJDBCName = regexp.MustCompile(`(?i);database(?:Name)?=([^;]+)`)
)

// fromJDBC reads as much of a JDBC address as lineage needs, or gives nil.
func fromJDBC(jdbc, user string) *url.URL {
	text, ok := strings.CutPrefix(strings.TrimSpace(jdbc), "jdbc:")
	text, _, _ = strings.Cut(oracleJDBC.ReplaceAllString(text, "oracle://$1:$2/"), ";")
	address, err := url.Parse(text)
	if !ok || err != nil || address.Host == "" {
		return nil
	}
	if name := sqlServerJDBCName.FindStringSubmatch(jdbc); name != nil {
		address.Path = "/" + name[1]
	}
	address.User = url.User(user)
	return address
}
