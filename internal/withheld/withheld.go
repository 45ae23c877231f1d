// Package withheld keeps the credentials of a server's own stores from its tasks
// and connections. Drivers and programs find those by themselves, in variables
// and in the home folder, so they are taken out of this process's environment
// once the stores are open. Nothing is withheld where there is no such store.
package withheld

import (
	"errors"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// nowhere is a path that no program can read. Unlike /dev/null, libpq does not warn of it.
const nowhere = "/nonexistent/withheld-by-tideway"

var (
	mu    sync.Mutex
	files []string // that hold the database's credentials
)

// postgresFile is a file that PostgreSQL's clients take credentials from.
type postgresFile struct {
	option, variable string
	inHome           string // where it is by default
}

var postgresFiles = []postgresFile{
	{"passfile", "PGPASSFILE", ".pgpass"},
	{"servicefile", "PGSERVICEFILE", ".pg_service.conf"},
	{"sslcert", "PGSSLCERT", ".postgresql/postgresql.crt"},
	{"sslkey", "PGSSLKEY", ".postgresql/postgresql.key"},
}

var postgresVariable = regexp.MustCompile(`^PG([A-Z]+|CONNECT_TIMEOUT)$`)

// Postgres withholds all that the server may have used to reach the database at address.
func Postgres(address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return errors.New("the database's address is not a URL")
	}
	mu.Lock()
	defer mu.Unlock()
	var hidden []string
	for _, file := range postgresFiles {
		files = append(files, parsed.Query().Get(file.option), os.Getenv(file.variable))
		if found := inHomes(file.inHome); len(found) > 0 {
			files, hidden = append(files, found...), append(hidden, file.variable)
		}
	}
	password, _ := parsed.User.Password()
	passwords := []string{password, parsed.Query().Get("password"), os.Getenv("PGPASSWORD")}
	err = unset(func(name, value string) bool {
		// What the address was built from, such as DATABASE_URL or POSTGRES_PASSWORD.
		copied := value == address || value != "" && slices.Contains(passwords, value) && strings.Contains(name, "PASS")
		return copied || postgresVariable.MatchString(name)
	})
	for _, variable := range hidden {
		err = errors.Join(err, os.Setenv(variable, nowhere))
	}
	return err
}

// AWS withholds all that the server may have used to reach its bucket.
func AWS() error {
	hadKey := os.Getenv("AWS_ACCESS_KEY_ID") != ""
	err := unset(func(name, _ string) bool { return strings.HasPrefix(name, "AWS_") })
	for variable, name := range map[string]string{"AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials", "AWS_CONFIG_FILE": ".aws/config"} {
		if len(inHomes(name)) > 0 {
			err = errors.Join(err, os.Setenv(variable, nowhere))
		}
	}
	if !hadKey { // so it may be using the machine's role
		err = errors.Join(err, os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	}
	return err
}

// PostgresOptions vets the options of a connection's URL. It gives further ones, which turn off the defaults that are withheld.
func PostgresOptions(options url.Values) (url.Values, error) {
	further := url.Values{}
	mu.Lock()
	defer mu.Unlock()
	for _, file := range postgresFiles {
		if slices.ContainsFunc(files, func(own string) bool { return sameFile(own, options.Get(file.option)) }) {
			return nil, errors.New(
				"its " + file.option + " is one that the server keeps for its own database; give the connection credentials of its own",
			)
		}
		if !options.Has(file.option) && os.Getenv(file.variable) == nowhere {
			further.Set(file.option, "")
		}
	}
	return further, nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// inHomes finds a file in the home folder, which some programs take from $HOME and others from the account.
func inHomes(name string) (found []string) {
	home, _ := os.UserHomeDir() // without one, nothing is found there
	homes := []string{home}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	for _, home := range homes {
		path := filepath.Join(home, name)
		if _, err := os.Stat(path); err == nil && home != "" {
			found = append(found, path)
		}
	}
	return found
}

func unset(chosen func(name, value string) bool) (err error) {
	for _, entry := range os.Environ() {
		// Tideway's own variables never reach a task, and some are still to be read.
		if name, value, _ := strings.Cut(entry, "="); chosen(name, value) && !strings.HasPrefix(name, "TIDEWAY_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return err
}
