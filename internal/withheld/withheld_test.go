package withheld

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func homeWith(t *testing.T, name, content string) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	file := filepath.Join(home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func TestPostgresLeavesNothingForAConnectionToFind(t *testing.T) {
	passfile := homeWith(t, ".pgpass", "*:*:*:*:from-the-file\n")
	for name, value := range map[string]string{"PGPASSWORD": "hunter2", "DB_PASSWORD": "hunter2", "PGUSER": "server", "PGPASSFILE": passfile, "PGP_KEY": "kept"} {
		t.Setenv(name, value)
	}
	own := url.Values{"passfile": {passfile}}
	_, err := PostgresOptions(own)
	require.NoError(t, err, "nothing is withheld where there is no such store")

	require.NoError(t, Postgres("postgres://db/tideway"))
	config, err := pgconn.ParseConfig("postgres://elsewhere/x")
	require.NoError(t, err)
	require.Empty(t, config.Password)
	require.NotEqual(t, "server", config.User)
	require.Empty(t, os.Getenv("DB_PASSWORD"))
	require.Equal(t, "kept", os.Getenv("PGP_KEY"))
	_, err = PostgresOptions(own)
	require.ErrorContains(t, err, "keeps for its own database")
}

func TestAWSLeavesNothingForATaskToFind(t *testing.T) {
	homeWith(t, ".aws/credentials", "[default]\n")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"} {
		t.Setenv(name, "the server's")
	}
	require.NoError(t, AWS())
	require.Empty(t, os.Getenv("AWS_ACCESS_KEY_ID")+os.Getenv("AWS_SECRET_ACCESS_KEY"))
	require.Equal(t, nowhere, os.Getenv("AWS_SHARED_CREDENTIALS_FILE"))
}
