package lineage

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func exported(failure string) (Record, []Event) {
	evidence := &Evidence{
		Scripts: []Script{script("INSERT INTO b (x, y) SELECT x, sum(y) FROM a WHERE z > 0 GROUP BY x;\nCALL tidy()")},
		Checks:  []Check{{Dataset: table("a"), Name: "ids", Rule: "unique", Passed: true, Measured: "0"}},
	}
	evidence.Scripts[0].Rows, evidence.Scripts[0].Tables = map[int]int64{
		1: 5,
	}, map[string]Described{
		"b": {Dataset: table("b"), Columns: fields("x:int y:int")},
	}
	r, at := Trace(testJob, evidence, memoryOf(nil)), time.Date(2027, 3, 1, 2, 0, 0, 0, time.UTC)
	const id = "5f1d7a3c-9b2e-5c41-8d06-1e2f3a4b5c6d"
	return r, Export(r, Attempt{ID: id, RunID: id, Nominal: at, Started: at, Ended: at, SQL: []string{"SELECT 1"}, Error: failure})
}

func TestExportFitsTheSpecification(t *testing.T) {
	dir := testenv.Shared(t, "outside/openlineage")
	facets, err := filepath.Glob(filepath.Join(dir, "facets", "*.json"))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler() // which loads nothing from the network
	compiler.AssertFormat()
	for _, file := range append(facets, filepath.Join(dir, "OpenLineage.json")) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		require.NoError(t, err)
		require.NoError(t, compiler.AddResource(document.(map[string]any)["$id"].(string), document))
	}
	checked := map[string]bool{}
	var check func(key string, value any)
	check = func(key string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				check(key, item)
			}
		case map[string]any:
			// The samples have no schema for these two; the event's own covers them as facets.
			if address, ok := value["_schemaURL"].(string); ok && key != "outputStatistics" && key != "processing_engine" {
				require.NoError(t, compiler.MustCompile(address).Validate(value), key)
				checked[key] = true
			}
			for key, field := range value {
				check(key, field)
			}
		}
	}
	for _, failure := range []string{"", "it broke"} {
		_, events := exported(failure)
		for _, e := range events {
			data, err := json.Marshal(e)
			require.NoError(t, err)
			document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
			require.NoError(t, err)
			require.NoError(t, compiler.MustCompile("https://openlineage.io/spec/2-0-2/OpenLineage.json").Validate(document))
			check("", document)
		}
	}
	require.Len(t, checked, 8, checked)
}

func TestExportedEventsReadBack(t *testing.T) {
	r, events := exported("")
	data, err := json.Marshal(events)
	require.NoError(t, err)
	events, err = ParseEvents(data)
	require.NoError(t, err)
	back := events[1].After(events[0]).Record()
	require.ElementsMatch(t, derive.Each(r.Edges, func(e Edge) Edge {
		e.Job = Job{Project: "sales", Task: "daily.load"}
		return e
	}), back.Edges)
	require.Equal(t, []any{r.Uses, r.Checks, r.Gaps}, []any{back.Uses, back.Checks, back.Gaps})

	_, events = exported("it broke")
	require.Empty(t, events[1].Outputs)
}

func TestParseEventsRefuses(t *testing.T) {
	const at = `"eventTime": "2027-03-01T02:00:00"`
	for body, want := range map[string]string{
		"":                                   "no event",
		`{"job": `:                           "not OpenLineage's JSON",
		`{}`:                                 "eventTime must be",
		`{` + at + `}`:                       "needs a job",
		`{` + at + `, "job": {"name": "j"}}`: "needs a namespace",
		`{` + at + `, "job": {"namespace": "n", "name": "j"}, "run": {}}`:           "needs a runId",
		`{` + at + `, "job": {"namespace": "n", "name": "j"}, "eventType": "DONE"}`: "eventType",
		`{` + at + `, "job": {"namespace": "n", "name": "j\u0000"}}`:                "NUL",
	} {
		_, err := ParseEvents([]byte(body))
		require.ErrorContains(t, err, want, body)
	}
}
