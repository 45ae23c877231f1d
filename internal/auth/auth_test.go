package auth_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/control/controltest"
)

const noon = "2027-03-01T12:00:00Z"

// newServer has the administrator, and a user "dev" who edits sales and views stock.
func newServer(t *testing.T) *controltest.Server {
	t.Parallel()
	s := controltest.New(t, noon)
	_, err := s.Auth.LocalToken(t.Context(), "test")
	require.NoError(t, err)
	setUser(s, "dev", api.UserChange{})
	require.NoError(t, s.Auth.SetRole(t.Context(), "sales", "dev", api.Editor))
	require.NoError(t, s.Auth.SetRole(t.Context(), "stock", "dev", api.Viewer))
	return s
}

func setUser(s *controltest.Server, name string, change api.UserChange) {
	s.T.Helper()
	_, err := s.Auth.SetUser(s.T.Context(), name, change)
	require.NoError(s.T, err)
}

func newToken(s *controltest.Server, request api.TokenRequest) api.Token {
	s.T.Helper()
	token, err := s.Auth.CreateToken(s.T.Context(), request)
	require.NoError(s.T, err)
	return token
}

func accepted(s *controltest.Server, secret string) bool {
	s.T.Helper()
	_, err := s.Auth.Authenticate(s.T.Context(), secret)
	if err != nil {
		require.Equal(s.T, api.ErrorUnauthenticated, api.KindOf(err), err)
	}
	return err == nil
}

func asDev(t *testing.T) context.Context {
	return auth.WithCaller(t.Context(), &api.Caller{User: "dev"})
}

func TestATokenNarrowsItsUsersRolesAndNeverWidensThem(t *testing.T) {
	s := newServer(t)
	type roles = map[string]api.Role
	for _, c := range []struct {
		request api.TokenRequest
		admin   bool
		roles   roles
	}{
		{api.TokenRequest{User: "dev"}, false, roles{"sales": api.Editor, "stock": api.Viewer}},
		{api.TokenRequest{User: "dev", Role: api.Operator}, false, roles{"sales": api.Operator, "stock": api.Viewer}},
		{api.TokenRequest{User: "dev", Project: "stock", Role: api.Owner}, false, roles{"stock": api.Viewer}},
		{api.TokenRequest{User: "dev", Project: "other"}, false, roles{}},
		{api.TokenRequest{}, true, roles{api.EveryProject: api.Owner}},
		{api.TokenRequest{Project: "sales"}, false, roles{"sales": api.Owner}},
		{api.TokenRequest{Groups: []string{"gpu"}}, false, roles{}},
	} {
		caller, err := s.Auth.Authenticate(t.Context(), newToken(s, c.request).Secret)
		require.NoError(t, err)
		assert.Equal(t, c.admin, caller.Admin, c.request)
		assert.Equal(t, c.roles, caller.Roles, c.request)
	}
}

func TestTokensThatAreNotMade(t *testing.T) {
	s := newServer(t)
	for _, c := range []struct {
		ctx     context.Context
		request api.TokenRequest
		want    api.ErrorKind
	}{
		{asDev(t), api.TokenRequest{User: auth.Administrator}, api.ErrorForbidden},
		{asDev(t), api.TokenRequest{Groups: []string{"gpu"}}, api.ErrorForbidden},
		{t.Context(), api.TokenRequest{Groups: []string{"gpu"}, Project: "sales"}, api.ErrorInvalid},
		{t.Context(), api.TokenRequest{Groups: []string{"a/b"}}, api.ErrorInvalid},
		{t.Context(), api.TokenRequest{Project: api.EveryProject}, api.ErrorInvalid},
		{t.Context(), api.TokenRequest{ExpiresAt: new(s.Now())}, api.ErrorInvalid},
		{t.Context(), api.TokenRequest{User: "nobody"}, api.ErrorNotFound},
	} {
		_, err := s.Auth.CreateToken(c.ctx, c.request)
		assert.Equal(t, c.want, api.KindOf(err), c.request)
	}
}

func TestATokenEndsWhenItExpiresOrIsRevoked(t *testing.T) {
	s := newServer(t)
	admins, devs := newToken(s, api.TokenRequest{}), newToken(s, api.TokenRequest{User: "dev"})
	workers := newToken(s, api.TokenRequest{Groups: []string{"gpu"}})

	assert.Equal(t, api.ErrorNotFound, api.KindOf(s.Auth.RevokeToken(asDev(t), admins.ID)))
	require.NoError(t, s.Auth.RevokeToken(asDev(t), devs.ID))
	assert.False(t, accepted(s, devs.Secret))
	assert.True(t, accepted(s, admins.Secret))

	s.StopAt(s.Now().AddDate(0, 0, 90))
	assert.False(t, accepted(s, admins.Secret))
	assert.True(t, accepted(s, workers.Secret), "a worker's token does not expire")
}

func TestARevokedFirstTokenDoesNotComeBackAtARestart(t *testing.T) {
	s := newServer(t)
	secret, err := s.Auth.FirstToken(t.Context(), "chosen")
	require.NoError(t, err)
	require.True(t, accepted(s, secret))
	require.NoError(t, s.Auth.RevokeToken(t.Context(), "first"))
	_, err = s.Auth.FirstToken(t.Context(), "chosen")
	require.NoError(t, err)
	assert.False(t, accepted(s, "chosen"))
}

func TestDisablingEndsSessionsAndSuspendsTokens(t *testing.T) {
	s := newServer(t)
	token := newToken(s, api.TokenRequest{User: "dev"})
	session, err := s.Auth.OpenSession(t.Context(), "dev")
	require.NoError(t, err)
	require.True(t, accepted(s, session))

	setUser(s, "dev", api.UserChange{Disabled: new(true)})
	assert.False(t, accepted(s, token.Secret))
	setUser(s, "dev", api.UserChange{Disabled: new(false)})
	assert.True(t, accepted(s, token.Secret))
	assert.False(t, accepted(s, session))

	_, err = s.Auth.SetUser(t.Context(), auth.Administrator, api.UserChange{Disabled: new(true)})
	assert.Equal(t, api.ErrorConflict, api.KindOf(err))
}

func TestOnlyTheWholePasswordSignsIn(t *testing.T) {
	s := newServer(t)
	longest := strings.Repeat("p", 72)
	setUser(s, "dev", api.UserChange{Password: longest})
	require.NoError(t, s.Auth.CheckPassword(t.Context(), "dev", longest))
	assert.Equal(t, api.ErrorUnauthenticated, api.KindOf(s.Auth.CheckPassword(t.Context(), "dev", longest+"x")))
	assert.Equal(t, api.ErrorUnauthenticated, api.KindOf(s.Auth.CheckPassword(t.Context(), auth.Administrator, "")))
}

func TestASignInCodeWorksOnceAndIsNoToken(t *testing.T) {
	s := newServer(t)
	code, err := s.Auth.SignInCode(t.Context(), "dev")
	require.NoError(t, err)
	assert.False(t, accepted(s, code))
	user, err := s.Auth.Redeem(t.Context(), code, api.LinkToken)
	require.NoError(t, err)
	assert.Equal(t, "dev", user)
	_, err = s.Auth.Redeem(t.Context(), code, api.LinkToken)
	assert.Equal(t, api.ErrorUnauthenticated, api.KindOf(err))
}

func TestAnIdentityKeepsItsUserAndTakesNoOther(t *testing.T) {
	s := newServer(t)
	for _, c := range []struct {
		identity auth.Identity
		name     string
		refusal  api.ErrorKind
	}{
		{auth.Identity{Subject: "1", Email: "dev"}, "dev", api.ErrorUnauthenticated},
		{auth.Identity{Subject: "1", Email: "dev", Verified: true}, "dev", ""},
		{auth.Identity{Subject: "1", Email: "changed@example.com"}, "dev", ""},
		{auth.Identity{Subject: "2", Email: "dev", Verified: true}, "dev", api.ErrorForbidden},
		{auth.Identity{Subject: "2", Email: "admin", Verified: true}, "admin", api.ErrorForbidden},
	} {
		name, err := s.Auth.UserOfIdentity(t.Context(), c.identity)
		assert.Equal(t, c.name, name)
		assert.Equal(t, c.refusal, api.KindOf(err), c.identity)
	}
}

func TestTheAuditTrailTakesAnyTextAndIsPruned(t *testing.T) {
	controltest.OnEachDatabase(t, noon, func(t *testing.T, s *controltest.Server) {
		entries := func() []api.Audit {
			require.NoError(t, s.Auth.PruneAudits(t.Context()))
			list, err := s.Auth.Audits(t.Context(), "", "", api.Paging{Limit: 10})
			require.NoError(t, err)
			return list.Items
		}
		answered, err := s.Auth.Audit(t.Context(), "a\x00b\xff", "Sign in", "", "/")
		require.NoError(t, err)
		require.Len(t, entries(), 1, "the entry comes before the answer")
		answered(401, api.Effect{})
		require.Len(t, entries(), 1)
		assert.Equal(t, "a\uFFFDb\uFFFD", entries()[0].Actor)
		assert.Equal(t, 401, entries()[0].Status)

		s.StopAt(s.Now().Add(2 * time.Hour))
		assert.Empty(t, entries())
	}, func(o *control.Options) { o.AuditRetention = time.Hour })
}
