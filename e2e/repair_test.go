//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// plan previews the repair of a table or a column for day1.
func (l lake) plan(target string, flags ...string) api.RepairPlan {
	return testbed.JSON[api.RepairPlan](l.Project, append([]string{"repair", l.table(target), "--date", day1, "--preview"}, flags...)...)
}

func TestRepairPlansTheFewestTasks(t *testing.T) {
	l := newLake(t, files{
		"project.yaml":       "business_dates: {close: {start: 2027-03-01}}",
		"make.pipeline.yaml": sqlTasks("", abc),
		"one.pipeline.yaml": sqlTasks("",
			"xs | DELETE FROM b; INSERT INTO b SELECT id, x FROM a", "ys | SELECT y FROM a", "last | SELECT x FROM d",
			"export, needs: xs, shell: 'echo ran >> SCRATCH/export'", "close, needs: xs, advance_date: close", "join, needs: export, noop: {}"),
		"two.pipeline.yaml":  sqlTasks("", "t | DELETE FROM d; INSERT INTO d SELECT id, x FROM b"),
		"rare.pipeline.yaml": sqlTasks("", "t | DELETE FROM c; INSERT INTO c SELECT id, x FROM b"),
	})
	l.pass("make")
	one := l.pass("one", "--date", day1)
	l.pass("two", "--date", day1)
	l.pass("rare", "--date", day2)
	require.Equal(t, []string{"01 one: ys"}, planned(l.plan("a.y")))
	require.Equal(t, []string{"01 one: xs", "01 two: t", "02 rare: t", "01 one: last"}, planned(l.plan("a.x")))
	require.Equal(t, []string{"01 two: t", "01 one: last"}, planned(l.plan("d", "--rebuild")))

	unasked := l.Try("repair", l.table("a.x"), "--date", day1)
	refused(t, unasked, 1, "nothing was rerun")
	for _, line := range []string{":export: its lineage is unknown", ":close: it advances a business date", ":join: it depends on task export"} {
		require.Contains(t, unasked.Out, line)
	}
	require.Equal(t, one, l.Show(one.ID))
	refused(t, l.Try("repair", l.table("a")), 2, "needs either a date")
	refused(t, l.Try("repair", l.table("a.z"), "--date", day1), 1, `has no column "z"`)
	refused(t, l.Try("repair", l.table("a"), "--date", day1, "--include", "exprot"), 2, "not a task that the bad data reached")
	_, err := api.Send[api.Repair](
		t.Context(),
		l.Client,
		api.Post("/repairs", ""),
		api.RepairRequest{Dataset: l.table("a"), Dates: api.Dates{Date: day1}, Digest: l.plan("a.x").Digest},
	)
	require.ErrorContains(t, err, "the plan has changed")

	l.Must("repair", l.table("a.x"), "--date", day1, "--yes", "--wait")
	require.Equal(t, "ran\n", l.Read("export"))
	require.Zero(t, l.Feed("y\n", "repair", l.table("a.x"), "--date", day1, "--wait", "--include", "export").Status)
	require.Equal(t, "ran\nran\n", l.Read("export"))
	after := l.Show(one.ID)
	require.Equal(
		t,
		[]int{3, 1, 3, 1},
		[]int{after.Task("xs").Attempts, after.Task("ys").Attempts, after.Task("last").Attempts, after.Task("close").Attempts},
	)
}

func TestRepairFollowsCountsLookbacksAndUpdaters(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml": sqlTasks("", abc),
		"one.pipeline.yaml": sqlTasks(
			"",
			"some | DELETE FROM b; INSERT INTO b SELECT id, 1 FROM a WHERE x > 0",
			"count, needs: some | DELETE FROM c; INSERT INTO c SELECT count(*), 1 FROM b",
			"mid, needs: count, shell: 'true'",
			"end, needs: mid | SELECT 1",
		),
		"lag.pipeline.yaml":   sqlTasks("", "w, wait_for: {pipeline: one, period: yesterday}", "t, needs: w | SELECT id FROM c"),
		"marks.pipeline.yaml": sqlTasks("", "t | DELETE FROM d; INSERT INTO d SELECT id, y FROM a; UPDATE a SET x = 0"),
		"after.pipeline.yaml": sqlTasks("", "t | SELECT x FROM d"),
		"lake.pipeline.yaml":  sqlTasks("", "t, writes: 's3://lake/${run.project}/dt=${date}', shell: 'true'"),
	})
	for _, name := range []string{"make", "one", "marks", "after", "lake"} {
		l.pass(name, "--date", day1)
	}
	l.pass("lag", "--date", day2)
	require.Equal(t, []string{"01 one: some count", "02 lag: t"}, planned(l.plan("a.x")))
	require.Equal(t, []int{1}, l.plan("a.x").Steps[1].After)
	require.Equal(t, []string{"01 one: some count mid end", "02 lag: t"}, planned(l.plan("a.x", "--include", "mid")))
	require.Empty(t, planned(l.plan("a.y")))
	require.Contains(t, l.plan("a.y").Held[0].Reason, "could undo the repair")
	require.Equal(t, []string{"01 marks: t", "01 after: t"}, planned(l.plan("a.y", "--include", l.Path("marks")+":t")))
	require.Equal(t, l.Name, l.Show(l.Runs("lake")[0].ID).Task("t").Writes[0].Name, "a partition is no dataset of its own")
}

func TestRepairIsSteeredAndOutlastsACrash(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t).Start()
	step := func(name, from string) string {
		return sqlTasks(
			"",
			"t, reads: 's3://lake/"+from+"', writes: 's3://lake/"+name+"', shell: 'AWAIT "+name+"; test ! -e SCRATCH/fail; echo "+name+" >> SCRATCH/log'",
		)
	}
	p := testbed.Apply(
		t,
		server.Client,
		files{"b.pipeline.yaml": step("b", "a"), "c.pipeline.yaml": step("c", "b"), "d.pipeline.yaml": step("d", "c")},
	)
	runs := map[string]string{}
	for _, name := range []string{"b", "c", "d"} {
		p.Open(name)
		runs[name] = p.End(p.Start(name, "--date", day1)).ID
		testbed.Eventually(t, func() (bool, string) {
			return len(p.Show(runs[name]).Task("t").Writes) > 0, "its lineage is not recorded"
		})
		require.NoError(t, os.Remove(filepath.Join(p.Scratch, name)))
	}
	id := testbed.JSON[api.Repair](p, "repair", "s3://lake/a", "--date", day1, "--yes").ID
	reaches := func(want string) {
		t.Helper()
		testbed.Eventually(t, func() (bool, string) {
			repair := testbed.JSON[api.Repair](p, "repairs", "show", id)
			states := string(repair.State) + ":"
			for _, step := range repair.Steps {
				states += " " + string(step.State)
			}
			return states == want, states
		})
	}
	reaches("running: running pending pending")
	p.Must("repairs", "pause", id)
	p.Open("b")
	reaches("paused: succeeded pending pending")

	p.Must("repairs", "resume", id)
	reaches("running: succeeded running pending")
	p.Reach(runs["c"], "t", pipeline.Running)
	p.Must("repairs", "cancel", id)
	reaches("cancelled: succeeded cancelled pending")

	p.Open("fail")
	p.Open("c")
	require.Equal(t, 1, p.Try("repairs", "resume", id, "--wait").Status)
	reaches("failed: succeeded failed pending")

	require.NoError(t, os.Remove(filepath.Join(p.Scratch, "fail")))
	p.Must("repairs", "resume", id)
	reaches("running: succeeded succeeded running")
	server.Signal(os.Kill)
	p.Open("d")
	server.Start()
	p.Must("repairs", "wait", id)
	require.Equal(t, "b\nc\nd\nb\nc\nd\n", p.Read("log"))
	require.Contains(t, p.Must("repairs", "list"), id)
	refused(t, p.Try("repairs", "pause", id), 1, "cannot take pause")
}

func TestRepairAfterRetention(t *testing.T) {
	t.Parallel()
	in := private(t, func(o *instance.Options) { o.Settings.Retention = 5 * time.Second })
	p := testbed.Apply(t, in.Client, files{"p.pipeline.yaml": sqlTasks("",
		"t, reads: 's3://lake/a', writes: 's3://lake/b', shell: 'echo ${date} >> SCRATCH/log'", "other, shell: 'echo other >> SCRATCH/other'")})
	p.Start("p", "--date", day1)
	testbed.Eventually(t, func() (bool, string) { return len(p.Runs("p")) == 0, "the run is still kept" })
	kept := testbed.JSON[api.DatasetState](p, "lineage", "show", "s3://lake/b")
	require.Empty(t, kept.Uses)
	require.Equal(t, day1, kept.LastWrite.Date)
	require.Contains(t, p.Must("lineage", "why", "s3://lake/b", "--date", day1), "Nothing is wrong upstream")

	p.Must("repair", "s3://lake/a", "--date", day1, "--yes", "--wait")
	require.Equal(t, []string{day1 + "\n" + day1 + "\n", "other\n"}, []string{p.Read("log"), p.Read("other")})
}

func TestRepairAndLineageKeepToTheCallersProjects(t *testing.T) {
	t.Parallel()
	in := shared(t)
	ours := testbed.NewProject(t, in.Client, nil)
	address := func(name string) string { return "s3://" + ours.Name + "/" + name }
	step := func(from, to, script string) files {
		return files{"p.pipeline.yaml": sqlTasks("", "t, reads: '"+address(from)+"', writes: '"+address(to)+"', shell: '"+script+"'")}
	}
	ours.Write(step("a", "b", "true"))
	ours.Must("apply", ours.Dir)
	theirs := testbed.Apply(t, in.Client, step("b", "c", "test ${date} = "+day1+" || exit 77"))
	recorded(t, in, ours, ours.Start("p", "--date", day1))
	untouched := recorded(t, in, theirs, theirs.Start("p", "--date", day1))
	theirs.End(theirs.Start("p", "--date", day2))
	as := func(role api.Role) *testbed.Project {
		return ours.As(strings.TrimSpace(ours.Must("tokens", "create", ours.Name, "--project", ours.Name, "--role", string(role))))
	}
	viewer, operator := as(api.Viewer), as(api.Operator)

	require.Contains(t, ours.Must("lineage", "why", address("c")), "77")
	require.Contains(t, viewer.Must("lineage", "why", address("c")), "the details are for the viewers of its project")
	require.ErrorContains(t, post(t, viewer.Client, event(ours, "COMPLETE", "spark1", day1, "", "a")), "operator of some project")
	require.Empty(t, testbed.JSON[api.RepairPlan](viewer, "repair", address("a"), "--date", day1, "--preview").Steps)

	repair := testbed.JSON[api.Repair](
		operator,
		"repair",
		address("a"),
		"--date",
		day1,
		"--include",
		theirs.Path("p")+":t",
		"--yes",
	)
	require.Contains(t, operator.Try("repairs", "wait", repair.ID).Out, "It has left these wrong:\n"+address("c"))
	require.Len(t, repair.Steps, 1)
	require.Contains(t, repair.Held[0].Reason, "you may not run the pipelines of project")
	require.Equal(t, untouched, theirs.Show(untouched.ID))
	refused(t, viewer.Try("repairs", "cancel", repair.ID), 1, "operator of some project")
}

func TestRepairOfRunsThatFailed(t *testing.T) {
	up := func(column string, more ...string) files {
		return files{"up.pipeline.yaml": sqlTasks("", append(
			more,
			"load | DELETE FROM b; INSERT INTO b SELECT id, "+column+" FROM a",
			"tell, needs: load, shell: 'echo told > SCRATCH/told'",
			"count, needs: tell | SELECT count(*) FROM b",
		)...)}
	}
	f := up("typo")
	f["make.pipeline.yaml"] = sqlTasks("", abc)
	f["down.pipeline.yaml"] = sqlTasks(
		"",
		"up, wait_for: up, timeout: 5s",
		"load, needs: up | DELETE FROM c; INSERT INTO c SELECT id, x FROM b",
		"export, needs: up, shell: 'true'",
	)
	l := newLake(t, f)
	l.pass("make", "--date", day1)
	l.pass("down", "--date", day2, "--ignore-waits")
	first := l.run("up", "--date", day1)
	second := l.run("down", "--date", day1)
	require.Equal(t, "failed: up=failed load=upstream_failed export=upstream_failed", second.States())
	require.Contains(
		t,
		l.Must("lineage", "why", l.table("c")),
		"Task load of "+l.Path("up")+" failed on "+day1,
		"it has never succeeded, and so has no edges",
	)

	l.publish(up("x", "added, shell: 'echo added > SCRATCH/told'"))
	repair := testbed.JSON[api.Repair](l.Project, "repair", l.table("b"), "--date", day1, "--yes", "--wait")
	require.Equal(t, []string{"01 up: load count", "01 down: up load", "02 down: load"}, planned(repair.RepairPlan))
	require.Len(t, repair.Held, 2)
	require.Equal(t, "succeeded: added=skipped load=succeeded tell=skipped count=succeeded", l.Show(first.ID).States())
	require.Equal(t, "succeeded: up=succeeded load=succeeded export=skipped", l.Show(second.ID).States())
	require.Empty(t, l.Read("told"))
}

func TestRepairOfEachTickAndOfDatedTables(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml":  sqlTasks("", abc),
		"daily.pipeline.yaml": sqlTasks("", "t | DROP TABLE IF EXISTS a_$[MMdd]; CREATE TABLE a_$[MMdd] AS SELECT id, x FROM a"),
		"hourly.pipeline.yaml": sqlTasks(
			"schedule: {cron: '0 * * * *'}",
			"t | DELETE FROM b WHERE id = $[ddHH]; INSERT INTO b SELECT $[ddHH], x FROM a_$[MMdd]",
		),
	})
	l.pass("make")
	l.pass("daily", "--date", day1)
	l.pass("hourly", "--time", day1+"T01:00:00Z")
	two, one := l.pass("hourly", "--time", day1+"T02:00:00Z"), l.pass("hourly", "--time", day1+"T01:00:00Z")
	l.pass("daily", "--date", day2)
	l.pass("hourly", "--time", day2+"T01:00:00Z")
	require.Equal(t, []string{"a>a_0302", "a_0302>b"}, l.walk("downstream", "a"))
	plan := l.plan("a_0301")
	require.Equal(t, []string{"01 hourly: t", "01 hourly: t"}, planned(plan))
	require.Equal(t, []string{one.ID, two.ID}, []string{plan.Steps[0].Run, plan.Steps[1].Run})
}
