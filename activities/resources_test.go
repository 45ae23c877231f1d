package activities_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestRepositoryIsPinnedAndCached(t *testing.T) {
	dir, commit := workertest.GitRepository(t)
	commit(`mkdir etl; printf '#!/bin/sh\necho one\n' >etl/run.sh; chmod +x etl/run.sh; echo 'SELECT ${region} AS r' >etl/q.sql; touch other`)
	r := newRig(t)
	r.Connect("db", "sqlite:a.db")
	r.Settings += "repositories: {jobs: {url: " + workertest.Quoted(dir) + "}}"
	first := r.Prepare(`shell: "true"`)
	first.Spec.Unpinned = []string{"jobs"}
	first.Start().Wait().Succeeds()

	commit("sed -i.old s/one/two/ etl/run.sh")
	require.Contains(t, r.Run("resources: [{repository: jobs, path: etl}]\ndir: etl\nshell: ./run.sh").Succeeds().Logged(), "one\n")
	require.NoFileExists(t, filepath.Join(r.Root, "other"))

	require.NoError(t, os.RemoveAll(dir))
	r.Run("resources: [{repository: jobs, path: etl/q.sql, to: q.sql}]\nsql: {connection: db, file: q.sql}").Succeeds(`{"r": "eu"}`)
	r.Run("resources: [{repository: jobs}]\nshell: test -e jobs/other").Succeeds()
	r.Run("resources: [{repository: jobs, path: absent}]\nshell: ls").Fails(`repository "jobs"`, `has no "absent"`)
}

func TestRepositoryRefs(t *testing.T) {
	dir, commit := workertest.GitRepository(t)
	first := commit("echo 1 >n")
	commit("git tag -a v1 -m v1; echo 2 >n")
	commit("git branch stable; echo 3 >n")
	for ref, want := range map[string]string{"v1": "1\n", "stable": "2\n", "main": "3\n", first: "1\n", first[:10]: "1\n", "absent": ""} {
		r := newRig(t)
		r.Settings = "repositories: {jobs: {url: " + workertest.Quoted(dir) + ", ref: " + workertest.Quoted(ref) + "}}"
		a := r.Run("resources: [{repository: jobs, path: n}]\nshell: ls")
		require.Equal(t, want, r.Read("n"), "%s: %s", ref, a.Error)
		if want == "" {
			a.Fails(`no branch or tag "absent"`)
		}
	}
}

func TestRepositoryWithAPassword(t *testing.T) {
	dir, commit := workertest.GitRepository(t)
	commit("echo 1 >n")
	backend := &cgi.Handler{
		Path: testenv.Program(t, "git"),
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "marker/0123" {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	defer server.Close()
	r := newRig(t)
	r.Settings = "repositories: {jobs: " + workertest.Quoted(strings.Replace(server.URL, "//", "//etl:${secret:pw}@", 1)+"/.git") + "}"
	const task = "resources: [{repository: jobs}]\nshell: test -e jobs/n"
	r.Secrets["pw"] = "marker-wrong"
	r.Run(task).Fails("Authentication failed").Hides("marker")
	r.Secrets["pw"] = "marker/0123"
	r.Run(task).Succeeds().Hides("marker")
	require.EqualError(
		t,
		exec.Command("grep", "-rq", "marker", filepath.Join(r.Dir, "cache")).Run(),
		"exit status 1",
		"the cache holds the password",
	)
}

func TestUploads(t *testing.T) {
	r := newRig(t)
	r.Uploads = map[string]string{"lib/job.jar": "first"}
	const task = "resources: [lib/job.jar]\nshell: cat lib/job.jar"
	require.Equal(t, "first", r.Run(task).Succeeds().Logged())
	r.Uploads["lib/job.jar"] = "second"
	require.Equal(t, "second", r.Run(task).Succeeds().Logged())
	r.Run("resources: [absent.jar]\nshell: ls").Fails(`upload "absent.jar"`)

	r.Write("own.jar", "the project's")
	require.Equal(t, "the project's", r.Run("resources: [{upload: own.jar, to: a/b.jar}]\nshell: cat a/b.jar").Succeeds().Logged())
	r.Run("resources: [{upload: lib/job.jar, to: own.jar}]\nshell: ls").Fails("would overwrite")
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(r.Root, "link")))
	r.Run("resources: [{upload: lib/job.jar, to: link/a.jar}]\nshell: ls").Fails("escapes")
	require.NoFileExists(t, filepath.Join(outside, "a.jar"))
}

func TestDownloadOutlastsTheServer(t *testing.T) {
	r := newRig(t)
	r.Uploads, r.Outages = map[string]string{"job.jar": "all of it"}, 2
	require.Equal(t, "all of it", r.Run("resources: [job.jar]\nshell: cat job.jar").Succeeds().Logged())
}
