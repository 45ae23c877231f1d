package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUI(t *testing.T) {
	r := start(t, Options{})
	_, err := r.UI("temporal")
	require.ErrorContains(t, err, "must be a plain path")
	handler, err := r.UI("/temporal")
	require.NoError(t, err)
	request := func(method, path string) (int, string) {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader("{}")))
		return response.Code, response.Body.String()
	}
	get := func(path string) string {
		code, body := request(http.MethodGet, path)
		require.Equal(t, http.StatusOK, code, "%s: %s", path, body)
		return body
	}

	page := get("/temporal/namespaces/tideway/workflows")
	assert.Equal(t, page, get("/temporal"))
	script := inlineScript.FindStringSubmatch(page)[1]
	assert.Contains(t, script, `base: "/temporal"`)
	sum := sha256.Sum256([]byte(script))
	assert.Contains(t, page, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:]), "the policy admits the script")
	assert.NotEqual(t, page, get(regexp.MustCompile(`/temporal/_app/[^"]+`).FindString(script)))
	assert.Contains(t, get("/temporal/api/v1/settings"), `"DisableNewsFetch":true,"NotifyOnNewVersion":false`)

	const workflows = "/temporal/api/v1/namespaces/tideway/workflows/"
	for _, id := range []string{"plain", "sales/query/1"} {
		r.execute(id, waiter)
		path := workflows + strings.ReplaceAll(id, "/", "%2F")
		assert.Contains(t, get(path), "WORKFLOW_EXECUTION_STATUS_RUNNING")
		code, body := request(http.MethodPost, path+"/terminate")
		assert.Equal(t, http.StatusForbidden, code, body)
		r.finishWaiter(id)
	}
}
