package lineage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func task(name string) Job { return testJob.Sibling(name) }

// graphOf has a task for each script, named t0, t1 and so on.
func graphOf(scripts ...string) (source Source, edges []Edge) {
	for i, sql := range scripts {
		edges = append(edges, traced(task(fmt.Sprint("t", i)), sql, memoryOf(nil)).Edges...)
	}
	return source.With(edges, nil), edges
}

func TestWalk(t *testing.T) {
	source, _ := graphOf(
		"INSERT INTO b (x, y) SELECT x, y FROM a WHERE z > 0",
		"INSERT INTO c (x) SELECT x + 1 FROM b",
		"INSERT INTO a (x) SELECT x FROM c")
	walk := func(name, column string, d Direction, depth int) Graph {
		g, err := Walk(source, Node{table(name), column}, d, depth)
		require.NoError(t, err)
		return g
	}
	require.Equal(t, "a>b b>c c>a", sketch(walk("a", "", Downstream, 0).Edges))
	require.Equal(t, []bool{true, false}, []bool{walk("a", "", Downstream, 2).Cut, walk("a", "", Downstream, 3).Cut})
	require.Equal(t, "a.y>b.y:copy", sketch(walk("a", "y", Downstream, 0).Edges))
	require.Equal(t, "a.z>b:filter b.x>c.x:value", sketch(walk("a", "z", Downstream, 2).Edges))
	require.Equal(t, `c.x
└── b.x  (sales/daily:t1: x + 1)
    ├── a.x  (sales/daily:t0)
    │   └── c.x  (sales/daily:t2) ↺
    └── a.z  (sales/daily:t0, filter)
`, walk("c", "x", Upstream, 0).Tree())
}

func TestDrawingsKeepNamesAsText(t *testing.T) {
	odd := Node{Dataset: table("a\"];\n<b>|\x1b\\")}
	g := Graph{Root: odd, Direction: Downstream, Edges: []Edge{{Job: testJob, From: odd, Role: RoleTable}}}
	require.Equal(t, "digraph lineage {\n  rankdir=LR;\n"+`  n0 [shape=box, label="a\"]; <b>| \\"];
  n1 [label="sales/daily:load"];
  n0 -> n1 [label="sales/daily:load"];
}
`, g.DOT())
	require.Contains(t, g.Mermaid(), `n0["a#quot;]; #lt;b#gt;#124; \"]`)
	require.NotContains(t, g.Tree(), "\x1b")
}

func TestExplainPicksTheFirstCause(t *testing.T) {
	source, _ := graphOf(
		"INSERT INTO a SELECT x FROM d",
		"INSERT INTO b SELECT x FROM a",
		"INSERT INTO c SELECT x FROM b",
		"INSERT INTO d SELECT 1 FROM a, c",
	)
	for kinds, want := range map[[4]CauseKind]string{
		{Failed, Failed, Failed, Waiting}:        "t0",
		{Failed, "", SchemaChanged, Failed}:      "t2",
		{"", NotScheduled, Waiting, Waiting}:     "t1",
		{"", NotScheduled, "", Running}:          "t3",
		{"", Offline, "", ""}:                    "t1",
		{NotScheduled, NotScheduled, "", ""}:     "",
		{Drifted, "", NotScheduled, Waiting}:     "t2",
		{Waiting, Cancelled, Waiting, Waiting}:   "t1",
		{NotScheduled, Skipped, Failed, Waiting}: "t2",
	} {
		x, err := Explain(Subject{Dataset: table("d")}, source, func(jobs []Job) (map[Job]JobStatus, error) {
			statuses := map[Job]JobStatus{}
			for _, job := range jobs {
				statuses[job] = (JobStatus{IgnoresInputs: true})
				if kinds[job.Task[1]-'0'] != "" {
					statuses[job] = JobStatus{Cause: &Cause{Kind: kinds[job.Task[1]-'0'], Sentence: job.Task}}
				}
			}
			return statuses, nil
		})
		require.NoError(t, err)
		require.Equal(t, want, strings.ToLower(strings.TrimSuffix(x.Sentence, ".")), kinds)
	}
}

func TestImpact(t *testing.T) {
	const producer, consumer = "INSERT INTO a (x, y) SELECT x, y FROM raw", "INSERT INTO b (x) SELECT x FROM a"
	source, _ := graphOf(producer, consumer, "SELECT x FROM b")
	memory := memoryOf(map[string]string{"a": "x:integer y:integer", "raw": "x y"})
	impact := func(scripts ...string) string {
		var revisions []Revision
		for i, sql := range scripts {
			job := task(fmt.Sprint("t", i))
			revisions = append(revisions, Revision{traced(job, []string{producer, consumer}[i], memory), traced(job, sql, memory)})
		}
		breaks, err := Impact(revisions, source, memory)
		require.NoError(t, err)
		return strings.Join(derive.Each(breaks, func(b Break) string { return sketch(b.Edges) }), ";")
	}
	const broken = "a.x>b.x:copy b.x>:read"
	require.Empty(t, impact("INSERT INTO a (x) SELECT x FROM raw"))
	require.Equal(t, broken, impact("INSERT INTO a (y) SELECT y FROM raw"))
	require.Equal(t, broken, impact(producer+"; ALTER TABLE a DROP COLUMN IF EXISTS x"))
	require.Equal(t, broken, impact(producer+"; ALTER TABLE a RENAME x TO z"))
	require.Equal(t, broken, impact(producer+"; ALTER TABLE a ALTER COLUMN x TYPE text"))
	require.Equal(t, broken, impact(producer+"; ALTER TABLE a MODIFY x TEXT"))
	require.Equal(t, broken, impact("DROP TABLE a; CREATE TABLE a (x TEXT, y INT); "+producer))
	require.Empty(t, impact(producer+"; ALTER TABLE a MODIFY x INT NOT NULL, MODIFY y TEXT"), "x keeps its type, and nothing reads y")
	require.Equal(t, "a>b b>", impact(producer+"; DROP TABLE a"))
	require.Empty(t, impact("INSERT INTO a (y) SELECT y FROM raw", "INSERT INTO b (x) SELECT y FROM a"), "its reader changes with it")
	require.Empty(t, impact("CALL load_a()"))
}

func TestFindMissingSeesOrderThroughOtherPipelines(t *testing.T) {
	defs := map[string]*pipeline.Pipeline{
		"up": {Tasks: []*pipeline.Task{{Name: "t"}}},
		"parent": {
			Tasks: []*pipeline.Task{
				{Name: "wait", WaitFor: &pipeline.WaitFor{Pipeline: "up"}},
				{Name: "call", Needs: []string{"wait"}, Call: &pipeline.Call{Name: "child"}},
			},
		},
		"child": {Tasks: []*pipeline.Task{{Name: "t"}, {Name: "u"}}},
		"loose": {Tasks: []*pipeline.Task{{Name: "t"}}},
	}
	pipelines := func(job Job) *pipeline.Pipeline { return defs[job.Pipeline] }
	var uses []TaskUse
	for job, sql := range map[Job]string{
		{Project: "p", Pipeline: "up", Task: "t"}: "INSERT INTO a SELECT x FROM a", {Project: "p", Pipeline: "child", Task: "t"}: "INSERT INTO b SELECT x FROM a",
		{Project: "p", Pipeline: "child", Task: "u"}: "SELECT x FROM b", {Project: "p", Pipeline: "loose", Task: "t"}: "SELECT x FROM a",
	} {
		for _, use := range traced(job, sql, memoryOf(nil)).Uses {
			uses = append(uses, TaskUse{Task: job, Dataset: use.Dataset, Writes: use.Access == Written})
		}
	}
	order := NewOrder(
		derive.Each([]string{"up", "parent", "child", "loose"}, func(name string) Job { return Job{Project: "p", Pipeline: name} }),
		pipelines,
	)
	require.Equal(t, []string{"p/child:u needs: [t]", "p/loose:t wait_for_inputs: true"},
		derive.Each(FindMissing(uses, order, pipelines, func(Job) bool { return true }), func(m Missing) string {
			return fmt.Sprint(m.Reader, " ", m.Needs)
		}))
}
