package tasks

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

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/phrase"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// origin is a real repository, with a way to run a script in it and commit the result.
func origin(t *testing.T) (dir string, commit func(script string) string) {
	testenv.Program(t, "git")
	dir = t.TempDir()
	return dir, func(script string) string {
		command := exec.Command("sh", "-ec", "git init -q -b main .; git config user.name t; git config user.email t@example.com; "+
			script+"; git add -A; git commit -qm change; git rev-parse HEAD")
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		return phrase.LastLine(string(output))
	}
}

func TestRepositoryIsPinnedAndCached(t *testing.T) {
	dir, commit := origin(t)
	commit(`mkdir etl; printf '#!/bin/sh\necho one\n' >etl/run.sh; chmod +x etl/run.sh; echo 'SELECT ${region} AS r' >etl/q.sql; touch other`)
	r := newRig(t)
	r.connect("db", "sqlite:a.db")
	r.settings += "repositories: {jobs: {url: " + quoted(dir) + "}}"
	first := r.prepare(`shell: "true"`)
	first.spec.Unpinned = []string{"jobs"}
	first.start().wait().succeeds()

	commit("sed -i.old s/one/two/ etl/run.sh")
	require.Contains(t, r.run("resources: [{repository: jobs, path: etl}]\ndir: etl\nshell: ./run.sh").succeeds().logged(), "one\n")
	require.NoFileExists(t, filepath.Join(r.root, "other"))

	require.NoError(t, os.RemoveAll(dir))
	r.run("resources: [{repository: jobs, path: etl/q.sql, to: q.sql}]\nsql: {connection: db, file: q.sql}").succeeds(`{"r": "eu"}`)
	r.run("resources: [{repository: jobs}]\nshell: test -e jobs/other").succeeds()
	r.run("resources: [{repository: jobs, path: absent}]\nshell: ls").fails(`repository "jobs"`, `has no "absent"`)
}

func TestRepositoryRefs(t *testing.T) {
	dir, commit := origin(t)
	first := commit("echo 1 >n")
	commit("git tag -a v1 -m v1; echo 2 >n")
	commit("git branch stable; echo 3 >n")
	for ref, want := range map[string]string{"v1": "1\n", "stable": "2\n", "main": "3\n", first: "1\n", first[:10]: "1\n", "absent": ""} {
		r := newRig(t)
		r.settings = "repositories: {jobs: {url: " + quoted(dir) + ", ref: " + quoted(ref) + "}}"
		a := r.run("resources: [{repository: jobs, path: n}]\nshell: ls")
		require.Equal(t, want, r.read("n"), "%s: %s", ref, a.Error)
		if want == "" {
			a.fails(`no branch or tag "absent"`)
		}
	}
}

func TestRepositoryWithAPassword(t *testing.T) {
	dir, commit := origin(t)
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
	r.settings = "repositories: {jobs: " + quoted(strings.Replace(server.URL, "//", "//etl:${secret:pw}@", 1)+"/.git") + "}"
	const task = "resources: [{repository: jobs}]\nshell: test -e jobs/n"
	r.secrets["pw"] = "marker-wrong"
	r.run(task).fails("Authentication failed").hides("marker")
	r.secrets["pw"] = "marker/0123"
	r.run(task).succeeds().hides("marker")
	require.EqualError(
		t,
		exec.Command("grep", "-rq", "marker", filepath.Join(r.dir, "cache")).Run(),
		"exit status 1",
		"the cache holds the password",
	)
}

func TestUploads(t *testing.T) {
	r := newRig(t)
	r.uploads = map[string]string{"lib/job.jar": "first"}
	const task = "resources: [lib/job.jar]\nshell: cat lib/job.jar"
	require.Equal(t, "first", r.run(task).succeeds().logged())
	r.uploads["lib/job.jar"] = "second"
	require.Equal(t, "second", r.run(task).succeeds().logged())
	r.run("resources: [absent.jar]\nshell: ls").fails(`upload "absent.jar"`)

	r.write("own.jar", "the project's")
	require.Equal(t, "the project's", r.run("resources: [{upload: own.jar, to: a/b.jar}]\nshell: cat a/b.jar").succeeds().logged())
	r.run("resources: [{upload: lib/job.jar, to: own.jar}]\nshell: ls").fails("would overwrite")
	outside := t.TempDir()
	require.NoError(t, os.Symlink(outside, filepath.Join(r.root, "link")))
	r.run("resources: [{upload: lib/job.jar, to: link/a.jar}]\nshell: ls").fails("escapes")
	require.NoFileExists(t, filepath.Join(outside, "a.jar"))
}

func TestDownloadOutlastsTheServer(t *testing.T) {
	r := newRig(t)
	r.uploads, r.outages = map[string]string{"job.jar": "all of it"}, 2
	require.Equal(t, "all of it", r.run("resources: [job.jar]\nshell: cat job.jar").succeeds().logged())
}

func TestTestConnection(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r dbRig) {
		r.settings += `  down: "postgres://etl:${secret:pw}@` + closedPort(t) + `"` + "\n  text: sqlite:project.yaml"
		r.secrets["pw"] = "marker-0123"
		r.sql("CREATE TABLE t (n INT)").succeeds()
		test := func(name string) api.ConnectionTest {
			return Registry().TestConnection(t.Context(), name, nil, activities.Source(func(subject api.Subject, name string) (api.Found, error) {
				return r.Lookup(t.Context(), api.Lookup{Subject: subject, Name: name})
			}), r.root)
		}
		require.Regexp(t, `(?i)^`+r.engine+`\w* [0-9]`, test("db").Answer)
		require.Contains(t, test("down").Error, "refused")
		require.NotContains(t, test("down").Error, "marker")
		require.Contains(t, test("text").Error, "not a database")
	})
}
