package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func TestAMappingFillsPlaceholders(t *testing.T) {
	tool, source := fixture(t, "dolphin_logic")
	o := options
	o.Mapping = []byte(`
params: {root: /data, x: 08}
datasources: {1: {name: dw, url: "postgres://etl:${secret:pw}@db/dw"}}
environments: {55: {setup: source /opt/env}}
task_groups: {4: {name: warehouse, slots: 6}}
alert_groups: {3: {email: [data@example.com]}}
resources: {7: lib/more.sh}
workflows: {800: finance/rates, 900: finance/close}
tasks: {901: publish}
`)
	result, err := Import(tool, source, o)
	require.NoError(t, err)
	project := load(t, result)
	assert.Equal(t, []string{"copy", "nightly_load"}, result.Pipelines)
	assert.Equal(t, map[string]pipeline.Connection{"dw": {URL: "postgres://etl:${secret:pw}@db/dw"}}, project.Settings.Connections)
	assert.Equal(t, map[string]int{"warehouse": 6}, project.Settings.Pools)
	assert.Equal(t, "08", project.Settings.Params["x"].String())
	for _, text := range []string{"${root|raw}", "pipeline: finance/rates", "{pipeline: finance/close, task: publish,", "upload: lib/more.sh"} {
		assert.Contains(t, string(result.Files["nightly_load.pipeline.yaml"].Data), text)
	}
	assert.NotContains(t, string(result.Files[ReportFile].Data), "fill in datasources")

	for mapping, want := range map[string]string{"datasource: {}": "datasource", "task_groups: {4: {slots: many}}": "whole number", "a: [": "invalid YAML"} {
		o.Mapping = []byte(mapping)
		_, err = Import(tool, source, o)
		assert.ErrorContains(t, err, want)
	}
}

func TestImportingAgain(t *testing.T) {
	dir := t.TempDir()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(data)
	}
	edit := func(name, old, replacement string) {
		require.Contains(t, read(name), old)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(read(name), old, replacement, 1)), 0o644))
	}
	again := func(workflows ...string) *pipeline.Project {
		o := options
		o.Existing = os.DirFS(dir)
		result, err := Import(DolphinScheduler, archive(export(workflows...)), o)
		require.NoError(t, err)
		require.Empty(t, result.notesOf(draft.Untranslated))
		require.NoError(t, result.Save(dir))
		project, diagnostics := pipeline.Load(os.DirFS(dir), pipeline.LoadOptions{Kinds: o.Kinds})
		require.Empty(t, diagnostics)
		return project
	}
	query := func(code int, datasource string) taskJSON {
		return node(code, "q"+datasource, "SQL", `"type": "MYSQL", "sql": "select 1", "datasource": `+datasource)
	}
	first := workflow(1, "first", "", query(1, "1"), query(2, "2"))
	again(first)
	edit("project.yaml", `"${secret:mysql_1_url}"}`, `"mysql://edited/db"} # mine`)
	edit(MappingFile, `mysql_2, url: ""`, `mysql_2, url: "mysql://mapped/db"`)
	require.NoError(t, os.Rename(filepath.Join(dir, "first.pipeline.yaml"), filepath.Join(dir, "moved.pipeline.yaml")))

	again(first)
	project := again(workflow(2, "second", "", query(1, "3"), node(2, "call", "SUB_PROCESS", `"processDefinitionCode": 1`)))
	assert.Len(t, project.Pipelines, 2)
	assert.Equal(t, "first", project.Pipeline("second").Task("call").Call.Name)
	assert.Equal(t, map[string]pipeline.Connection{
		"mysql_1": {URL: "mysql://edited/db"}, "mysql_2": {URL: "mysql://mapped/db"}, "mysql_3": {URL: "${secret:mysql_3_url}"},
	}, project.Settings.Connections)
	assert.Contains(t, read("project.yaml"), "# mine")
	assert.NoFileExists(t, filepath.Join(dir, "moved.pipeline.yaml"))
}
