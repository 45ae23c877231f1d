//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/instance"
)

func TestAFileIsReviewedAndRemoved(t *testing.T) {
	p := apply(t, files{
		"project.yaml":    "connections: {db: 'sqlite:x.db'}",
		"p.pipeline.yaml": "tasks: [{name: a, sql: {connection: db, file: used.sql}}]",
		"used.sql":        "SELECT 1",
		"spare.sql":       "SELECT 2",
		"drafted.sql":     "SELECT 3",
	})
	draft := `{"source": "tasks: [{name: a, sql: {connection: db, file: drafted.sql}}]"}`
	require.Equal(t, http.StatusOK, rest(t, "PUT /projects/"+p.Name+"/pipelines/new/draft", draft).StatusCode)
	file := "/projects/" + p.Name + "/file"
	var review api.Review
	require.NoError(
		t,
		json.Unmarshal([]byte(rest(t, "POST "+file+"/preview?path=used.sql", `{"source": "\nDELETE FROM orders"}`).text), &review),
	)
	require.NotEmpty(t, review.Diagnostics)
	assert.Contains(t, review.Diagnostics[0].String(), "used.sql:2:")
	assert.Contains(t, rest(t, "GET "+file+"?path=used.sql", "").text, "SELECT 1")

	for _, c := range []struct {
		path   string
		status int
	}{
		{"used.sql", http.StatusUnprocessableEntity},
		{"p.pipeline.yaml", http.StatusUnprocessableEntity},
		{"drafted.sql", http.StatusConflict},
		{"spare.sql", http.StatusOK},
		{"spare.sql", http.StatusNotFound},
	} {
		assert.Equal(t, c.status, rest(t, "DELETE "+file+"?path="+c.path, "").StatusCode, c.path)
	}
	assert.Contains(t, rest(t, "GET /projects/"+p.Name+"/objects", "").text, `"files":["drafted.sql","project.yaml","used.sql"]`)
}

func TestAPasswordTypedIntoAProjectFileIsNeverStored(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	in := private(t, func(o *instance.Options) { o.Dir = data })
	const source = "connections: {dw: 'postgres://etl:hunter2-typed@db.invalid/dw'}\n"
	for _, text := range []string{source, source + "pools: {narrow: 1}\n"} { // the first makes the project
		_, err := in.Control.Publish.SetProjectFile(t.Context(), "admin", "typed", "project.yaml", "", api.ProjectFile{Source: text})
		require.NoError(t, err)
	}
	review, err := in.Control.Publish.ReviewFile(t.Context(), "typed", "project.yaml", source)
	require.NoError(t, err)
	assert.Empty(t, review.Diagnostics)
	holdsNone(t, data, "hunter2-typed")
}
