package server

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/internal/api"
)

const (
	signInPath = api.Prefix + "/auth/sign-in"
	// Administrator is who the holder of the token is, in the records.
	Administrator = "admin"

	linkLife    = time.Hour
	sessionLife = 7 * 24 * time.Hour
)

// gate admits the holder of the token, and browsers that have followed a
// sign-in link. Links and sessions are signed with the token, so changing it ends them all.
type gate struct {
	token   string
	origins *http.CrossOriginProtection
}

func newGate(token string) gate { return gate{token, http.NewCrossOriginProtection()} }

// SignInLink is a path that signs a browser in for the holder of a token. It lasts an hour.
func SignInLink(token string) string {
	return signInPath + "?code=" + newGate(token).issue("link", linkLife)
}

func (g gate) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (g gate) issue(purpose string, life time.Duration) string {
	expiry := strconv.FormatInt(time.Now().Add(life).Unix(), 10)
	return expiry + "." + g.sign(purpose+" "+expiry)
}

func (g gate) honours(purpose, pass string) bool {
	expiry, signature, _ := strings.Cut(pass, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	return err == nil && hmac.Equal([]byte(signature), []byte(g.sign(purpose+" "+expiry))) && time.Now().Unix() < seconds
}

// cookie differs between servers, since a browser sends a host's cookies to all its ports.
func (g gate) cookie() string { return "tideway-" + g.sign("cookie")[:8] }

func isPublic(path string) bool {
	switch path {
	case "/healthz", "/readyz", "/metrics", api.Prefix + "/openapi.json", signInPath:
		return true
	}
	return false
}

// guard refuses whatever is not known to be public, so a new route cannot be left open.
func (g gate) guard(c *gin.Context) {
	c.Header("X-Content-Type-Options", "nosniff")
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	session, _ := c.Cookie(g.cookie()) // none is an empty one
	switch {
	case isPublic(c.Request.URL.Path):
	case strings.EqualFold(scheme, "Bearer") && hmac.Equal([]byte(g.sign(token)), []byte(g.sign(g.token))):
	case !g.honours("session", session):
		c.Header("WWW-Authenticate", "Bearer")
		refuse(c, http.StatusUnauthorized, "send a valid token as Authorization: Bearer TOKEN, or open the link that `tideway sign-in` prints")
	case g.origins.Check(c.Request) != nil:
		refuse(c, http.StatusForbidden, "a page of another site may not act in your session")
	}
}

func (g gate) signIn(c *gin.Context) {
	if !g.honours("link", c.Query("code")) {
		refuse(c, http.StatusUnauthorized, "this link is wrong or has expired; `tideway sign-in` prints a new one")
		return
	}
	http.SetCookie(c.Writer, &http.Cookie{
		Name: g.cookie(), Value: g.issue("session", sessionLife), Path: "/", MaxAge: int(sessionLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: c.Request.TLS != nil || c.GetHeader("X-Forwarded-Proto") == "https",
	})
	c.Redirect(http.StatusFound, "/")
}

func (r routes) signInLinks(g gate) {
	route(r, "POST /sign-in-links", "Make a link that signs a browser in", func(context.Context, *struct{}) (api.SignInLink, error) {
		return api.SignInLink{Path: SignInLink(g.token)}, nil
	})
}

// actor is who is making a request.
func actor(context.Context) string { return Administrator }
