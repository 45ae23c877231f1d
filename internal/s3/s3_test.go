package s3

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
	} {
		t.Setenv(name, value)
	}
	// Each of its buckets is named after the status that it answers with.
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(strings.Trim(r.URL.Path, "/"))
		w.WriteHeader(status)
	}))
	defer store.Close()
	open := func(bucket, endpoint string) error {
		_, err := Open(t.Context(), "s3://"+bucket+"/prefix?endpoint="+endpoint)
		return err
	}
	require.NoError(t, open("200", store.URL))
	require.ErrorContains(t, open("404", store.URL), "create it first")
	require.ErrorContains(t, open("403", store.URL), "AWS_ACCESS_KEY_ID")
	require.ErrorContains(t, open("301", store.URL), "region=")
	require.ErrorContains(t, open("200", strings.TrimPrefix(store.URL, "http://")), "endpoint=https://host")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	require.ErrorContains(t, open("200", store.URL), "no credentials")
}
