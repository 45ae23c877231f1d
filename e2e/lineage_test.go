//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// lake is a project with an SQLite database of its own, on a server that others may share.
type lake struct {
	*testbed.Project
	t  *testing.T
	in *instance.Instance
}

func newLake(t *testing.T, f files) lake {
	t.Parallel()
	return lakeOn(t, shared(t), f)
}

func lakeOn(t *testing.T, in *instance.Instance, f files) lake {
	f["project.yaml"] += "\nconnections: {db: {url: 'sqlite:lake.db'}}"
	return lake{testbed.Apply(t, in.Client, f), t, in}
}

// table names one of the lake's tables apart from those of other tests.
func (l lake) table(name string) string { return l.Name + "/lake.db/" + name }

func (l lake) run(name string, flags ...string) testbed.Run {
	l.t.Helper()
	return recorded(l.t, l.in, l.Project, l.Start(name, flags...))
}

func (l lake) pass(name string, flags ...string) testbed.Run {
	l.t.Helper()
	run := l.run(name, flags...)
	require.Equal(l.t, pipeline.Succeeded, run.State, run.Error)
	return run
}

func (l lake) publish(f files) {
	l.Write(f)
	l.Must("apply", l.Dir)
}

func (l lake) walk(direction, name string, flags ...string) (edges []string) {
	for _, e := range testbed.JSON[lineage.Graph](l.Project, append([]string{"lineage", direction, l.table(name)}, flags...)...).Edges {
		edges = append(edges, e.From.Label()+">"+e.To.Label())
	}
	return edges
}

// sqlTasks writes a pipeline from lines such as "name, needs: other | SELECT 1".
func sqlTasks(head string, lines ...string) string {
	text := head + "\ntasks:\n"
	for _, line := range lines {
		fields, script, isSQL := strings.Cut(line, " | ")
		if isSQL {
			fields += fmt.Sprintf(", sql: {connection: db, script: %q}", script)
		}
		text += "  - {name: " + fields + "}\n"
	}
	return text
}

const abc = "make | CREATE TABLE a (id INT, x INT, y INT); CREATE TABLE b (id INT, x INT); CREATE TABLE c (id INT, x INT); CREATE TABLE d (id INT, x INT); INSERT INTO a VALUES (1, 2, 3), (2, 3, 4)"

func TestLineageFollowsChangesOfATask(t *testing.T) {
	load := func(script string) files { return files{"p.pipeline.yaml": sqlTasks("", "load | "+script)} }
	f := load("INSERT INTO b SELECT id, x + length(${date}) FROM a WHERE y > 0")
	f["make.pipeline.yaml"] = sqlTasks("", abc)
	l := newLake(t, f)
	l.pass("make")
	l.pass("p", "--dry-run")
	require.Empty(t, l.walk("upstream", "b"))
	l.pass("p", "--date", day1)
	run := l.pass("p", "--date", day2)
	require.Equal(t, []string{"a>b", ">a"}, l.walk("upstream", "b"))
	require.Equal(t, []string{"a.x>b.x", "a.y>b"}, l.walk("upstream", "b.x", "--depth", "1"))
	b := testbed.JSON[api.DatasetState](l.Project, "lineage", "show", l.table("b"))
	require.Equal(t, []any{run.ID, day2, int64(2)}, []any{b.LastWrite.Run, b.LastWrite.Date, *b.LastWrite.Rows})
	require.Equal(t, []lineage.Field{{Name: "id", Type: "int"}, {Name: "x", Type: "int"}}, b.Uses[0].Columns)
	earlier := time.Now().Format(time.RFC3339Nano)

	l.publish(load("INSERT INTO b SELECT * FROM c; SELECT nothing FROM d"))
	require.Equal(t, pipeline.Failed, l.run("p").State)
	l.publish(load("INSERT INTO b SELECT * FROM c"))
	l.pass("p", "--debug")
	require.Equal(t, []string{"a>b", ">a"}, l.walk("upstream", "b"))
	require.Equal(t, []string{"c>b"}, l.walk("upstream", "b", "--debug"))

	l.pass("p")
	l.pass("p", "--version", "1")
	require.Equal(t, []string{"c.x>b.x"}, l.walk("upstream", "b.x"))
	require.Equal(t, []string{"a>b", ">a"}, l.walk("upstream", "b", "--as-of", earlier))
	require.Empty(t, l.walk("upstream", "b", "--as-of", "2020-01-01"))

	l.publish(files{"p.pipeline.yaml": sqlTasks("", "load, shell: 'true'")})
	l.pass("p")
	require.Empty(t, l.walk("upstream", "b"))
	require.NoError(t, os.Remove(filepath.Join(l.Dir, "make.pipeline.yaml")))
	l.Must("apply", l.Dir, "--prune")
	require.Empty(t, l.walk("upstream", "a"))
}

func TestLineageOfAFanOutAndACycle(t *testing.T) {
	l := newLake(t, files{
		"make.pipeline.yaml": sqlTasks("", abc),
		"p.pipeline.yaml": sqlTasks("", "fan, foreach: {values: {to: [b, c]}} | INSERT INTO ${item:to|id} SELECT id, x FROM a",
			"back, needs: fan | INSERT INTO a SELECT id, x, 0 FROM b"),
	})
	l.pass("make")
	l.pass("p")
	l.pass("p")
	require.Equal(t, []string{"a>b", "a>c", "b>a"}, l.walk("downstream", "a"))
	require.Contains(t, l.Must("lineage", "downstream", l.table("a")), "│   └── a  ("+l.Path("p")+":back) ↺")
	require.Contains(t, l.Must("lineage", "downstream", l.table("a"), "--format", "dot"), "n1 -> n0")
	answer, err := l.Client.Do(
		t.Context(),
		api.Request{Method: http.MethodGet, Path: "/lineage/downstream/mermaid", Query: map[string][]string{"dataset": {l.table("a")}}},
	)
	require.NoError(t, err)
	drawing, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	require.Equal(t, l.Must("lineage", "downstream", l.table("a"), "--format", "mermaid"), string(drawing))
}

func post(t *testing.T, c *api.Client, body string) error {
	_, err := api.Call[api.Ingested](t.Context(), c, api.Request{Method: http.MethodPost, Path: "/lineage", Body: strings.NewReader(body)})
	return err
}

// event tells of a job's run, whose datasets are in the bucket of a project.
func event(p *testbed.Project, kind, run, date, inputs, outputs string) string {
	list := func(names string) string {
		datasets := []lineage.Dataset{}
		for name := range strings.FieldsSeq(names) {
			datasets = append(datasets, lineage.Dataset{Namespace: "s3://" + p.Name, Name: name})
		}
		data, _ := json.Marshal(datasets) // it holds only text
		return string(data)
	}
	return fmt.Sprintf(
		`{"eventType": %q, "eventTime": %q, "run": {"runId": "%s-%s", "facets": {"nominalTime": {"nominalStartTime": "%sT01:00:00+08:00"}}},
		"job": {"namespace": %q, "name": %q}, "inputs": %s, "outputs": %s}`,
		kind,
		time.Now().Format(time.RFC3339Nano),
		p.Name,
		run,
		date,
		p.Name,
		strings.TrimRight(run, "0123456789"),
		list(inputs),
		list(outputs),
	)
}

func TestLineageFromEventsAndBadNames(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": sqlTasks("", "t, noop: {}")})
	twin, name := testbed.NewProject(t, p.Client, nil), "orders_"+p.Name
	require.NoError(t, post(t, p.Client, event(p, "START", "spark1", day1, name, "")))
	done := event(p, "COMPLETE", "spark1", day1, "", "totals")
	require.NoError(t, post(t, p.Client, "["+done+","+done+"]"))
	require.NoError(t, post(t, p.Client, event(p, "FAIL", "spark2", day2, "other", "totals")))
	bucket := "s3://" + p.Name
	require.Equal(
		t,
		fmt.Sprintf("%s/totals\n└── %[1]s/%s  (%s:spark)\n", bucket, name, p.Name),
		p.Must("lineage", "upstream", bucket+"/totals"),
	)
	require.Len(t, testbed.JSON[api.DatasetState](p, "lineage", "show", bucket+"/totals").Uses, 1)
	require.Contains(t, p.Must("lineage", "why", bucket+"/totals", "--date", day2), "has reported no write for "+day2)
	require.Contains(t, p.Try("lineage", "upstream", bucket+"/totals", "--column", "x").Err, "This may be incomplete")

	refused(t, p.Try("lineage", "upstream", "ordrs_"+p.Name), 1, `did you mean "`+name+`"?`)
	require.NoError(t, post(t, p.Client, event(twin, "COMPLETE", "spark1", day1, "", name)))
	ambiguous := p.Try("lineage", "why", name)
	refused(t, ambiguous, 2, bucket+"/"+name)
	require.Contains(t, ambiguous.Err, "s3://"+twin.Name+"/"+name)
	refused(t, p.Try("lineage", "upstream", bucket+"/totals", "--as-of", "yesterday"), 2, "neither a date")
	require.ErrorContains(
		t,
		post(t, p.Client, event(p, "COMPLETE", "late1", day1, "", "never")+`{"eventTime": "noon"}`),
		"event 2: eventTime",
	)
	refused(t, p.Try("lineage", "show", bucket+"/never"), 1, "unknown dataset")
}

func TestLineageHook(t *testing.T) {
	l := newLake(t, files{
		"project.yaml": "lineage_hook: hook.sh",
		"hook.sh": `#!/bin/sh
case "$(cat)" in
  *'"name":"copy"'*) echo '{"reads": ["s3://lake/${in}"], "writes": [{"connection": "db", "table": "Copied"}]}' ;;
  *) echo 'no such task' >&2; exit 3 ;;
esac`,
		"p.pipeline.yaml": sqlTasks("", "copy, shell: 'true'", "other, shell: 'true', reads: {connection: db, table: copied}"),
	})
	run := l.pass("p")
	require.Equal(t, []bool{false, true}, []bool{run.Task("copy").LineageUnknown, run.Task("other").LineageUnknown})
	require.Equal(t, []string{"s3://lake/${in}>copied"}, l.walk("upstream", "copied"))
	require.Contains(t, l.Try("lineage", "downstream", l.table("copied")).Err, "the lineage hook failed: exit status 3 no such task")
}

func TestLineageIngestFollowsALog(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": sqlTasks("", "t, noop: {}")})
	address, log := "hive://legacy/"+p.Name, filepath.Join(p.Scratch, "log")
	require.NoError(t, os.WriteFile(log, []byte("\uFEFF"+`{"sql": "CREATE TABLE a (x INT, y INT)", "time": "2027-03-01 02:00:00"}`+"\r\n"+
		"oops\r\n"+`{"query": "INSERT OVERWRITE TABLE b PARTITION (dt='1') SELECT * FROM a", "time": "2027-03-01 02:01:00"}`), 0o600))
	for range 2 {
		result := p.Try("lineage", "ingest", log, "--address", address)
		refused(t, result, 2, "line 2 is not a JSON object")
		require.Equal(t, "Recorded 2 statements.\n", result.Out)
	}
	uses := testbed.JSON[api.DatasetState](p, "lineage", "show", p.Name+".b").Uses
	require.Len(t, uses, 1)
	require.Equal(t, []string{"dt=1"}, uses[0].Partitions)

	require.NoError(t, os.WriteFile(log, []byte("LOG: statement: CREATE TABLE c AS\n\tSELECT * FROM a\n"), 0o600))
	follower := testbed.Command(
		t,
		"lineage",
		"ingest",
		log,
		"-f",
		"--address",
		address,
		"--pattern",
		"statement: (?P<sql>.*)",
		"--server",
		p.Client.URL,
		"--token",
		p.Client.Token,
	)
	require.NoError(t, follower.Start())
	reaches := func(column string) {
		testbed.Eventually(t, func() (bool, string) {
			tree := p.Must("lineage", "downstream", p.Name+".a.y")
			return strings.Contains(tree, column), tree
		})
	}
	reaches(".c.y")
	require.NoError(t, os.Rename(log, log+".1"))
	require.NoError(t, os.WriteFile(log, []byte("LOG: statement: CREATE TABLE d AS SELECT y AS z FROM c\n"), 0o600))
	reaches(".d.z")
	require.NoError(t, follower.Process.Signal(os.Interrupt))
	require.NoError(t, follower.Wait())
}

func TestLineageExportOutlastsItsReceiverAndACrash(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var up bool
	var refusals int
	var got []string
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var e lineage.Event
		if !up || r.Header.Get("Authorization") != "Bearer k" || json.NewDecoder(r.Body).Decode(&e) != nil {
			refusals++
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if e.Job.Name == "p.odd" {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			got = append(got, e.Type+" "+e.Job.Name)
		}
	}))
	defer receiver.Close()
	until := func(holds func() bool) {
		testbed.Eventually(t, func() (bool, string) {
			mu.Lock()
			defer mu.Unlock()
			return holds(), fmt.Sprint(got)
		})
	}
	server := testbed.NewServer(t, "--openlineage", receiver.URL, "--openlineage-key", "k").Start()
	p := testbed.Apply(t, server.Client, files{
		"project.yaml":    "connections: {db: {url: 'sqlite:lake.db'}}",
		"p.pipeline.yaml": sqlTasks("", abc, "odd, needs: make | SELECT x FROM a", "bad, needs: odd, allow_failure: true | SELECT z FROM a"),
	})
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("p")).State)
	until(func() bool { return refusals > 0 })
	server.Signal(os.Kill)
	until(func() bool { up = true; return up })
	server.Start()
	until(func() bool { return len(got) == 4 })
	require.Equal(t, []string{"START p.make", "COMPLETE p.make", "START p.bad", "FAIL p.bad"}, got)
	require.Contains(t, server.Output(), "set aside")
}
