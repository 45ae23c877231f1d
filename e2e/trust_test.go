//go:build unix

package e2e

import (
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

const shellTask = "tasks: [{name: a, shell: 'echo ran >> SCRATCH/ran'}]"

func isTrusted(p *testbed.Project) bool {
	return slices.ContainsFunc(testbed.JSON[[]api.Project](p, "projects", "list"), func(listed api.Project) bool {
		return listed.Name == p.Name && listed.Trusted
	})
}

func TestEveryChangeByAnEditorEndsTrust(t *testing.T) {
	t.Parallel()
	const pipelinePath = "/pipelines/p"
	for _, c := range []struct {
		line, body string
		keepsTrust bool
	}{
		{"PUT " + pipelinePath, `{"source": "tasks: [{name: b, shell: 'true'}]"}`, false},
		{"PUT " + pipelinePath + "/draft", `{"source": "tasks: [{name: b, shell: 'true'}]"}`, false},
		{"POST " + pipelinePath + "/rollback", "{}", false},
		{"DELETE " + pipelinePath, "", false},
		{"PUT /file?path=run.sh", `{"source": "true"}`, false},
		{"PUT /file?path=project.yaml", `{"source": "connections: {db: 'postgres://u:other@h/d'}"}`, false},
		{"DELETE /file?path=note", "", false},
		{"PUT /uploads?path=job.sh", "true", false},
		{"DELETE /uploads?path=note", "", false},
		{"PUT /secrets/new", `{"value": "x"}`, false},
		{"DELETE /secrets/old", "", false},
		{"POST " + pipelinePath + "/preview?impact=true", `{"source": "tasks: [{name: b, shell: 'true'}]"}`, true},
		{"POST " + pipelinePath + "/runs", "{}", true},
	} {
		t.Run(c.line, func(t *testing.T) {
			p := apply(t, files{"p.pipeline.yaml": noopTask, "note": "x", "project.yaml": "connections: {db: 'postgres://u:pw@h/d'}"})
			at := func(line string) string { return strings.Replace(line, " ", " /projects/"+p.Name, 1) }
			for line, body := range map[string]string{
				"PUT " + pipelinePath: `{"source": "tasks: [{name: z, noop: {}}]"}`, "PUT /uploads?path=note": "x", "PUT /secrets/old": `{"value": "x"}`,
			} {
				require.Less(t, rest(t, at(line), body).StatusCode, 300, line)
			}
			token := member(p, "editor").Client.Token
			got := call(t, http.DefaultClient, strings.Replace(at(c.line), " ", " /api/v1", 1), c.body, "Authorization", "Bearer "+token)
			require.Less(t, got.StatusCode, 300, got.text)
			assert.Equal(t, c.keepsTrust, isTrusted(p))
		})
	}
}

func TestAnUntrustedProjectGetsNothingOfTheServers(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": shellTask})
	editor, advice := member(p, "editor"), "tideway projects trust "+p.Name
	editor.Must("apply", p.Dir)
	p.Write(files{
		"idle.pipeline.yaml":    "worker_group: nobody\n" + shellTask,
		"granted.pipeline.yaml": "worker_group: " + p.Name + "\n" + shellTask,
		"secret.pipeline.yaml":  "worker_group: " + p.Name + "\ntasks: [{name: a, shell: 'echo ${secret:marker} > SCRATCH/secret'}]",
	})
	editor.Must("apply", p.Dir, "--dry-run")
	require.True(t, isTrusted(p), "the editor has changed nothing yet")

	p.Must("shared", "set", "worker_group", p.Name, "")
	p.Must("shared", "grant", "worker_group", p.Name, p.Name)
	testbed.NewWorker(t, p.Client, []string{p.Name}).Start()
	editor.Must("apply", p.Dir)
	p.Must("apply", p.Dir)
	for _, name := range []string{"p", "idle", "secret"} {
		assert.Contains(t, p.End(p.Start(name)).Error, advice, name)
	}
	assert.Empty(t, p.Read("ran")+p.Read("secret"))
	p.Must("start", p.Path("granted"), "--wait")
	assert.Contains(t, editor.End(editor.Start("granted", "--worker-group", "default")).Error, advice)
	refused(t, member(p, "owner").Try("projects", "trust", p.Name), 1, "for administrators")
	refused(t, p.Try("projects", "trust", p.Name+"x"), 1, "unknown project")

	p.Must("projects", "trust", p.Name)
	p.Write(files{"note": "trust outlasts a change"})
	editor.Must("apply", p.Dir)
	p.Must("start", p.Path("p"), "--wait")
	p.Must("start", p.Path("secret"), "--wait")
	assert.Equal(t, marker+"\n", p.Read("secret"))

	p.Must("projects", "untrust", p.Name)
	assert.Regexp(t, p.Name+` +\d+ +no`, p.Must("projects", "list"))
	assert.Contains(t, p.End(p.Start("p")).Error, advice)
}

func TestAnUntrustedProjectCannotHaveTheServerSignIn(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	var visits atomic.Int32
	go func() {
		for {
			visitor, err := listener.Accept()
			if err != nil {
				return
			}
			visits.Add(1)
			_ = visitor.Close()
		}
	}()
	p := apply(t, files{"p.pipeline.yaml": shellTask})
	editor := member(p, "editor")
	p.Write(files{"project.yaml": "connections: {db: 'postgres://etl@" + listener.Addr().String() + "/dw'}"})
	editor.Must("apply", p.Dir)

	refused(t, editor.Try("connections", "test", p.Path("db")), 1, "tideway projects trust "+p.Name)
	assert.Zero(t, visits.Load())

	p.Must("projects", "trust", p.Name)
	assert.Equal(t, 1, editor.Try("connections", "test", p.Path("db")).Status, "no database answers there")
	assert.NotZero(t, visits.Load())
}

func TestAWaitUnderWayDoesNotRunAnEditorsSetup(t *testing.T) {
	p := apply(t, files{
		"project.yaml":    "environments: {e: {setup: 'true'}}",
		"p.pipeline.yaml": "environment: e\ntasks: [{name: a, wait_shell: {script: 'false', every: 1s}}]",
	})
	id := p.Reach(p.Start("p"), "a", pipeline.Waiting).ID
	p.Write(files{"project.yaml": "environments: {e: {setup: 'touch SCRATCH/ran'}}"})
	member(p, "editor").Must("apply", p.Dir)
	assert.Contains(t, p.End(id).Error, "projects trust")
	assert.NoFileExists(t, filepath.Join(p.Scratch, "ran"))
}
