package tasks

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func podman(t *testing.T, args ...string) string {
	output, err := exec.CommandContext(t.Context(), "podman", args...).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

func TestContainers(t *testing.T) {
	image := testenv.Podman(t)
	t.Setenv("ONLY_ON_THE_WORKER", "1")
	rig := func(t *testing.T, more string) *workertest.Rig {
		r := newRig(t)
		r.Settings = "environments: {box: {image: '" + image + "', pull: never, network: none, " + more + "}}\n"
		t.Cleanup(func() {
			left, err := exec.Command("podman", "ps", "--all", "--quiet").Output() // the test's context has ended
			require.NoError(t, err)
			require.Empty(t, string(left), "a container was left")
		})
		return r
	}
	const waits = "environment: box\nshell: 'echo once >>starts; echo ready; until [ -e go ]; do sleep 0.05; done; " +
		"echo finished; echo n=1 >$TIDEWAY_OUTPUT'"

	t.Run("outputs, files and secrets", func(t *testing.T) {
		data := t.TempDir()
		require.NoError(t, os.WriteFile(data+"/given", []byte("mounted"), 0o600))
		r := rig(t, `setup: export FROM_SETUP=yes, volumes: ["`+data+`:/data:ro"], env: {TOKEN: "${secret:token}", KEY: "${secret:key}"}`)
		r.Secrets = map[string]string{"token": "marker-0123", "key": "marker-first\nmarker-'second $x"}
		a := r.Start(`
environment: box
shell: |
  test ! -e /usr/bin/podman && test -z "$ONLY_ON_THE_WORKER" && ! touch /data/more
  echo "$TOKEN $KEY"; printf %s "$KEY" >key
  echo ready; until [ -e go ]; do sleep 0.05; done
  echo "seen=$region $FROM_SETUP $(cat /data/given)" >$TIDEWAY_OUTPUT`).UntilLogged("ready")
		processes, err := exec.CommandContext(t.Context(), "ps", "-eww", "-o", "args").Output()
		require.NoError(t, err)
		require.NotContains(t, podman(t, "inspect", podman(t, "ps", "--quiet")), "marker-")
		require.NotContains(t, string(processes), "marker-first")
		require.NotContains(t, string(processes), "marker-0123")
		r.Write("go", "")
		a.Wait().Succeeds(`{"seen": "eu yes mounted"}`).Hides("marker-")
		require.Equal(t, r.Secrets["key"], r.Read("key"))
		r.Run("environment: box\ncommand: [cp, /proc/self/environ, environ]").Succeeds()
		require.Contains(t, r.Read("environ"), "TOKEN=marker-0123")
	})
	t.Run("another user", func(t *testing.T) {
		rig(t, "user: '1234'").Run("environment: box\nshell: echo id=$(id -u) >$TIDEWAY_OUTPUT").Succeeds(`{"id": "1234"}`)
	})
	t.Run("failures", func(t *testing.T) {
		r := rig(t, "")
		r.Run("environment: box\nshell: echo no such table; exit 125").Fails("exit status 125: no such table")
		r.Run("environment: box\ncommand: [absent-program]").Fails("absent-program")
		r.Settings = "environments: {box: {image: 'localhost/absent:1', pull: never, network: none}}\n"
		r.Run("environment: box\nshell: ls").Fails("the image localhost/absent:1 is not on the worker")
	})
	t.Run("out of memory", func(t *testing.T) {
		rig(
			t,
			"memory: 16Mi, cpus: 0.5",
		).Run("environment: box\nshell: head -c 300m /dev/zero | tail >/dev/null").
			Fails("ran out of memory", "16Mi")
	})
	t.Run("it outlives its worker", func(t *testing.T) {
		r := rig(t, "")
		a := r.Start(waits).UntilLogged("ready")
		r.RestartWorker()
		r.Write("go", "")
		a.Wait().Succeeds(`{"n": "1"}`)
		require.Equal(t, "once\n", r.Read("starts"))
	})
	t.Run("it outlives its client", func(t *testing.T) {
		r := rig(t, "")
		a := r.Start(waits).UntilLogged("ready")
		r.StopWorker()
		found, err := exec.CommandContext(t.Context(), "pgrep", "-f", "^[^ ]*podman run --name=tideway-"+a.Ref.UUID()+".*"+r.Dir).Output()
		require.NoError(t, err)
		pid, err := strconv.Atoi(strings.TrimSpace(string(found)))
		require.NoError(t, err)
		client, err := os.FindProcess(pid)
		require.NoError(t, err)
		require.NoError(t, client.Kill())
		r.StartWorker()
		a.UntilLogged("The link to the container was lost")
		r.Write("go", "")
		require.Contains(t, a.Wait().Succeeds(`{"n": "1"}`).Logged(), "finished")
		require.Equal(t, "once\n", r.Read("starts"))
	})
	t.Run("a cancel and a timeout stop it", func(t *testing.T) {
		r := rig(t, "")
		r.Grace = time.Second
		r.RestartWorker()
		a := r.Start("environment: box\nshell: trap 'echo tidied >tidied; exit 1' TERM; echo ready; sleep 300 & wait").UntilLogged("ready")
		require.NotEmpty(t, podman(t, "ps", "--quiet"))
		require.Equal(t, pipeline.Cancelled, a.Cancel().Wait().State)
		require.Equal(t, "tidied\n", r.Read("tidied"))
		r.Run("environment: box\ntimeout: 2s\nshell: trap '' TERM; sleep 300").Fails("timed out")
	})
	t.Run("one that was given up is removed", func(t *testing.T) {
		r := rig(t, "")
		r.Start(waits).UntilLogged("ready")
		r.StopWorker()
		r.LoseAttempts()
	})
}

func TestEnvironmentsAreChecked(t *testing.T) {
	for settings, says := range map[string]string{
		"{memory: 1g}":                             "needs an image",
		"{image: x, memory: 512}":                  "a size with its unit",
		"{image: x, cpus: many}":                   "cpus must be a number",
		"{image: x, volumes: [/data]}":             "SOURCE:/PATH",
		"{image: 'x:${tag}'}":                      "tag",
		"{image: x, python: '3.12'}":               "either python or an image",
		"{python: {requirements_file: absent.in}}": "absent.in does not exist",
		"{python: {project: ../other}}":            "outside the project",
	} {
		r := newRig(t)
		r.Settings = "environments: {e: " + settings + "}\n"
		require.Contains(t, r.Validate("environment: e\nshell: ls").Error(), says, settings)
	}
}
