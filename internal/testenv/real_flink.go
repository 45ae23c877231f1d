package testenv

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FlinkCluster is a standalone cluster.
type FlinkCluster struct {
	// Variables, as NAME=value, give a client Flink and the cluster's address.
	Variables []string
	url       string
}

// Flink starts a cluster for as long as the test lasts.
func Flink(t testing.TB) FlinkCluster {
	t.Helper()
	installed, dir, port := RealTool(t, "flink"), t.TempDir(), SteadyPort(t)
	java17(t)
	homes, err := filepath.Glob(installed + "/lib/python3.*/site-packages/pyflink")
	require.NoError(t, err)
	home := homes[len(homes)-1]
	jars, err := filepath.Glob(home + "/opt/*.jar")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir+"/conf", os.DirFS(home+"/conf")))
	require.NoError(t, os.Mkdir(dir+"/opt", 0o755))
	for _, jar := range append(jars, RealTool(t, "flink-gateway")+"/flink-sql-gateway-2.1.0.jar") {
		require.NoError(t, os.Symlink(jar, filepath.Join(dir, "opt", filepath.Base(jar))))
	}
	write(t, dir, "conf/config.yaml",
		"env.java.opts.all: --add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED "+QuickJVM,
		"rest.address: 127.0.0.1", "rest.bind-address: 127.0.0.1", "rest.port: "+port, "io.tmp.dirs: "+dir, "web.tmpdir: "+dir,
		"jobmanager.rpc.address: 127.0.0.1", "jobmanager.bind-host: 127.0.0.1", "jobmanager.rpc.port: "+SteadyPort(t),
		"taskmanager.host: 127.0.0.1", "taskmanager.bind-host: 127.0.0.1", "taskmanager.numberOfTaskSlots: 4",
		"jobmanager.memory.process.size: 1g", "taskmanager.memory.process.size: 1500m", "web.refresh-interval: 100",
		"python.client.executable: "+installed+"/bin/python",
	)
	f := FlinkCluster{url: "http://127.0.0.1:" + port, Variables: []string{
		"FLINK_HOME=" + home,
		"FLINK_CONF_DIR=" + dir + "/conf",
		"FLINK_OPT_DIR=" + dir + "/opt",
		"FLINK_LOG_DIR=" + dir,
		"FLINK_PID_DIR=" + dir,
	}}
	Daemon(t, f.Variables, Listening(port), home+"/bin/jobmanager.sh", "start-foreground")
	Daemon(t, f.Variables, Listening(port), home+"/bin/taskmanager.sh", "start-foreground")
	return f
}

// Jobs gives the state of each job that has a name.
func (f FlinkCluster) Jobs(t testing.TB, name string) (states []string) {
	t.Helper()
	response, err := http.Get(f.url + "/jobs/overview")
	require.NoError(t, err)
	var overview struct {
		Jobs []struct{ Name, State string }
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&overview))
	require.NoError(t, response.Body.Close())
	for _, job := range overview.Jobs {
		if job.Name == name {
			states = append(states, job.State)
		}
	}
	return states
}
