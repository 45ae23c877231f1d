package tasks

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/workertest"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func newHTTPRig(t *testing.T) (*workertest.Rig, *http.ServeMux) {
	mux := http.NewServeMux()
	mux.HandleFunc("/echo/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode(map[string]string{
			"method": r.Method,
			"path":   r.URL.Path,
			"q":      r.URL.Query().Get("q"),
			"body":   string(body),
			"type":   r.Header.Get("Content-Type"),
			"key":    r.Header.Get("X-Key"),
		})
	})
	mux.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		code, _ := strconv.Atoi(r.PathValue("code"))
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(code)
		fmt.Fprint(w, "you asked for ", r.URL.RequestURI())
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r := newRig(t)
	r.Launch = workertest.TextValues("base", server.URL, "note", workertest.Hostile)
	return r, mux
}

func echoed(a *workertest.Attempt, key string) string {
	fields, _ := a.Succeeds().Outputs["json"].Map()
	return fields[key].String()
}

func TestHTTPValuesStayData(t *testing.T) {
	r, _ := newHTTPRig(t)
	a := r.Run(`http: {url: "${base}/echo/${note}?q=${note}", json: {note: "${note}", n: 1, code: "08"}}`).Succeeds(`{"status": 200}`)
	require.Equal(
		t,
		[]string{"POST", "/echo/" + workertest.Hostile, workertest.Hostile, "application/json"},
		[]string{echoed(a, "method"), echoed(a, "path"), echoed(a, "q"), echoed(a, "type")},
	)
	require.JSONEq(t, `{"note": `+workertest.Quoted(workertest.Hostile)+`, "n": 1, "code": "08"}`, echoed(a, "body"))

	a = r.Run(`http: {method: put, url: "${base}/echo/?x=1", query: {q: "${note}"}, form: {a: "b&c"}, headers: {X-Key: "${region}"}}`)
	require.Equal(
		t,
		[]string{"PUT", workertest.Hostile, "a=b%26c", "eu"},
		[]string{echoed(a, "method"), echoed(a, "q"), echoed(a, "body"), echoed(a, "key")},
	)
	require.Equal(t, "eu", echoed(r.Run(`http: {url: "${base}/echo/#top", query: {q: "${region}"}}`), "q"))
	require.Equal(t, "GET", echoed(r.Run(`http: ${base}/echo/`), "method"))
	r.Run(`http: {url: "${base}/echo/", headers: {X-Key: "${note}"}}`).Fails("line break")
	r.Run(`http: ${note}`).Fails("is not an address")
}

func TestHTTPExpectations(t *testing.T) {
	r, _ := newHTTPRig(t)
	r.Run(`http: ${base}/status/204`).Succeeds(`{"status": 204, "body": ""}`)
	r.Run(`http: ${base}/status/503`).Fails("503 Service Unavailable", "you asked for")
	r.Run(`http: {url: "${base}/status/404", expect: {status: 404, contains: asked}}`).Succeeds(`{"body": "you asked for /status/404"}`)
	r.Run(`http: {url: "${base}/status/200", expect: {contains: [asked, told]}}`).Fails(`lacks "told"`)
	r.Run(`http: {url: "${base}/status/200", expect: {not_contains: asked}}`).Fails(`holds "asked"`)
}

func TestHTTPRedirects(t *testing.T) {
	r, _ := newHTTPRig(t)
	const key = `, headers: {X-Key: k}}`
	require.Equal(t, "k", echoed(r.Run(`http: {url: "${base}/status/302?to=/echo/"`+key), "key"))
	elsewhere := strings.Replace(r.Launch["base"].String(), "127.0.0.1", "localhost", 1)
	require.Empty(t, echoed(r.Run(`http: {url: "${base}/status/302?to=`+elsewhere+`/echo/"`+key), "key"))
	r.Run(`http: {url: "${base}/status/302?to=/echo/", expect: 302}`).Succeeds(`{"status": 302}`)
	r.Run(`http: {url: "${base}/status/301?to=/echo/", body: x}`).Fails("has moved")
	require.Equal(t, "x", echoed(r.Run(`http: {url: "${base}/status/308?to=/echo/", body: x}`), "body"))
}

func TestHTTPBodies(t *testing.T) {
	r, mux := newHTTPRig(t)
	large := strings.Repeat("x", 3<<20) + "the end"
	for path, response := range map[string][2]string{
		"/large": {"text/plain", large}, "/gbk": {"text/plain; charset=GBK", "\xca\xfd\xbe\xdd"}, "/bom": {"application/json", "\uFEFF[1]"},
		"/binary": {"application/gzip", "\x1f\x8b\xff"}, "/both": {"application/json", `["` + large[:200<<10] + `"]`},
	} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", response[0])
			fmt.Fprint(w, response[1])
		})
	}
	require.NotContains(
		t,
		r.Run(`http: {url: "${base}/large", save: in/large.txt, expect: {contains: xthe end}}`).Succeeds().Outputs.Shown(),
		"body",
	)
	require.True(t, large == r.Read("in/large.txt"))
	r.Run(`http: ${base}/gbk`).Succeeds(`{"body": "数据"}`)
	r.Run(`http: ${base}/bom`).Succeeds(`{"json": [1]}`)
	require.NotContains(t, r.Run(`http: {url: "${base}/binary", save: b.gz}`).Succeeds().Outputs.Shown(), "body")
	require.Equal(t, "\x1f\x8b\xff", r.Read("b.gz"))
	require.Contains(t, r.Run(`http: ${base}/both`).Succeeds().Outputs.Shown(), "json")
}

func TestHTTPKeepsSecrets(t *testing.T) {
	r, _ := newHTTPRig(t)
	base := r.Launch["base"].String()
	r.Secrets = map[string]string{
		"ok":     base + "/echo/marker-0123",
		"broken": base + "/status/500?token=marker-0123",
		"closed": "http://" + closedPort(t) + "/marker-0123",
		"odd":    "mar/ker 0&1",
	}
	r.Run(`http: ${secret:ok}`).Succeeds().Hides("marker")
	r.Run(`http: ${secret:broken}`).Fails("500").Hides("marker")
	refused := r.Run(`http: ${secret:closed}`).Fails("refused").Hides("marker")
	require.NotContains(t, refused.Error+refused.Logged()+refused.Rendered.Text, "127.0.0.1") // the parameter base has that host too
	r.Run(`http: {url: "${base}/echo/?q=${secret:odd}", form: {k: "${secret:odd}"}}`).Succeeds().Hides("ker")
	r.Run(`http: ` + strings.Replace(base, "//", "//me:inline-pw@", 1) + `/status/401`).Fails("401").Hides("inline-pw")
	r.Run("secret_outputs: [json]\nhttp: ${base}/echo/issued-token").Succeeds(`{"json": "***"}`).Hides("issued-token")
}

func TestHTTPIsRepeatedOnlyIfSafe(t *testing.T) {
	r, mux := newHTTPRig(t)
	var calls atomic.Int32
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, request *http.Request) {
		if calls.Add(1) <= 2 {
			<-request.Context().Done()
		}
	})
	get, post := r.Start(`http: ${base}/hang`), r.Start(`http: {url: "${base}/hang", method: POST}`)
	get.Until("both arrived", func() bool { return calls.Load() == 2 })
	r.RestartWorker()
	get.Wait().Succeeds()
	post.Wait().Fails("its effect is unknown")
	require.EqualValues(t, 3, calls.Load())
}

func TestHTTPRedirectThatDropsTheRequestFails(t *testing.T) {
	r, _ := newHTTPRig(t)
	for _, request := range []string{"body: x", "method: DELETE", "method: GET, body: x"} {
		r.Run(`http: {url: "${base}/status/302?to=/echo/", `+request+`}`).Fails("302 Found", "as a GET")
	}
	a := r.Run(`http: {url: "${base}/status/303?to=/status/307%3Fto=/echo/", body: x}`)
	require.Equal(t, "GET", echoed(a, "method"))
	require.Contains(t, a.Logged(), "303 See Other, to "+r.Launch["base"].String()+"/status/307\n")
	require.Contains(t, a.Logged(), "307 Temporary Redirect, to "+r.Launch["base"].String()+"/echo/\n")

	r.Secrets["hook"] = r.Launch["base"].String() + "/status/302?to=/marker-0123"
	r.Run(`http: {url: "${secret:hook}", body: x}`).Fails("302").Hides("marker")
}

func TestHTTPSendsAValidAddress(t *testing.T) {
	r, _ := newHTTPRig(t)
	r.Launch["part"] = pipeline.TextValue("a/b")
	for typed, want := range map[string]string{
		`/数/${part}?q=é "x"&f[0]={a|b}#top`: "/%E6%95%B0/a%2Fb?q=%C3%A9%20%22x%22&f%5B0%5D=%7Ba%7Cb%7D",
		`/100%?p=5%&done=%2f`:               "/100%25?p=5%25&done=%2f",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
		r.Run("http: " + workertest.Quoted(server.URL+typed)).Succeeds(`{"body": ` + workertest.Quoted(want) + `}`)
		server.Close()
	}
}

func TestHTTPDecompresses(t *testing.T) {
	r, mux := newHTTPRig(t)
	const text = `{"state": "FAILED FAILED FAILED FAILED"}`
	for name, compressor := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":        func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate":     func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"deflate/raw": func(w io.Writer) io.WriteCloser { raw, _ := flate.NewWriter(w, 9); return raw },
		"br":          func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) },
		"zstd":        func(w io.Writer) io.WriteCloser { packer, _ := zstd.NewWriter(w); return packer },
		"compress":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	} {
		mux.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", strings.TrimSuffix(name, "/raw"))
			packed := compressor(w)
			fmt.Fprint(packed, text)
			_ = packed.Close()
		})
		task := `http: {url: "${base}/` + name + `", headers: {Accept-Encoding: "*"}, `
		if name == "compress" {
			r.Run(task + "}").Fails(`Content-Encoding is "compress"`)
			continue
		}
		r.Run(task + "expect: {not_contains: FAILED}}").Fails(`holds "FAILED"`)
		r.Run(task + "save: out.json}").Succeeds(`{"json": ` + text + `}`)
		require.Equal(t, text, r.Read("out.json"))
		r.Run(task + "method: HEAD}").Succeeds()
	}
	r.Run(`http: {url: "${base}/gzip", headers: {Accept-Encoding: gzip}, save: out.gz}`).Succeeds(`{"json": ` + text + `}`)
	require.True(t, strings.HasPrefix(r.Read("out.gz"), "\x1f\x8b"))
}
