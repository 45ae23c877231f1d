//go:build unix

package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/server"
)

func TestRealOIDCProvider(t *testing.T) {
	provider, port := filepath.Join(testenv.RealTool(t, "python"), "bin", "oidc-provider-mock"), testenv.SteadyPort(t)
	t.Parallel()
	testenv.Daemon(t, nil, testenv.Listening(port), provider, "--port", port, "--require-nonce", "true",
		"--user-claims", `{"sub": "1", "email": "Verified@example.com", "email_verified": true}`,
		"--user-claims", `{"sub": "2", "email": "unverified@example.com", "email_verified": false}`,
	)
	in := private(t, func(o *instance.Options) {
		o.OIDC = server.OIDC{Issuer: "http://127.0.0.1:" + port, ClientID: "tideway", ClientSecret: "s"}
	})
	for subject, says := range map[string]string{"1": `"user":"verified@example.com"`, "2": "no verified mail address"} {
		jar, err := cookiejar.New(nil)
		require.NoError(t, err)
		browser := &http.Client{Jar: jar}
		read := func(response *http.Response, err error) (address, text string) {
			require.NoError(t, err)
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			return response.Request.URL.String(), string(body)
		}
		form, _ := read(browser.Get(in.Client.URL + "/api/v1/auth/oidc"))
		landing, text := read(browser.PostForm(form, url.Values{"sub": {subject}}))
		if landing == in.Client.URL+"/" {
			_, text = read(browser.Get(in.Client.URL + "/api/v1/me"))
		}
		assert.Contains(t, text, says)
	}
}

func TestRealOpenLineageClient(t *testing.T) {
	python := filepath.Join(testenv.RealTool(t, "python"), "bin", "python")
	t.Parallel()
	exported := filepath.Join(t.TempDir(), "events.jsonl")
	s := testbed.NewServer(t, "--openlineage", exported).Start()
	p := testbed.Apply(t, s.Client, files{
		"writer.pipeline.yaml": "tasks: [{name: t, shell: 'true', writes: ['s3://lake/raw']}]",
		"reader.pipeline.yaml": "on_update: hive://metastore/ods.orders\ntasks: [{name: t, shell: 'true'}]",
	})
	p.Must("online", p.Path("reader"))
	require.Equal(t, pipeline.Succeeded, p.End(p.Start("writer", "--date", "2024-03-01")).State)
	testbed.Eventually(t, func() (bool, string) {
		text, _ := os.ReadFile(exported) // it is made with the first event
		return strings.Contains(string(text), "COMPLETE"), string(text)
	})

	client := exec.Command(python, "testdata/openlineage_client_test.py", exported)
	client.Env = append(os.Environ(), "OPENLINEAGE_URL="+s.URL, "OPENLINEAGE_API_KEY="+s.Token)
	output, err := client.CombinedOutput()
	require.NoError(t, err, "%s", output)
	testbed.Eventually(t, func() (bool, string) { return len(p.Runs("reader")) == 1, "the reader has not started" })
	assert.Equal(t, "2024-03-01", p.Runs("reader")[0].Date)
}
