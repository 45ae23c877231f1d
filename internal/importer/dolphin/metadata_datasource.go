package dolphin

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// datasourceSchemes give, by the number of a data source's type, the scheme of its connection.
var datasourceSchemes = map[string]string{
	"0": "mysql", "1": "postgres", "2": "hive", "3": "spark", "4": "clickhouse", "5": "oracle", "6": "sqlserver",
	"10": "postgres", "12": "trino", "13": "starrocks", "18": "hive", "23": "doris",
}

// keptOptions give, for each scheme, the JDBC options that say where or how safely to connect, by their names in lower case.
// No other is copied, since any may hold a credential.
var keptOptions = map[string]map[string]string{
	"mysql":      {"usessl": "useSSL", "servertimezone": "serverTimezone", "characterencoding": "characterEncoding"},
	"postgres":   {"currentschema": "search_path", "sslmode": "sslmode"},
	"clickhouse": {"ssl": "tls"},
	"trino":      {"ssl": "tls"},
	"sqlserver":  {"encrypt": "encrypt", "trustservercertificate": "TrustServerCertificate", "instancename": "instance"},
	"hive": {
		"ssl": "tls", "httppath": "http_path", "auth": "auth", "principal": "principal",
		"servicediscoverymode": "serviceDiscoveryMode", "zookeepernamespace": "zooKeeperNamespace",
	},
}

// jdbcHosts finds the hosts in jdbc:mysql://a:1,b:2 and in jdbc:oracle:thin:@host:1521.
var jdbcHosts = regexp.MustCompile(`^jdbc:[a-z0-9:]+?(?:://|:@//|:@)([\w.,:\[\]-]+)$`)

// datasourceOf writes a data source as a connection, with a secret in the place of its password.
// One that it cannot write has no URL, and so becomes a placeholder.
func datasourceOf(row Row, name string) draft.Datasource {
	out := draft.Datasource{Name: name}
	root, _ := document.Parse("datasource.json", []byte(row["connection_params"]), maxExport) // its problems could quote the password
	params := object{broken: func(string, string) {}}.wrap(root)
	scheme, hosts := datasourceSchemes[row["type"]], jdbcHosts.FindStringSubmatch(params.text("address"))
	if scheme == "" || hosts == nil {
		return out
	}
	address := url.URL{Scheme: scheme, Host: hosts[1], Path: "/" + params.text("database")}
	family := cmp.Or(map[string]string{"spark": "hive", "doris": "mysql", "starrocks": "mysql"}[scheme], scheme)
	if family == "mysql" { // of Doris's several frontends, any will do
		address.Host, _, _ = strings.Cut(address.Host, ",")
	}
	query, leftOut := url.Values{}, []string(nil)
	options := jdbcOptions(params)
	for _, key := range derive.Keys(options) {
		if ours := keptOptions[family][strings.ToLower(key)]; ours != "" {
			query.Set(ours, options[key])
		} else {
			leftOut = append(leftOut, key)
		}
	}
	switch {
	case scheme == "oracle" && params.is("connectType", "ORACLE_SID"):
		query.Set("SID", params.text("database"))
	case scheme == "trino" && params.text("catalog") != "":
		address.Path = "/" + params.text("catalog") + address.Path
	case query.Has("instance"):
		query.Set("database", params.text("database"))
		address.Path = "/" + query.Get("instance")
		query.Del("instance")
	}
	address.RawQuery = query.Encode()

	login := url.User(params.text("user")).String()
	if params.script("password") != "" {
		out.Secret = name + "_password"
		login += ":${secret:" + out.Secret + "}"
	}
	if login != "" {
		login += "@"
	}
	out.URL, out.LeftOut = strings.Replace(address.String(), "://", "://"+login, 1), leftOut
	return out
}

var optionName = regexp.MustCompile(`^[\w.-]+$`)

// jdbcOptions reads a data source's further options, which are a map or, in 3.1, also a text.
func jdbcOptions(params object) map[string]string {
	options := map[string]string{}
	if principal := params.text("principal"); principal != "" {
		options["principal"] = principal
	}
	isMap := false
	for _, key := range []string{"props", "other"} {
		if o := params.object(key); o.exists() {
			for _, entry := range o.node.Entries {
				options[entry.Key.Text], isMap = entry.Value.Text, true
			}
		}
	}
	for _, pair := range strings.FieldsFunc(params.text("other"), func(r rune) bool { return r == '&' || r == ';' }) {
		if key, value, ok := strings.Cut(pair, "="); ok && !isMap && optionName.MatchString(key) {
			options[key] = value
		}
	}
	return options
}
