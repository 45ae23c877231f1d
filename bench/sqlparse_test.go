package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// BenchmarkLineageTPCDS traces the columns of all 99 queries in each
// operation. With -cpu 1 on an idle machine, its time is CPU time.
func BenchmarkLineageTPCDS(b *testing.B) {
	dir := testenv.Shared(b, "outside/tpcds")
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		require.NoError(b, err)
		return data
	}
	var schema map[string][]string
	require.NoError(b, json.Unmarshal(read(filepath.Join(dir, "schema.json")), &schema))
	var queries []string
	for n := range 99 {
		queries = append(queries, string(read(filepath.Join(dir, fmt.Sprintf("query%02d.sql", n+1)))))
	}
	b.ReportAllocs()
	for b.Loop() {
		catalog := sqlparse.CatalogOf(schema)
		for _, query := range queries {
			if report := sqlparse.Analyze(query, sqlparse.SparkSQL, catalog).Report(""); len(report.Unparsed) > 0 {
				b.Fatal(report.Unparsed)
			}
		}
	}
}

// BenchmarkLineageInserts shows linear time: the rate is the same at each size.
func BenchmarkLineageInserts(b *testing.B) {
	const row = "(1, 'it''s; a note', 2.5, NULL, '2027-03-01')"
	for _, shape := range []struct{ name, start, repeated string }{
		{"statements", "", "INSERT INTO orders (id, note, amount, shop, day) VALUES " + row + ";\n"},
		{"rows", "INSERT INTO orders VALUES " + row, "," + row},
	} {
		for _, megabytes := range []int{1, 10} {
			script := shape.start + strings.Repeat(shape.repeated, megabytes*1e6/len(shape.repeated))
			b.Run(fmt.Sprintf("%s/%dMB", shape.name, megabytes), func(b *testing.B) {
				b.SetBytes(int64(len(script)))
				for b.Loop() {
					require.Empty(b, sqlparse.Analyze(script, sqlparse.MySQL, nil).Unparsed)
				}
			})
		}
	}
}

// BenchmarkLineageTooDeep times the refusal of a million open parentheses.
func BenchmarkLineageTooDeep(b *testing.B) {
	script := "SELECT " + strings.Repeat("(", 1e6)
	for b.Loop() {
		require.Len(b, sqlparse.Analyze(script, sqlparse.ANSI, nil).Unparsed, 1)
	}
}
