package tasks

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// sqlClient says how a database's command-line client is told things.
type sqlClient struct {
	dialect sqlparse.Dialect
	// flags maps each flag that takes a value to its meaning; "" is one that does not matter here.
	flags map[string]string
	// variables stand in for the flags of some meanings. A client of the metastore has none.
	variables map[string]string
}

func flagsOf(meanings map[string]string) map[string]string {
	flags := map[string]string{}
	for meaning, names := range meanings {
		for _, name := range strings.Fields(names) {
			flags[name] = meaning
		}
	}
	return flags
}

var (
	hiveFlags = flagsOf(map[string]string{
		"sql": "-e", "file": "-f -i", "database": "--database", "url": "-u", "": "-n -p -w",
		"hivevar": "-d --define --hivevar -hivevar", "hiveconf": "--hiveconf -hiveconf --conf",
	})
	mySQLFlags = flagsOf(map[string]string{
		"sql":      "-e --execute",
		"host":     "-h --host",
		"port":     "-P --port",
		"database": "-D --database",
		"":         "-u --user -S --socket --default-character-set",
	})
	psqlFlags = flagsOf(map[string]string{
		"sql": "-c --command", "file": "-f --file", "host": "-h --host", "port": "-p --port", "database": "-d --dbname",
		"variable": "-v --set --variable", "": "-U --username -o --output -F -P -L -R",
	})
	mySQLClient = sqlClient{sqlparse.MySQL, mySQLFlags, map[string]string{"host": "MYSQL_HOST", "port": "MYSQL_TCP_PORT"}}
	sqlClients  = map[string]sqlClient{
		"hive": {sqlparse.Hive, hiveFlags, nil}, "beeline": {sqlparse.Hive, hiveFlags, nil}, "spark-sql": {sqlparse.SparkSQL, hiveFlags, nil},
		"mysql": mySQLClient, "mariadb": mySQLClient,
		"psql": {sqlparse.Postgres, psqlFlags, map[string]string{"host": "PGHOST", "port": "PGPORT", "database": "PGDATABASE"}},
	}
)

// command notes the SQL of one command, if that calls a client.
func (r scriptReader) command(words []string, input func() string) {
	start := slices.IndexFunc(words, func(word string) bool { return sqlClients[path.Base(word)].flags != nil })
	// Only a wrapper runs a later word: echo and which merely mention one.
	if start < 0 || start > 0 && !slices.Contains([]string{"sudo", "env", "exec", "nohup", "nice", "timeout", "command"}, words[0]) {
		return
	}
	client := sqlClients[path.Base(words[start])]
	given, operands := client.parse(words[start+1:])
	scripts := given["sql"]
	for _, name := range given["file"] {
		scripts = append(scripts, r.file(name))
	}
	text := cmp.Or(strings.Join(scripts, scriptSeparator), input())
	if text == "" && slices.ContainsFunc(operands, func(word string) bool { return strings.HasPrefix(word, "${") }) {
		text = unknown // as in "$@"
	} else if strings.TrimSpace(text) == "" {
		return
	}
	variables := map[string]string{}
	for meaning, prefix := range map[string]string{"variable": "", "hivevar": "hivevar:", "hiveconf": "hiveconf:"} {
		for _, variable := range given[meaning] {
			name, value, _ := strings.Cut(variable, "=")
			variables[prefix+name] = value
		}
	}
	text = sqlparse.Expand(text, client.dialect, variables)
	r.Evidence.Scripts = append(
		r.Evidence.Scripts,
		lineage.Script{SQL: text, Dialect: client.dialect, Place: client.place(given, operands, r.known)},
	)
}

// place is the database that a client is pointed at, by its arguments or else its variables.
func (c sqlClient) place(given map[string][]string, operands []string, variables map[string]string) lineage.Place {
	setting := func(meaning string) string {
		if values := given[meaning]; len(values) > 0 {
			return values[len(values)-1]
		} else if meaning == "database" && len(operands) > 0 && c.variables != nil {
			return operands[0]
		}
		return variables[c.variables[meaning]]
	}
	database := setting("database")
	if c.variables == nil {
		if address := fromJDBC(setting("url"), ""); address != nil {
			database = pipeline.DatabaseOf(address)
		} else if strings.Contains(setting("url"), "${") {
			database = unknown
		}
		return lineage.Metastore(variables["HIVE_METASTORE"], database)
	}
	address, err := url.Parse(database) // psql takes a URL for it
	if err != nil || address.Host == "" {
		// A database that is not known may be a whole URL to psql.
		if strings.Contains(setting("port"), "${") || c.dialect == sqlparse.Postgres && strings.Contains(database, "${") {
			return lineage.Place{Namespace: unknown}
		}
		address = &url.URL{Scheme: string(c.dialect), Host: cmp.Or(setting("host"), "localhost") + ":" + setting("port"), Path: "/" + database}
	}
	return lineage.PlaceOf(address)
}

// parse sorts arguments by meaning. It reads -x value, -xvalue, --name=value, and -abx value.
func (c sqlClient) parse(args []string) (given map[string][]string, operands []string) {
	given = map[string][]string{}
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if _, known := c.flags[flag]; !known && !strings.HasPrefix(flag, "--") && strings.HasPrefix(flag, "-") {
			for n, letter := range args[i][1:] {
				flag, value = "-"+string(letter), args[i][min(n+2, len(args[i])):]
				_, known = c.flags[flag]
				if known || flag == "-p" { // MySQL's password is always joined
					break
				}
			}
			joined = value != ""
		}
		meaning, known := c.flags[flag]
		switch {
		case !strings.HasPrefix(args[i], "-"):
			operands = append(operands, args[i])
		case known && joined:
			given[meaning] = append(given[meaning], value)
		case known && i+1 < len(args):
			i++
			given[meaning] = append(given[meaning], args[i])
		}
	}
	return given, operands
}
