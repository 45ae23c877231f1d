package tasks

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
)

func TestSQLiteStaysInItsProject(t *testing.T) {
	r := newRig(t)
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(r.Root, "linked")))
	require.NoError(t, os.Symlink(filepath.Join(outside, "new.db"), filepath.Join(r.Root, "dangling.db")))
	up := "../" + filepath.Base(outside)
	others := filepath.Join(r.Dir, "projects", "other", "x.db")
	r.Connect(
		"own",
		"sqlite:data/../own.db",
		"up",
		"sqlite:"+up+"/x.db",
		"encoded",
		"sqlite:%2E"+up[1:]+"/x.db",
		"host",
		"sqlite://"+up+"/x.db",
		"linked",
		"sqlite:linked/sub/x.db",
		"dangling",
		"sqlite:dangling.db",
		"others",
		"sqlite:"+others,
		"pragma",
		"sqlite:own.db?_pragma=foreign_keys(1)%3BATTACH+'x.db'+AS+x",
	)
	run := func(connection, script, more string) *workertest.Attempt {
		return r.Run("sql: {connection: " + connection + ", script: " + workertest.Quoted(script) + more + "}")
	}
	const leaves = "leads out of the project's folder"
	for _, connection := range []string{"up", "encoded", "host", "linked", "dangling"} {
		run(connection, "CREATE TABLE t (v)", "").Fails(leaves)
	}
	run("others", "SELECT 1", "").Fails("another project's")
	run("pragma", "SELECT 1", "").Fails("one setting")
	for _, script := range []string{
		"ATTACH '" + up + "/x.db' AS x", `attach database "linked/x.db" as x`, "ATTACH '..' || '" + up[2:] + "/x.db' AS x",
		"ATTACH 'file:" + up + "/x.db?mode=rwc' AS x", "VACUUM INTO '" + up + "/x.db'", "VACUUM main INTO (SELECT 'dangling.db')",
	} {
		run("own", script, "").Fails(leaves)
		run("own", "SELECT 1; "+script, ", split: false, transaction: false").Fails(leaves)
	}
	run("own", "ATTACH 'file://"+others+"' AS x", "").Fails("another project's")
	left, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, left)

	run("own", "CREATE TABLE t AS SELECT 7 AS v; VACUUM; VACUUM INTO 'copy' || '.db'; VACUUM INTO '"+outside+"/kept.db'", "").Succeeds()
	require.FileExists(t, filepath.Join(r.Root, "copy.db"))
	run(
		"own",
		"ATTACH 'file:copy.db?mode=ro' AS c; ATTACH '"+outside+"/kept.db' AS k; ATTACH ':memory:' AS m; SELECT a.v + b.v AS v FROM c.t a, k.t b",
		", transaction: false",
	).Succeeds(`{"v": 14}`)
}
