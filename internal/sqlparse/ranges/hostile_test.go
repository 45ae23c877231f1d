package ranges

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse"
)

// TestMangledScripts splices the cases' words together, in any dialect. No text may make a job panic.
func TestMangledScripts(t *testing.T) {
	var scripts [][]string
	word := regexp.MustCompile(`'[^']*'|\w+|::|\$\$|\S`)
	eachCase(t, func(_ string, _ sqlparse.Dialect, script, _ string) {
		scripts = append(scripts, word.FindAllString(script, -1))
	})
	random := rand.New(rand.NewPCG(*firstSeed, 2))
	for range 50 * *trials {
		words := slices.Clone(scripts[random.IntN(len(scripts))])
		for range 1 + random.IntN(2) {
			other := scripts[random.IntN(len(scripts))]
			at, from := random.IntN(len(words)+1), random.IntN(len(other))
			words = slices.Replace(words, at, min(at+random.IntN(3), len(words)), other[from:min(from+random.IntN(5), len(other))]...)
		}
		script, dialect := strings.Join(words, " "), sqlparse.Dialects()[random.IntN(len(sqlparse.Dialects()))]
		var j Job
		require.NotPanics(t, func() { j.Follow(script, dialect, warehouse) }, "%s: %s", dialect, script)
		for _, w := range j.Writes() {
			require.True(t, w.Kind == Replace || w.Slice == "" && !w.Empties, "%s: %s", dialect, script)
		}
	}
}

func TestDoublingScansEndAsWholeTables(t *testing.T) {
	script := "WITH c0 AS (SELECT * FROM a WHERE day = '2027-03-10')"
	for i := range 40 {
		script += fmt.Sprintf(", c%d AS (SELECT * FROM c%d UNION ALL SELECT * FROM c%[2]d)", i+1, i)
	}
	var j Job
	j.Follow(script+" INSERT INTO t SELECT * FROM c40", sqlparse.Postgres, warehouse)
	require.Equal(t, "a joined; append t", sketch(&j))
}

func BenchmarkManyStatements(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		var script strings.Builder
		for i := range n {
			fmt.Fprintf(
				&script,
				"DELETE FROM t WHERE k = %d; INSERT INTO t SELECT * FROM stg; INSERT INTO stg SELECT * FROM a WHERE day = '%s';\n",
				i,
				dates.Point(2*i*day).Date(),
			)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				var j Job
				j.Follow(script.String(), sqlparse.Postgres, warehouse)
				sketch(&j)
			}
		})
	}
}
