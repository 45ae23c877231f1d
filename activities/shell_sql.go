package activities

import (
	"cmp"
	"io"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// sqlClient says how a database's command-line client is told things.
type sqlClient struct {
	dialect sqlparse.Dialect
	// flags maps each flag that takes a value to its meaning; "" is one that does not matter here.
	flags map[string]string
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
		"sql": "-e", "file": "-f -i", "database": "--database", "url": "-u", "variable": "-d --define --hivevar --hiveconf -hivevar -hiveconf", "": "-n -p -w",
	})
	mySQLFlags = flagsOf(map[string]string{
		"sql": "-e --execute", "host": "-h --host", "port": "-P --port", "database": "-D --database", "": "-u --user -S --socket --default-character-set",
	})
	psqlFlags = flagsOf(map[string]string{
		"sql": "-c --command", "file": "-f --file", "host": "-h --host", "port": "-p --port", "database": "-d --dbname",
		"": "-U --username -v --set --variable -o --output -F -P -L -R",
	})
	sqlClients = map[string]sqlClient{
		"hive": {sqlparse.Hive, hiveFlags}, "beeline": {sqlparse.Hive, hiveFlags}, "spark-sql": {sqlparse.SparkSQL, hiveFlags},
		"mysql": {sqlparse.MySQL, mySQLFlags}, "mariadb": {sqlparse.MySQL, mySQLFlags}, "psql": {sqlparse.Postgres, psqlFlags},
	}
)

// scriptReader follows a shell script without running it, to find the SQL that it gives to clients.
type scriptReader struct {
	*attempt
	// known holds the variables whose values can be told. Any other reads as ${name}, which SQL takes for a placeholder.
	known map[string]string
}

func (a *attempt) newScriptReader() scriptReader {
	r := scriptReader{a, map[string]string{}}
	environment, _ := a.environ() // the process has been given the same
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		r.known[name] = value
	}
	return r
}

// sqlInScript adds the SQL in a script that has succeeded to the attempt's evidence.
func (a *attempt) sqlInScript(source string) {
	mentions := func(client string) bool { return strings.Contains(source, client) }
	if !slices.ContainsFunc([]string{"hive", "beeline", "spark-sql", "mysql", "mariadb", "psql"}, mentions) {
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return // it is in another language
	}
	r, piped := a.newScriptReader(), map[*syntax.Stmt]*syntax.Stmt{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				r.known[node.Name.Value] = map[bool]string{true: r.known[node.Name.Value]}[node.Append] + r.word(node.Value, expand.Literal)
			}
		case *syntax.WordIter:
			delete(r.known, node.Name.Value)
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe {
				piped[node.Y] = node.X
			}
		case *syntax.Stmt:
			if call, ok := node.Cmd.(*syntax.CallExpr); ok {
				for _, assign := range call.Assigns { // such as PGHOST, before the client
					if len(call.Args) > 0 && assign.Value != nil {
						r.known[assign.Name.Value] = r.word(assign.Value, expand.Literal)
					}
				}
				r.command(r.words(call), func() string { return cmp.Or(r.input(node), r.printed(piped[node])) })
			}
		}
		return true
	})
}

func (r scriptReader) word(word *syntax.Word, as func(*expand.Config, *syntax.Word) (string, error)) string {
	text, _ := as(r.config(), word) // what cannot be told is left empty
	return text
}

func (r scriptReader) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if value, ok := r.known[name]; ok || name == "IFS" {
				return value
			}
			return "${" + name + "}"
		}),
		// $(cat <<EOF) and $(cat file) are the usual ways to keep SQL in a variable.
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			text := "${unknown}"
			if len(substitution.Stmts) == 1 {
				text = cmp.Or(r.printed(substitution.Stmts[0]), text)
			}
			_, err := out.Write([]byte(text))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
}

func (r scriptReader) words(call *syntax.CallExpr) []string {
	words, _ := expand.Fields(r.config(), call.Args...) // what cannot be told is left out
	return words
}

// input is what a statement's own redirections give it to read.
func (r scriptReader) input(statement *syntax.Stmt) string {
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil && redirect.Word.Lit() == "": // its quoted mark keeps it as it is
			return redirect.Hdoc.Lit()
		case redirect.Hdoc != nil:
			return r.word(redirect.Hdoc, expand.Document)
		case redirect.Op == syntax.WordHdoc:
			return r.word(redirect.Word, expand.Literal)
		case redirect.Op == syntax.RdrIn:
			return r.file(r.word(redirect.Word, expand.Literal))
		}
	}
	return ""
}

// printed is the output of a plain echo or cat.
func (r scriptReader) printed(statement *syntax.Stmt) string {
	if statement == nil {
		return ""
	}
	var words []string
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		words = r.words(call)
	}
	switch {
	case len(words) > 1 && words[0] == "echo":
		return strings.TrimPrefix(strings.Join(words[1:], " "), "-e ")
	case len(words) == 2 && words[0] == "cat":
		return r.file(words[1])
	case len(words) == 1 && words[0] == "cat", statement.Cmd == nil:
		return r.input(statement)
	}
	return ""
}

// file reads a script, but not a dump.
func (r scriptReader) file(name string) string {
	if info, err := os.Stat(r.inDir(name)); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(r.inDir(name)) // without it, its lineage stays unknown
	return string(data)
}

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
	text := cmp.Or(strings.Join(scripts, scriptJoint), input())
	if strings.TrimSpace(text) == "" {
		return
	}
	for _, variable := range given["variable"] {
		name, value, _ := strings.Cut(variable, "=")
		text = strings.NewReplacer("${hivevar:"+name+"}", value, "${hiveconf:"+name+"}", value, "${"+name+"}", value).Replace(text)
	}
	last := func(meaning string) string { return append([]string{""}, given[meaning]...)[len(given[meaning])] }
	place := lineage.Metastore(r.known["HIVE_METASTORE"], last("database"))
	if address := fromJDBC(last("url"), ""); address != nil {
		place = lineage.Metastore(r.known["HIVE_METASTORE"], pipeline.DatabaseOf(address))
	}
	if scheme := string(client.dialect); client.dialect == sqlparse.MySQL || client.dialect == sqlparse.Postgres {
		variable := map[string][3]string{"mysql": {"MYSQL_HOST", "MYSQL_TCP_PORT"}, "postgres": {"PGHOST", "PGPORT", "PGDATABASE"}}[scheme]
		database := cmp.Or(last("database"), append(operands, "")[0], r.known[variable[2]])
		address, err := url.Parse(database)
		if err != nil || address.Host == "" {
			host := cmp.Or(last("host"), r.known[variable[0]], "localhost") + ":" + cmp.Or(last("port"), r.known[variable[1]])
			address = &url.URL{Scheme: scheme, Host: host, Path: "/" + database}
		}
		place = lineage.PlaceOf(address)
	}
	r.evidence.Scripts = append(r.evidence.Scripts, lineage.Script{SQL: text, Dialect: client.dialect, Place: place})
}

// parse sorts arguments by meaning. It reads -x value, -xvalue, --name=value, and -abx value.
func (c sqlClient) parse(args []string) (given map[string][]string, operands []string) {
	given = map[string][]string{}
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		if _, known := c.flags[flag]; !known && !strings.HasPrefix(flag, "--") && strings.HasPrefix(flag, "-") {
			for n, letter := range args[i][1:] {
				flag, value = "-"+string(letter), args[i][min(n+2, len(args[i])):]
				if _, known = c.flags[flag]; known || flag == "-p" { // MySQL's password is always joined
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
