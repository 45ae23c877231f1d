// Package testenv finds the outside services and programs that tests use.
// Where one is missing its test is skipped, except under CI=true, where it fails.
// .ci/services starts them all and sets the variables read here. What .ci/run does
// not provide is skipped there too, and listed at its end: see [Skip].
package testenv

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	"github.com/stretchr/testify/require"
)

// Missing skips the test, or under CI fails it.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Skip skips a test that needs what .ci/run does not provide, and adds the reason to the list that it prints.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if path := os.Getenv("TIDEWAY_TEST_SKIP_LOG"); path != "" {
		log, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		require.NoError(t, err)
		_, err = fmt.Fprintf(log, "%s: %s\n", t.Name(), reason)
		require.NoError(t, errors.Join(err, log.Close()))
	}
	t.Skip(reason)
}

func setting(t testing.TB, name, service string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, "needs "+service+": set "+name+", as .ci/services does")
	}
	return value
}

// Postgres gives the address of an empty database that lasts as long as the test.
func Postgres(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(setting(t, "TIDEWAY_TEST_POSTGRES", "PostgreSQL"))
	require.NoError(t, err)
	address.Path = createDatabase(t, "pgx", address.String(), " WITH (FORCE)")
	return address.String()
}

// MySQL gives the address of an empty database that lasts as long as the test.
func MySQL(t testing.TB) string {
	t.Helper()
	address, err := url.Parse(setting(t, "TIDEWAY_TEST_MYSQL", "MySQL"))
	require.NoError(t, err)
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "tcp", address.Host, address.User.Username()
	config.Passwd, _ = address.User.Password()
	address.Path = createDatabase(t, "mysql", config.FormatDSN(), "")
	return address.String()
}

func createDatabase(t testing.TB, driver, dsn, dropOptions string) (path string) {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	_, err = db.ExecContext(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := db.Exec("DROP DATABASE " + name + dropOptions)
		require.NoError(t, err)
		require.NoError(t, db.Close())
	})
	return "/" + name
}

// SSHServer is an OpenSSH server with SFTP, on this machine.
type SSHServer struct {
	Login       string // user@host:port
	KeyFile     string // a private key that it accepts
	HostKeyFile string // its own public key
}

// SSH finds the SSH server.
func SSH(t testing.TB) SSHServer {
	t.Helper()
	return SSHServer{setting(t, "TIDEWAY_TEST_SSH", "OpenSSH"), os.Getenv("TIDEWAY_TEST_SSH_KEY"), os.Getenv("TIDEWAY_TEST_SSH_HOST_KEY")}
}

// MailServer is mailpit, whose one mailbox all tests share.
type MailServer struct {
	SMTP string // smtp://host:port
	API  string // http://host:port
}

// Mail finds the mail server.
func Mail(t testing.TB) MailServer {
	t.Helper()
	return MailServer{setting(t, "TIDEWAY_TEST_SMTP", "mailpit"), os.Getenv("TIDEWAY_TEST_MAILPIT")}
}

// Get fetches a path of mailpit's web interface.
func (m MailServer) Get(t testing.TB, path string) string {
	t.Helper()
	response, err := http.Get(m.API + path)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return string(body)
}

// Program gives the path of a program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs "+name+" on the PATH")
	}
	return path
}

// HeavyTool gives the path of a program that only `make test-all` installs. There its absence fails the test.
func HeavyTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	reason := "needs " + name + " on the PATH, which `make test-all` installs"
	if os.Getenv("TIDEWAY_TEST_ALL") == "true" {
		t.Fatal(reason)
	}
	Skip(t, reason)
	return ""
}

// Root is the folder of the module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Shared gives a path in the folder of other projects' samples, beside the checkout. A bare clone has no such folder.
func Shared(t testing.TB, path string) string {
	t.Helper()
	folder := filepath.Join(Root(t), "..", "shared")
	if _, err := os.Stat(folder); err != nil {
		Skip(t, "needs the samples in ../shared")
	}
	path = filepath.Join(folder, filepath.FromSlash(path))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the samples in "+path)
	}
	return path
}
