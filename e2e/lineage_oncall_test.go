//go:build unix

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestLineageWhyFindsTheFirstCause(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml": sqlTasks("", abc),
		"up.pipeline.yaml": sqlTasks("schedule: {cron: '0 2 * * *'}\nparams: {status: 0}",
			"fetch, shell: 'exit ${status}'", "load, needs: fetch | INSERT INTO b SELECT id, x FROM a"),
		"down.pipeline.yaml": sqlTasks("", "up, wait_for: up", "load, needs: up | INSERT INTO c SELECT id, x FROM b"),
		"ask.pipeline.yaml":  sqlTasks("", "ok, approval: Fine?", "load, needs: ok | INSERT INTO d SELECT id, x FROM a"),
	})
	for _, name := range []string{"make", "up", "down"} {
		l.pass(name, "--date", day1)
	}
	why := func(table, date string) lineage.Explanation {
		return testbed.JSON[lineage.Explanation](l.Project, "lineage", "why", l.table(table), "--date", date)
	}
	require.Nil(t, why("c", day1).Cause)
	require.Equal(t, "Task load of "+l.Path("up")+" has no run for 2027-03-02, because its pipeline is offline.", why("c", day2).Sentence)

	failed := l.run("up", "--date", day2, "-p", "status=3")
	waiting := l.Start("down", "--date", day2)
	l.Waits(waiting, "up", "failed")
	x := why("c", day2)
	require.Equal(t, "Task fetch of "+l.Path("up")+" failed on 2027-03-02, in run "+failed.ID+": "+failed.Task("fetch").Error+".", x.Sentence)
	require.Equal(t, []string{l.Path("up") + ":fetch", "c"}, []string{x.Path[0], x.Path[len(x.Path)-1]})
	require.Contains(t, l.Must("runs", "why", waiting, "load"), x.Sentence)
	refused(t, l.Try("runs", "why", waiting), 1, "no task of the run has failed")
	l.Try("runs", "cancel", waiting) // it is stored even if the engine is too busy to answer

	approved := l.Start("ask", "--date", day1)
	l.Waits(approved, "ok", "approval")
	l.Must("runs", "approve", approved, "ok")
	recorded(t, l.in, l.Project, approved)
	require.Equal(t, lineage.NotScheduled, why("d", day2).Cause.Kind)
	l.Waits(l.Start("ask", "--date", day2), "ok", "approval")
	require.Equal(t, "Task ok of "+l.Path("ask")+" is waiting for approval: Fine?", why("d", day2).Sentence)

	l.Must("online", l.Path("up"))
	require.Contains(t, why("b", "2099-01-01").Sentence, "has not been scheduled yet: its run for 2099-01-01 is due at 2099-01-01T02:00:00Z")
	l.Must("offline", l.Path("up"))
}

func TestLineageAlertsOnlyTheUsersOfAChangedColumn(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	const notified = "notify: {group: team, events: [deadline]}"
	l := newLake(t, files{
		"project.yaml":         "alert_groups: {team: [{webhook: '" + hook.URL + "'}]}",
		"make.pipeline.yaml":   sqlTasks("", abc),
		"values.pipeline.yaml": sqlTasks(notified, "t | INSERT INTO b SELECT id, y FROM a"),
		"query.pipeline.yaml":  sqlTasks(notified, "t | SELECT count(*) FROM a WHERE y > 0"),
		"checks.pipeline.yaml": sqlTasks(
			notified,
			"t, check: {connection: db, table: a, on_violation: alert, rules: [{not_null: y}, {row_count: {min: 1}}]}",
		),
		"others.pipeline.yaml": sqlTasks(notified, "t | INSERT INTO c SELECT id, x FROM a"),
		"alter.pipeline.yaml":  sqlTasks(notified, "t | ALTER TABLE a DROP COLUMN y"),
	})
	for _, name := range []string{"make", "values", "query", "checks", "others", "alter"} {
		l.pass(name)
	}
	require.Regexp(t, `a\s.*:make\s+\w+\s+2 rules passed`, l.Must("lineage", "list", "a"))
	var titles []string
	for _, alert := range testbed.JSON[[]api.Alert](l.Project, "alerts", "list", l.Name) {
		titles = append(titles, strings.TrimPrefix(strings.TrimSuffix(alert.Message.Title, " uses columns of a that have changed"), l.Name+"/"))
	}
	require.ElementsMatch(t, []string{"values", "query", "checks"}, titles)
	dropped := "Column y of a was dropped by task t of " + l.Path("alter") + ", between run "
	require.Contains(t, l.Must("lineage", "changes", l.table("a")), dropped)
	require.Contains(t, l.Must("runs", "why", l.run("values").ID), dropped)
}

func TestLineageNoticesWhatIsDoneFromOutside(t *testing.T) {
	address, _, outside := warehouse(t)
	outside(
		"CREATE TABLE a (x INT); CREATE TABLE b (x INT); CREATE TABLE c (x INT); CREATE TABLE d (x INT); CREATE VIEW theirs AS SELECT x FROM b",
	)
	fill := func(more string) files {
		return files{"fill.pipeline.yaml": sqlTasks("", "t | INSERT INTO b SELECT x FROM a"+more)}
	}
	f := fill("")
	f["project.yaml"] = "connections: {db: {url: '" + address + "'}}"
	f["views.pipeline.yaml"] = sqlTasks("", "make | CREATE VIEW ours AS SELECT x FROM b",
		"known, needs: foreign | SELECT x FROM ours", "foreign, needs: make | DELETE FROM c; INSERT INTO c SELECT x FROM theirs")
	f["read.pipeline.yaml"], f["drop.pipeline.yaml"] = sqlTasks("", "t | SELECT x FROM d"), sqlTasks("", "t | DROP TABLE d")
	p := apply(t, f)
	run := func(name string) testbed.Run { return recorded(t, shared(t), p, p.Start(name, "--date", day1)) }
	b := run("fill").Task("t").Writes[0].String()

	views := run("views")
	require.Equal(t, []bool{false, false}, []bool{views.Task("known").LineageUnknown, views.Task("foreign").LineageUnknown})
	require.Equal(
		t,
		[]string{"01 views: foreign known"},
		planned(testbed.JSON[api.RepairPlan](p, "repair", b, "--date", day1, "--preview")),
	)

	p.Write(fill("; ALTER TABLE b ALTER COLUMN x TYPE text"))
	refused(t, p.Try("apply", p.Dir, "--strict"), 1, "b.x would be retyped to text by task t of "+p.Path("fill"))

	outside("ALTER TABLE a RENAME TO moved")
	run("fill")
	const gone = `Table \S+\.a was dropped or renamed from outside, between run [^\n]+`
	require.Regexp(t, "^"+gone+"which uses it, failed", p.Must("runs", "why", run("fill").ID))
	require.Regexp(t, "^"+gone+"\n$", p.Must("lineage", "changes", strings.TrimSuffix(b, "b")+"a"))

	for _, name := range []string{"read", "drop", "read"} {
		run(name)
	}
	require.Equal(t, "No change has been noticed.\n", p.Must("lineage", "changes", strings.TrimSuffix(b, "b")+"d"), "a task dropped it")
}

func TestLineageWarnsBeforePublishing(t *testing.T) {
	t.Parallel()
	const connection = "connections: {db: {url: 'sqlite:SCRATCH/shared.db'}}"
	build := func(columns string) files {
		return files{"p.pipeline.yaml": sqlTasks("", "t | DROP TABLE IF EXISTS a; CREATE TABLE a AS SELECT "+columns)}
	}
	f := build("1 AS id, 2 AS x, 3 AS y")
	f["project.yaml"] = connection
	p := testbed.Apply(t, shared(t).Client, f)
	q := testbed.Apply(t, p.Client, files{
		"project.yaml": strings.ReplaceAll(connection, "SCRATCH", p.Scratch),
		"q.pipeline.yaml": sqlTasks(
			"",
			"b | CREATE TABLE b AS SELECT id, x * 2 AS twice FROM a",
			"c, needs: b | CREATE TABLE c AS SELECT twice FROM b",
			"d | CREATE TABLE d AS SELECT id FROM a",
		),
	})
	recorded(t, shared(t), p, p.Start("p"))
	recorded(t, shared(t), q, q.Start("q"))

	p.Write(build("1 AS id, 2 AS x, 4 AS z"))
	require.NotContains(t, p.Must("apply", p.Dir, "--strict"), "warning")
	p.Write(build("1 AS id, 2 AS renamed"))
	breaks := "a.x would be dropped or renamed by task t of " + p.Path("p") + ". That breaks:\n" +
		"  task b of " + q.Path("q") + ": b.twice\n  task c of " + q.Path("q") + ": c.twice\n"
	require.True(t, strings.HasSuffix(p.Must("apply", p.Dir, "--dry-run"), breaks))
	refused(t, p.Try("apply", p.Dir, "--strict"), 1, breaks)
	require.Len(t, testbed.JSON[[]api.Version](p, "versions", p.Path("p")), 2)
	p.Write(files{"p.pipeline.yaml": sqlTasks("", "other, noop: {}")})
	require.Contains(t, p.Must("apply", p.Dir), "a would no longer be written")
}

func TestAMergeAndItsChecksDoNotReadEarly(t *testing.T) {
	l := newLake(t, files{"in.csv": "id\n1\n", "p.pipeline.yaml": sqlTasks(
		`schedule: {cron: "0 2,14 * * *"}`,
		"load, copy: {from: {file: in.csv}, to: {connection: db, table: t, mode: merge, key: id, create: true}, check: {rules: [{unique: id}]}}",
		"verify, needs: load, check: {connection: db, table: t, rules: [{not_null: id}]}",
	)})
	for _, at := range []string{day1 + "T20:00:00Z", day2 + "T20:00:00Z"} {
		run := l.pass("p", "--time", at)
		require.Empty(t, run.Task("load").Warnings)
		require.Empty(t, run.Task("verify").Warnings)
	}
}

func TestLineageFindsAndFillsMissingDependencies(t *testing.T) {
	down := func(fields string, more ...string) files {
		return files{
			"down.pipeline.yaml": sqlTasks(
				"max_parallel: 1",
				append(more, "load"+fields+" | INSERT INTO c SELECT id, x FROM b UNION SELECT id, x FROM c")...),
		}
	}
	f := down("")
	f["make.pipeline.yaml"] = sqlTasks("", "make | CREATE TABLE b (id INT, x INT); CREATE TABLE c (id INT, x INT)")
	f["up.pipeline.yaml"] = sqlTasks("", "load | INSERT INTO b VALUES (1, 2)")
	l := newLake(t, f)
	l.pass("make")
	l.pass("up", "--date", day1)
	require.Empty(t, l.pass("down", "--date", day1).Task("load").Warnings)
	early := l.pass("down", "--date", day2)
	require.Contains(t, l.Must("runs", "show", early.ID), "it read b before task load of "+l.Path("up")+" had finished for 2027-03-02")
	require.Equal(t, 1, l.Try("lineage", "missing", l.Name, "--strict").Status)
	missing := testbed.JSON[api.Dependencies](l.Project, "lineage", "missing", l.Name).Missing
	require.Len(t, missing, 1)

	l.publish(down(", "+missing[0].Needs, "free, shell: 'true'"))
	l.Must("lineage", "missing", l.Name, "--strict")
	l.pass("down", "--date", day3, "--ignore-waits")
	cancelled, waiting := l.Start("down", "--date", day3), l.Start("down", "--date", day3)
	l.Waits(cancelled, "load", "its inputs")
	l.Try("runs", "cancel", cancelled) // it is stored even if the engine is too busy to answer
	require.Equal(t, pipeline.Cancelled, l.End(cancelled).Task("load").State)
	l.Waits(waiting, "load", "its inputs for 2027-03-03: b from task load of "+l.Path("up")+" (no run)")
	l.Reach(waiting, "free", pipeline.Succeeded)
	l.pass("up", "--date", day3)
	run := recorded(t, l.in, l.Project, waiting)
	require.Equal(t, pipeline.Succeeded, run.State)
	require.Empty(t, run.Task("load").Warnings)
}

func TestLineageStartsPipelinesOnUpdate(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml": sqlTasks("", abc),
		"ping.pipeline.yaml": sqlTasks("on_update: [{connection: db, table: d}]", "t | INSERT INTO c SELECT id, x FROM d"),
		"pong.pipeline.yaml": sqlTasks("on_update: [{connection: db, table: c}]", "t | INSERT INTO d SELECT id, x FROM c"),
		"fill.pipeline.yaml": sqlTasks(
			"",
			"t, foreach: {values: {n: [1, 2]}}, writes: {connection: db, table: b}, shell: 'test ${item:n} = 1 || { AWAIT go; }'",
		),
	})
	l.publish(files{"both.pipeline.yaml": sqlTasks("on_update: [{connection: db, table: b}, 's3://"+l.Name+"/clicks']", "t, noop: {}")})
	l.pass("make")
	for _, name := range []string{"both", "ping", "pong"} {
		l.Must("online", l.Path(name))
	}
	clicks := func(run, date string) {
		require.NoError(t, post(t, l.Client, event(l.Project, "COMPLETE", run, date, "", "clicks")))
	}
	clicks("spark1", day1)
	fill := l.Start("fill", "--date", day1)
	l.Until(fill, func(r testbed.Run) bool { return len(r.Task("t").Writes) > 0 })
	require.Empty(t, l.Runs("both"), "an item has yet to write")
	l.Open("go")
	require.Equal(t, api.OriginUpdate, l.End(runFor(t, l.Project, "both", day1)).Origin)
	l.pass("fill", "--date", day2, "--debug")
	clicks("spark2", day2)
	clicks("spark3", day1)
	l.pass("fill", "--date", day3)
	require.Len(t, l.Runs("both"), 1)
	clicks("spark4", day3)
	require.Len(t, l.Runs("both"), 2)

	l.pass("ping", "--date", day1)
	pong := recorded(t, l.in, l.Project, runFor(t, l.Project, "pong", day1))
	require.Contains(t, strings.Join(pong.Task("t").Warnings, "\n"), "a circle, "+l.Path("ping")+" -> "+l.Path("pong")+" -> "+l.Path("ping"))
	require.NoError(t, post(t, l.Client, event(l.Project, "COMPLETE", "namesake1", day1, "", "d")))
	require.Len(t, l.Runs("ping"), 1)

	l.Write(files{"both.pipeline.yaml": sqlTasks("on_update: [{connection: bd, table: b}, 's3://x/${date}']", "t, noop: {}")})
	result := l.Try("apply", l.Dir)
	refused(t, result, 2, `unknown connection "bd"`)
	require.Contains(t, result.Err, "cannot hold references")
}
