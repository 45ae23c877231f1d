package server

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/auth"
	"github.com/tideway-dev/tideway/internal/control"
)

const authPath = api.Prefix + "/auth/"

// gate finds out who is calling.
type gate struct {
	service *control.Service
	origins *http.CrossOriginProtection
	// public is the server's own address, if it was given one.
	public *url.URL
}

func newGate(o Options) gate {
	public, err := url.Parse(o.URL)
	if err != nil {
		public = &url.URL{}
	}
	return gate{o.Control, http.NewCrossOriginProtection(), public}
}

// cookieName differs between servers, since a browser sends a host's cookies to all its ports.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host) // none is an empty one
	return "tideway-session" + port
}

func bearerOf(authorization string) (string, bool) {
	scheme, token, _ := strings.Cut(authorization, " ")
	return token, strings.EqualFold(scheme, "Bearer")
}

// guard refuses whatever is not known to be public, so a new route cannot be left open.
func (g gate) guard(c *gin.Context) {
	c.Header("X-Content-Type-Options", "nosniff")
	switch c.Request.URL.Path {
	case "/healthz", "/readyz", api.Prefix + "/openapi.json":
		return
	case "/metrics":
		if !hasToken(c.Request) {
			return
		}
	}
	if isUI(c) {
		return
	}
	open := strings.HasPrefix(c.FullPath(), authPath)
	token, bearer := bearerOf(c.GetHeader("Authorization"))
	if !bearer {
		token, _ = c.Cookie(cookieName(c.Request))
		if (open || token != "") && !g.admitsBrowser(c) {
			return
		}
	}
	if open {
		return
	}
	caller, err := g.service.Auth.Authenticate(c.Request.Context(), token)
	switch {
	case api.Refused(err):
		c.Header("WWW-Authenticate", "Bearer")
		refuse(c, http.StatusUnauthorized, err.Error())
	case err != nil:
		refuse(c, http.StatusServiceUnavailable, "the database does not answer")
	default:
		c.Request = c.Request.WithContext(auth.WithCaller(c.Request.Context(), caller))
	}
}

// admitsBrowser refuses requests that another site's page could have caused:
// across origins, or under a name of its own that it has pointed at this server.
func (g gate) admitsBrowser(c *gin.Context) bool {
	host := (&url.URL{Host: c.Request.Host}).Hostname()
	switch {
	case net.ParseIP(host) == nil && host != "localhost" && !strings.EqualFold(host, g.public.Hostname()):
		refuse(c, http.StatusForbidden, "this server does not know itself by that name; start it with --url and its address")
	case g.origins.Check(c.Request) != nil:
		refuse(c, http.StatusForbidden, "a page of another site may not act in your session")
	}
	return !c.IsAborted()
}

func administratorsOnly(c *gin.Context) {
	if !auth.CallerOf(c.Request.Context()).Admin {
		refuse(c, http.StatusForbidden, "Temporal's UI shows every project, so it is for administrators")
	}
}
