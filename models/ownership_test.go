package models

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	sqlite "github.com/libtnb/sqlite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestUpgradeKeepsWhatWorkedBetweenProjects(t *testing.T) {
	for serialKey, dialector := range map[string]func(*testing.T) gorm.Dialector{
		"INTEGER PRIMARY KEY":   func(t *testing.T) gorm.Dialector { return sqlite.Open(filepath.Join(t.TempDir(), "db")) },
		"BIGSERIAL PRIMARY KEY": func(t *testing.T) gorm.Dialector { return postgres.Open(testenv.Postgres(t)) },
	} {
		t.Run(serialKey, func(t *testing.T) {
			db, err := connect(dialector(t), 1)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, disconnect(db)) })
			run := func(script string) {
				pool, err := db.DB()
				require.NoError(t, err)
				_, err = pool.ExecContext(t.Context(), strings.ReplaceAll(script, "SERIAL_KEY", serialKey))
				require.NoError(t, err)
			}
			migration := func(name string) {
				script, err := scripts.ReadFile("migrations/" + name)
				require.NoError(t, err)
				run(string(script))
			}
			migration("0001_schema.sql")
			run(`INSERT INTO projects VALUES ('a', '{}', '', '', 1), ('b', '{}', '', '', 1)`)
			for _, name := range []string{"both", "posted"} {
				run(fmt.Sprintf(`INSERT INTO datasets VALUES (FALSE, '%s', 'n', '', NULL, '', NULL, NULL, 1)`, name))
			}
			// The edge is older than b's last write for the date, and than a's.
			run(`INSERT INTO dataset_writes VALUES ('both', 'n', 'd', 'a', 'p', 't', 'r', 20), ('both', 'n', 'd', 'b', 'p', 't', 'r', 30),
				('both', 'n', 'd', 'spark', '', 'job', 'r', 1), ('posted', 'n', 'd', 'spark', '', 'job', 'r', 1)`)
			run(`INSERT INTO lineage_edges VALUES (1, FALSE, 'b', 'p', 't', '', '', '', 'n', 'both', '', 'table', '', 10, 0)`)
			migration("0003_access.sql")

			tx := &Tx{db: db.WithContext(t.Context())}
			for name, owner := range map[string]string{"both": "b", "posted": ""} {
				row, err := tx.Lineage(Production).Dataset(lineage.Dataset{Namespace: "n", Name: name})
				require.NoError(t, err)
				assert.Equal(t, owner, row.Owner, name)
			}
			grants, err := tx.Grants(Grant{})
			require.NoError(t, err)
			assert.Equal(t, []Grant{{Project: "a", Kind: api.KindDatasets, Name: "b"}}, grants)
			trust, err := tx.Trust("a")
			require.NoError(t, err)
			assert.True(t, trust.Trusted)
			writes, err := tx.WritesOf(lineage.Dataset{Namespace: "n", Name: "posted"}, "d")
			require.NoError(t, err)
			assert.True(t, writes[0].Audience.Has("a"))
		})
	}
}
