package tasks

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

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

// jdbc gives a connection's address for a Java program.
func (r *renderer) jdbc(name pipeline.ConnectionName, address *url.URL) string {
	text, err := jdbcAddress(address)
	if err != nil {
		r.fail(fmt.Errorf("connection %q: %w", name, err))
	}
	return text
}

// checkJDBC reports a connection that is known to be of no use to a data mover.
func checkJDBC(c *pipeline.Checker, field string, name pipeline.ConnectionName) {
	checkScheme(c, field, name, jdbcSchemes...)
	if address := c.Address(name); address != nil && slices.Contains(jdbcSchemes, address.Scheme) {
		if _, err := jdbcAddress(address); err != nil {
			c.Errorf(field, "connection %q: %v", name, err)
		}
	}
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
