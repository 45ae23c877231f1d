//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// holdsNone checks every file under a folder.
func holdsNone(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, secret := range secrets {
			assert.False(t, strings.Contains(string(content), secret), "%s holds %s", path, secret)
		}
		return err
	}))
}

func TestSharedObjectsNeedAGrant(t *testing.T) {
	t.Parallel()
	admin := testbed.NewProject(t, shared(t).Client, nil)
	p, x := member(admin, "editor"), admin.Name // every object is named x
	admin.Must("projects", "trust", p.Name)
	for _, c := range []struct{ kind, value, use string }{
		{"connection", "sqlite:shared.db", "tasks: [{name: a, sql: {connection: X, script: SELECT 1}}]"},
		{"secret", "hush-hush", "tasks: [{name: a, shell: 'test ${secret:X} = hush-hush'}]"},
		{"environment", "env: {A: b}", "tasks: [{name: a, environment: X, shell: 'test $A = b'}]"},
		{"pool", "1", "tasks: [{name: a, pool: X, shell: 'true'}]"},
		{"calendar", "weekdays: [mon]", "schedule: {cron: '@daily', calendar: X}\n" + noopTask},
		{"schedule", "cron: '@daily'", "schedule: X\n" + noopTask},
		{"alert_group", "[{email: a@example.com}]", "notify: X\n" + noopTask},
		{"repository", "https://example.com/jobs.git", "tasks: [{name: a, disabled: true, resources: [{repository: X}], shell: 'true'}]"},
		{"worker_group", "", "tasks: [{name: a, disabled: true, worker_group: X, shell: 'true'}]"},
	} {
		admin.Must("shared", "set", c.kind, x, c.value)
		p.Write(files{"p.pipeline.yaml": strings.ReplaceAll(c.use, "X", x)})
		refusal := p.Try("apply", p.Dir)
		assert.NotZero(t, refusal.Status, c.kind)
		assert.Contains(t, refusal.Err, x, c.kind)

		admin.Must("shared", "grant", c.kind, x, p.Name)
		p.Must("apply", p.Dir)
		p.Must("start", p.Path("p"), "--wait")
		refused(t, admin.Try("shared", "delete", c.kind, x), 1, "is used by "+p.Path("p"))

		admin.Must("shared", "revoke", c.kind, x, p.Name)
		if c.kind != "alert_group" && !strings.Contains(c.use, "disabled") {
			result := p.Try("start", p.Path("p"), "--wait")
			assert.Equal(t, 1, result.Status, c.kind)
			assert.Contains(t, result.Err, `"`+x+`"`, c.kind)
		}
		admin.Must("shared", "delete", c.kind, x)
	}
	refused(t, admin.Try("shared", "set", "pool", x, "none"), 2, "whole number")
}

func TestSharedPoolLimitsAllItsProjects(t *testing.T) {
	t.Parallel()
	a := testbed.NewProject(t, shared(t).Client, nil)
	b := testbed.NewProject(t, a.Client, files{"project.yaml": "pools: {" + a.Name + ": 5}", "p.pipeline.yaml": noopTask})
	b.Must("apply", b.Dir)
	a.Must("shared", "set", "pool", a.Name, "1")
	refused(t, a.Try("shared", "grant", "pool", a.Name, b.Name), 1, "of its own")
	b.Write(files{"project.yaml": "{}"})
	b.Must("apply", b.Dir)
	for _, p := range []*testbed.Project{a, b} {
		p.Must("shared", "grant", "pool", a.Name, p.Name)
		p.Write(files{"p.pipeline.yaml": "tasks:\n- name: a\n  pool: " + a.Name + "\n  shell: AWAIT go"})
		p.Must("apply", p.Dir)
	}
	first := a.Reach(a.Start("p"), "a", pipeline.Running).ID
	second := b.Waits(b.Start("p"), "a", "a slot in pool").ID
	b.Open("go")
	a.Must("shared", "set", "pool", a.Name, "2")
	assert.Equal(t, pipeline.Succeeded, b.End(second).State)
	a.Open("go")
	a.End(first)
}

func TestAnotherProjectMustGrantItsPipelines(t *testing.T) {
	up := apply(t, files{"p.pipeline.yaml": noopTask})
	p := member(
		testbed.NewProject(
			t,
			up.Client,
			files{"p.pipeline.yaml": "tasks: [{name: call, pipeline: " + up.Path("p") + "}, {name: wait, wait_for: " + up.Path("p") + "}]"},
		),
		"editor",
	)
	owner := member(up, "owner")
	refused(t, p.Try("apply", p.Dir), 1, "has not granted")
	owner.Must("projects", "grant", up.Name, p.Name)
	p.Must("apply", p.Dir)
	p.Must("start", p.Path("p"), "--wait")
	owner.Must("projects", "revoke", up.Name, p.Name)
	run := p.End(p.Start("p"))
	assert.Contains(t, run.Task("call").Error, "has not granted")
	assert.Contains(t, run.Task("wait").Error, "has not granted")
}

func TestStoredSecretsAndTheirKey(t *testing.T) {
	t.Parallel()
	const oldKey, newKey = "the-first-key-0123456789", "the-second-key-0123456789"
	s := testbed.NewServer(t, "--key", oldKey).Start()
	p := testbed.Apply(t, s.Client, files{
		"project.yaml": "connections: {dw: {url: postgres://etl:typed%2Fmarker@localhost/dw}}\nprofiles:\n  test:\n    connections: {dw: 'mysql://etl:it''s-marker@localhost/dw', ms: 'sqlserver://localhost?pwd=ms-marker'}\n" +
			"    repositories: {jobs: \"https://git:git-marker@example.com/jobs.git\"}",
		"p.pipeline.yaml": `
tasks:
  - name: a
    secret_outputs: [made]
    shell: echo ${secret:pw} ${conn:dw.password} | tee SCRATCH/seen; echo made=output-$((6*7)) > $TIDEWAY_OUTPUT
  - {name: b, needs: a, shell: 'echo ${a:made} >> SCRATCH/seen'}
`,
	})
	assert.Contains(t, p.End(p.Start("p")).Error, "tideway secrets set "+p.Path("pw"))
	require.Zero(t, p.Feed("stored-marker\n", "secrets", "set", p.Path("pw")).Status)
	id := p.End(p.Start("p")).ID
	const seen = "stored-marker typed/marker\noutput-42\n"
	assert.Equal(t, seen, p.Read("seen"))
	assert.Equal(t, "*** ***\n", p.Must("runs", "logs", id, "a"))
	refused(t, p.Try("secrets", "delete", p.Path("pw")), 1, "is used by "+p.Path("p"))

	p.Dir = filepath.Join(t.TempDir(), p.Name)
	p.Must("export", p.Path("p"), "--out", p.Dir)
	holdsNone(t, p.Dir, "marker")
	assert.Equal(t, "p unchanged", changes(p), "an export can be applied again")
	assert.NotContains(
		t,
		p.Must("secrets", "list", p.Name, "--json")+p.Must("runs", "show", id, "--json")+p.Must("runs", "render", id, "a")+p.Must("audit"),
		"marker",
	)

	restart := func(keys string) {
		s.Signal(os.Kill)
		s.Flags = []string{"--key", keys}
		s.Start()
	}
	s.Signal(os.Interrupt)
	refused(t, testbed.Tideway(t, "serve", "--data", s.Data, "--listen", "127.0.0.1:0", "--key", newKey), 1, "--take-over")
	s.Flags = []string{"--key", newKey, "--take-over"}
	s.Start()
	assert.Regexp(t, `WARN .*a key that this server lacks.* count=5 first=`+p.Path("pw"), s.Output())
	assert.Contains(t, p.End(p.Start("p")).Error, "a key that this server lacks")
	restart(newKey + "," + oldKey)
	assert.NotContains(t, s.Output(), "a key that this server lacks")
	assert.Equal(t, 6, testbed.JSON[api.Resealed](p, "secrets", "reseal").Values)
	restart(newKey)
	p.Must("runs", "rerun", id, "b", "--wait")
	assert.Equal(t, seen+"output-42\n", p.Read("seen"))
	p.Must("start", p.Path("p"), "--wait")
	s.Signal(os.Kill)
	holdsNone(t, s.Data, "-marker", "Fmarker", "/marker", "output-42", testbed.Token, oldKey)
}
