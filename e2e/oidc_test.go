//go:build unix

package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/server"
)

// provider signs in whoever comes, with the claims that the test has set.
type provider struct {
	*httptest.Server
	mu     sync.Mutex
	claims map[string]any
	asked  url.Values
}

func newProvider(t *testing.T) *provider {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	require.NoError(t, err)
	p := &provider{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		var answer any
		switch r.URL.Path {
		case "/authorize":
			p.asked = r.URL.Query()
			http.Redirect(w, r, p.asked.Get("redirect_uri")+"?code=c&state="+p.asked.Get("state"), http.StatusFound)
			return
		case "/token":
			assert.Equal(t, p.asked.Get("code_challenge"), oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")))
			claims := map[string]any{"iss": p.URL, "aud": "tideway", "exp": time.Now().Add(time.Hour).Unix(), "nonce": p.asked.Get("nonce")}
			maps.Copy(claims, p.claims)
			token, err := jwt.Signed(signer).Claims(claims).Serialize()
			assert.NoError(t, err)
			answer = map[string]string{"access_token": "a", "token_type": "Bearer", "id_token": token}
		case "/userinfo":
			answer = p.claims["info"]
		case "/keys":
			answer = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: &key.PublicKey}}}
		default:
			answer = map[string]string{
				"issuer":                 p.URL,
				"authorization_endpoint": p.URL + "/authorize",
				"token_endpoint":         p.URL + "/token",
				"userinfo_endpoint":      p.URL + "/userinfo",
				"jwks_uri":               p.URL + "/keys",
			}
		}
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(p.Close)
	return p
}

func TestSingleSignOn(t *testing.T) {
	t.Parallel()
	idp := newProvider(t)
	in := private(t, func(o *instance.Options) {
		o.OIDC = server.OIDC{Issuer: idp.URL, ClientID: "tideway", ClientSecret: "s"}
	})
	p := testbed.NewProject(t, in.Client, nil)
	p.Must("users", "set", "invited@example.com")
	p.Must("projects", "role", "sales", "invited@example.com", "editor")
	require.Zero(t, p.Feed("a long password", "users", "set", "local@example.com", "--password").Status)

	for _, c := range []struct {
		path   string
		claims map[string]any
		says   string
	}{
		{"", map[string]any{"sub": "9", "email": "invited@example.com"}, "no verified mail address"},
		{"", map[string]any{"sub": "9", "email": "invited@example.com", "email_verified": "false"}, "no verified mail address"},
		{"", map[string]any{"sub": "1", "email": "Invited@example.com", "email_verified": true}, `"roles":{"sales":"editor"}`},
		{"", map[string]any{"sub": "1", "email": "renamed@example.com"}, `"user":"invited@example.com"`},
		{"", map[string]any{"sub": "2", "email": "new@example.com", "email_verified": "true"}, `"admin":false,"roles":{}`},
		{"", map[string]any{"sub": "3", "email": "invited@example.com", "email_verified": true}, "belongs to another account"},
		{"", map[string]any{"sub": "3", "email": "local@example.com", "email_verified": true}, "belongs to another account"},
		{"", map[string]any{"sub": "3", "email": "x@example.com", "email_verified": false}, "no verified mail address"},
		{"", map[string]any{"sub": "1", "email": "x@example.com", "aud": "another"}, "audience"},
		{"", map[string]any{"sub": "1", "email": "x@example.com", "nonce": "old"}, "not for this sign-in"},
		{"", map[string]any{"sub": "4", "info": map[string]any{"sub": "4", "email": "a@example.com", "email_verified": "true"}}, `"user":"a@example.com"`},
		{"", map[string]any{"sub": "5", "info": map[string]any{"sub": "4", "email": "b@example.com", "email_verified": true}}, "another account"},
		{
			"", map[string]any{"sub": "5", "email": "b@example.com", "info": map[string]any{"sub": "5", "email": "c@example.com", "email_verified": true}},
			"no verified mail address",
		},
		{
			"", map[string]any{"sub": "5", "email": "b@example.com", "info": map[string]any{"sub": "5", "email": "b@example.com", "email_verified": true}},
			`"user":"b@example.com"`,
		},
		{"/callback?code=c&state=s", nil, "not begun in this browser"},
	} {
		idp.mu.Lock()
		idp.claims = c.claims
		idp.mu.Unlock()
		jar, err := cookiejar.New(nil)
		require.NoError(t, err)
		browser := &http.Client{Jar: jar}
		landing, err := browser.Get(in.Client.URL + "/api/v1/auth/oidc" + c.path)
		require.NoError(t, err)
		if landing.Request.URL.Path == "/" {
			require.NoError(t, landing.Body.Close())
			landing, err = browser.Get(in.Client.URL + "/api/v1/me")
			require.NoError(t, err)
		}
		text, err := io.ReadAll(landing.Body)
		require.NoError(t, err)
		require.NoError(t, landing.Body.Close())
		assert.Contains(t, string(text), c.says)
	}
	assert.Regexp(t, `single sign-on +401`, p.Must("audit", "--actor", "invited@example.com"))
}
