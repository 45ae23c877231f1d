//go:build unix

package e2e

import (
	"database/sql"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// dated is a project whose tables, each of a day and a number, the test can read and change.
type dated struct {
	lake
	db *sql.DB
}

func newDated(t *testing.T, tables string, f files) dated {
	t.Parallel()
	f["project.yaml"] += "\nconnections: {db: {url: 'sqlite:SCRATCH/dw.db'}}"
	d := dated{lake: lake{testbed.Apply(t, shared(t).Client, f), t, shared(t)}}
	var err error
	d.db, err = sql.Open("sqlite", filepath.Join(d.Scratch, "dw.db")+"?_pragma=busy_timeout(30000)")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.db.Close()) })
	for table := range strings.FieldsSeq("raw " + tables) {
		d.exec("CREATE TABLE " + table + " (day TEXT, n INTEGER)")
	}
	d.exec("INSERT INTO raw VALUES ('" + day1 + "', 1), ('" + day2 + "', 2), ('" + day3 + "', 3)")
	return d
}

func (d dated) exec(script string) {
	_, err := d.db.ExecContext(d.t.Context(), script)
	require.NoError(d.t, err)
}

// numbers gives a table's, by day.
func (d dated) numbers(table string) (text string) {
	query := "SELECT coalesce(group_concat(n, ' ' ORDER BY day, n), '') FROM " + table
	require.NoError(d.t, d.db.QueryRowContext(d.t.Context(), query).Scan(&text))
	return text
}

func (d dated) name(table string) string { return d.Scratch + "/dw.db/" + table }

// stale gives each stale table with the days of its dates.
func (d dated) stale() []string {
	return derive.Each(testbed.JSON[[]api.WrongData](d.Project, "lineage", "stale", d.Name), func(wrong api.WrongData) string {
		return wrong.Name + " " + strings.ReplaceAll(strings.Join(wrong.Dates, " "), "2027-03-0", "")
	})
}

func (d dated) states(table string) []api.DataState {
	state := testbed.JSON[api.DatasetState](d.Project, "lineage", "show", d.name(table))
	return derive.Each(state.Dates, func(date api.DateState) api.DataState { return date.State })
}

func (d dated) why(table, date string) lineage.Explanation {
	return testbed.JSON[lineage.Explanation](d.Project, "lineage", "why", d.name(table), "--date", date)
}

func (d dated) backfill(name string, flags ...string) {
	d.Must(append([]string{"backfill", d.Path(name), "--first", day1, "--last", day3, "--wait"}, flags...)...)
}

func copyDay(to, from string) string {
	return "DELETE FROM " + to + " WHERE day = ${date}; INSERT INTO " + to + " SELECT day, n FROM " + from + " WHERE day = ${date}"
}

const (
	verifyStg = "verify, needs: load, check: {connection: db, table: stg, where: 'day = ${date}', rules: [{range: {column: n, min: 0}}]}"
	sumToDate = "DELETE FROM snap; INSERT INTO snap SELECT ${date}, sum(n) FROM stg WHERE day <= ${date}"
	nightly   = "schedule: '0 2 * * *'"
)

func TestRejectedRowsHoldReadersUntilTheCheckIsForced(t *testing.T) {
	d := newDated(t, "stg mart copy early", files{
		"stage.pipeline.yaml":  sqlTasks("", "load | "+copyDay("stg", "raw"), verifyStg),
		"waits.pipeline.yaml":  sqlTasks("", "t, wait_for_inputs: true | "+copyDay("mart", "stg")),
		"follow.pipeline.yaml": sqlTasks("on_update: [{connection: db, table: stg}]", "t | "+copyDay("copy", "stg")),
		"early.pipeline.yaml":  sqlTasks("", "t | "+copyDay("early", "stg")),
	})
	require.Contains(t, d.Must("lineage", "missing", d.Name), "which task verify of "+d.Path("stage")+" checks")
	d.Must("online", d.Path("follow"))
	d.exec("UPDATE raw SET n = -1")
	stage := d.run("stage", "--date", day1)
	waiting := d.Start("waits", "--date", day1)
	d.Waits(waiting, "t", "stg from task verify of "+d.Path("stage")+" (failed), which `tideway runs retry "+stage.ID+"`")
	d.pass("early", "--date", day1)
	require.Equal(t, []api.DataState{api.DataRejected}, d.states("stg"))
	require.Equal(t, []string{"early 1"}, d.stale())
	require.Equal(t, lineage.Rejected, d.why("early", day1).Cause.Kind)
	require.Contains(t, d.why("mart", day1).Sentence, "tideway runs rerun "+stage.ID)
	require.Contains(t, d.Must("repair", "--stale", d.Name, "--preview"), "correct them and rerun run "+stage.ID)
	require.Empty(t, d.Runs("follow"))

	d.Must("runs", "force", stage.ID, "verify")
	d.End(waiting)
	d.End(runFor(t, d.Project, "follow", day1))
	require.Equal(t, []string{"-1", "-1"}, []string{d.numbers("mart"), d.numbers("copy")})
	require.Empty(t, d.stale())
}

func TestAReloadMakesItsReadersStaleAndAlertsOnce(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	d := newDated(t, "stg total mart", files{
		"project.yaml":        "alert_groups: {team: [{webhook: '" + hook.URL + "'}]}",
		"stage.pipeline.yaml": sqlTasks(nightly, "load | "+copyDay("stg", "raw")),
		"total.pipeline.yaml": sqlTasks(nightly+"\nnotify: team",
			"t | DELETE FROM total WHERE day = ${date}; INSERT INTO total SELECT ${date}, sum(n) FROM stg WHERE day <= ${date}"),
		"mart.pipeline.yaml": sqlTasks(nightly, "t, wait_for_inputs: true | "+copyDay("mart", "total")),
	})
	alerts := func() int { return len(testbed.JSON[[]api.Alert](d.Project, "alerts", "list", d.Name)) }
	d.backfill("stage")
	d.backfill("total")
	d.pass("mart", "--date", day2)
	d.exec("UPDATE raw SET n = 20 WHERE n = 2")
	d.pass("stage", "--date", day2)
	d.pass("stage", "--date", day2)
	require.Equal(t, []string{"mart 2", "total 2 3"}, d.stale())
	require.Equal(t, []api.DataState{api.DataStale, api.DataStale, api.DataReady}, d.states("total"))
	require.Equal(t, 1, alerts())
	require.Equal(t, 1, d.Try("lineage", "stale", d.Name, "--strict").Status)
	require.Contains(t, d.why("mart", day2).Sentence, "Table total is stale for "+day2+": it was made from stg before task load")

	victim := d.Try("repair", d.name("mart"), "--date", day2, "--yes", "--wait")
	require.Equal(t, 1, victim.Status)
	require.Contains(t, victim.Out, "mart is only a victim: it was made from stg")
	require.Contains(t, d.Must("repair", d.name("stg"), "--date", day1, "--preview"), "mend it and repair raw instead")

	waiting := d.Start("mart", "--date", day3)
	d.Waits(waiting, "t", "tideway repair --stale")
	d.Must("repair", "--stale", d.Name, "--yes", "--wait")
	d.End(waiting)
	require.Equal(t, "21 24", d.numbers("mart"))
	require.Empty(t, d.stale())

	d.pass("stage", "--date", day3)
	require.Equal(t, 2, alerts(), "it had been sound in between")
	d.Must("lineage", "accept", d.name("total"), "--date", day3)
	require.Empty(t, d.stale(), "mart was stale only through total")
	d.Must("lineage", "accept", d.name("total"), "--date", day3, "--mended")
	require.Equal(t, []string{"mart 3"}, d.stale())
	require.Contains(t, d.Must("audit"), "/lineage/accept")
}

func TestAReaderWaitsForTheEarlierDatesThatItReads(t *testing.T) {
	d := newDated(t, "stg week", files{
		"stage.pipeline.yaml": sqlTasks(nightly, "load | "+copyDay("stg", "raw")),
		"week.pipeline.yaml": sqlTasks(nightly, "t, wait_for_inputs: true | DELETE FROM week WHERE day = ${date}; "+
			"INSERT INTO week SELECT ${date}, sum(n) FROM stg WHERE day BETWEEN ${date|days=-6} AND ${date}"),
	})
	d.pass("stage", "--date", day1)
	d.pass("stage", "--date", day3)
	require.Equal(t, []api.DataState{api.DataReady, api.DataMissing, api.DataReady}, d.states("stg"))
	d.pass("week", "--date", day3, "--ignore-waits")
	require.Equal(t, lineage.Absent, d.why("week", day3).Cause.Kind)
	waiting := d.Start("week", "--date", day3)
	d.Waits(waiting, "t", "`tideway start "+d.Path("stage")+" --date "+day2+"` supplies")

	d.Must("lineage", "accept", d.name("stg"), "--date", day2)
	recorded(t, d.in, d.Project, waiting)
	require.Equal(t, "4", d.numbers("week"))
	d.pass("stage", "--date", day2)
	require.Equal(t, []string{"week 3"}, d.stale(), "the date has come after all")
}

func TestAnOldDateRunAgainShowsWhatItOverwrote(t *testing.T) {
	d := newDated(t, "stg snap work fct", files{
		"stage.pipeline.yaml": sqlTasks("", "load | "+copyDay("stg", "raw")),
		"snap.pipeline.yaml":  sqlTasks("", "t | "+sumToDate),
		"fct.pipeline.yaml": sqlTasks("", "fill | DELETE FROM work; INSERT INTO work SELECT day, n FROM stg WHERE day = ${date}",
			"load, needs: fill | DELETE FROM fct WHERE day = ${date}; INSERT INTO fct SELECT ${date}, n FROM work"),
	})
	result := d.Try(
		"backfill",
		d.Path("stage"),
		"--first",
		day1,
		"--last",
		day3,
		"--downstream",
		"--parallel",
		"3",
		"--newest-first",
		"--wait",
	)
	require.Contains(t, result.Err, "the dates run one at a time, oldest first")
	require.Equal(t, []string{"6", "1 2 3"}, []string{d.numbers("snap"), d.numbers("fct")})

	d.pass("snap", "--date", day1)
	d.Must("runs", "rerun", d.Runs("fct")[0].ID, "--wait")
	require.Equal(t, []string{"snap 3"}, d.stale(), "a work table is nobody's loss")
	d.Must("runs", "rerun", d.Runs("fct")[1].ID, "load", "--wait")
	require.Equal(t, []string{"fct 2", "snap 3"}, d.stale())
	d.Must("repair", "--stale", d.Name, "--yes", "--wait")
	require.Equal(t, []string{"6", "1 2 3", "3"}, []string{d.numbers("snap"), d.numbers("fct"), d.numbers("work")})
}

func TestABackfillStopsAboveWhatFailed(t *testing.T) {
	d := newDated(t, "stg mart", files{
		"stage.pipeline.yaml": sqlTasks("", "load | "+copyDay("stg", "raw"), verifyStg),
		"mart.pipeline.yaml": sqlTasks(
			"on_update: [{connection: db, table: stg}]",
			"t | INSERT INTO mart SELECT day, n FROM stg WHERE day = ${date}",
		),
	})
	d.Must("online", d.Path("mart"))
	d.exec("UPDATE raw SET n = -2 WHERE n = 2")
	result := d.Try("backfill", d.Path("stage"), "--first", day1, "--last", day3, "--downstream", "--parallel", "2", "--wait")
	require.Contains(t, result.Out, d.Path("stage")+" did not succeed for "+day2)
	require.Equal(t, "1", d.numbers("mart"))
	d.exec("UPDATE stg SET n = 2 WHERE n = -2")
	d.Must("backfills", "retry", testbed.JSON[[]api.Backfill](d.Project, "backfills", "list", d.Name)[0].ID, "--wait")
	require.Equal(t, "1 2 3", d.numbers("mart"), "no update has started it a second time")
}

func TestAHeldAppendIsRepairedOnceItReplaces(t *testing.T) {
	d := newDated(t, "log", files{"p.pipeline.yaml": sqlTasks("", "add | INSERT INTO log SELECT day, n FROM raw WHERE day = ${date}")})
	d.backfill("p")
	d.exec("UPDATE raw SET n = 20 WHERE n = 2")
	result := d.Try("repair", d.name("raw"), "--date", day2, "--yes", "--wait")
	require.Equal(t, 1, result.Status)
	require.Contains(t, result.Out, string(api.Incomplete))
	require.Equal(t, []string{"log 2"}, d.stale())
	require.Contains(t, d.Must("lineage", "stale", d.Name), "which a repair held back: have it delete its date's rows first")

	d.publish(files{"p.pipeline.yaml": sqlTasks("", "renamed | "+copyDay("log", "raw"))})
	d.Must("repair", "--stale", d.Name, "--yes", "--wait")
	require.Equal(t, "1 20 3", d.numbers("log"))
	require.Empty(t, d.stale())
}

func TestEachSeriesHasItsOwnPast(t *testing.T) {
	d := newDated(t, "a b", files{
		"one.pipeline.yaml": sqlTasks("params: {table: null, day: null}\noutputs: {seen: '${table}'}",
			"note, shell: 'echo ${table}:${prev:seen|default=none} >> SCRATCH/seen'",
			"check, check: {connection: db, table: '${table}', rules: [{change: {max: 10%}}]}"),
		"each.pipeline.yaml": sqlTasks(
			"",
			"list | SELECT '[\"a\", \"b\"]' AS tables",
			"each, needs: list, foreach: {values: {t: '${list:tables}'}, parallel: 1}, pipeline: {name: one, params: {table: '${item:t}', day: '${date}'}}",
		),
	})
	d.exec("INSERT INTO a VALUES ('', 1); INSERT INTO b SELECT * FROM raw")
	d.pass("each", "--date", day1)
	require.Equal(t, pipeline.Succeeded, d.run("each", "--date", day2).State, "each table is compared with itself")
	require.Equal(t, "a:none\nb:none\na:a\nb:b\n", d.Read("seen"))
}

func TestARepairGetsTheTurnOfARunThatWaitsForIt(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	const running = "DELETE FROM total WHERE day = ${date}; INSERT INTO total " +
		"SELECT day, n + coalesce((SELECT n FROM total WHERE day = ${date|days=-1}), 0) FROM stg WHERE day = ${date}"
	d := newDated(t, "stg total copy", files{
		"project.yaml":        "alert_groups: {team: [{webhook: '" + hook.URL + "'}]}",
		"stage.pipeline.yaml": sqlTasks("notify: team", "load | "+copyDay("stg", "raw"), "copy, needs: load | "+copyDay("copy", "stg")),
		"total.pipeline.yaml": sqlTasks("concurrency: queue", "t, wait_for_inputs: true | "+running),
	})
	d.backfill("stage")
	d.pass("total", "--date", day1)
	d.pass("total", "--date", day2)
	d.exec("UPDATE raw SET n = 10 WHERE n = 1")
	d.pass("stage", "--date", day1)
	require.Empty(t, testbed.JSON[[]api.Alert](d.Project, "alerts", "list", d.Name), "the run itself has mended copy")
	waiting := d.Start("total", "--date", day3)
	d.Waits(waiting, "t", "total for "+day2)
	d.Must("repair", "--stale", d.Name, "--yes", "--wait")
	d.End(waiting)
	require.Equal(t, "10 12 15", d.numbers("total"))
}

func TestASeriesThatIsNoLongerCalledLeavesTheGraph(t *testing.T) {
	each := func(tables string) files {
		call := "each, foreach: {values: {t: [" + tables + "]}}, pipeline: {name: one, params: {table: '${item:t}'}}"
		return files{"each.pipeline.yaml": sqlTasks("", call)}
	}
	f := each("a, b")
	f["one.pipeline.yaml"] = sqlTasks("params: {table: null}", "t | "+copyDay("${table|id}", "raw"))
	d := newDated(t, "a b", f)
	targets := func() []string {
		graph := testbed.JSON[lineage.Graph](d.Project, "lineage", "downstream", d.name("raw"))
		return derive.Each(graph.Edges, func(edge lineage.Edge) string { return edge.To.Name + " " + edge.Job.Series })
	}
	d.pass("each", "--date", day1)
	require.Equal(t, []string{"a table=a", "b table=b"}, targets())
	d.publish(each("a"))
	d.pass("each", "--date", day2)
	require.Equal(t, []string{"a table=a"}, targets())
}
