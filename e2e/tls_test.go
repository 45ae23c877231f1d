//go:build linux

package e2e

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/engine"
	"github.com/tideway-dev/tideway/internal/instance"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

// certificateFor writes a self-signed certificate that has a host's name and no address.
func certificateFor(t *testing.T, name string) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	dir := files{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}.Write(t, t.TempDir())
	return dir + "/cert.pem", dir + "/key.pem"
}

func TestCommandsFindTheirOwnServerUnderTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificateFor(t, "tideway.example.com")
	s := testbed.NewServer(t, "--tls-cert", cert, "--tls-key", key, "--url", "https://tideway.example.com", "--log-format", "json")
	s.Env = []string{"XDG_CONFIG_HOME=" + t.TempDir()}
	s.Launch()
	s.URL = s.Prints(`serving at (\S+?),`)
	must := func(args ...string) string {
		command := testbed.Command(t, args...)
		command.Env, command.Stdin = s.Env, strings.NewReader("a long password")
		result := testbed.Finish(t, command)
		require.Zero(t, result.Status, result.Err)
		return result.Out
	}
	(&testbed.Worker{Process: testbed.NewProcess(t), Data: t.TempDir(), Env: s.Env}).Start()
	must("users", "set", "viewer", "--password")
	for _, change := range [][]string{{"login", "viewer"}, {"logout"}} {
		must(change...)
		assert.Regexp(t, `^https://tideway\.example\.com/api/`, must("sign-in"), change)
	}

	other := &api.Client{URL: s.URL, Transport: instance.Known{Certificate: []byte("another server's")}.Transport()}
	_, err := other.Do(t.Context(), api.Request{Method: http.MethodGet, Path: "/runs"})
	assert.ErrorContains(t, err, "its certificate is not that of the server")
	s.Prints("TLS handshake error.*\n")
	for line := range strings.Lines(s.Output()) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

// guardedEngine is a Temporal of a test's own, behind TLS and an API key.
func guardedEngine(t *testing.T, apiKey string) (address, authority string) {
	embedded, err := engine.Start(t.Context(), engine.Options{Logger: options().Logger})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, embedded.Close()) })
	behind, err := client.DialContext(t.Context(), embedded.ClientOptions())
	require.NoError(t, err)
	t.Cleanup(behind.Close)
	proxy, err := client.NewWorkflowServiceProxyServer(
		client.WorkflowServiceProxyOptions{Client: behind.WorkflowService(), DisableHeaderForwarding: true},
	)
	require.NoError(t, err)

	cert, key := certificateFor(t, "localhost")
	security, err := credentials.NewServerTLSFromFile(cert, key)
	require.NoError(t, err)
	front := grpc.NewServer(
		grpc.Creds(security),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",") != "Bearer "+apiKey {
				return nil, status.Error(codes.Unauthenticated, "not the API key")
			}
			answer, err := handle(ctx, request)
			return answer, serviceerror.ToStatus(err).Err()
		}),
	)
	workflowservice.RegisterWorkflowServiceServer(front, proxy)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = front.Serve(listener) }() // until Stop
	t.Cleanup(front.Stop)
	return strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1), cert
}

func TestWorkerOfAServerWhoseTemporalNeedsAnAPIKey(t *testing.T) {
	t.Parallel()
	address, authority := guardedEngine(t, "the-api-key")
	flags := []string{"--slots", "0", "--temporal", address, "--temporal-tls-ca", authority}
	refused(
		t,
		testbed.Tideway(t, append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...),
		1,
		"--temporal-api-key",
	)

	s := testbed.NewServer(t, append(flags, "--temporal-api-key", "the-api-key")...).Start()
	testbed.NewWorker(t, s.Client, []string{api.DefaultGroup}).Start()
	p := testbed.Apply(t, s.Client, files{"p.pipeline.yaml": "tasks: [{name: a, shell: 'true'}]"})
	assert.Equal(t, pipeline.Succeeded, p.End(p.Start("p")).State)
}
