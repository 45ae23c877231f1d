package lex

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var allDialects = []Dialect{ANSI, MySQL, Postgres, SQLite, Hive, SparkSQL, Trino, ClickHouse, DuckDB, SQLServer, Oracle}

var tokenCases = []struct {
	dialect Dialect
	src     string
	want    []string
}{
	{MySQL, `'a\'b' "c" 5--1 # d`, []string{`'a\'b'`, `"c"`, "5", "-", "-", "1", "# d"}},
	{Postgres, `'a\' E'\'' $x$ $$ $x$ a::b $1`, []string{`'a\'`, `E'\''`, "$x$ $$ $x$", "a", "::", "b", "$1"}},
	{Postgres, "/* a /* b */ c */ d", []string{"/* a /* b */ c */", "d"}},
	{Hive, "7d_total 10L 1.5e3 t.1a", []string{"7d_total", "10L", "1.5e3", "t", ".", "1a"}},
	{Hive, "orders_${day} ${a|default=${b}} $[yyyyMMdd-1]", []string{"orders_${day}", "${a|default=${b}}", "$[yyyyMMdd-1]"}},
	{SparkSQL, `r'\' |> 订单`, []string{`r'\'`, "|>", "订单"}},
	{SQLServer, "[a]]b] #t @v", []string{"[a]]b]", "#t", "@v"}},
	{Postgres, "1..10 a<=>b", []string{"1.", ".10", "a", "<", "=", ">", "b"}},
	{Oracle, "q'[it's]' x", []string{"q'[it's]'", "x"}},
	{ANSI, "\ufeffa\u00a0b {{ ref('c') }}", []string{"a", "b", "{{ ref('c') }}"}},
}

func TestTokens(t *testing.T) {
	for _, c := range tokenCases {
		var got []string
		l := New(c.src, c.dialect, Lenient)
		for token := l.Next(); token.Kind != EOF; token = l.Next() {
			got = append(got, c.src[token.Start:token.End])
		}
		assert.Equal(t, c.want, got)
	}
}

// FuzzLexer checks that tokens are in order, never empty, and reach the end.
func FuzzLexer(f *testing.F) {
	for _, c := range tokenCases {
		f.Add(c.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		for _, d := range allDialects {
			for _, mode := range []Mode{Exact, Lenient} {
				l, end := New(src, d, mode), 0
				token := l.Next()
				for ; token.Kind != EOF; end, token = token.End, l.Next() {
					if token.Start < end || token.End <= token.Start || token.End > len(src) {
						t.Fatalf("%s: token %+v after offset %d", d, token, end)
					}
					if text := src[token.Start:token.End]; len(Unquote(text)) > len(text) {
						t.Fatalf("%s: %q grew when unquoted", d, text)
					}
				}
				if token.Start != len(src) {
					t.Fatalf("%s: stopped at offset %d", d, token.Start)
				}
			}
		}
	})
}
