package models

import (
	"path/filepath"
	"strings"
	"testing"

	sqlite "github.com/libtnb/sqlite"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// releasedDB has the schema of format 1, and a test applies later migrations to it.
type releasedDB struct {
	t         *testing.T
	gorm      *gorm.DB
	serialKey string
}

func onReleasedSchema(t *testing.T, test func(*testing.T, releasedDB)) {
	for serialKey, dialector := range map[string]func(*testing.T) gorm.Dialector{
		"INTEGER PRIMARY KEY":   func(t *testing.T) gorm.Dialector { return sqlite.Open(filepath.Join(t.TempDir(), "db")) },
		"BIGSERIAL PRIMARY KEY": func(t *testing.T) gorm.Dialector { return postgres.Open(testenv.Postgres(t)) },
	} {
		t.Run(serialKey, func(t *testing.T) {
			connection, err := connect(dialector(t), 1)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, disconnect(connection)) })
			db := releasedDB{t, connection.WithContext(t.Context()), serialKey}
			db.migrate("0001_schema.sql")
			test(t, db)
		})
	}
}

func (db releasedDB) run(script string) {
	pool, err := db.gorm.DB()
	require.NoError(db.t, err)
	_, err = pool.ExecContext(db.t.Context(), strings.ReplaceAll(script, "SERIAL_KEY", db.serialKey))
	require.NoError(db.t, err)
}

func (db releasedDB) migrate(name string) {
	script, err := scripts.ReadFile("migrations/" + name)
	require.NoError(db.t, err)
	db.run(string(script))
}

// migrateAll applies every migration that follows the released one.
func (db releasedDB) migrateAll() {
	all, err := scripts.ReadDir("migrations")
	require.NoError(db.t, err)
	for _, script := range all[1:] {
		db.migrate(script.Name())
	}
}
