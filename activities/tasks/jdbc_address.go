package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/derive"
)

// jdbcAddress writes a connection's address for a Java program, without its user and password.
// It reaches the server, the database and the schema that a sql task would, or else is an error.
func jdbcAddress(address *url.URL) (string, error) {
	c := jdbcConnection{address, strings.TrimPrefix(address.Path, "/"), address.Query()}
	for _, ours := range []string{"user", "password", "metastore"} {
		c.query.Del(ours)
	}
	switch address.Scheme {
	case "mysql", "mariadb", "tidb", "doris", "starrocks":
		return c.mySQL(), nil
	case "postgres", "postgresql":
		return c.postgres()
	case "clickhouse":
		c.rename("tls", "ssl")
		c.path = cmp.Or(c.path, c.take("database"))
		if c.query.Get("ssl") == "true" {
			return c.standard("clickhouse", hostList(address.Host, "8443")), nil
		}
		return c.standard("clickhouse", hostList(address.Host, "8123")), nil
	case "oracle":
		return c.oracle()
	case "sqlserver", "mssql":
		return c.sqlServer(), nil
	case "hive", "hive2", "spark":
		return c.hive(), nil
	case "":
		return "jdbc:...", nil // a preview of a secret
	}
	return "", fmt.Errorf("it is for %s, which has no JDBC address", address.Scheme)
}

// jdbcConnection is a connection whose options are being given the names that a JDBC driver knows.
type jdbcConnection struct {
	address *url.URL
	path    string
	query   url.Values
}

// take removes an option, in whatever case it is written, and gives its value.
func (c jdbcConnection) take(name string) (value string) {
	for key := range c.query {
		if strings.EqualFold(key, name) {
			value = c.query.Get(key)
			c.query.Del(key)
		}
	}
	return value
}

func (c jdbcConnection) rename(ours, theirs string) {
	if value := c.take(ours); value != "" {
		c.query.Set(theirs, value)
	}
}

// takeSettings removes the options that are the server's own settings, and gives them as name=value.
// Those are in snake case, as the options of JDBC drivers are not.
func (c jdbcConnection) takeSettings(others ...string) (settings []string) {
	for _, name := range derive.Keys(c.query) {
		if strings.ContainsAny(name, "_.") || slices.Contains(others, strings.ToLower(name)) {
			settings = append(settings, name+"="+c.take(name))
		}
	}
	return settings
}

func (c jdbcConnection) standard(scheme, hosts string) string {
	return strings.TrimSuffix("jdbc:"+scheme+"://"+hosts+"/"+url.PathEscape(c.path)+"?"+c.query.Encode(), "?")
}

// hostList gives a port to each of some hosts, joined by commas, that has none.
func hostList(hosts, port string) string {
	return strings.Join(derive.Each(strings.Split(hosts, ","), func(host string) string {
		return database.HostPort(&url.URL{Host: host}, port)
	}), ",")
}

// mySQLTLS says a connection's tls in the options that both version 5 and version 8 of MySQL's driver read.
var mySQLTLS = map[string]url.Values{
	"true":        {"useSSL": {"true"}, "requireSSL": {"true"}, "verifyServerCertificate": {"true"}},
	"skip-verify": {"useSSL": {"true"}, "requireSSL": {"true"}, "verifyServerCertificate": {"false"}},
	"false":       {"useSSL": {"false"}},
}

func (c jdbcConnection) mySQL() string {
	maps.Copy(c.query, mySQLTLS[c.take("tls")])
	if settings := c.takeSettings(); len(settings) > 0 {
		c.query.Set("sessionVariables", strings.Join(append(c.query["sessionVariables"], settings...), ","))
	}
	return c.standard("mysql", hostList(c.address.Host, database.MySQLPort(c.address)))
}

var postgresServerTypes = map[string]string{
	"any":            "any",
	"read-write":     "primary",
	"primary":        "primary",
	"read-only":      "secondary",
	"standby":        "secondary",
	"prefer-standby": "preferSecondary",
}

func (c jdbcConnection) postgres() (string, error) {
	hosts, ports := strings.Split(c.address.Host, ","), strings.Split(c.take("port"), ",")
	if others := c.take("host"); others != "" { // which takes the place of the URL's own, and keeps its port
		hosts = derive.Each(strings.Split(others, ","), func(host string) string {
			return net.JoinHostPort(host, cmp.Or(c.address.Port(), "5432"))
		})
	}
	for i, host := range hosts {
		at := url.URL{Host: host}
		if name := at.Hostname(); name == "" || name[0] == '/' || c.query.Has("service") {
			return "", errors.New("JDBC needs a host, and can use neither a Unix socket nor a service file")
		}
		hosts[i] = net.JoinHostPort(at.Hostname(), cmp.Or(ports[min(i, len(ports)-1)], at.Port(), "5432"))
	}
	c.path = cmp.Or(c.take("dbname"), c.take("database"), c.path)
	if serverType := postgresServerTypes[c.take("target_session_attrs")]; serverType != "" {
		c.query.Set("targetServerType", serverType)
	}
	for ours, theirs := range map[string]string{
		"search_path": "currentSchema", "application_name": "ApplicationName", "connect_timeout": "connectTimeout",
		"channel_binding": "channelBinding", "require_auth": "requireAuth",
	} {
		c.rename(ours, theirs)
	}
	options := c.take("options")
	for _, setting := range c.takeSettings("timezone", "role", "intervalstyle") {
		options += " -c " + strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(setting)
	}
	if options != "" {
		c.query.Set("options", strings.TrimSpace(options))
	}
	return c.standard("postgresql", strings.Join(hosts, ",")), nil
}

// sqlServer takes the path for an instance's name if the database is an option, as Tideway's own driver does.
func (c jdbcConnection) sqlServer() string {
	name, instance := c.path, ""
	if c.query.Has("database") {
		name, instance = c.take("database"), c.path
	}
	server := database.HostPort(c.address, "1433")
	switch port := cmp.Or(c.take("port"), c.address.Port()); {
	case port != "":
		server = net.JoinHostPort(c.address.Hostname(), port)
	case instance != "": // with a port, the driver would not ask where the instance is
		server = c.address.Host + `\` + instance
	}
	if name != "" {
		c.query.Set("databaseName", name)
	}
	if encrypt := c.take("encrypt"); encrypt != "" {
		c.query.Set(
			"encrypt",
			cmp.Or(map[string]string{"disable": "false", "optional": "false", "mandatory": "true"}[strings.ToLower(encrypt)], encrypt),
		)
	}
	c.rename("app name", "applicationName")
	c.rename("connection timeout", "loginTimeout")
	text := "jdbc:sqlserver://" + server
	for _, key := range derive.Keys(c.query) {
		value := c.query.Get(key)
		if strings.ContainsAny(value, ";{}") {
			value = "{" + strings.ReplaceAll(value, "}", "}}") + "}"
		}
		text += ";" + key + "=" + value
	}
	return text
}

var oracleName = regexp.MustCompile(`^[\w.$#-]*$`)

func (c jdbcConnection) oracle() (string, error) {
	for _, name := range []string{"wallet", "auth type", "dba privilege", "proxy client name", "unix socket", "encryption", "data integrity"} {
		if c.take(name) != "" {
			return "", fmt.Errorf("its option %q cannot be said in a JDBC address; give the tool a connection without it", name)
		}
	}
	if descriptor := c.take("connStr"); descriptor != "" {
		return "jdbc:oracle:thin:@" + descriptor, nil
	}
	servers := []string{database.HostPort(c.address, "1521")}
	for _, key := range derive.Keys(c.query) {
		if strings.EqualFold(key, "server") {
			servers = append(servers, strings.Split(hostList(strings.Join(c.query[key], ","), "1521"), ",")...)
		}
	}
	service, sid, instance := cmp.Or(c.take("service name"), c.path), c.take("sid"), c.take("instance name")
	protocol := "TCP"
	if slices.Contains([]string{"true", "enable", "enabled"}, strings.ToLower(c.take("ssl"))) {
		protocol = "TCPS"
	}
	if len(servers) == 1 && sid == "" && instance == "" && protocol == "TCP" {
		return "jdbc:oracle:thin:@//" + servers[0] + "/" + service, nil
	}
	if !oracleName.MatchString(service + sid + instance) {
		return "", errors.New("its service, SID and instance must be plain names")
	}
	addresses := ""
	for _, server := range servers {
		at := url.URL{Host: server}
		addresses += "(ADDRESS=(PROTOCOL=" + protocol + ")(HOST=" + at.Hostname() + ")(PORT=" + at.Port() + "))"
	}
	data := "(SERVICE_NAME=" + service + ")"
	if sid != "" {
		data = "(SID=" + sid + ")"
	}
	if instance != "" {
		data += "(INSTANCE_NAME=" + instance + ")"
	}
	return "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS_LIST=" + addresses + ")(CONNECT_DATA=" + data + "))", nil
}

func (c jdbcConnection) hive() string {
	if c.query.Has("http_path") {
		c.query.Set("transportMode", "http")
	}
	switch auth := c.take("auth"); strings.ToLower(auth) {
	case "", "none", "ldap": // the driver's default sends the user and the password
	case "nosasl":
		c.query.Set("auth", "noSasl")
	default:
		c.query.Set("auth", auth)
	}
	c.rename("http_path", "httpPath")
	c.rename("tls", "ssl")
	port := "10000"
	if strings.HasPrefix(strings.ToLower(c.query.Get("serviceDiscoveryMode")), "zookeeper") {
		port = cmp.Or(c.address.Port(), "2181")
	}
	text := "jdbc:hive2://" + hostList(c.address.Host, port) + "/" + c.path
	for _, key := range derive.Keys(c.query) {
		text += ";" + key + "=" + c.query.Get(key)
	}
	return text
}
