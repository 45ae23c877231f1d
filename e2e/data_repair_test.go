//go:build unix

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func TestARepairOfATableThatIsReadByAnotherColumn(t *testing.T) {
	const land = "DELETE FROM land WHERE loaded = ${date}; INSERT INTO land SELECT day, '" + day2 + "', n FROM raw WHERE day = ${date}"
	d := newDated(t, "mart", files{
		"land.pipeline.yaml": sqlTasks("", "t | "+land),
		"mart.pipeline.yaml": sqlTasks("", "t | "+copyDay("mart", "land")),
	})
	d.exec("CREATE TABLE land (loaded TEXT, day TEXT, n INTEGER); UPDATE raw SET n = n + 1000 WHERE n > 1")
	d.backfill("land", "--downstream")
	d.exec("UPDATE raw SET n = n - 1000 WHERE n > 1; DELETE FROM raw WHERE day = '" + day1 + "'")
	out := d.Must("repair", d.name("raw"), "--first", day2, "--last", day3, "--yes", "--wait")
	require.Contains(t, out, "land is written by loaded and read by day")
	require.Equal(t, "1 2 3", d.numbers("land"), "a day that was neither bad nor overwritten is not loaded again")
	require.Equal(t, "1 2 3", d.numbers("mart"), "late rows are mended before they are read")
	require.Empty(t, d.stale())
}

func TestARepairFollowsAValueThatIsCarriedForward(t *testing.T) {
	const carry = "DELETE FROM bal WHERE day = ${date}; " +
		"INSERT INTO bal SELECT day, ${prev:total|default=0} + n FROM raw WHERE day = ${date}; SELECT n FROM bal WHERE day = ${date}"
	d := newDated(t, "bal copy", files{
		"p.pipeline.yaml": sqlTasks("outputs: {total: '${t:n}'}", "t | "+carry, "copy, needs: t | "+copyDay("copy", "bal")),
	})
	d.backfill("p")
	d.exec("UPDATE raw SET n = 10 WHERE n = 1")
	d.Must("repair", d.name("raw"), "--date", day1, "--yes", "--wait")
	require.Equal(t, []string{"10 12 15", "10 12 15"}, []string{d.numbers("bal"), d.numbers("copy")})
	require.Empty(t, d.stale())

	d.exec("UPDATE raw SET n = 20 WHERE n = 2")
	d.Must("runs", "rerun", runFor(t, d.Project, "p", day2), "--wait")
	require.Equal(t, []string{"bal 3", "copy 3"}, d.stale())
}

func TestASnapshotThatItsOwnRunReadsIsNoWorkTable(t *testing.T) {
	d := newDated(t, "stg snap twin fct work latest", files{
		"p.pipeline.yaml": sqlTasks("", "snap | "+sumToDate,
			"twin, needs: snap | DELETE FROM twin; INSERT INTO twin SELECT * FROM snap",
			"fct, needs: twin | DELETE FROM fct WHERE day = ${date}; INSERT INTO fct SELECT ${date}, n FROM twin",
			"work | DELETE FROM work; INSERT INTO work SELECT day, n FROM raw WHERE day = ${date}",
			"latest, needs: work | DELETE FROM latest; INSERT INTO latest SELECT * FROM work"),
	})
	d.exec("INSERT INTO stg SELECT * FROM raw")
	d.backfill("p")
	d.Must("runs", "rerun", runFor(t, d.Project, "p", day1), "--wait")
	require.Equal(t, []string{"latest 3", "snap 3", "twin 3"}, d.stale())
	d.Must("repair", "--stale", d.Name, "--yes", "--wait")
	require.Equal(t, []string{"6", "6", "1 3 6", "3"}, []string{d.numbers("snap"), d.numbers("twin"), d.numbers("fct"), d.numbers("latest")})
	require.Empty(t, d.stale())
}

func TestACheckInAnotherPipelineRejectsRows(t *testing.T) {
	const verify = "verify, check: {connection: db, table: stg, where: 'day = ${date}', rules: [{range: {column: n, min: 0}}]}"
	d := newDated(t, "stg mart", files{
		"stage.pipeline.yaml":   sqlTasks("", "load | "+copyDay("stg", "raw")),
		"quality.pipeline.yaml": sqlTasks("", verify),
		"mart.pipeline.yaml":    sqlTasks("", "t, wait_for_inputs: true | "+copyDay("mart", "stg")),
	})
	d.exec("UPDATE raw SET n = -1")
	d.pass("stage", "--date", day1)
	require.Equal(t, pipeline.Failed, d.run("quality", "--date", day1).State)
	require.Equal(t, []api.DataState{api.DataRejected}, d.states("stg"))
	waiting := d.Start("mart", "--date", day1)
	d.Waits(waiting, "t", "task verify of "+d.Path("quality")+" rejected")
	require.Equal(t, lineage.Rejected, d.why("mart", day1).Cause.Kind)

	d.exec("UPDATE raw SET n = 1")
	d.Must("repair", d.name("raw"), "--date", day1, "--yes", "--wait")
	d.End(waiting)
	require.Equal(t, "1", d.numbers("mart"))
}
