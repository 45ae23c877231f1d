//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// member makes a user named after a project and a role, and returns the project as that user sees it.
func member(p *testbed.Project, role string) *testbed.Project {
	name := p.Name + "-" + role
	p.Must("users", "set", name)
	p.Must("projects", "role", p.Name, name, role)
	return p.As(strings.TrimSpace(p.Must("tokens", "create", "a test's", "--user", name)))
}

// TestEveryRouteIsGuarded walks the OpenAPI document, so a new route is covered without a thought.
func TestEveryRouteIsGuarded(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	other := testbed.Apply(t, p.Client, files{"p.pipeline.yaml": noopTask})
	run := p.End(p.Start("p")).ID
	backfill := testbed.JSON[api.Backfill](p, "backfill", p.Path("p"), "--dates", "2027-03-01", "--wait").ID
	roles := []api.Role{api.Viewer, api.Operator, api.Editor, api.Owner}
	tokens := map[string]string{
		"outsider": member(other, "owner").Client.Token,
		"nobody":   member(other, "none").Client.Token,
		"worker":   strings.TrimSpace(p.Must("tokens", "create", "w", "--group", "default")),
	}
	for _, role := range roles {
		tokens[string(role)] = member(p, string(role)).Client.Token
	}

	var document struct {
		Paths map[string]map[string]struct {
			Needs api.Role `json:"x-needs"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(call(t, http.DefaultClient, "GET /api/v1/openapi.json", "").text), &document))
	require.Greater(t, len(document.Paths), 50)
	fill := strings.NewReplacer("/runs/{id}", "/runs/"+run, "/backfills/{id}", "/backfills/"+backfill, "{project}", p.Name, "{", "", "}", "")
	for path, methods := range document.Paths {
		for method, route := range methods {
			line := strings.ToUpper(method) + " /api/v1" + fill.Replace(path)
			if strings.HasPrefix(path, "/auth/") {
				continue
			}
			for _, authorization := range []string{"", "Bearer ", "Bearer wrong", "Basic " + testbed.Token} {
				assert.Equal(t, http.StatusUnauthorized, call(t, http.DefaultClient, line, "", "Authorization", authorization).StatusCode, line)
			}
			inProject := strings.HasPrefix(path, "/projects/") || strings.HasPrefix(path, "/runs/") || strings.HasPrefix(path, "/backfills/")
			changes := method != "get" && !strings.HasSuffix(path, "/preview")
			for who, token := range tokens {
				// A malformed body stops most of those that are let in before they change anything.
				got := call(t, http.DefaultClient, line, "{", "Authorization", "Bearer "+token)
				forbidden, role := got.StatusCode == http.StatusForbidden, api.Role(who)
				switch {
				case who == "worker", route.Needs == "administrator", inProject && (who == "outsider" || who == "nobody"):
					assert.True(t, forbidden, "%s as %s: %s", line, who, got.text)
				case inProject:
					assert.Equal(t, !role.Includes(route.Needs), forbidden, "%s as %s: %s", line, who, got.text)
					answers := strings.HasSuffix(path, "/approve") || strings.HasSuffix(path, "/reject")
					assert.False(t, role == api.Viewer && changes && !answers && !forbidden, "a viewer may %s", line)
				case who == "nobody" && strings.Contains(string(route.Needs), "some project"):
					assert.True(t, forbidden, "%s as %s", line, who)
				case who == "outsider" && method == "get" && !strings.HasPrefix(path, "/lineage"):
					assert.NotContains(t, got.text, p.Name, "%s shows another project", line)
				}
				assert.Less(t, got.StatusCode, http.StatusInternalServerError, "%s as %s: %s", line, who, got.text)
			}
		}
	}
	for _, line := range []string{"GET /temporal/", "GET /temporal/api/v1/namespaces", "POST /api/v1/worker/orders"} {
		assert.Equal(t, http.StatusUnauthorized, call(t, http.DefaultClient, line, "").StatusCode, line)
		assert.Equal(
			t,
			http.StatusForbidden,
			call(t, http.DefaultClient, line, "{}", "Authorization", "Bearer "+tokens["owner"], api.WorkerHeader, "w").StatusCode,
			line,
		)
	}
}

func TestPasswordsAndSessions(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	user, password := p.Name+"@example.com", "correct horse battery"
	refused(t, p.Feed("short\n", "users", "set", user, "--password"), 2, "from 10 to 72 bytes")
	require.Zero(t, p.Feed(password+"\r\n", "users", "set", user, "--password").Status)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	browser := &http.Client{Jar: jar}
	signIn := func(password string, headers ...string) answer {
		return call(t, browser, "POST /api/v1/auth/sign-in", `{"user": "`+user+`", "password": "`+password+`"}`, headers...)
	}
	me := func(headers ...string) int { return call(t, browser, "GET /api/v1/me", "", headers...).StatusCode }

	assert.Equal(t, http.StatusForbidden, signIn(password, "Sec-Fetch-Site", "cross-site").StatusCode)
	assert.Equal(t, http.StatusForbidden, signIn(password, "Host", "rebound.example").StatusCode)
	signedIn := signIn(password)
	assert.NotContains(t, signedIn.text, "tw_", "a page's script never sees the session")
	assert.True(t, signedIn.Cookies()[0].HttpOnly)
	assert.Equal(t, http.StatusOK, me())
	assert.Equal(t, http.StatusForbidden, call(t, browser, "GET /temporal/", "").StatusCode)

	p.Must("users", "set", user, "--disabled")
	assert.Equal(t, http.StatusUnauthorized, me())
	p.Must("users", "set", user, "--disabled=false")
	assert.Equal(t, http.StatusUnauthorized, me(), "the session has ended for good")
	signIn(password)
	assert.Equal(
		t,
		http.StatusNoContent,
		call(t, browser, "PUT /api/v1/me/password", `{"current": "`+password+`", "new": "another long password"}`).StatusCode,
	)
	assert.Equal(t, http.StatusUnauthorized, me(), "a new password ends the sessions")

	// Only this test's own commands may find what login remembers.
	home := t.TempDir()
	client := func(input string, args ...string) testbed.Result {
		command := testbed.Command(t, args...)
		command.Env, command.Stdin = []string{"HOME=" + home}, strings.NewReader(input)
		return testbed.Finish(t, command)
	}
	require.Zero(t, client("another long password\n", "login", user, "--server", p.Client.URL).Status)
	refused(t, client("", "start", p.Path("p")), 1, "needs the role operator")
	require.Zero(t, client("", "logout").Status)
	refused(t, client("", "runs", "list"), 1, "no server")

	testbed.Eventually(t, func() (bool, string) {
		return signIn("wrong").StatusCode == http.StatusTooManyRequests, "guesses are not limited"
	})
}

func TestTokensAreScopedAndEnd(t *testing.T) {
	p := apply(t, files{"p.pipeline.yaml": noopTask})
	other := testbed.Apply(t, p.Client, files{"p.pipeline.yaml": noopTask})
	token := testbed.JSON[api.Token](p, "tokens", "create", "deploys", "--project", p.Name, "--role", "operator")
	scoped := p.As(token.Secret)
	assert.Equal(t, "admin", scoped.End(scoped.Start("p")).StartedBy)
	refused(t, scoped.Try("apply", p.Dir), 1, "needs the role editor")
	refused(t, scoped.Try("start", other.Path("p")), 1, "needs the role operator")
	refused(t, scoped.Try("tokens", "create", "wider"), 1, "cannot manage credentials")
	refused(t, scoped.Try("users", "list"), 1, "for administrators")
	assert.Len(t, testbed.JSON[[]api.Pipeline](scoped, "pipelines", "list"), 1)

	editor := member(p, "editor")
	refused(t, editor.Try("tokens", "create", "w", "--group", "default"), 1, "only an administrator")
	refused(t, editor.Try("tokens", "revoke", token.ID), 1, "unknown token")
	raised := p.As(strings.TrimSpace(editor.Must("tokens", "create", "more", "--role", "owner")))
	refused(t, raised.Try("audit", p.Name), 1, "needs the role owner")

	p.Must("tokens", "revoke", token.ID)
	refused(t, scoped.Try("runs", "list"), 1, "valid token")
	brief := p.As(strings.TrimSpace(p.Must("tokens", "create", "brief", "--expires", "5s")))
	testbed.Eventually(t, func() (bool, string) { return brief.Try("runs", "list").Status == 1, "the token has not expired" })

	var trail []string
	for _, entry := range testbed.JSON[[]api.Audit](p, "audit", p.Name) {
		trail = append(trail, strings.Join([]string{entry.Actor, entry.Action, http.StatusText(entry.Status)}, ", "))
	}
	assert.Equal(t, []string{
		"admin, Give a role, No Content", "admin, Apply a project, Forbidden", "admin, Start a run, Created", "admin, Apply a project, OK",
	}, trail)
}

func TestOnlyAnApproverGetsPastAnApproval(t *testing.T) {
	t.Parallel()
	p := testbed.NewProject(t, shared(t).Client, nil)
	p.Write(files{
		"p.pipeline.yaml":    "tasks: [{name: ask, approval: {approvers: [" + p.Name + "-viewer]}}, {name: pay, needs: ask, noop: {}}]",
		"open.pipeline.yaml": "tasks: [{name: ask, approval: Now}]",
	})
	approver, operator := member(p, "viewer"), member(p, "operator")
	member(p, "editor").Must("apply", p.Dir)
	refused(t, operator.Try("start", p.Path("p"), "--only", "pay"), 1, "may leave out")
	refused(t, operator.Try("backfill", p.Path("p"), "--dates", "2027-03-01", "--from-task", "pay"), 1, "may leave out")
	id := operator.Start("p")
	p.Waits(id, "ask", "approval")
	for _, verb := range []string{"approve", "reject", "skip"} {
		refused(t, operator.Try("runs", verb, id, "ask"), 1, "only "+p.Name+"-viewer may")
		refused(t, p.Try("runs", verb, id, "ask"), 1, "only "+p.Name+"-viewer may")
	}
	approver.Must("runs", "reject", id, "ask")
	p.End(id)
	refused(t, operator.Try("runs", "force", id, "ask"), 1, "may force")
	operator.Must("runs", "retry", id)
	p.Waits(id, "ask", "approval")
	approver.Must("runs", "approve", id, "ask")
	assert.Equal(t, pipeline.Succeeded, p.End(id).State)

	id = p.Start("open")
	p.Waits(id, "ask", "approval")
	refused(t, approver.Try("runs", "approve", id, "ask"), 1, "needs the role operator")
	operator.Must("runs", "approve", id, "ask", "--wait")
}

func TestApprovalCannotBeSidestepped(t *testing.T) {
	const pay = "params: {amount: 1}\ntasks:\n- {name: pay, needs: ask, noop: {}}\n"
	p := apply(t, files{
		"inner.pipeline.yaml": "tasks: [{name: ask, approval: {approvers: [admin]}}]",
		"outer.pipeline.yaml": pay + "- {name: ask, pipeline: inner}",
		"p.pipeline.yaml":     pay + "- {name: ask, noop: {}}",
	})
	operator := member(p, "operator")
	refused(t, operator.Try("start", p.Path("outer"), "--only", "pay"), 1, "only admin may leave out")
	before := operator.End(operator.Start("p", "--only", "pay")).ID
	p.Write(files{"p.pipeline.yaml": pay + "- {name: ask, approval: {approvers: [admin]}}"})
	p.Must("apply", p.Dir)
	refused(t, operator.Try("runs", "rerun", before, "--latest"), 1, "only admin may leave out")

	id := operator.Start("p")
	p.Waits(id, "ask", "approval")
	refused(t, operator.Try("runs", "set", id, "amount=999"), 1, "change the parameters")
	p.Must("runs", "approve", id, "ask", "--wait")
	refused(t, operator.Try("runs", "rerun", id, "pay", "-p", "amount=999"), 1, "change the parameters")
	operator.Must("runs", "rerun", id, "-p", "amount=999")
	p.Waits(id, "ask", "approval")
	p.Must("runs", "cancel", id)
}
