package activities_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

func TestOpeningStandardStreamsLosesNothing(t *testing.T) {
	r := newRig(t)
	r.Secrets["token"] = "marker-0123"
	a := r.Run(`outputs: [rows]
shell: echo '$${setValue(rows=12)}'; echo ${secret:token} > /dev/stderr; echo three | tee /dev/stderr > /dev/null`)
	require.Equal(t, "${setValue(rows=12)}\n***\nthree\n", a.Succeeds(`{"rows": "12"}`).Logged())
}

func TestLongLogKeepsItsEndsItsOutputsAndItsMask(t *testing.T) {
	r := newRig(t)
	r.MaxLog, r.Secrets["token"] = tasklog.SmallestLimit, "QQQQQQQQ-ZZZZZZZZ"
	r.RestartWorker()
	a := r.Start(`outputs: [rows]
shell: |
  noise() { for i in $(seq 9000); do printf %s ${secret:token}; done; }
  echo first; noise; until [ -e go ]; do sleep 0.02; done
  echo '$${setValue(rows=12)}'; noise; echo; echo last; touch done`).UntilLogged("the log is cut here")
	r.StopWorker() // the bound does not depend on the worker
	r.Write("go", "")
	require.Eventually(t, func() bool { _, err := os.Stat(r.Root + "/done"); return err == nil }, workertest.Timeout, 10*time.Millisecond)
	r.StartWorker()
	log := a.Wait().Succeeds(`{"rows": "12"}`).Hides("Q").Hides("Z").Logged()
	require.True(t, strings.HasPrefix(log, "first\n***"), log)
	require.True(t, strings.HasSuffix(log, "***\nlast\n"), log)
	require.Equal(t, 1, strings.Count(log, "the log is cut here"))
	require.Less(t, len(log), tasklog.SmallestLimit)

	require.Equal(t, pipeline.Cancelled, r.Start("shell: yes").UntilLogged("the log is cut here").Cancel().State)
	whole := r.Run("shell: seq 11000").Succeeds().Logged() // which is just under the limit
	require.Equal(t, 11000, strings.Count(whole, "\n"))
	require.NotContains(t, whole, "cut")
}

func TestSecretThatChangesOverARestartStaysMasked(t *testing.T) {
	r := newRig(t)
	r.Secrets["k"] = "old-secret-value"
	a := r.Start(`env: {K: "${secret:k}"}
shell: echo $K > note; echo up; until [ -e go ]; do sleep 0.02; done; echo $K; echo k=$K > $TIDEWAY_OUTPUT`).UntilLogged("up")
	r.StopWorker()
	require.NoError(t, filepath.WalkDir(r.Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder holds no text
		require.NotContains(t, string(data), "old-secret-value", path)
		return err
	}))
	r.Secrets["k"] = "new-secret-value"
	r.StartWorker()
	r.Write("go", "")
	a.Wait().Succeeds(`{"k": "***"}`).Hides("old-secret-value")
	r.RestartWorker()
	require.Equal(t, "***\n", r.Run("shell: cat note").Succeeds().Logged())
}
