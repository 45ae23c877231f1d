//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// bucketOwner is a project that has written the dataset orders, and has a pipeline that starts on it and one that waits for it.
func bucketOwner(t *testing.T) (l lake, orders string) {
	l = newLake(t, files{"p.pipeline.yaml": noopTask})
	orders = "s3://" + l.Name + "/orders"
	l.publish(files{
		"load.pipeline.yaml": writing(orders),
		"bill.pipeline.yaml": "on_update: " + orders + "\n" + noopTask,
		"wait.pipeline.yaml": "tasks: [{name: t, wait_for_inputs: true, reads: '" + orders + "', shell: 'true'}]",
	})
	l.pass("load", "--date", "2026-01-01")
	l.Must("online", l.Path("bill"))
	return l, orders
}

func writing(dataset string) string {
	return "tasks: [{name: t, writes: '" + dataset + "', shell: 'true'}]"
}

// neighbour is a trusted project that an editor publishes, who has no role elsewhere.
func neighbour(l lake, f files) lake {
	admin := testbed.NewProject(l.t, l.Client, f)
	editor := member(admin, "editor")
	admin.Must("projects", "trust", admin.Name)
	editor.Must("apply", editor.Dir)
	return lake{editor, l.t, l.in}
}

func datesOf(runs []api.Run) (dates []string) {
	for _, run := range runs {
		dates = append(dates, run.Date)
	}
	return dates
}

func TestAnotherProjectsWriteCountsOnlyWithAGrant(t *testing.T) {
	owner, orders := bucketOwner(t)
	other := neighbour(owner, files{
		"load.pipeline.yaml":   writing(orders),
		"follow.pipeline.yaml": "on_update: " + orders + "\n" + noopTask,
	})
	other.Must("online", other.Path("follow"))
	for _, date := range []string{"2026-01-01", "2026-01-02"} {
		warnings := other.pass("load", "--date", date).Task("t").Warnings
		assert.Contains(t, strings.Join(warnings, ""), "projects grant "+owner.Name+" "+other.Name)
	}
	assert.Empty(t, owner.Runs("bill"))
	state := testbed.JSON[api.DatasetState](other.Project, "lineage", "show", orders)
	assert.Equal(t, []string{owner.Name, owner.Name}, []string{state.Owner, state.LastWrite.Job.Project})

	owner.pass("load", "--date", "2026-01-03")
	owner.pass("wait", "--date", "2026-01-03")
	assert.Equal(t, []string{"2026-01-03"}, datesOf(other.Runs("follow")), "reading is free")

	owner.Must("projects", "grant", owner.Name, other.Name)
	owner.pass("load", "--date", "2026-01-04")
	other.pass("load", "--date", "2026-01-04")
	assert.Equal(t, []string{"2026-01-03", "2026-01-04"}, datesOf(owner.Runs("bill")))
	owner.pass("load", "--date", "2026-01-05")
	id := owner.Waits(owner.Start("wait", "--date", "2026-01-05"), "t", other.Path("load")).ID
	owner.Must("projects", "revoke", owner.Name, other.Name)
	assert.Empty(t, owner.End(id).Error)

	refused(t, other.Try("lineage", "owner", orders, other.Name), 1, "needs the role owner")
	owner.Must("lineage", "owner", orders, other.Name)
	assert.Empty(t, other.pass("load", "--date", "2026-01-06").Task("t").Warnings)
}

func TestAnOwnerOfBothGrantsAWriteByPublishing(t *testing.T) {
	owner, orders := bucketOwner(t)
	declared := lakeOn(t, owner.in, files{"load.pipeline.yaml": writing(orders)})
	assert.Contains(t, owner.Must("projects", "grants", owner.Name), declared.Name)
	owner.Must("projects", "revoke", owner.Name, declared.Name)
	declared.pass("load", "--date", "2026-01-02")

	// This one's dataset is known only when it runs.
	byParam := files{"load.pipeline.yaml": "params: {to: orders}\n" + writing("s3://"+owner.Name+"/${to}")}
	steered := lakeOn(t, owner.in, byParam)
	lake{member(steered.Project, "operator"), t, owner.in}.pass("load", "--date", "2026-01-03", "-p", "to=orders")
	owner.Must("projects", "trust", steered.Name)
	require.Zero(t, member(steered.Project, "editor").Feed("x", "secrets", "set", steered.Path("s")).Status)
	steered.pass("load", "--date", "2026-01-04")
	assert.Empty(t, owner.Runs("bill"))

	steered.Must("apply", steered.Dir)
	steered.pass("load", "--date", "2026-01-05")
	assert.Empty(t, steered.Show(steered.Runs("load")[2].ID).Task("t").Warnings)
	owner.pass("load", "--date", "2026-01-05")
	assert.Equal(t, []string{"2026-01-05"}, datesOf(owner.Runs("bill")))
}

func TestANamesakeStartsNothing(t *testing.T) {
	owner, _ := bucketOwner(t)
	name := "t" + owner.Name
	owner.publish(files{"load.pipeline.yaml": writing("s3://ours/" + name), "bill.pipeline.yaml": "on_update: " + name + "\n" + noopTask})
	owner.pass("load", "--date", "2026-01-02")
	neighbour(owner, files{"load.pipeline.yaml": writing("s3://theirs/" + name)}).pass("load", "--date", "2026-01-03")
	assert.Equal(t, []string{"2026-01-02"}, datesOf(owner.Runs("bill")))
}

func TestAnEventCountsOnlyForItsPostersProjects(t *testing.T) {
	owner, orders := bucketOwner(t)
	clicks := "s3://" + owner.Name + "/clicks"
	both := files{
		"click.pipeline.yaml": "on_update: " + clicks + "\n" + noopTask,
		"read.pipeline.yaml":  "tasks: [{name: t, wait_for_inputs: true, reads: '" + clicks + "', shell: 'true'}]",
	}
	owner.publish(both)
	other := neighbour(owner, both)
	owner.Must("online", owner.Path("click"))
	other.Must("online", other.Path("click"))
	operator := member(owner.Project, "operator")

	require.NoError(t, post(t, other.Client, event(owner.Project, "COMPLETE", "rogue1", "2026-01-02", "", "orders clicks")))
	assert.Empty(t, append(owner.Runs("bill"), owner.Runs("click")...))
	assert.Len(t, other.Runs("click"), 1)
	owner.pass("load", "--date", "2026-01-03")
	owner.pass("wait", "--date", "2026-01-03")
	owner.pass("read", "--date", "2026-01-03")

	// The owner's own job is waited for, and an event under its name neither releases nor replaces it.
	require.NoError(t, post(t, operator.Client, event(owner.Project, "COMPLETE", "spark1", "2026-01-04", "", "clicks")))
	assert.Equal(t, []string{"2026-01-04"}, datesOf(owner.Runs("click")))
	require.NoError(t, post(t, other.Client, event(owner.Project, "COMPLETE", "spark2", "2026-01-05", "", "clicks")))
	id := owner.Waits(owner.Start("read", "--date", "2026-01-05"), "t", "job spark").ID
	require.NoError(t, post(t, operator.Client, event(owner.Project, "COMPLETE", "spark3", "2026-01-05", "", "clicks")))
	assert.Empty(t, owner.End(id).Error)

	describe := func(name string, at time.Time) string {
		return fmt.Sprintf(`{"eventType": "COMPLETE", "eventTime": %q, "run": {"runId": %[1]q}, "job": {"namespace": %q, "name": "describe"},
			"outputs": [{"namespace": "s3://%[2]s", "name": %q, "facets": {"schema": {"fields": [{"name": "planted"}]}}}]}`,
			at.Format(time.RFC3339Nano), owner.Name, name)
	}
	for name, dataset := range map[string]string{"orders": orders, "clicks": clicks} {
		taken, err := api.Call[api.Ingested](
			t.Context(),
			other.Client,
			api.Request{Method: http.MethodPost, Path: "/lineage", Body: strings.NewReader(describe(name, time.Now()))},
		)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(taken.Withheld, ""), "not an operator of "+owner.Name)
		assert.NotContains(t, owner.Must("lineage", "show", dataset, "--json"), "planted")
	}
	require.ErrorContains(t, post(t, operator.Client, describe("orders", time.Now().Add(time.Hour))), "in the future")
	require.NoError(t, post(t, operator.Client, describe("orders", time.Now())))
	assert.Contains(t, owner.Must("lineage", "show", orders), "planted")
	assert.Contains(t, owner.Must("audit", "--actor", other.Name+"-editor"), "Take OpenLineage events")
}

func TestWhyAndRepairsKeepAnotherProjectsDetails(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml": sqlTasks("", abc),
		"p.pipeline.yaml":    sqlTasks("", "load | DELETE FROM b; INSERT INTO b SELECT id, y FROM a"),
		"drop.pipeline.yaml": sqlTasks("", "t | ALTER TABLE a DROP COLUMN y"),
	})
	l.pass("make", "--date", day1)
	l.pass("p", "--date", day1)
	repair := testbed.JSON[api.Repair](l.Project, "repair", l.table("a"), "--date", day1, "--yes", "--wait").ID
	l.pass("drop", "--date", day2)
	l.run("p", "--date", day2)

	viewer, outsider := member(l.Project, "viewer"), neighbour(l, files{"p.pipeline.yaml": noopTask})
	for p, seesAll := range map[*testbed.Project]bool{viewer: true, outsider.Project: false} {
		why := testbed.JSON[lineage.Explanation](p, "lineage", "why", l.table("b"), "--date", day2)
		assert.Equal(t, lineage.SchemaChanged, why.Cause.Kind)
		assert.Equal(t, seesAll, strings.Contains(why.Sentence+why.Cause.Sentence, "no such column"), why.Sentence)
		assert.Equal(t, seesAll, strings.Contains(p.Must("repairs", "list"), repair))
	}
}
