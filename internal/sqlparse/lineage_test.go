package sqlparse_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// testCatalog knows two tables. The columns of all others are unknown.
var testCatalog = sqlparse.CatalogOf(map[string][]string{
	"emp":  {"id", "name", "dept_id", "pay"},
	"dept": {"dept_id", "title"},
})

type lineageCase struct {
	name      string
	dialect   sqlparse.Dialect
	sql, want string
}

// lineageCases reads testdata/DIALECT.txt. There each script is followed by a
// line "=> inputs > outputs | target=source+source ... | gaps".
func lineageCases(t testing.TB) (cases []lineageCase) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		dialect, err := sqlparse.ParseDialect(strings.TrimSuffix(filepath.Base(file), ".txt"))
		require.NoError(t, err)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		sql := ""
		for i, line := range strings.Split(string(text), "\n") {
			if want, ok := strings.CutPrefix(line, "=>"); ok {
				cases = append(cases, lineageCase{fmt.Sprintf("%s:%d", filepath.Base(file), i+1), dialect, sql, want})
				sql = ""
			} else {
				sql += line + "\n"
			}
		}
	}
	return cases
}

func summary(r sqlparse.Report) string {
	sources := map[string][]string{}
	for _, edge := range r.Columns {
		sources[edge[1]] = append(sources[edge[1]], edge[0])
	}
	words := slices.Concat(r.Inputs, []string{">"}, r.Outputs)
	if len(sources) > 0 {
		words = append(words, "|")
	}
	for _, target := range slices.Sorted(maps.Keys(sources)) {
		words = append(words, target+"="+strings.Join(sources[target], "+"))
	}
	for range r.Unparsed {
		words = append(words, "| unparsed")
	}
	for range r.Opaque {
		words = append(words, "| opaque")
	}
	return strings.Join(words, " ")
}

func TestLineage(t *testing.T) {
	for _, c := range lineageCases(t) {
		t.Run(c.name, func(t *testing.T) {
			report := sqlparse.Analyze(c.sql, c.dialect, testCatalog).Report("")
			assert.Equal(t, strings.TrimSpace(c.want), summary(report), "%s%v", c.sql, report.Unparsed)
		})
	}
}
