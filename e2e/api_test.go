//go:build unix

package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/testbed"
)

type answer struct {
	*http.Response
	text string
}

// call makes a request such as "GET /healthz", with headers as name and value in turn.
func call(t *testing.T, client *http.Client, line, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, shared(t).Client.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	require.NoError(t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return answer{response, string(text)}
}

func rest(t *testing.T, line, body string, headers ...string) answer {
	t.Helper()
	return call(
		t,
		http.DefaultClient,
		strings.Replace(line, " ", " /api/v1", 1),
		body,
		append(headers, "Authorization", "Bearer "+testbed.Token)...)
}

func TestProbesNeedNoToken(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{"GET /healthz": "ok", "GET /readyz": "ready", "GET /metrics": `tideway_runs{state="running"}`} {
		assert.Contains(t, call(t, http.DefaultClient, line, "").text, says)
	}
}

func TestSignInLinkOpensTemporalsUI(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	id := p.End(p.Start("p")).ID
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	link := "GET " + testbed.JSON[api.SignInLink](p, "sign-in").Path
	landing := call(t, browser, link, "")
	assert.Equal(t, http.StatusUnauthorized, call(t, http.DefaultClient, link, "").StatusCode, "a link works once")
	assert.Equal(t, http.StatusOK, landing.StatusCode)
	assert.Contains(t, landing.text, "<html")
	assert.Contains(t, call(t, browser, "GET /temporal/api/v1/namespaces/tideway/workflows/run-"+id, "").text, "RunPipeline")
	assert.Equal(t, http.StatusOK, call(t, browser, "GET /api/v1/runs/"+id, "").StatusCode)
	assert.Equal(t, http.StatusForbidden, call(t, browser, "POST /api/v1/runs/"+id+"/rerun", "", "Sec-Fetch-Site", "same-site").StatusCode)
}

func archiveOf(t *testing.T, name, content string) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(file, content)
	require.NoError(t, errors.Join(err, archive.Close()))
	return buffer.String()
}

func TestRequests(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": "params: {v: x}\noutputs: {v: '${v}'}\ntasks: [{name: 加载, noop: {}}]"})
	id, path := p.End(p.Start("p")).ID, "/projects/"+p.Name+"/pipelines/p"
	const source = `{"source": "tasks: [{name: b, noop: {}}]"}`
	for _, c := range []struct {
		line, body string
		headers    []string
		status     int
		says       string
	}{
		{"POST " + path + "/runs", "", nil, 201, `"pipeline":"p"`},
		{"POST " + path + "/runs", `{"params": {}, "date": "2027-03-01"}`, nil, 201, `"time":"2027-03-01T00:00:00Z"`},
		{"POST " + path + "/runs", `{"params": {"v": 1.10}}`, nil, 201, `"v":1.10`},
		{"POST " + path + "/runs", `{"params": {"w": 1}}`, nil, 422, `no parameter`},
		{"POST " + path + "/runs", `{"date": "2027-02-30"}`, nil, 422, `body.date`},
		{"POST " + path + "/runs", `{"dryrun": true}`, nil, 422, `dryrun`},
		{"POST " + path + "/runs", `{`, nil, 400, ``},
		{"POST " + path + "x/runs", "", nil, 404, `no pipeline`},
		{"GET /runs/nothing", "", nil, 404, `unknown run`},
		{"GET /runs/" + id + "/tasks/加载/attempts", "", nil, 200, `"number":1`},
		{"GET /runs?cursor=x", "", nil, 422, `cursor`},
		{"GET /runs?state=done", "", nil, 422, `state`},
		{"POST /runs/" + id + "/pause", "", nil, 409, `has ended`},
		{"GET /nothing", "", nil, 404, ``},
		{"PUT /projects/" + p.Name, "not a zip", nil, 422, `zip`},
		{"PUT /projects/" + p.Name, archiveOf(t, "../p.pipeline.yaml", ""), nil, 422, `outside`},
		{"PUT /projects/" + p.Name, archiveOf(t, "p.pipeline.yaml", "tasks: 1"), nil, 422, `"line":1`},
		{"PUT " + path, source, []string{"If-Match", `"1"`}, 200, `"version":2`},
		{"PUT " + path, strings.Replace(source, "name: b", "name: c", 1), []string{"If-Match", `"1"`}, 412, `has changed`},
		{"PUT " + path + "/draft", source, []string{"If-Match", `"1"`}, 412, `has changed`},
		{"GET " + path + "/versions/0", "", nil, 200, `name: b`},
		{"GET /schemas/pipeline", "", nil, 200, `"wait_for"`},
	} {
		got := rest(t, c.line, c.body, c.headers...)
		assert.Equal(t, c.status, got.StatusCode, "%s %s: %s", c.line, c.body, got.text)
		assert.Contains(t, got.text, c.says, c.line)
		if c.status >= 400 {
			assert.Equal(t, "application/problem+json", got.Header.Get("Content-Type"), c.line)
		}
	}
	assert.Equal(t, `"2"`, rest(t, "GET "+path, "").Header.Get("ETag"))
}

func TestSameKeyGivesTheSameRun(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": "tasks: [{name: a, shell: echo >> SCRATCH/ran}]"})
	ids := make(chan string, 8)
	for range cap(ids) {
		go func() {
			run, err := p.Client.Start(t.Context(), api.Name{Project: p.Name, Pipeline: "p"}, "once", api.Start{})
			assert.NoError(t, err)
			ids <- run.ID
		}()
	}
	id := <-ids
	for range cap(ids) - 1 {
		assert.Equal(t, id, <-ids)
	}
	p.End(id)
	assert.Equal(t, id, p.Start("p", "--key", "once"), "even after it has ended")
	assert.Equal(t, "\n", p.Read("ran"))

	other := p.Start("p")
	first, err := api.Get[api.List[api.Run]](t.Context(), p.Client, "/runs", map[string][]string{"project": {p.Name}, "limit": {"1"}})
	require.NoError(t, err)
	second, err := api.Get[api.List[api.Run]](
		t.Context(),
		p.Client,
		"/runs",
		map[string][]string{"project": {p.Name}, "cursor": {first.Next}},
	)
	require.NoError(t, err)
	assert.Equal(t, []string{other, id}, []string{first.Items[0].ID, second.Items[0].ID})
	assert.Empty(t, second.Next)
	p.End(other)
}

func TestValuesArriveExactly(t *testing.T) {
	const markdown = "`rm -rf x` \"double\" 'single' $(date) ${date} $[yyyy]\n\\n; --"
	p := apply(t, files{
		"project.yaml":        "connections: {db: 'sqlite:x.db'}",
		"child.pipeline.yaml": "params: {v: null}\noutputs: {v: '${q:v}'}\ntasks: [{name: q, sql: {connection: db, script: \"SELECT '${v}' AS v\"}}]",
		"p.pipeline.yaml": `
params: {v: null}
tasks:
  - {name: call, pipeline: {name: child, params: {v: "${v}"}}}
  - {name: print, needs: call, shell: 'printf %s "${call:v}"'}
`,
	})
	for _, value := range []string{markdown, "No", "007", "1.10", "2021-10-30"} {
		assert.Equal(t, value, p.Must("runs", "logs", p.End(p.Start("p", "-p", "v="+value)).ID, "print"))
	}
}
