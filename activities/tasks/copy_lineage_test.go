package tasks

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/lineage"
)

// edgesOf lists the edges between columns, as "a.id copy b.id".
func edgesOf(a *workertest.Attempt) string {
	name := func(n lineage.Node) string { return strings.TrimSuffix(lineage.LastPart(n.Name)+"."+n.Column, ".") }
	var edges []string
	for _, e := range lineage.Trace(lineage.Job{}, a.Evidence, noMemory).Edges {
		if e.Role != lineage.RoleTable {
			edges = append(edges, name(e.From)+" "+string(e.Role)+" "+name(e.To))
		}
	}
	slices.Sort(edges)
	return strings.Join(edges, "; ")
}

func TestCopyLineage(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.sql(`CREATE TABLE a (day DATE, id INT, v INT); INSERT INTO a VALUES ('2027-03-01', 1, 2);
			CREATE VIEW recent AS SELECT * FROM a WHERE day >= '2027-02-27'`).Succeeds()
		const day, target = `connection: db, table: a, where: "day = ${date}", rename: {day: dt}`, "connection: db, table: b, create: true, mode: "
		for to, want := range map[string]string{
			`replace, where: "dt = ${date}"`: "replace b: dt 2027-03-01", "append": "append b: dt 2027-03-01",
			"merge, key: [dt, id]": "patch b: dt 2027-03-01", "merge, key: id": "patch b: all rows", "replace": "replace b: all rows",
		} {
			r.sql("DROP TABLE IF EXISTS b").Succeeds()
			a := r.Run(copyTask(day, target+to)).Succeeds()
			require.Equal(t, "read a: day 2027-03-01; "+want, rangesOf(a))
			require.Equal(t, "a.day copy b.dt; a.day filter b; a.id copy b.id; a.v copy b.v", edgesOf(a))
		}
		a := r.Run(copyTask("connection: db, table: a, columns: [id, v], incremental: v", target+"merge, key: id")).Succeeds()
		require.Equal(t, "read a: all rows; read b: all rows; patch b: all rows", rangesOf(a))
		require.Equal(t, "a.id copy b.id; a.v copy b.v; b.v filter b", edgesOf(a))

		const file = `file: "out/dt=${date}/part-0.csv"`
		a = r.Run(copyTask(`connection: db, query: "SELECT id, v + 1 AS v FROM recent"`, file)).Succeeds()
		require.Equal(t, "read a: day from 2027-02-27; replace out: dt 2027-03-01 file part-0.csv", rangesOf(a))
		require.Equal(t, "recent.id copy out.id; recent.v value out.v", edgesOf(a))
		a = r.Run(copyTask(file, "connection: db, table: c, create: true, mode: append")).Succeeds()
		require.Equal(t, "read out: dt 2027-03-01; append c: all rows", rangesOf(a))
		require.Equal(t, "out.id copy c.id; out.v copy c.v", edgesOf(a))
	})
}
