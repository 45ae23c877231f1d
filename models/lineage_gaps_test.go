package models

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	sqlite "github.com/libtnb/sqlite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestUpgradeGivesStoredGapsTheirKind(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { checkGapKinds(t, sqlite.Open(filepath.Join(t.TempDir(), "db"))) })
	t.Run("postgres", func(t *testing.T) { checkGapKinds(t, postgres.Open(testenv.Postgres(t))) })
}

func checkGapKinds(t *testing.T, dialector gorm.Dialector) {
	const view = " is a view that no known job defines, so what it reads is not known"
	jobs := map[string]struct {
		reasons []string
		kind    lineage.GapKind
	}{
		"whole":     {nil, ""},
		"own":       {[]string{"line 1, column 1: too complex to trace"}, lineage.GapInJob},
		"view":      {[]string{"a" + view}, lineage.GapUpstream},
		"views":     {[]string{"a" + view, `"b","c"` + view}, lineage.GapUpstream},
		"own first": {[]string{"unread", "a" + view}, lineage.GapInJob},
		"own last":  {[]string{"a" + view, "unread"}, lineage.GapInJob},
		"between":   {[]string{"a" + view, "unread", "b" + view}, lineage.GapInJob},
	}
	db, err := connect(dialector, 1)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, disconnect(db)) })
	pool, err := db.DB()
	require.NoError(t, err)
	apply := func(name string) {
		script, err := scripts.ReadFile("migrations/" + name)
		require.NoError(t, err)
		_, err = pool.ExecContext(t.Context(), strings.ReplaceAll(string(script), "SERIAL_KEY", "BIGINT PRIMARY KEY"))
		require.NoError(t, err)
	}
	apply("0001_schema.sql")
	for task, job := range jobs {
		gaps, err := json.Marshal(job.reasons)
		require.NoError(t, err)
		const insert = "INSERT INTO lineage_jobs VALUES (FALSE, 'x', 'p', $1, 1, 'r', 1, nullif($2, 'null'))"
		_, err = pool.ExecContext(t.Context(), insert, task, string(gaps))
		require.NoError(t, err)
	}
	later, err := scripts.ReadDir("migrations")
	require.NoError(t, err)
	for _, script := range later[1:] {
		apply(script.Name())
	}

	graph := (&Tx{db: db.WithContext(t.Context())}).Lineage(Production)
	for task, job := range jobs {
		row, err := graph.Job(lineage.Job{Project: "x", Pipeline: "p", Task: task})
		require.NoError(t, err)
		assert.Equal(t, "r", row.RunID, task)
		assert.Equal(t, job.kind, row.GapKind, task)
		assert.Equal(t, job.reasons, row.Gaps, task)
	}
}
