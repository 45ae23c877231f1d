package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckLinksAcrossProjects(t *testing.T) {
	for _, c := range []struct{ ours, theirs, want string }{
		{"pipeline: other/p", "noop: {}", ""},
		{"pipeline: other/q", "noop: {}", `ours/p: task "a" calls unknown pipeline "other/q"`},
		{"wait_for: nowhere/p", "noop: {}", `waits for unknown pipeline "nowhere/p"`},
		{"pipeline: {name: other/p, params: {x: 1}}", "noop: {}", `sets "x", which "other/p" does not declare`},
		{"pipeline: other/p", "noop: {}, params: {who: null}", `must give "other/p" its parameter "who"`},
		{"noop: {}", "wait_for: {pipeline: ours/p, task: gone}", `other/p: task "a" waits for unknown task "gone"`},
		{"noop: {}", "wait_for: third/p", ""}, // not this change's fault
		{"pipeline: other/p", "wait_for: ours/p", "can never end"},
		{"pipeline: other/p", "wait_for: {pipeline: ours/p, period: yesterday}", ""},
		{"wait_for: {pipeline: p, period: yesterday}", "noop: {}", ""},
	} {
		projects := map[string][]*Pipeline{
			"ours":  mustLoad(t, "tasks: [{name: a, "+c.ours+"}]").Pipelines,
			"other": mustLoad(t, "tasks: [{name: a, "+c.theirs+"}]").Pipelines,
		}
		if err := CheckLinks(projects, "ours"); c.want == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestCallsThatNestTooDeepInAnotherProject(t *testing.T) {
	projects := map[string][]*Pipeline{"ours": mustLoad(t, "tasks: [{name: a, noop: {}}]").Pipelines}
	name := "ours"
	for range MaxDepth + 1 {
		projects[name+"x"], name = mustLoad(t, "tasks: [{name: a, pipeline: "+name+"/p}]").Pipelines, name+"x"
	}
	assert.ErrorContains(t, CheckLinks(projects, "ours"), "limit of 16 deep")
}
