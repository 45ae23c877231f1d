package s3

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestUploadInParts(t *testing.T) {
	usual := partBytes
	partBytes = 5 << 20
	defer func() { partBytes = usual }()
	ctx := t.Context()
	address := &url.URL{
		Scheme:   "s3",
		User:     url.UserPassword("test", testenv.S3Secret),
		Host:     "tideway",
		RawQuery: "endpoint=" + testenv.S3(t),
	}
	bucket, err := Connect(ctx, address)
	require.NoError(t, err)
	content, name := bytes.Repeat([]byte("1234567"), 1<<20), filepath.Join(t.TempDir(), "a")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	file, err := os.Open(name)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()

	cancelled := errors.New("cancelled")
	require.ErrorIs(t, bucket.Upload(ctx, "a", file, func() error { return cancelled }), cancelled)
	_, err = bucket.Head(ctx, "a")
	require.ErrorIs(t, err, fs.ErrNotExist)
	left, err := bucket.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: &bucket.name})
	require.NoError(t, err)
	require.Empty(t, left.Uploads)

	require.NoError(t, bucket.Upload(ctx, "a", file, func() error { return nil }))
	body, err := bucket.Download(ctx, "a")
	require.NoError(t, err)
	stored, err := io.ReadAll(body)
	require.NoError(t, errors.Join(err, body.Close()))
	require.True(t, bytes.Equal(content, stored))
}
