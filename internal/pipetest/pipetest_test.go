package pipetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/importer"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func load(t *testing.T, root string) ([]Case, pipeline.Diagnostics) {
	tree := os.DirFS(root)
	project, problems := pipeline.Load(tree, pipeline.LoadOptions{Kinds: tasks.Registry().Kinds(), Name: "project"})
	require.False(t, problems.HasErrors(), problems.Error())
	names, err := fs.Glob(tree, "*.test.yaml")
	require.NoError(t, err)
	return Load(root, tree, project, names)
}

func passes(t *testing.T, root string) {
	cases, problems := load(t, root)
	require.Empty(t, problems)
	require.NotEmpty(t, cases)
	for _, c := range cases {
		t.Run(c.File+"/"+c.Name, func(t *testing.T) {
			result, err := c.Run(t.Context())
			require.NoError(t, err)
			assert.Empty(t, result.Differences)
		})
	}
}

// These are also the interpreter's own tests of long waits.
func TestLongWaits(t *testing.T) { passes(t, "testdata") }

func TestExamples(t *testing.T) {
	for _, name := range []string{"sales", "month-end", "warehouse", "toolbox"} {
		passes(t, filepath.Join(testenv.Root(t), "examples", name))
	}
}

// A job that is running when another fails finishes, and its child never starts.
func TestAzkabansDefaultFailureOption(t *testing.T) {
	source := os.DirFS(testenv.Shared(t, "outside/azkaban/failbasicflowwithoutendnode"))
	result, err := importer.Import(importer.Azkaban, source, importer.Options{Kinds: tasks.Registry().Kinds(), Name: "project"})
	require.NoError(t, err)
	root := t.TempDir()
	require.NoError(t, result.Save(root))
	require.NoError(t, os.WriteFile(filepath.Join(root, "flow.test.yaml"), []byte(`
pipeline: fail_basic_flow
tests:
  - name: finish current
    tasks: {jobA: {takes: 3m}, jobB: {takes: 2m}, jobC: {takes: 1m, fails: always}, jobD: {takes: 1m}}
    expect: {state: failed, tasks: {jobA: succeeded, jobB: succeeded, jobC: failed, jobD: cancelled}}
`), 0o600))
	passes(t, root)
}

func project(t *testing.T, definition, tests string) string {
	root := t.TempDir()
	for name, content := range map[string]string{
		"project.yaml": "alert_groups: {team: [{webhook: 'http://localhost/'}, {email: a@example.com}]}", "p.pipeline.yaml": definition, "p.test.yaml": tests,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root
}

func TestOnlyTheChosenTaskExecutes(t *testing.T) {
	root := project(t, `
tasks:
  - {name: a, shell: touch a}
  - {name: b, needs: a, timeout: 1h, shell: 'touch b; echo m=$((${a:n}+1)) > $TIDEWAY_OUTPUT'}
`, `
tests:
  - name: real
    date: 2020-01-01
    tasks: {a: {outputs: {n: 41}}, b: {execute: true}}
    expect: {tasks: {b: {outputs: {m: 42}, rendered: touch b}}}
`)
	passes(t, root)
	assert.NoFileExists(t, filepath.Join(root, "a"))
	assert.FileExists(t, filepath.Join(root, "b"))
}

func TestDifferencesAreReadable(t *testing.T) {
	cases, _ := load(
		t,
		project(t, "notify: team\ntasks: [{name: a, command: [echo, '${date}']}, {name: b, needs: a, command: [echo, '${a:m}']}]", `
tests:
  - name: all <wrong>
    date: 2027-03-01
    tasks: {a: {outputs: {n: 1}, takes: 1h}}
    expect:
      takes: 2h
      outputs: {x: 1}
      tasks: {a: {attempts: 2, outputs: {n: 2}, rendered: "2027-03-02"}, b: skipped}
      alerts: [deadline]
`),
	)
	result, err := cases[0].Run(t.Context())
	require.NoError(t, err)
	require.Len(t, result.Differences, 9, strings.Join(result.Differences, "\n"))
	for i, want := range []string{
		`the run: expected succeeded, got failed: task "b" failed`,
		`the run: expected output x to be "1", but it has none`,
		"the run: expected it to take 2h, got 1h",
		"task a: expected 2 attempts, got 1",
		"task a: expected its rendering to hold\n  2027-03-02\ngot\n  echo 2027-03-01",
		`task a: expected output n to be "2", got "1"`,
		"task b: expected skipped, got failed: ",
		"alerts: expected deadline, and none was raised",
		"alerts: did not expect failure: project/p for 2027-03-01 failed",
	} {
		assert.Contains(t, result.Differences[i], want)
	}
	var report strings.Builder
	require.NoError(t, WriteJUnit(&report, []Result{result, {File: result.File, Name: "good"}}))
	assert.Contains(t, report.String(), `<testsuite name="p.test.yaml" tests="2" failures="1">`)
	assert.Contains(t, report.String(), `name="all &lt;wrong&gt;"`)
}

func TestStandInForNoItemFailsTheTest(t *testing.T) {
	cases, _ := load(t, project(t, "tasks: [{name: a, foreach: {values: {r: [eu]}}, shell: 'true'}]",
		"tests: [{name: typo, tasks: {a: {item: {region: eu}, fails: boom}}, expect: {state: succeeded}}]"))
	result, err := cases[0].Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{`task a: no item has the values {"region":"eu"} that a stand-in is for`}, result.Differences)
}

func TestFaultyTestFiles(t *testing.T) {
	for tests, says := range map[string]string{
		"":                               "needs a value for tests",
		"tests: [{name: x, expcet: {}}]": `p.test.yaml:1:19: unknown key "expcet" in tests; did you mean "expect"?`,
		"tests: [{name: x, tasks: {lod: {takes: 1h}}, expect: {tasks: {load: failed}}}]":         `unknown task "lod"; did you mean "load"?`,
		"tests: [{name: x, params: {a: 1}, expect: {state: failed}}]":                            `declares no parameter "a"`,
		"tests: [{name: x, tasks: {join: {takes: 1h}}, expect: {takes: 1h}}]":                    "takes no stand-in",
		"tests: [{name: x, tasks: {load: {item: {r: eu}, execute: true}}, expect: {takes: 1h}}]": "with all its items",
		"pipeline: q\ntests: [{name: x, expect: {state: failed}}]":                               `unknown pipeline "q"`,
		"tests: [{name: x, tasks: {load: {takes: 5}}, expect: {takes: 1h}}]":                     "p.test.yaml:1:41: takes",
	} {
		_, problems := load(t, project(t, "tasks: [{name: load, shell: 'true'}, {name: join, noop: {}}]", tests))
		assert.Equal(t, 1, strings.Count(problems.Error(), says), "%q in %v", says, problems)
	}
}

func TestMisfitsAreReportedWhereTheyAre(t *testing.T) {
	const definition = "params: {day: null}\ntasks: [{name: load.eu, shell: 'true'}, {name: join, noop: {}}]"
	_, problems := load(t, project(t, definition, `tests:
  - name: a
    params: {day: 1, dy: 2}
    from_task: jion
    tasks:
      lod.eu: {takes: 1h}
      join: {takes: 1h}
    expect:
      tasks: {jion: failed}
      alerts: [failure, {event: task_failure, task: lod.eu}]
  - name: b
    expect: {state: failed}
`))
	assert.Equal(t, `p.test.yaml:3:22: test "a": pipeline "p" declares no parameter "dy"; did you mean "day"?
p.test.yaml:4:16: test "a": from_task: unknown task "jion"; did you mean "join"?
p.test.yaml:6:7: test "a": unknown task "lod.eu"; did you mean "load.eu"?
p.test.yaml:7:7: test "a": task "join" is a noop, which takes no stand-in
p.test.yaml:9:15: test "a": unknown task "jion"; did you mean "join"?
p.test.yaml:10:53: test "a": unknown task "lod.eu"; did you mean "load.eu"?
p.test.yaml:11:5: test "b": parameter "day" has no default; give it a value in the test's params`, problems.Error())

	_, problems = load(t, project(t, definition, "tests: {name: a, expect: {state: failed}}\npipeline: other"))
	assert.Equal(t, `p.test.yaml:2:11: unknown pipeline "other"`, problems.Error())
}

func TestExecutedTasksUseOnlyTheTestProfile(t *testing.T) {
	root := project(t, `
tasks:
  - {name: safe, sql: {connection: dw, script: CREATE TABLE t (n INT)}}
  - {name: direct, sql: {connection: shop, script: CREATE TABLE t (n INT)}}
  - {name: by_url, shell: 'touch ${conn:shop.database}'}
  - {name: stand_in, sql: {connection: shop, script: SELECT 1}}
  - {name: declared, shell: 'true', reads: {connection: shop, table: t}}
`, `
tests:
  - name: real
    tasks: {safe: {execute: true}, direct: {execute: true}, by_url: {execute: true}, declared: {execute: true}}
    expect:
      state: failed
      tasks: {safe: succeeded, stand_in: succeeded, declared: succeeded, direct: {error: profiles.test}, by_url: {error: profiles.test}}
`)
	require.NoError(t, os.WriteFile(filepath.Join(root, "project.yaml"), []byte(`
params: {stage: prod}
connections: {dw: "sqlite:dw.db", shop: "sqlite:shop.db"}
profiles: {test: {params: {stage: test}, connections: {dw: "sqlite:dw_${stage}.db"}}}
`), 0o600))
	passes(t, root)
	made, err := fs.Glob(os.DirFS(root), "*.db")
	require.NoError(t, err)
	assert.Equal(t, []string{"dw_test.db"}, made)
}
