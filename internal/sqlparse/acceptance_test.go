package sqlparse_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/sqlparse"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func TestWarehouseScripts(t *testing.T) {
	checkSamples(t, "acceptance/warehouse.jsonl", nil)
}

func TestDialects(t *testing.T) {
	checkSamples(t, "acceptance/dialects.jsonl", nil)
}

func TestTPCDS(t *testing.T) {
	var schema map[string][]string
	require.NoError(t, json.Unmarshal(readShared(t, "outside/tpcds/schema.json"), &schema))
	checkSamples(t, "outside/tpcds/expected.jsonl", sqlparse.CatalogOf(schema))
}

func readShared(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, path))
	require.NoError(t, err)
	return data
}

// checkSamples compares reports with a file of answers, in which null means any.
func checkSamples(t *testing.T, path string, catalog sqlparse.Catalog) {
	for line := range bytes.Lines(readShared(t, path)) {
		var want struct {
			ID, SQL, Gap    string
			Dialect         string
			Inputs, Outputs []string
			Columns         [][2]string
		}
		require.NoError(t, json.Unmarshal(line, &want))
		t.Run(want.ID, func(t *testing.T) {
			dialect, err := sqlparse.ParseDialect(want.Dialect)
			require.NoError(t, err)
			broken := sqlparse.Conventions{Rules: []sqlparse.Rule{sqlparse.RuleBrokenSQL}}
			assert.Empty(t, broken.Check(want.SQL, dialect), "a false alarm")
			assert.Empty(t, sqlparse.UnknownColumns(want.SQL, dialect, catalog), "a false alarm")
			got := sqlparse.Analyze(want.SQL, dialect, catalog).Report("")
			if admitted := len(got.Unparsed)+len(got.Opaque) > 0; want.Gap == "must" || want.Gap == "may" && admitted {
				assert.True(t, admitted, "a gap is admitted")
				return
			}
			assert.Empty(t, got.Unparsed)
			if want.Inputs != nil {
				assert.ElementsMatch(t, want.Inputs, got.Inputs)
			}
			if want.Outputs != nil {
				assert.ElementsMatch(t, want.Outputs, got.Outputs)
			}
			if want.Columns != nil {
				assert.ElementsMatch(t, want.Columns, got.Columns)
			}
		})
	}
}
