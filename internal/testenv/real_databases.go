package testenv

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ClickHouse starts a server for as long as the test lasts, and gives the host and port of its HTTP interface.
func ClickHouse(t testing.TB) string {
	t.Helper()
	server, dir, port := filepath.Join(RealTool(t, "clickhouse"), "clickhouse-server"), t.TempDir(), SteadyPort(t)
	config := write(t, dir, "config.xml", `<yandex><listen_host>127.0.0.1</listen_host><http_port>`+port+`</http_port>
		<path>`+dir+`/</path><tmp_path>`+dir+`/tmp/</tmp_path><mark_cache_size>67108864</mark_cache_size>
		<logger><console>1</console><level>warning</level></logger><users_config>config.xml</users_config>
		<profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
		</yandex>`)
	Daemon(t, nil, Listening(port), server, "--config-file="+config)
	return "127.0.0.1:" + port
}

// Trino starts a server with the catalogs memory and tpch for as long as the test lasts, and gives its host and port.
func Trino(t testing.TB) string {
	t.Helper()
	home, dir, port := filepath.Join(RealTool(t, "trino"), "opt", "trino-server"), t.TempDir(), SteadyPort(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "plugin"), 0o755))
	for _, plugin := range []string{"memory", "tpch"} {
		require.NoError(t, os.Symlink(filepath.Join(home, "plugin", plugin), filepath.Join(dir, "plugin", plugin)))
		write(t, dir, "catalog/"+plugin+".properties", "connector.name="+plugin)
	}
	config := write(t, dir, "config.properties",
		"node.environment=test", "node.internal-address=127.0.0.1", "node.bind-ip=127.0.0.1", "http-server.http.port="+port,
		"discovery.uri=http://127.0.0.1:"+port, "plugin.dir="+dir+"/plugin", "catalog.config-dir="+dir+"/catalog",
	)
	ready := func() bool {
		response, err := http.Get("http://127.0.0.1:" + port + "/v1/info")
		if err != nil {
			return false
		}
		info, _ := io.ReadAll(response.Body) // a part is not ready
		return response.Body.Close() == nil && strings.Contains(string(info), `"starting":false`)
	}
	Daemon(
		t,
		nil,
		ready,
		java17(t),
		"-Xmx2g",
		"-Djdk.attach.allowAttachSelf=true",
		"-Dconfig="+config,
		"-cp",
		home+"/lib/*",
		"io.trino.server.TrinoServer",
	)
	return "127.0.0.1:" + port
}
