package models

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
)

func TestUpgradeKeepsWhatWorkedBetweenProjects(t *testing.T) {
	onReleasedSchema(t, func(t *testing.T, db releasedDB) {
		db.run(`INSERT INTO projects VALUES ('a', '{}', '', '', 1), ('b', '{}', '', '', 1)`)
		for _, name := range []string{"both", "posted"} {
			db.run(fmt.Sprintf(`INSERT INTO datasets VALUES (FALSE, '%s', 'n', '', NULL, '', NULL, NULL, 1)`, name))
		}
		// The edge is older than b's last write for the date, and than a's.
		db.run(`INSERT INTO dataset_writes VALUES ('both', 'n', 'd', 'a', 'p', 't', 'r', 20), ('both', 'n', 'd', 'b', 'p', 't', 'r', 30),
				('both', 'n', 'd', 'spark', '', 'job', 'r', 1), ('posted', 'n', 'd', 'spark', '', 'job', 'r', 1)`)
		db.run(`INSERT INTO lineage_edges VALUES (1, FALSE, 'b', 'p', 't', '', '', '', 'n', 'both', '', 'table', '', 10, 0)`)
		db.migrateAll()

		tx := &Tx{db: db.gorm}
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
		writes, err := tx.PastUses(lineage.Job{Project: "spark", Task: "job"})
		require.NoError(t, err)
		assert.True(t, writes[0].Audience.Has("a"))
	})
}
