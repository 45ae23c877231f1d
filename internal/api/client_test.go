package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serve(t *testing.T, start func(http.Handler) *httptest.Server, handle http.HandlerFunc) *httptest.Server {
	server := start(handle)
	t.Cleanup(server.Close)
	return server
}

func TestARedirectDoesNotTurnAChangeIntoARead(t *testing.T) {
	server := serve(t, httptest.NewServer, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	front := serve(t, httptest.NewServer, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, server.URL+r.RequestURI, http.StatusMovedPermanently)
	})
	c := &Client{URL: front.URL}
	_, err := Get[struct{}](t.Context(), c, "/projects/x", nil)
	require.NoError(t, err)
	_, err = Call[struct{}](t.Context(), c, Request{Method: http.MethodDelete, Path: "/projects/x"})
	assert.ErrorContains(t, err, "it redirects to "+server.URL+", so give that")
}

func TestFaultsOnTheWaySayWhatToDo(t *testing.T) {
	page := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(status)
		}
	}
	plain, secure := serve(t, httptest.NewServer, page(http.StatusOK)), serve(t, httptest.NewTLSServer, page(http.StatusOK))
	for says, c := range map[string]Client{
		"SSL_CERT_FILE":                   {URL: secure.URL},
		"a name that its certificate has": {URL: strings.Replace(secure.URL, "127.0.0.1", "localhost", 1), Transport: secure.Client().Transport},
		"its address with https://":       {URL: strings.Replace(secure.URL, "https", "http", 1)},
		"its address with http://":        {URL: strings.Replace(plain.URL, "http", "https", 1)},
		"answered with a web page":        {URL: plain.URL},
		"client_max_body_size":            {URL: serve(t, httptest.NewServer, page(http.StatusRequestEntityTooLarge)).URL},
		"the server behind that proxy":    {URL: serve(t, httptest.NewServer, page(http.StatusBadGateway)).URL},
	} {
		_, err := Get[struct{}](t.Context(), &c, "/runs", nil)
		assert.ErrorContains(t, err, says)
	}
}
