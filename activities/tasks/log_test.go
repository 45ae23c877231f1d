package tasks

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/tasklog"
)

func TestOpeningStandardStreamsLosesNothing(t *testing.T) {
	r := newRig(t)
	r.secrets["token"] = "marker-0123"
	a := r.run(`outputs: [rows]
shell: echo '$${setValue(rows=12)}'; echo ${secret:token} > /dev/stderr; echo three | tee /dev/stderr > /dev/null`)
	require.Equal(t, "${setValue(rows=12)}\n***\nthree\n", a.succeeds(`{"rows": "12"}`).logged())
}

func TestLongLogKeepsItsEndsItsOutputsAndItsMask(t *testing.T) {
	r := newRig(t)
	r.maxLog, r.secrets["token"] = tasklog.SmallestLimit, "QQQQQQQQ-ZZZZZZZZ"
	r.restartWorker()
	a := r.start(`outputs: [rows]
shell: |
  noise() { for i in $(seq 9000); do printf %s ${secret:token}; done; }
  echo first; noise; until [ -e go ]; do sleep 0.02; done
  echo '$${setValue(rows=12)}'; noise; echo; echo last; touch done`).untilLogged("the log is cut here")
	r.halt() // the bound does not depend on the worker
	r.write("go", "")
	require.Eventually(t, func() bool { _, err := os.Stat(r.root + "/done"); return err == nil }, patience, 10*time.Millisecond)
	r.startWorker()
	log := a.wait().succeeds(`{"rows": "12"}`).hides("Q").hides("Z").logged()
	require.True(t, strings.HasPrefix(log, "first\n***"), log)
	require.True(t, strings.HasSuffix(log, "***\nlast\n"), log)
	require.Equal(t, 1, strings.Count(log, "the log is cut here"))
	require.Less(t, len(log), tasklog.SmallestLimit)

	require.Equal(t, pipeline.Cancelled, r.start("shell: yes").untilLogged("the log is cut here").cancel().State)
	whole := r.run("shell: seq 11000").succeeds().logged() // which is just under the limit
	require.Equal(t, 11000, strings.Count(whole, "\n"))
	require.NotContains(t, whole, "cut")
}

func TestSecretThatChangesOverARestartStaysMasked(t *testing.T) {
	r := newRig(t)
	r.secrets["k"] = "old-secret-value"
	a := r.start(`env: {K: "${secret:k}"}
shell: echo $K > note; echo up; until [ -e go ]; do sleep 0.02; done; echo $K; echo k=$K > $TIDEWAY_OUTPUT`).untilLogged("up")
	r.halt()
	require.NoError(t, filepath.WalkDir(r.dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder holds no text
		require.NotContains(t, string(data), "old-secret-value", path)
		return err
	}))
	r.secrets["k"] = "new-secret-value"
	r.startWorker()
	r.write("go", "")
	a.wait().succeeds(`{"k": "***"}`).hides("old-secret-value")
	r.restartWorker()
	require.Equal(t, "***\n", r.run("shell: cat note").succeeds().logged())
}
