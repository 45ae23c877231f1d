package pipeline

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// validator returns what an editor makes of a YAML file, given a schema.
func validator(t *testing.T, schema []byte) func(text []byte) error {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", parsed))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return func(text []byte) error {
		root, problems := document.Parse("file.yaml", text, MaxFileBytes)
		require.Empty(t, problems)
		var instance any
		require.NoError(t, json.Unmarshal([]byte(new(decoder).value(root, false).json()), &instance))
		return compiled.Validate(instance)
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	files, check := archive(fullProject), validator(t, Schema(testKinds))
	assert.NoError(t, check(bytes.ReplaceAll(files["daily/report.pipeline.yaml"].Data, []byte("post"), []byte("POST"))))
	assert.NoError(t, check(files["child.pipeline.json"].Data))
	assert.NoError(t, check([]byte("sql_tasks: sql")))
	assert.NoError(t, check([]byte("sql_tasks: sql\ntasks: [{name: a, retries: 1}, {name: b, sql: {collect: true}}]")))
	for _, task := range []string{
		"{name: a}", "{noop: {}}", "{name: a, noop: {}, shell: x}", "{name: a, shell: x, retrys: 1}", "{name: a, shell: x, retries: -1}",
		"{name: a, shell: x, timeout: 30}", "{name: a, shell: x, priority: urgent}", "{name: a, http: {method: GET}}",
	} {
		text := "tasks: [" + task + "]"
		_, diagnostics := load(text, LoadOptions{})
		assert.True(t, diagnostics.HasErrors(), task)
		assert.Error(t, check([]byte(text)), task)
	}

	check = validator(t, ProjectSchema(testKinds))
	assert.NoError(t, check(files["project.yaml"].Data))
	assert.Error(t, check([]byte("profiles: {test: {pools: {a: 0}}}")))
}
