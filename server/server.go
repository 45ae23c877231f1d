// Package server turns HTTP into calls on the control package: the REST API,
// sign-in, the web UI and Temporal's UI. It is exported for the binary's own use and is not an API.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control"
)

// TemporalPath is where Temporal's UI is served.
const TemporalPath = "/temporal"

// Options are the parts of a server.
type Options struct {
	Control *control.Service
	// URL is where people reach the server.
	URL  string
	OIDC OIDC
	// Proxies are the addresses and networks whose X-Forwarded-For is believed.
	Proxies []string
	// Engine is what remote workers poll through the server.
	Engine workflowservice.WorkflowServiceClient
	// TemporalUI serves TemporalPath, and Namespace is the engine's.
	TemporalUI http.Handler
	Namespace  string
	Version    string
	Logger     *slog.Logger
}

// New returns the handler of everything that a server offers.
func New(o Options) (http.Handler, error) {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RemoteIPHeaders = []string{"X-Forwarded-For"}
	if err := router.SetTrustedProxies(o.Proxies); err != nil {
		return nil, api.Invalid("--trusted-proxy takes addresses such as 10.0.0.5, or networks such as 10.0.0.0/24: %v", err)
	}
	metrics := newMetrics(o.Control)
	router.Use(recovery(o.Logger), metrics.observe, newGate(o).guard)
	router.NoRoute(new(ui).serve)
	router.NoMethod(func(c *gin.Context) { refuse(c, http.StatusMethodNotAllowed, "this address does not take that method") })

	router.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	router.GET("/readyz", func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), 5*time.Second)
		defer cancel()
		if err := o.Control.Cluster.Ready(ctx); err != nil {
			o.Logger.Warn("the server is not ready", "error", err)
			refuse(
				c,
				http.StatusServiceUnavailable,
				"the database, the storage or the engine does not answer, or is not this server's; its log says which",
			)
			return
		}
		c.String(http.StatusOK, "ready\n")
	})
	router.GET("/metrics", metrics.serve)

	router.Any(TemporalPath+"/*path", administratorsOnly, gin.WrapH(o.TemporalUI))

	registerAPI(router, o)
	proxy, err := newEngineProxy(o)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			proxy.ServeHTTP(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	}), err
}

// registerAPI adds every route of the REST API.
func registerAPI(router *gin.Engine, o Options) routes {
	r := newRoutes(router, o)
	r.signIn()
	r.singleSignOn(o)
	r.people()
	r.sharing()
	r.workers(router, o.Namespace)
	r.projects()
	r.imports()
	r.resources()
	r.pipelines()
	r.authoring()
	r.runs()
	r.steering()
	r.backfills()
	r.lineage()
	r.repairs()
	r.finish()
	return r
}

func refuse(c *gin.Context, status int, detail string) {
	c.Header("Content-Type", "application/problem+json")
	c.AbortWithStatusJSON(status, api.NewProblem(status, "%s", detail))
}

func recovery(logger *slog.Logger) gin.HandlerFunc {
	return gin.CustomRecoveryWithWriter(slog.NewLogLogger(logger.Handler(), slog.LevelError).Writer(), func(c *gin.Context, _ any) {
		refuse(c, http.StatusInternalServerError, "the server met an internal error, which is in its log")
	})
}
