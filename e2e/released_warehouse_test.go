//go:build unix

package e2e

import (
	"archive/zip"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// releasedWarehouse is the data folder of format 1, without its engine and logs, after three days of the project in its folder "project",
// whose database is in the folder too. The feed's 1000 on the second day should have been 2.
const releasedWarehouse = "testdata/released_warehouse.zip"

func TestLineageOfFormat1IsExplainedAndRepaired(t *testing.T) {
	t.Parallel()
	archive, err := zip.OpenReader(releasedWarehouse)
	require.NoError(t, err)
	s := testbed.NewServer(t)
	require.NoError(t, os.CopyFS(s.Data, archive))
	require.NoError(t, archive.Close())
	open := func(path ...string) *sql.DB {
		db, err := sql.Open("sqlite", filepath.Join(append([]string{s.Data}, path...)...)+"?_pragma=busy_timeout(30000)")
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, db.Close()) })
		return db
	}
	// A SQLite table is named by its file's path, so the folder is made to have been here all along.
	stored := open("tideway.db")
	for table, columns := range map[string][]string{
		"datasets": {"namespace", "written"}, "dataset_uses": {"namespace"}, "dataset_writes": {"namespace"},
		"lineage_edges": {"from_namespace", "to_namespace"},
	} {
		for _, column := range columns {
			_, err := stored.ExecContext(
				t.Context(),
				"UPDATE "+table+" SET "+column+" = replace("+column+", '/data/worker', ?)",
				s.Data+"/worker",
			)
			require.NoError(t, err)
		}
	}
	p := testbed.NewProject(t, s.Start().Client, nil)
	p.Name = "old"
	d := dated{lake{p, t, nil}, open("worker", "projects", "old", "dw.db")}

	require.Empty(t, d.stale())
	require.Contains(t, p.Must("lineage", "why", "total", "--date", day3), "Nothing is wrong upstream")
	d.exec("UPDATE raw SET n = 2 WHERE n = 1000")
	p.Try("repair", "raw", "--date", day2, "--yes", "--wait")
	for table, want := range map[string]string{"stg": "1 2 3", "total": "1 3 6", "snap": "6", "seen": "101 102 103", "a": "1 2 3", "b": "1 2 3"} {
		require.Equal(t, want, d.numbers(table), table)
	}
	require.Equal(t, api.Incomplete, testbed.JSON[[]api.Repair](p, "repairs", "list")[0].State)
	require.Equal(t, []string{"log 2"}, d.stale())

	run := p.End(p.Start("each", "--date", "2027-03-04"))
	require.Equal(t, `["a","b"]`, run.Task("each").Outputs["before"].String(), "each call finds its own last run")
}
