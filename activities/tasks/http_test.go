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

	"github.com/tideway-dev/tideway/internal/pipeline"
)

func newHTTPRig(t *testing.T) (*rig, *http.ServeMux) {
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
	r.launch = given("base", server.URL, "note", hostile)
	return r, mux
}

func echoed(a *trial, key string) string {
	fields, _ := a.succeeds().Outputs["json"].Map()
	return fields[key].String()
}

func TestHTTPValuesStayData(t *testing.T) {
	r, _ := newHTTPRig(t)
	a := r.run(`http: {url: "${base}/echo/${note}?q=${note}", json: {note: "${note}", n: 1, code: "08"}}`).succeeds(`{"status": 200}`)
	require.Equal(
		t,
		[]string{"POST", "/echo/" + hostile, hostile, "application/json"},
		[]string{echoed(a, "method"), echoed(a, "path"), echoed(a, "q"), echoed(a, "type")},
	)
	require.JSONEq(t, `{"note": `+quoted(hostile)+`, "n": 1, "code": "08"}`, echoed(a, "body"))

	a = r.run(`http: {method: put, url: "${base}/echo/?x=1", query: {q: "${note}"}, form: {a: "b&c"}, headers: {X-Key: "${region}"}}`)
	require.Equal(
		t,
		[]string{"PUT", hostile, "a=b%26c", "eu"},
		[]string{echoed(a, "method"), echoed(a, "q"), echoed(a, "body"), echoed(a, "key")},
	)
	require.Equal(t, "eu", echoed(r.run(`http: {url: "${base}/echo/#top", query: {q: "${region}"}}`), "q"))
	require.Equal(t, "GET", echoed(r.run(`http: ${base}/echo/`), "method"))
	r.run(`http: {url: "${base}/echo/", headers: {X-Key: "${note}"}}`).fails("line break")
	r.run(`http: ${note}`).fails("is not an address")
}

func TestHTTPExpectations(t *testing.T) {
	r, _ := newHTTPRig(t)
	r.run(`http: ${base}/status/204`).succeeds(`{"status": 204, "body": ""}`)
	r.run(`http: ${base}/status/503`).fails("503 Service Unavailable", "you asked for")
	r.run(`http: {url: "${base}/status/404", expect: {status: 404, contains: asked}}`).succeeds(`{"body": "you asked for /status/404"}`)
	r.run(`http: {url: "${base}/status/200", expect: {contains: [asked, told]}}`).fails(`lacks "told"`)
	r.run(`http: {url: "${base}/status/200", expect: {not_contains: asked}}`).fails(`holds "asked"`)
}

func TestHTTPRedirects(t *testing.T) {
	r, _ := newHTTPRig(t)
	const key = `, headers: {X-Key: k}}`
	require.Equal(t, "k", echoed(r.run(`http: {url: "${base}/status/302?to=/echo/"`+key), "key"))
	elsewhere := strings.Replace(r.launch["base"].String(), "127.0.0.1", "localhost", 1)
	require.Empty(t, echoed(r.run(`http: {url: "${base}/status/302?to=`+elsewhere+`/echo/"`+key), "key"))
	r.run(`http: {url: "${base}/status/302?to=/echo/", expect: 302}`).succeeds(`{"status": 302}`)
	r.run(`http: {url: "${base}/status/301?to=/echo/", body: x}`).fails("has moved")
	require.Equal(t, "x", echoed(r.run(`http: {url: "${base}/status/308?to=/echo/", body: x}`), "body"))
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
		r.run(`http: {url: "${base}/large", save: in/large.txt, expect: {contains: xthe end}}`).succeeds().Outputs.Shown(),
		"body",
	)
	require.True(t, large == r.read("in/large.txt"))
	r.run(`http: ${base}/gbk`).succeeds(`{"body": "数据"}`)
	r.run(`http: ${base}/bom`).succeeds(`{"json": [1]}`)
	require.NotContains(t, r.run(`http: {url: "${base}/binary", save: b.gz}`).succeeds().Outputs.Shown(), "body")
	require.Equal(t, "\x1f\x8b\xff", r.read("b.gz"))
	require.Contains(t, r.run(`http: ${base}/both`).succeeds().Outputs.Shown(), "json")
}

func TestHTTPKeepsSecrets(t *testing.T) {
	r, _ := newHTTPRig(t)
	base := r.launch["base"].String()
	r.secrets = map[string]string{
		"ok":     base + "/echo/marker-0123",
		"broken": base + "/status/500?token=marker-0123",
		"closed": "http://" + closedPort(t) + "/marker-0123",
		"odd":    "mar/ker 0&1",
	}
	r.run(`http: ${secret:ok}`).succeeds().hides("marker")
	r.run(`http: ${secret:broken}`).fails("500").hides("marker")
	r.run(`http: ${secret:closed}`).fails("refused").hides("marker").hides("127.0.0.1")
	r.run(`http: {url: "${base}/echo/?q=${secret:odd}", form: {k: "${secret:odd}"}}`).succeeds().hides("ker")
	r.run(`http: ` + strings.Replace(base, "//", "//me:inline-pw@", 1) + `/status/401`).fails("401").hides("inline-pw")
	r.run("secret_outputs: [json]\nhttp: ${base}/echo/issued-token").succeeds(`{"json": "***"}`).hides("issued-token")
}

func TestHTTPIsRepeatedOnlyIfSafe(t *testing.T) {
	r, mux := newHTTPRig(t)
	var calls atomic.Int32
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, request *http.Request) {
		if calls.Add(1) <= 2 {
			<-request.Context().Done()
		}
	})
	get, post := r.start(`http: ${base}/hang`), r.start(`http: {url: "${base}/hang", method: POST}`)
	get.until("both arrived", func() bool { return calls.Load() == 2 })
	r.restartWorker()
	get.wait().succeeds()
	post.wait().fails("its effect is unknown")
	require.EqualValues(t, 3, calls.Load())
}

func TestHTTPRedirectThatDropsTheRequestFails(t *testing.T) {
	r, _ := newHTTPRig(t)
	for _, request := range []string{"body: x", "method: DELETE", "method: GET, body: x"} {
		r.run(`http: {url: "${base}/status/302?to=/echo/", `+request+`}`).fails("302 Found", "as a GET")
	}
	a := r.run(`http: {url: "${base}/status/303?to=/status/307%3Fto=/echo/", body: x}`)
	require.Equal(t, "GET", echoed(a, "method"))
	require.Contains(t, a.logged(), "303 See Other, to "+r.launch["base"].String()+"/status/307\n")
	require.Contains(t, a.logged(), "307 Temporary Redirect, to "+r.launch["base"].String()+"/echo/\n")

	r.secrets["hook"] = r.launch["base"].String() + "/status/302?to=/marker-0123"
	r.run(`http: {url: "${secret:hook}", body: x}`).fails("302").hides("marker")
}

func TestHTTPSendsAValidAddress(t *testing.T) {
	r, _ := newHTTPRig(t)
	r.launch["part"] = pipeline.TextValue("a/b")
	for typed, want := range map[string]string{
		`/数/${part}?q=é "x"&f[0]={a|b}#top`: "/%E6%95%B0/a%2Fb?q=%C3%A9%20%22x%22&f%5B0%5D=%7Ba%7Cb%7D",
		`/100%?p=5%&done=%2f`:               "/100%25?p=5%25&done=%2f",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
		r.run("http: " + quoted(server.URL+typed)).succeeds(`{"body": ` + quoted(want) + `}`)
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
			r.run(task + "}").fails(`Content-Encoding is "compress"`)
			continue
		}
		r.run(task + "expect: {not_contains: FAILED}}").fails(`holds "FAILED"`)
		r.run(task + "save: out.json}").succeeds(`{"json": ` + text + `}`)
		require.Equal(t, text, r.read("out.json"))
		r.run(task + "method: HEAD}").succeeds()
	}
	r.run(`http: {url: "${base}/gzip", headers: {Accept-Encoding: gzip}, save: out.gz}`).succeeds(`{"json": ` + text + `}`)
	require.True(t, strings.HasPrefix(r.read("out.gz"), "\x1f\x8b"))
}
