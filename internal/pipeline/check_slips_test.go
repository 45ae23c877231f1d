package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const oneTask = "tasks: [{name: a, noop: {}}]\n"

func TestFilesThatAreNearlyNamedAsPipelines(t *testing.T) {
	require.Equal(t, "nightly", mustLoad(t, "-- nightly.Pipeline.YAML --\n"+oneTask).Pipelines[0].Name)
	for _, name := range []string{"a.pipeline.yaml.txt", "a.pipline.yaml", "a.pipeline (1).yaml", "a.pipeline"} {
		_, found := load(oneTask+"-- "+name+" --\n"+oneTask, LoadOptions{})
		assert.Contains(t, found.Error(), name+":1:1: warning: this file is not read")
	}
	mustLoad(t, oneTask+"-- a.pipeline.yaml.bak --\n-- pipeline.txt --\n-- a.pipeline.md --\n-- a.pipeline.test.yaml --\n")
}

func TestASlipInAProfile(t *testing.T) {
	project := func(profile string) string {
		return oneTask + "-- project.yaml --\nparams: {schema: dev}\nconnections: {warehouse: 'sqlite:a.db'}\nprofiles: {prod: " + profile + "}\n"
	}
	for profile, fails := range map[string]bool{
		"{params: {shema: prod}}": false, "{connections: {warehuose: 'sqlite:b.db'}}": false, "{name: live, params: {shema: prod}}": true,
	} {
		_, found := load(project(profile), LoadOptions{})
		assert.Contains(t, found.Error(), "did you mean", profile)
		assert.Equal(t, fails, found.HasErrors(), profile)
	}
	mustLoad(t, project("{params: {region: eu}}"))
	mustLoad(t, project("{params: {schema: prod, schema2: old}}"))
	mustLoad(t, project("{params: {schema2: old}}")+"-- load.sh --\necho $schema2\n")
}
