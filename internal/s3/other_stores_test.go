package s3

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhereTheBucketIsNamed(t *testing.T) {
	for options, inPath := range map[string]bool{
		"endpoint=https://minio.example":                                true,
		"endpoint=https://oss-cn-hangzhou.aliyuncs.com":                 false,
		"endpoint=https://obs.cn-north-4.myhuaweicloud.com:443":         false,
		"endpoint=https://store.example&path_style=false":               false,
		"endpoint=https://oss-cn-hangzhou.aliyuncs.com&path_style=true": true,
	} {
		query, err := url.ParseQuery(options)
		require.NoError(t, err)
		assert.Equal(t, inPath, usesPathStyle(query), options)
	}
}

func TestAStrictStoreIsServed(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	var writes []string
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, r.Header.Get("Authorization"), "accept-encoding")
		assert.Equal(t, "identity", r.Header.Get("Accept-Encoding"))
		if r.Method != http.MethodPut {
			if r.URL.Query().Get("prefix") != "ours/" { // its policy is for one prefix
				w.WriteHeader(http.StatusForbidden)
			}
			return
		}
		body, _ := io.ReadAll(r.Body)
		if writes = append(writes, string(body)); len(writes) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	defer store.Close()
	bucket, err := Open(t.Context(), "s3://bucket/ours?endpoint="+store.URL)
	require.NoError(t, err)
	require.NoError(t, bucket.Put("log", strings.NewReader("line")))
	assert.Equal(t, []string{"line", "line"}, writes)
}
