package openlineage

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func send(t *testing.T, address string, events ...string) (int, error) {
	sink, err := Open(address, "")
	require.NoError(t, err)
	var bodies [][]byte
	for _, event := range events {
		bodies = append(bodies, []byte(event))
	}
	return sink(t.Context(), bodies)
}

func TestFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	for range 2 {
		taken, err := send(t, path, "1", "2")
		require.NoError(t, err)
		require.Equal(t, 2, taken)
	}
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "1\n2\n1\n2\n", string(content))
}

func TestHTTP(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, _ := strconv.Atoi(string(body))
		w.Header().Set("Location", "/sign-in")
		if r.URL.Path == "/api/v1/lineage" {
			w.WriteHeader(status)
		}
	}))
	defer receiver.Close()
	for _, status := range []string{"302", "401", "503"} {
		taken, err := send(t, receiver.URL, "201", status, "200")
		require.Equal(t, 1, taken)
		require.ErrorContains(t, err, status)
		require.NotErrorIs(t, err, ErrRejected)
	}
	_, err := send(t, receiver.URL, "422")
	require.ErrorIs(t, err, ErrRejected)
}

func TestKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "lineage"))
	require.NoError(t, err)
	defer cluster.Close()
	taken, err := send(t, "kafka://"+cluster.ListenAddrs()[0]+"/lineage", "1", "2", string(make([]byte, 2<<20)))
	require.ErrorIs(t, err, ErrRejected)
	require.Equal(t, 2, taken)

	reader, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("lineage"))
	require.NoError(t, err)
	defer reader.Close()
	var got []string
	for len(got) < 2 {
		fetched := reader.PollFetches(t.Context())
		require.NoError(t, fetched.Err())
		fetched.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	require.Equal(t, []string{"1", "2"}, got)
}

func TestOpenRefuses(t *testing.T) {
	for _, address := range []string{"kafka://broker", "ftp://host/x", "http://user:pass word@"} {
		_, err := Open(address, "")
		require.ErrorContains(t, err, "must be http(s)://host/path")
	}
}
