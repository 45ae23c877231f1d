package activities_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func newRig(t *testing.T) *workertest.Rig { return workertest.NewRig(t, tasks.Registry()) }

func TestProcessesGetValuesAsData(t *testing.T) {
	r := newRig(t)
	r.Launch = workertest.TextValues("note", workertest.Hostile)
	r.Run(`shell: printf %s "${note}" > shell; printf %s "$note" > variable`).Succeeds()
	r.Run(`command: [sh, -c, 'printf %s "$1" > command', sh, "${note}"]`).Succeeds()
	require.Equal(
		t,
		[]string{workertest.Hostile, workertest.Hostile, workertest.Hostile},
		[]string{r.Read("shell"), r.Read("variable"), r.Read("command")},
	)

	testenv.Program(t, "python3")
	r.Run(`python: 'import os, json; json.dump({"got": os.environ["note"]}, open(os.environ["TIDEWAY_OUTPUT"], "w"))'`).
		Succeeds(`{"got": ` + workertest.Quoted(workertest.Hostile) + `}`)
}

func TestOutputsAndSecrets(t *testing.T) {
	t.Setenv("TIDEWAY_SECRET_OTHER", "not-for-tasks")
	r := newRig(t)
	r.Secrets["token"] = "marker-0123"
	a := r.Run(`outputs: [rows]
secret_outputs: [key]
shell: |
  echo '$${setValue(rows=7)}' "$TIDEWAY_SECRET_OTHER"
  printf mark; sleep 0.3; printf 'er-0123\n'; echo "${secret:token}" hush-hush
  printf 'key=hush-hush\necho=%s\n' "${secret:token}" > "$TIDEWAY_OUTPUT"`)
	a.Succeeds(`{"rows": "7", "echo": "***", "key": "***"}`).Hides("marker-0123").Hides("hush-hush").Hides("not-for-tasks")
	require.Equal(t, workertest.TextValues("key", "hush-hush"), a.Secrets)
}

func TestMissingSecretFailsOnlyItsReaders(t *testing.T) {
	r := newRig(t)
	r.Settings = `params: {key: "${secret:absent}"}`
	r.Run(`shell: "true"`).Succeeds()
	r.Run(`shell: echo ${key}`).Fails(`there is no secret "absent"`)
}

func TestProcessOutlivesItsWorker(t *testing.T) {
	r := newRig(t)
	a := r.Start(`shell: echo start >> starts; echo one; until [ -e go ]; do sleep 0.02; done; echo two; echo n=1 > $TIDEWAY_OUTPUT`).
		UntilLogged("one")
	r.RestartWorker()
	r.Write("go", "")
	a.Wait().Succeeds(`{"n": "1"}`)
	require.Equal(t, "one\ntwo\n", a.Logged())
	require.Equal(t, "start\n", r.Read("starts"))
}

func TestCancelAndTimeout(t *testing.T) {
	r := newRig(t)
	require.Equal(t, pipeline.Cancelled, r.Start(`shell: echo up; sleep 600`).UntilLogged("up").Cancel().State)
	require.True(t, r.Run("timeout: 100ms\nshell: sleep 600").Fails("timed out after 100ms").TimedOut)
}

func TestEnvironmentWrapsAnyProcess(t *testing.T) {
	r := newRig(t)
	r.Write("tools/hello", "#!/bin/sh\necho \"$GREETING $WHO $1\"")
	r.Settings = `environments: {e: {env: {GREETING: hi, WHO: nobody}, setup: 'export PATH="$PWD/tools:$PATH"; set -- spoiled'}}`
	require.Equal(t, "hi eu there\n", r.Run("environment: e\nenv: {WHO: '${region}'}\ncommand: [hello, there]").Succeeds().Logged())
}

func TestBackgroundWorkFinishesOrFailsTheTask(t *testing.T) {
	r := newRig(t)
	r.Run(`shell: (sleep 0.5; echo n=1 > $TIDEWAY_OUTPUT) > /dev/null 2>&1 &`).Succeeds(`{"n": "1"}`)
	r.Grace = 500 * time.Millisecond
	r.RestartWorker()
	r.Run(`shell: sleep 600 &`).Fails("sleep", "`wait`", "`setsid`")
	r.Run(`shell: sleep 600 & exit 3`).Fails("exit status 3; it left background work")
}

func TestParameterThatFitsNoVariableIsNeverAbsent(t *testing.T) {
	r := newRig(t)
	r.Launch = workertest.TextValues("ids", strings.Repeat("7", 125<<10))
	require.Equal(t, "128000\n", r.Run(`shell: n=$(printenv ids | wc -c); echo $((n - 1))`).Succeeds().Logged())
	r.Launch = workertest.TextValues("ids", "a\x00b")
	r.Run(`shell: "true"`).Fails(`parameter "ids"`, "NUL")
	r.Launch = workertest.TextValues("ids", strings.Repeat("7", 200_000))
	r.Run(`shell: "true"`).Fails(`parameter "ids"`, "too large", "JOB_PROP_FILE")
	r.Run("env: {ids: ''}\nshell: test $(wc -c < $JOB_PROP_FILE) -gt 200000").Succeeds()
}
