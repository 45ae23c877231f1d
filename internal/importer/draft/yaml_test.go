package draft

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

var pieces = []string{
	"a",
	"é",
	"😀",
	" ",
	"\t",
	"\n",
	"\n",
	"\r",
	"\x00",
	"\u0085",
	"\u00a0",
	"\u2028",
	"\ufeff",
	":",
	"#",
	"-",
	"---",
	"?",
	",",
	"[",
	"]",
	"{",
	"}",
	`"`,
	"'",
	`\`,
	"|",
	">",
	"&",
	"*",
	"!",
	"%",
	"@",
	"`",
	"~",
	"null",
	"<<",
	"=",
	"${x}",
}

func randomText(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(5) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func randomNode(r *rand.Rand, depth int) Node {
	switch choice := r.IntN(8); {
	case choice == 0 && 0 < depth && depth < 4:
		list := List{}
		for range r.IntN(4) {
			list = append(list, randomNode(r, depth+1))
		}
		return list
	case choice == 1 && depth < 4, depth == 0:
		m := Fields("first", "x")
		for range r.IntN(4) {
			m.Set(randomText(r), randomNode(r, depth+1))
		}
		return m
	case choice == 2:
		return Null{}
	default:
		return Text(randomText(r))
	}
}

func readBack(n *document.Node) Node {
	switch n.Kind {
	case document.List:
		list := List{}
		for _, item := range n.Items {
			list = append(list, readBack(item))
		}
		return list
	case document.Map:
		m := &Map{}
		for _, entry := range n.Entries {
			m.Set(entry.Key.Text, readBack(entry.Value))
		}
		return m
	case document.Null:
		return Null{}
	default:
		return Text(n.Text)
	}
}

func TestYAMLReadsBackAsItWas(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		want := randomNode(r, 0).(*Map)
		var w writer
		w.entries(want, "", "")
		w.comment(randomText(r), "")
		root, problems := document.Parse("file.yaml", []byte(w.String()), 1<<20)
		require.Empty(t, problems, "%q", w.String())
		require.Equal(t, want, readBack(root), "%q", w.String())
	}
}
