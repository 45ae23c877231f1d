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
