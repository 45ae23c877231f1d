//go:build unix

package e2e

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportOverREST(t *testing.T) {
	t.Parallel()
	const export = `[{"processDefinition": {"code": 1, "name": "nightly"}, "schedule": {"crontab": "0 0 2 * * ? *", "timezoneId": "UTC"},
		"taskDefinitionList": [{"code": 2, "name": "load", "taskType": "SQL", "taskParams": {"type": "MYSQL", "datasource": 7, "sql": "select 1"}}]}]`

	got := rest(t, "POST /projects/moved/imports/dolphinscheduler?file=nightly.json", export, "Content-Type", "application/json")
	require.Equal(t, http.StatusOK, got.StatusCode, got.text)
	assert.Contains(t, got.text, `"kind":"placeholder","file":"nightly.json"`)
	assert.Contains(t, rest(t, "GET /projects/moved/pipelines/nightly", "").text, `"online":false`)

	// A second import keeps the first one's pipeline and connection, and a third updates by name.
	for _, command := range []string{"true", "date"} {
		got = rest(t, "POST /projects/moved/imports/azkaban", archiveOf(t, "tidy.job", "type=command\ncommand="+command))
		require.Equal(t, http.StatusOK, got.StatusCode, got.text)
	}
	assert.Contains(t, rest(t, "GET /projects/moved/pipelines/tidy/versions/2", "").text, "command: [date]")
	assert.Equal(t, http.StatusOK, rest(t, "GET /projects/moved/pipelines/nightly", "").StatusCode)

	got = rest(t, "POST /projects/never/imports/azkaban", archiveOf(t, "a.job", "type=noop\ndependencies=a"))
	assert.Equal(t, http.StatusUnprocessableEntity, got.StatusCode)
	assert.Contains(t, got.text, "a.job:1:1: job a: the dependencies form a cycle")
	assert.Equal(t, http.StatusNotFound, rest(t, "GET /projects/never", "").StatusCode)

	got = rest(t, "POST /imports/dolphinscheduler", export)
	folder, err := zip.NewReader(strings.NewReader(got.text), int64(len(got.text)))
	require.NoError(t, err, got.text)
	names, err := fs.Glob(folder, "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"import-mapping.yaml", "import-report.md", "nightly.pipeline.yaml", "project.yaml"}, names)
}
