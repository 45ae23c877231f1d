//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

const airflowDAG = `from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, chain

with DAG("shape", schedule=None):
    tasks = [BashOperator(task_id=f"t{i}", bash_command="true", do_xcom_push=False) for i in range(%d)]
    if %q == "true":
        chain(*tasks)
`

// airflowSettings take the waits and the caps out of its way, and let it run as many tasks at once as the others.
var airflowSettings = []string{
	"CORE__EXECUTOR=LocalExecutor",
	fmt.Sprint("CORE__PARALLELISM=", atOnce),
	fmt.Sprint("CORE__MAX_ACTIVE_TASKS_PER_DAG=", atOnce),
	"CORE__MAX_ACTIVE_RUNS_PER_DAG=100",
	"CORE__LOAD_EXAMPLES=False",
	"CORE__DAGS_ARE_PAUSED_AT_CREATION=False",
	"CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS=True",
	"API_AUTH__JWT_SECRET=" + strings.Repeat("benchmark", 8),
	"API__HOST=127.0.0.1",
	"API__WORKERS=1",
	"SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME=0.05",
	"SCHEDULER__MAX_DAGRUNS_PER_LOOP_TO_SCHEDULE=100",
	"LOGGING__LOGGING_LEVEL=WARNING",
}

// onAirflow starts Airflow with a LocalExecutor on PostgreSQL. It gives nil unless both are at hand.
func onAirflow(b *testing.B, s shape) contender {
	program := os.Getenv("TIDEWAY_TEST_AIRFLOW")
	if program == "" || os.Getenv("TIDEWAY_TEST_POSTGRES") == "" {
		b.Log("Airflow is left out: set TIDEWAY_TEST_AIRFLOW to its program, and TIDEWAY_TEST_POSTGRES")
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	require.NoError(b, listener.Close())
	address := "http://" + listener.Addr().String()
	database, _, _ := strings.Cut(strings.TrimPrefix(testenv.Postgres(b), "postgres"), "?")
	home := testbed.Files{"dags/shape.py": fmt.Sprintf(airflowDAG, s.Tasks, fmt.Sprint(s.Chained))}.Write(b, b.TempDir())
	env := append(os.Environ(), "AIRFLOW_HOME="+home, "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	for _, setting := range append(airflowSettings,
		"DATABASE__SQL_ALCHEMY_CONN=postgresql+psycopg2"+database, "API__BASE_URL="+address, fmt.Sprint("API__PORT=", listener.Addr().(*net.TCPAddr).Port),
	) {
		env = append(env, "AIRFLOW__"+setting)
	}
	for _, args := range [][]string{{"db", "migrate"}, {"dags", "reserialize"}} {
		command := exec.CommandContext(b.Context(), program, args...)
		command.Env = env
		result := testbed.Finish(b, command)
		require.Zero(b, result.Status, result.Out+result.Err)
	}
	for _, args := range [][]string{{"api-server"}, {"scheduler", "--skip-serve-logs"}} {
		command, process := exec.Command(program, args...), testbed.NewProcess(b)
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		process.Spawn(command, env...)
		b.Cleanup(func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })
	}

	a := &airflow{b: b, url: address}
	testbed.Eventually(b, func() (bool, string) {
		answer, err := a.call(http.MethodGet, "/auth/token", "")
		a.token = answer.Token
		return err == nil, fmt.Sprint(err)
	})
	a.run(shape{Runs: 1}) // its workers start, and import what they need
	return a.run
}

type airflow struct {
	b          *testing.B
	url, token string
}

type airflowAnswer struct {
	Token string `json:"access_token"`
	Run   string `json:"dag_run_id"`
	State string `json:"state"`
}

func (a *airflow) call(method, path, body string) (answer airflowAnswer, err error) {
	request, err := http.NewRequestWithContext(a.b.Context(), method, a.url+path, bytes.NewBufferString(body))
	require.NoError(a.b, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+a.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode >= http.StatusBadRequest {
		return answer, fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return answer, json.NewDecoder(response.Body).Decode(&answer)
}

func (a *airflow) run(s shape) {
	const runs = "/api/v2/dags/shape/dagRuns"
	var ids []string
	for range s.Runs {
		answer, err := a.call(http.MethodPost, runs, `{"logical_date": null}`)
		require.NoError(a.b, err)
		ids = append(ids, answer.Run)
	}
	for deadline := time.Now().Add(20 * time.Minute); len(ids) > 0; {
		answer, err := a.call(http.MethodGet, runs+"/"+ids[0], "")
		require.NoError(a.b, err)
		require.NotEqual(a.b, "failed", answer.State)
		require.True(a.b, time.Now().Before(deadline), "the run is still "+answer.State)
		if answer.State == "success" {
			ids = ids[1:]
		} else {
			time.Sleep(250 * time.Millisecond) // asking more often would slow it down
		}
	}
}
