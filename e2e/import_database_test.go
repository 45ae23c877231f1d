//go:build unix

package e2e

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/database"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// dolphinDatabase fills a database as DolphinScheduler would. word is workflow from 3.3 on, and process before.
func dolphinDatabase(t *testing.T, address, word string, further ...string) {
	at, err := url.Parse(address)
	require.NoError(t, err)
	conn, err := database.Open(t.Context(), at, database.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	script, err := os.ReadFile("testdata/dolphinscheduler.sql")
	require.NoError(t, err)
	names := strings.NewReplacer("WORKFLOW", word, "DATETIME", map[bool]string{true: "datetime", false: "timestamp"}[at.Scheme == "mysql"])
	for _, statement := range sqlparse.Split(names.Replace(string(script)+strings.Join(further, ";")), conn.Dialect()) {
		_, err := conn.Query(t.Context(), statement.Text, 0)
		require.NoError(t, err, statement.Text)
	}
}

func TestImportFromDolphinSchedulersDatabase(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) string{"mysql": testenv.MySQL, "postgres": testenv.Postgres} {
		for word, further := range map[string][]string{
			"process":  {"DROP TABLE t_ds_project_parameter"},
			"workflow": {"ALTER TABLE t_ds_schedules ADD missed_fire_policy int DEFAULT 1"},
		} {
			t.Run(name+" "+word, func(t *testing.T) {
				t.Parallel()
				address, out := create(t), t.TempDir()
				p := testbed.NewProject(t, private(t, func(*instance.Options) {}).Client, nil)
				run := func(args ...string) testbed.Result {
					return testbed.Tideway(t, append([]string{"import", "dolphinscheduler", "--database", address, "--out", out}, args...)...)
				}
				read := func(name string) string {
					text, err := os.ReadFile(filepath.Join(out, name))
					require.NoError(t, err)
					return string(text)
				}
				assert.Contains(t, run().Err, "no tables of DolphinScheduler")
				dolphinDatabase(t, address, word, further...)
				assert.Contains(t, run("--project", "nowhere").Err, "there are Data Lake, 报表")

				imported := run("--json")
				require.Zero(t, imported.Status, imported.Err)
				var projects []struct{ Project string }
				require.NoError(t, json.Unmarshal([]byte(imported.Out), &projects))
				assert.Len(t, projects, 2)
				for file, parts := range map[string][]string{
					"Data_Lake/daily_load.pipeline.yaml": {
						"concurrency: queue", "cron: 0 0 2 * * ? *", "timezone: Asia/Shanghai", "from: 2024-01-01", "on_failure: stop",
						"catch_up: " + map[string]string{"process": "all", "workflow": "latest"}[word], "echo current",
						"environment: spark3", "pool: heavy", "priority: high", "retries: 2", "timeout: 30m", "connection: dw", "needs: extract",
						"upload: lib/job.sh", "group: on_call",
					},
					"Data_Lake/project.yaml": {
						"postgres://etl:${secret:dw_password}@pg.example:5432/dw?search_path=ods", "heavy: 3", "export PATH=$${SPARK_HOME}/bin",
					},
					"Data_Lake/import-report.md": {"the secret dw_password", "not copied: sslpassword"},
					"报表/report.pipeline.yaml":    {"pipeline: Data_Lake/daily_load", "task: load_rows", "disabled: true"},
					"报表/import-report.md":        {"offline in DolphinScheduler", "grant Data_Lake"},
				} {
					for _, part := range parts {
						assert.Contains(t, read(file), part, file)
					}
				}
				assert.Equal(t, word == "workflow", strings.Contains(read("Data_Lake/project.yaml"), "region: eu"))
				require.NoError(t, fs.WalkDir(os.DirFS(out), ".", func(name string, entry fs.DirEntry, err error) error {
					if err == nil && !entry.IsDir() {
						assert.NotRegexp(t, "marker|outdated", read(name), name)
					}
					return err
				}))

				edited := strings.Replace(read("Data_Lake/project.yaml"), "pg.example", "moved.example", 1)
				require.NoError(t, os.WriteFile(filepath.Join(out, "Data_Lake/project.yaml"), []byte(edited), 0o600))
				require.Zero(t, run("--project", "Data Lake").Status)
				assert.Equal(t, edited, read("Data_Lake/project.yaml"))

				p.Must("apply", filepath.Join(out, "Data_Lake"))
				p.Must("apply", filepath.Join(out, "报表"))
			})
		}
	}
}
