package dbt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/lineage"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

const manifest = `{"metadata": {"adapter_type": "postgres"},
"nodes": {
 "eph": {"resource_type": "model", "raw_code": "select 'ephemeral text'", "config": {"materialized": "ephemeral"}},
 "by_eph": {"resource_type": "model", "relation_name": "by_eph", "depends_on": {"nodes": ["eph"]}, "config": {"materialized": "table"}},
 "checked": {"resource_type": "test", "depends_on": {"nodes": ["by_eph"]}},
 "below": {"resource_type": "model", "relation_name": "below", "depends_on": {"nodes": ["by_eph"]}, "config": {"materialized": "table"}},
 "by_macro": {"resource_type": "model", "raw_code": "{{ outer() }}", "depends_on": {"macros": []}},
 "by_var": {"resource_type": "model", "raw_code": "{{ var('rate') }}"},
 "by_env": {"resource_type": "model", "raw_code": "{{ env_var('REGION') }}"},
 "by_source": {"unique_id": "by_source", "resource_type": "model", "relation_name": "by_source", "depends_on": {"nodes": ["source"]},
   "config": {"materialized": "table"}, "compiled_code": "select 1 + 2 as n from other"},
 "large": {"resource_type": "seed", "original_file_path": "large.csv", "checksum": {"name": "path"}},
 "history": {"unique_id": "history", "resource_type": "snapshot", "relation_name": "history", "config": {"materialized": "snapshot"},
   "compiled_code": "select n from other"}},
"sources": {"source": {"unique_id": "source", "resource_type": "source", "relation_name": "raw_one"}},
"macros": {
 "outer": {"name": "outer", "package_name": "shop", "macro_sql": "{{ adapter.dispatch('inner')() }}"},
 "inner": {"name": "postgres__inner", "package_name": "shop", "macro_sql": "inner text"},
 "unused": {"name": "unused", "package_name": "shop", "macro_sql": "unused text"},
 "builtin": {"name": "create_table_as", "package_name": "dbt"},
 "override": {"name": "postgres__create_table_as", "package_name": "shop", "macro_sql": "override text"}},
"child_map": {"eph": ["by_eph"], "by_eph": ["checked", "below"]}}`

// read gives a project in which one text has been replaced by another.
func read(t *testing.T, old, edited string) (*Manifest, *Digests) {
	dir, edit := t.TempDir(), strings.NewReplacer(old, edited).Replace
	for name, content := range map[string]string{"manifest.json": manifest, "dbt_project.yml": "vars: {rate: 1}", "large.csv": "n\nseed text"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(edit(content)), 0o600))
	}
	m, err := ReadManifest(dir)
	require.NoError(t, err)
	return m, m.Digests(Project{Dir: dir}, func(string) string { return edit("variable text") })
}

func TestWhatARetryBuildsAgain(t *testing.T) {
	m, digests := read(t, "", "")
	built := map[string]string{}
	for id, n := range m.Nodes {
		if n.Kind != "source" && id != "eph" {
			built[id] = digests.Of(id)
		}
	}
	for _, c := range []struct{ old, edited, outdated string }{
		{"ephemeral text", "new", "below by_eph checked"},
		{"inner text", "new", "by_macro"},
		{"rate: 1", "rate: 2", "by_var"},
		{"variable text", "new", "by_env"},
		{"raw_one", "raw_two", "by_source"},
		{"seed text", "new", "large"},
		{"override text", "new", strings.Join(derive.Keys(built), " ")},
		{"unused text", "new", ""},
		{`"macros": []`, `"macros": ["unused"]`, ""},
	} {
		_, digests := read(t, c.old, c.edited)
		require.Equal(t, c.outdated, strings.Join(derive.Keys(digests.Outdated(built, func(*Node) bool { return false })), " "), c.old)
	}
	overwritten := digests.Outdated(built, func(n *Node) bool { return n.Relation == "by_eph" })
	require.Equal(t, []string{"by_eph", "checked"}, derive.Keys(overwritten))
}

func TestUnfinishedBatchesHaveACallOfTheirOwn(t *testing.T) {
	m, _ := read(t, "", "")
	left := []string{"below", "by_eph", "by_var"}
	require.Equal(t, []Pass{{Nodes: left}}, m.Passes(left, nil))
	require.Equal(t,
		[]Pass{{Nodes: []string{"by_var"}}, {[]string{"by_eph"}, "then"}, {Nodes: []string{"below"}}},
		m.Passes(left, map[string]string{"by_eph": "then"}),
	)
}

func TestLineageThatTheSQLDoesNotShow(t *testing.T) {
	m, _ := read(t, "", "")
	in := Invocation{Manifest: m, Place: lineage.Place{Namespace: "postgres://db"}}
	for _, id := range []string{"by_source", "history"} {
		r := &Result{}
		r.ID, r.State = id, pipeline.Succeeded
		in.Results = append(in.Results, r)
	}
	records := lineage.TraceNodes(lineage.Job{}, in.Evidence(), func(lineage.Dataset) lineage.Known { return lineage.Known{} })
	inputs := func(record lineage.Record) []string {
		return derive.Each(record.Ranges.Inputs, func(in lineage.Input) string { return in.Dataset.Name })
	}
	require.ElementsMatch(t, []string{"other", "raw_one"}, inputs(records[0]))
	require.ElementsMatch(t, []string{"other", "history"}, inputs(records[1]))
	for _, edge := range records[1].Edges {
		require.NotEqual(t, lineage.RoleUnknown, edge.Role)
	}
	for code, byClock := range map[string]bool{
		"select * from a where ts >= '{{ run_started_at.date() }}'":           true,
		"{% set day = modules.datetime.date.today() %} select 1":              true,
		"with a as (select 1 where true) select '{{ run_started_at }}' as at": false,
	} {
		require.Equal(t, byClock, (&Node{Raw: code}).filtersByClock(), code)
	}
}

func TestANodeSucceedsOnlyIfAllOfItDoes(t *testing.T) {
	follow := func(id string, events ...string) *Result {
		var log strings.Builder
		for _, event := range events {
			name, detail, _ := strings.Cut(event, " ")
			const line = `{"info": {"name": %q}, "data": {"description": %q, "sql": %[2]q, "run_result": {"status": %[2]q}, "node_info": ` +
				`{"unique_id": %q, "node_name": "m", "resource_type": "model", "node_relation": {"relation_name": "s.m"}}}}` + "\n"
			fmt.Fprintf(&log, line, name, detail, id)
		}
		file := filepath.Join(t.TempDir(), "dbt.log")
		require.NoError(t, os.WriteFile(file, []byte(log.String()), 0o600))
		var p Progress
		p.Read(file)
		require.Len(t, p.Results, 1)
		return p.Results[0]
	}
	const id, start, success = "model.shop.m", "NodeStart", "NodeFinished success"
	begun := []string{start, start, "LogStartBatch batch 2027-03 of s.m", success}
	require.Equal(t, pipeline.Running, follow(id, begun...).State)
	require.Equal(t, pipeline.Succeeded, follow(id, append(begun, success)...).State)
	partial := follow(id, append(begun, start, "NodeFinished error", "NodeFinished partial success")...)
	require.Equal(t, pipeline.Failed, partial.State)
	require.Equal(t, "2027-03-01T00:00:00", partial.FirstBatch)
	require.Equal(t, pipeline.Failed, follow(id, start, "NodeFinished something new").State)

	require.True(t, follow(id, start, "SQLQuery insert into s.m (n)", "SQLCommit", "NodeFinished error").Committed)
	require.False(t, follow(id, start, "SQLQuery insert into audit (n)", "SQLCommit", "SQLQuery insert into s.m (n)").Committed)
	require.Equal(t, "m.v2", follow(id+".v2", start).Name)
}

func TestWhichDuckDBFilesAreRelative(t *testing.T) {
	project := Project{Dir: t.TempDir(), Profile: "p"}
	for path, relative := range map[string]string{"a.duckdb": "a.duckdb", "/data/a.duckdb": "", ":memory:": "", "md:shop": ""} {
		profile := "p: {outputs: {dev: {path: '" + path + "'}}}"
		require.NoError(t, os.WriteFile(project.path("profiles.yml"), []byte(profile), 0o600))
		require.Equal(t, relative, project.RelativeFile(Whereabouts{Adapter: "duckdb", Target: "dev"}, func(string) string { return "" }))
	}
}
