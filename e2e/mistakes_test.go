//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func TestAMistypedNameIsNotAnEmptyList(t *testing.T) {
	p := apply(t, files{"daily.pipeline.yaml": noopTask})
	for _, family := range []string{"runs", "backfills", "pipelines", "alerts"} {
		p.Must(family, "list", p.Name)
		refused(t, p.Try(family, "list", "absent"), 1, `unknown project "absent"`)
	}
	refused(t, p.Try("audit", p.Name+"x"), 1, "unknown project")
	for _, family := range []string{"runs", "backfills"} {
		assert.JSONEq(t, "[]", p.Must(family, "list", p.Path("daily"), "--json"))
		refused(t, p.Try(family, "list", p.Path("dayly")), 1, `did you mean "daily"?`)
	}
	p.End(p.Start("daily"))
	p.Must("delete", p.Path("daily"))
	assert.JSONEq(t, "[]", p.Must("runs", "list", p.Path("daily"), "--state", "failed", "--json"))
}

func TestARoleInAMistypedProjectIsRefused(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	p.Must("users", "set", p.Name)
	refused(t, p.Try("projects", "role", p.Name+"x", p.Name, "viewer"), 2, "--new-project")
	refused(t, p.Try("projects", "role", strings.ToUpper(p.Name), p.Name, "viewer", "--new-project"), 2, "differs only by case")
	p.Must("projects", "role", p.Name+"x", p.Name, "viewer", "--new-project")
	assert.Contains(t, p.Must("projects", "members", p.Name+"x"), "viewer")
}

func TestArgumentsThatDoNotFitShowTheUsage(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	refused(t, p.Try("users", "list", "extra"), 2, "Usage: tideway users list")
	refused(t, p.Try("start"), 2, "Usage: tideway start PROJECT/PIPELINE")
	refused(t, p.Try("start", "arg(s)"), 2, "not of the form PROJECT/PIPELINE")
	refused(t, testbed.Tideway(t, "schema", "task"), 2, "Usage: tideway schema [pipeline|project]")
}

func TestAnEmptyPasswordIsRefused(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	refused(t, p.Feed("\n", "users", "set", p.Name, "--password"), 2, "the password is empty")
	require.Zero(t, p.Feed("long enough\n", "users", "set", p.Name, "--password").Status)
	user := p.As(testbed.JSON[api.Token](p, "tokens", "create", "own", "--user", p.Name).Secret)
	refused(t, user.Feed("long enough\n\n", "users", "password"), 2, "the new password is empty")
}

func TestATokenOfNoLengthIsRefused(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	refused(t, p.Try("tokens", "create", "brief", "--expires", "0s"), 2, "--expires must be more than 0")
}

func TestIngestSaysWhyItRecordedNothing(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	ingest := []string{"lineage", "ingest", "-", "--address", "postgres://db.invalid/dw"}
	assert.Contains(t, p.Feed("SELECT 1\n", append(ingest, "--pattern", "LOG: (?P<sql>.*)")...).Err, "matches --pattern")
}

func TestSingleSignOnTellsADisabledUser(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	name := p.Name + "@example.com"
	_, err := shared(t).Control.Auth.UserOfIdentity(t.Context(), auth.Identity{Subject: p.Name, Email: name, Verified: true})
	require.NoError(t, err)
	p.Must("users", "set", name, "--disabled")
	_, err = shared(t).Control.Auth.UserOfIdentity(t.Context(), auth.Identity{Subject: p.Name, Email: name, Verified: true})
	assert.ErrorContains(t, err, "is disabled")
}

func TestServeNamesTheFlagAtFault(t *testing.T) {
	t.Parallel()
	for says, flags := range map[string][]string{
		"--url must be a whole address":     {"--url", "tideway.example.com"},
		"needs both --oidc-issuer and":      {"--oidc-issuer", shared(t).Client.URL},
		"--temporal is HOST:PORT":           {"--temporal", shared(t).Client.URL},
		"name it with --temporal HOST:PORT": {"--temporal-api-key", "a-key"},
		"--temporal-tls-ca: open absent":    {"--temporal", shared(t).Client.URL[len("http://"):], "--temporal-tls-ca", "absent.pem"},
		"give both --tls-cert and":          {"--tls-cert", "absent.pem"},
		"--tls-key: open absent.pem":        {"--tls-cert", "absent.pem", "--tls-key", "absent.key"},
		"give both --temporal-tls-cert and": {"--temporal", shared(t).Client.URL[len("http://"):], "--temporal-tls-key", "absent.key"},
	} {
		refused(t, testbed.Tideway(t, append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...), 2, says)
	}
}

func TestTestNamesFilesAsTheyWereTyped(t *testing.T) {
	t.Parallel()
	dir := files{"sales/p.pipeline.yaml": noopTask, "sales/p.test.yaml": "tests: 3"}.Write(t, t.TempDir())
	test := func(path string) testbed.Result {
		command := testbed.Command(t, "test", path)
		command.Dir = dir
		return testbed.Finish(t, command)
	}
	assert.Regexp(t, `^sales/p.test.yaml:1:`, test("sales").Err)
	refused(t, test("absent"), 2, "absent: there is no such file or folder")
}

func TestAnExpiredTokenOnlyDelaysAWorkersCalls(t *testing.T) {
	t.Parallel()
	host := api.WorkerClient{Client: &api.Client{URL: shared(t).Client.URL, Token: "expired"}, Worker: "w"}
	_, err := host.File(t.Context(), api.Ref{}, "")
	assert.Equal(t, http.StatusServiceUnavailable, api.StatusOf(err))
	_, err = host.Claim(t.Context(), api.Claim{})
	assert.Equal(t, http.StatusServiceUnavailable, api.StatusOf(err))
	_, err = host.Engine(t.Context(), api.WorkerStatus{})
	assert.Equal(t, http.StatusUnauthorized, api.StatusOf(err), "a worker does not start with one")
}

func TestAnEmptyAnswerSaysWhereToLook(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - {name: a, foreach: {values: {i: [1]}}, shell: 'echo said; false'}
  - {name: b, needs: a, shell: 'echo never'}
`})
	id := p.End(p.Start("p")).ID
	for _, verb := range []string{"logs", "items"} {
		result := p.Try("runs", verb, id, "b")
		assert.Zero(t, result.Status)
		assert.Contains(t, result.Err, "tideway runs show "+id)
	}
	assert.Empty(t, p.Must("runs", "logs", id, "b"))
	assert.JSONEq(t, "[]", p.Must("runs", "items", id, "b", "--json"))
	assert.Empty(t, p.Try("runs", "items", id, "a").Err)
	assert.Empty(t, p.Try("runs", "logs", id, "a", "--item", "1").Err)
}

func TestRefusalsSayWhatToDoNext(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": `
tasks:
  - {name: a, shell: 'echo k=1 > $TIDEWAY_OUTPUT'}
  - {name: b, needs: a, foreach: {values: {i: [1]}}, shell: 'true'}
  - {name: c, needs: a, shell: 'echo ${a:k}'}
`})
	id := p.End(p.Start("p")).ID
	refused(t, p.Try("runs", "list", "--state", "failed,bad"), 2, "tideway: state: expected value to be one of")
	refused(t, p.Try("runs", "logs", id, "b"), 2, "--item 1")
	refused(t, p.Try("runs", "logs", id, "b", "--item", "2"), 1, "tideway runs items")
	assert.Contains(t, p.End(p.Start("p", "--only", "c")).Error, "--borrow")
	refused(t, p.Try("publish", p.Path("p")), 1, "tideway apply --draft")
	refused(t, p.Try("apply", p.Dir, "--if-match", "9"), 1, "read it again")
	refused(t, p.Try("export", p.Path("p"), "--out", p.Dir), 1, "give --out a new folder")

	p.Write(files{"p.pipeline.yaml": noopTask})
	p.Must("apply", p.Dir, "--draft")
	assert.Regexp(t, p.End(p.Start("p", "--draft")).ID+` +\S+ +draft `, p.Must("runs", "list", p.Name))
}
