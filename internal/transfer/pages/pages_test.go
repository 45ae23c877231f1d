package pages

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// read gives the first value of each record, and then any error.
func read(t *testing.T, api API, first string) (got string) {
	address, err := url.Parse(first)
	require.NoError(t, err)
	api.URL, api.Logf = address, t.Logf
	for rows := api.Open(t.Context()); ; {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return got
		} else if err != nil {
			return got + err.Error()
		}
		got += string(row[0].Data) + " "
	}
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// site answers each target with its page, after any Link header and a |.
func site(t *testing.T, pages map[string]string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.RequestURI]
		if link, body, linked := strings.Cut(page, "|"); linked {
			w.Header().Set("Link", link)
			page = body
		} else if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, page)
	})
}

func TestWaysToTheNextPage(t *testing.T) {
	const last = `{"d": {"rows": [{"id": 2}]}}`
	for _, c := range []struct{ next, cursor, link, more, second string }{
		{next: "next", more: `"next": "/b?x=1"`, second: "/b?x=1"},
		{next: "links.next", more: `"links": {"next": "?page=2"}`, second: "/a?page=2"},
		{next: "@odata.nextLink", more: `"@odata.nextLink": "/b"`, second: "/b"},
		{next: "next", more: `"next": "c+1="`, second: "/a?n=5&cursor=c%2B1%3D"},
		{next: "meta.next_page", more: `"meta": {"next_page": 2}`, second: "/a?n=5&page=2"},
		{next: "nextPageToken", more: `"nextPageToken": "t"`, second: "/a?n=5&pageToken=t"},
		{next: "end", cursor: "n", more: `"end": "/9"`, second: "/a?n=%2F9"},
		{next: "Link", link: `</z>; rel="last", </b?f=1,2>; rel="next"|`, more: `"x": 0`, second: "/b?f=1,2"},
		{link: `</b>; rel=next|`, more: `"x": 0`, second: "/b"},
	} {
		base := site(t, map[string]string{"/a?n=5": c.link + `{"d": {"rows": [{"id": 1}]}, ` + c.more + "}", c.second: last})
		assert.Equal(t, "1 2 ", read(t, API{Records: "d.rows", Next: c.next, Cursor: c.cursor}, base+"/a?n=5"), c.more)
	}
}

func TestPagesThatAreRefused(t *testing.T) {
	base := site(t, map[string]string{
		"/a": `{"data": [{"id": 1}], "next": "/b"}`, "/b": `{"data": [{"id": 2}], "next": "/a"}`, "/html": "<html>",
		"/same": `{"data": [{"id": 1}], "next": "/a"}`, "/lost": `{"data": [], "next": "/none"}`, "/error": `{"data": null, "errors": ["no"]}`,
		"/large": strings.Repeat(" ", maxPageBytes+1), "/file": `{"data": [], "next": "ftp://host/?a"}`,
	})
	api := API{Records: "data", Next: "next"}
	for first, says := range map[string]string{
		"/a": "back to page 1", "/same": "same records", "/lost": "404", "/html": "not valid JSON", "/error": `an error in place of its records: ["no"]`,
		"/large": "limit of 64 MiB", "/file": "not a valid one of HTTP",
	} {
		assert.Contains(t, read(t, api, base+first), says)
	}
	assert.Contains(t, read(t, API{Records: "data", Next: "next", MaxPages: 1}, base+"/a"), "from.max_pages")
	assert.Contains(t, read(t, API{Records: "items"}, base+"/a"), "may be data")
	assert.Contains(t, read(t, API{Records: "data"}, base+"/a"), "more pages; set from.next")
	assert.Contains(t, read(t, API{Records: "data", Next: "nxet"}, base+"/a"), "correct from.next")
	assert.Equal(t, "1 ", read(t, API{Records: "data", Next: "none"}, base+"/a"))
}

func TestSignsOfMorePages(t *testing.T) {
	for _, sign := range []string{
		`"pageInfo": {"hasNextPage": true}`, `"done": false`, `"nextRecordsUrl": "/b"`, `"total": 6, "per_page": 1`,
		`"meta": {"total_pages": 3}`, `"count": 6, "offset": 0`,
	} {
		base := site(t, map[string]string{"/": `{"data": [{"id": 1}], ` + sign + "}"})
		assert.Contains(t, read(t, API{Records: "data"}, base), "from.paging", sign)
	}
	for _, header := range []string{"X-Next-Page", "X-Total-Count"} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header, "2")
			fmt.Fprint(w, `[{"id": 1}]`)
		})
		assert.Contains(t, read(t, API{}, base), header+" shows")
	}
	base := site(t, map[string]string{
		"/whole": `{"data": [{"id": 1, "total": 9}], "total": 1, "total_pages": 1, "has_more": false, "done": true, "next": null}`,
		"/a":     `{"data": [{"id": 1}], "next": "/b"}`, "/b": `{"data": [{"id": 2}], "next": null, "has_more": true}`,
		"/end": `{"data": [{"id": 1}], "pageInfo": {"endCursor": "c", "hasNextPage": false}}`, "/error": `{"data": [], "error": "busy"}`,
	})
	assert.Equal(t, "1 ", read(t, API{Records: "data"}, base+"/whole"))
	assert.Equal(t, "1 ", read(t, API{Records: "data", Next: "pageInfo.endCursor"}, base+"/end"))
	assert.Contains(t, read(t, API{Records: "data", Next: "next"}, base+"/a"), "its has_more shows")
	assert.Contains(t, read(t, API{Records: "data"}, base+"/error"), "busy")
}

func TestPagesThatAreCounted(t *testing.T) {
	base := site(t, map[string]string{
		"/a?page=0": `[{"id": 1}, {"id": 2}]`, "/a?page=1": `[{"id": 3}]`, "/a?page=2": `[]`, "/a": `[{"id": 1}]`,
		"/b": `{"d": [{"id": 1}, {"id": 2}], "total": 3}`, "/b?skip=2": `{"d": [{"id": 3}], "total": 3}`,
		"/c": `{"d": [{"id": 1}], "count": 1}`, "/c?offset=1": `{"d": [{"id": 2}], "count": 1}`, "/c?offset=2": `{"d": [], "count": 0}`,
	})
	assert.Equal(t, "1 2 3 ", read(t, API{Paging: "page"}, base+"/a?page=0"))
	assert.Contains(t, read(t, API{Paging: "page"}, base+"/a"), "page=1 or page=0")
	assert.Equal(t, "1 2 3 ", read(t, API{Records: "d", Paging: "offset", Cursor: "skip"}, base+"/b"))
	assert.Equal(t, "1 2 ", read(t, API{Records: "d", Paging: "offset"}, base+"/c"))
}

func TestAFailedPageIsTriedAgain(t *testing.T) {
	t.Parallel()
	var asked []time.Time
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch asked = append(asked, time.Now()); {
		case r.URL.Path == "/closed":
			w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusServiceUnavailable)
		case len(asked) == 1:
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		case len(asked) == 2:
			w.WriteHeader(http.StatusBadGateway)
		case len(asked) == 3:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `[{"id": 1}, `)
		default:
			fmt.Fprint(w, `[{"id": 1}, {"id": 2}]`)
		}
	})
	require.Equal(t, "1 2 ", read(t, API{}, base))
	require.GreaterOrEqual(t, asked[1].Sub(asked[0]), 2*time.Second)
	require.Contains(t, read(t, API{}, base+"/closed"), "past the limit of 15m")
}

func TestHeadersGoToNoOtherHost(t *testing.T) {
	seen := func(w http.ResponseWriter, r *http.Request, next string) {
		fmt.Fprintf(
			w,
			`{"data": [{"seen": "%s:%s%s%s"}], "next": %q}`,
			r.URL.Path,
			r.Header.Get("X-Key"),
			r.Header.Get("Authorization"),
			r.Referer(),
			next,
		)
	}
	var home string
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen(w, r, map[string]string{"/linked": home + "/moved"}[r.URL.Path])
	})
	home = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, other+"/redirected", http.StatusFound)
		} else {
			seen(w, r, other+"/linked")
		}
	})
	api := API{Records: "data", Next: "next", Header: http.Header{"X-Key": {"k "}}}
	require.Equal(t, "/first:kBasic dTpw /linked: /redirected: ", read(t, api, strings.Replace(home, "//", "//u:p@", 1)+"/first"))
}
