//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestInitGivesAProjectThatValidatesTestsAndRuns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my project")
	made := testbed.Tideway(t, "init", dir)
	require.Zero(t, made.Status, made.Err)
	require.Contains(t, made.Err, "tideway run '"+dir+"'")
	require.Equal(t, "my_project: 1 pipeline, no errors, 0 warnings\n", testbed.Tideway(t, "validate", dir).Out)
	require.Zero(t, testbed.Tideway(t, "test", dir).Status)
	ran := testbed.Tideway(t, "run", dir, "--date", "2027-03-01")
	require.Zero(t, ran.Status, ran.Err)
	require.Contains(t, ran.Err, "example.com had 42 visits on 2027-03-01")
}

func TestInitWritesNothingIfAnyFileIsInTheWay(t *testing.T) {
	t.Parallel()
	dir := files{"sql/store.sql": "mine"}.Write(t, t.TempDir())
	refused(t, testbed.Tideway(t, "init", dir), 2, "store.sql exists")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestTheShellCompletesNamesFromTheServer(t *testing.T) {
	t.Parallel()
	s := testbed.NewServer(t).Start()
	p := testbed.Apply(t, s.Client, files{"daily.pipeline.yaml": "tasks: [{name: load, noop: {}}]"})
	id := p.End(p.Start("daily")).ID
	complete := func(line string) string {
		command := testbed.Command(t, append(strings.Fields("__complete "+line), "")...)
		command.Env = append(os.Environ(), "TIDEWAY_SERVER="+s.URL, "TIDEWAY_TOKEN="+s.Token)
		choices, _, _ := strings.Cut(testbed.Finish(t, command).Out, "\n:")
		return choices
	}
	require.Equal(t, p.Path("daily"), complete("start"))
	require.Equal(t, p.Path("daily"), complete("runs list"))
	require.Equal(t, p.Name, complete("pools list"))
	require.Regexp(t, "^"+id+"\t.*daily.* succeeded$", complete("runs show"))
	require.Equal(t, "load\tsucceeded", complete("runs logs "+id))
	require.Contains(t, testbed.Tideway(t, "completion", "bash").Out, "complete -o")
}

func TestSQLThatUsesAnOutputIsReadBeforeItRuns(t *testing.T) {
	load := func(script string) files {
		return files{"project.yaml": "connections: {db: 'sqlite:x.db'}", "p.pipeline.yaml": `
tasks:
  - {name: count, shell: 'printf "n=1\ntable=t\n" > $TIDEWAY_OUTPUT'}
  - {name: store, needs: count, sql: {connection: db, script: "` + script + `"}}`}
	}
	p := apply(t, load("CREATE TABLE t (n)"))
	p.End(p.Start("p"))
	p.Write(load("INSERT INTO t VALUES (${count:n})"))
	published := p.Try("apply", p.Dir)
	require.NotContains(t, published.Out+published.Err, "task store")
	p.Write(load("INSERT INTO ${count:table|raw} VALUES (1)"))
	published = p.Try("apply", p.Dir)
	require.Contains(t, published.Out+published.Err, "task store", "a table that an output names is unknown")
}

func TestMistakesSayWhatToDoNext(t *testing.T) {
	p := apply(t, files{"daily.pipeline.yaml": noopTask})
	refused(t, p.Try("start", "absent/daily"), 1, "`tideway apply PATH`")
	refused(t, p.Try("runs", "list", "absent"), 1, "unknown project")
	refused(t, p.Try("start", p.Path("nothing_like_it")), 1, "`tideway pipelines list`")
	refused(t, p.Try("runs", "approve", "abc"), 2, "Usage: tideway runs approve ID TASK")
	refused(t, p.Try("backfill", p.Path("daily")), 2, "--first")
	refused(t, p.As("wrong").Try("worker", "--data", t.TempDir()), 1, "tokens create")
}
