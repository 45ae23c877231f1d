package testenv

import (
	"context"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// S3Secret goes with the key "test".
const S3Secret = "s3-secret/0123"

// SteadyPort finds a free port below those that the system hands out, so that it is still free after a restart.
func SteadyPort(t testing.TB) string {
	for {
		port := strconv.Itoa(10_000 + rand.IntN(20_000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
}

// S3 starts SeaweedFS for as long as the test lasts, with the empty bucket "tideway", and gives its endpoint.
func S3(t testing.TB) string {
	t.Helper()
	weed, dir, port := Program(t, "weed"), t.TempDir(), SteadyPort(t)
	identities := filepath.Join(t.TempDir(), "s3.json")
	identity := `{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "` + S3Secret + `"}], "actions": ["Admin"]}`
	require.NoError(t, os.WriteFile(identities, []byte(`{"identities": [`+identity+`]}`), 0o600))
	args := []string{
		"server", "-s3", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=0",
		"-s3.port=" + port, "-s3.port.iceberg=0", "-s3.config=" + identities,
	}
	for _, name := range []string{"master.port", "volume.port", "filer.port"} {
		args = append(args, "-"+name, SteadyPort(t), "-"+name+".grpc", SteadyPort(t))
	}
	running, stop := context.WithCancel(context.Background())
	server := exec.CommandContext(running, weed, append(args, "-s3.port.grpc", SteadyPort(t))...)
	t.Cleanup(func() {
		stop()
		_ = server.Wait() // it was killed
	})
	require.NoError(t, server.Start())
	endpoint := "http://127.0.0.1:" + port
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", S3Secret, ""),
	})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("tideway")})
		assert.NoError(c, err)
	}, 5*time.Minute, 100*time.Millisecond)
	return endpoint
}
