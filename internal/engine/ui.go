package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiapi "github.com/temporalio/ui-server/v2/server/api"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/api"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

var plainPrefix = regexp.MustCompile(`^(/[\w.~-]+)*$`)

// UI returns a handler for Temporal's own UI, for requests whose path starts with
// prefix, such as "/temporal". The caller leaves the prefix on, and decides who
// may look. The UI can change nothing, and costs nothing until first used.
//
// It is assembled from the UI server's routes and has no port of its own, which
// would lend the engine's certificate to anyone on the machine.
func (e *Engine) UI(prefix string) (http.Handler, error) {
	return ClusterUI(e.open, prefix, e.ClientOptions(), "")
}

// ClusterUI is [Engine.UI] for any Temporal server, until open ends.
func ClusterUI(open context.Context, prefix string, cluster client.Options, apiKey string) (http.Handler, error) {
	prefix = strings.TrimSuffix(prefix, "/")
	if !plainPrefix.MatchString(prefix) {
		return nil, fmt.Errorf("the UI's prefix %q must be a plain path such as /temporal", prefix)
	}
	routes := sync.OnceValues(func() (http.Handler, error) { return uiRoutes(open, prefix, cluster, apiKey) })
	return http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, err := routes()
		if err != nil {
			http.Error(w, "start Temporal's UI: "+err.Error(), http.StatusInternalServerError)
			return
		}
		r.URL.Path = cmp.Or(r.URL.Path, "/") // StripPrefix made this copy
		handler.ServeHTTP(w, r)
	})), nil
}

func uiRoutes(open context.Context, prefix string, cluster client.Options, apiKey string) (http.Handler, error) {
	config, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: cluster.HostPort,
		DefaultNamespace:    cluster.Namespace,
		DisableWriteActions: true,
		DisableNewsFetch:    true, // it calls out
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	assets = echo.MustSubFS(assets, "local")
	page, err := indexPage(assets, prefix)
	if err != nil {
		return nil, err
	}

	security := insecure.NewCredentials()
	if cluster.ConnectionOptions.TLS != nil {
		security = credentials.NewTLS(cluster.ConnectionOptions.TLS)
	}
	// The browser's own credentials are Tideway's, and must not go on to the cluster.
	asServer := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		headers := metadata.Pairs("temporal-namespace", cluster.Namespace)
		if apiKey != "" {
			headers.Set("authorization", "Bearer "+apiKey)
		}
		return invoke(metadata.NewOutgoingContext(ctx, headers), method, request, reply, conn, options...)
	}
	conn, err := grpc.NewClient(cluster.HostPort, grpc.WithTransportCredentials(security),
		grpc.WithChainUnaryInterceptor(refuseWrites, asServer), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(open, func() { _ = conn.Close() })

	router := echo.New()
	router.Use(middleware.Secure())
	v1 := router.Group("/api/v1")
	v1.GET("/settings", uiapi.GetSettings(config))
	v1.GET("/releases", uiapi.GetLatestReleases(config, uiapi.NewReleaseChecker())) // idle without NotifyOnNewVersion
	v1.GET("/ui-extensions", uiapi.GetUIExtensions(config, nil))
	v1.GET(uiapi.WorkflowRawHistoryUrl, uiapi.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	v1.Any("/*", uiapi.TemporalAPIHandler(config, nil, conn))
	route.SetRenderRoute(router, "/")
	files := echo.WrapHandler(http.FileServerFS(assets))
	router.GET("/_app/*", files, middleware.Gzip())
	router.GET("/favicon.ico", files)
	router.GET("/*", func(c echo.Context) error { return c.HTML(http.StatusOK, page) })
	return router, nil
}

var inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)

// indexPage moves the UI's one page under prefix. The UI server would drop the
// page's content security policy to do so. Since the page shares an origin with
// ours, we keep the policy, with the hash of the changed script.
func indexPage(assets fs.FS, prefix string) (string, error) {
	original, err := fs.ReadFile(assets, "index.html")
	if err != nil {
		return "", err
	}
	script := inlineScript.FindSubmatch(original)
	if script == nil {
		return "", errors.New("its page has no script")
	}
	move := strings.NewReplacer(`base: ""`, `base: "`+prefix+`"`, `"/_app/`, `"`+prefix+`/_app/`).Replace
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	return strings.Replace(move(string(original)), hash(string(script[1])), hash(move(string(script[1]))), 1), nil
}

// refuseWrites judges by the method that is called. The UI server's own check
// goes by the look of the URL, of which a workflow's id is a part.
func refuseWrites(
	ctx context.Context,
	method string,
	request, reply any,
	conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	if api.GetMethodMetadata(method).Access != api.AccessReadOnly {
		return status.Error(codes.PermissionDenied, "Temporal's UI is read-only here; steer runs with Tideway")
	}
	return invoke(ctx, method, request, reply, conn, options...)
}
