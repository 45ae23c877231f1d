package publish_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/control/controltest"
)

func TestOnlineFollowsTheFiles(t *testing.T) {
	controltest.OnEachDatabase(t, now, func(t *testing.T, s *controltest.Server) {
		const source = "online: ${live}\nschedule: nightly\n" + oneTask
		const settings = "name: x\nparams: {live: false}\nschedules: {nightly: '@daily'}\nprofiles: {prod: {name: x-prod, params: {live: true}}}"
		tree := controltest.Files{"project.yaml": settings, "p.pipeline.yaml": source, "q.pipeline.yaml": oneTask}.Tree()
		online := func(project, name string) bool {
			p, err := s.Publish.Pipeline(t.Context(), project, name)
			require.NoError(t, err)
			return p.Online
		}
		apply := func(project string, options api.ApplyOptions) {
			_, err := s.Publish.Apply(t.Context(), "test", project, tree, options)
			require.NoError(t, err)
		}
		apply("x", api.ApplyOptions{})
		apply("x-prod", api.ApplyOptions{Profile: "prod"})
		assert.False(t, online("x", "p"))
		assert.True(t, online("x-prod", "p"))

		_, err := s.Publish.SetProjectOnline(t.Context(), "x-prod", false)
		require.NoError(t, err)
		_, err = s.Publish.SetProjectFile(t.Context(), "test", "x-prod", "notes.txt", "", api.ProjectFile{Source: "an edit"})
		require.NoError(t, err)
		apply("x-prod", api.ApplyOptions{DryRun: true})
		apply("x-prod", api.ApplyOptions{Draft: true})
		assert.False(t, online("x-prod", "p"), "only a real apply undoes an operator's choice")
		apply("x-prod", api.ApplyOptions{})
		assert.True(t, online("x-prod", "p"))

		_, err = s.Publish.SetProjectOnline(t.Context(), "x", true)
		require.NoError(t, err)
		apply("x", api.ApplyOptions{})
		assert.False(t, online("x", "p"))
		assert.True(t, online("x", "q"), "its file does not say")
	})
}

func TestAnEditKeepsARolledBackTemplate(t *testing.T) {
	s := controltest.New(t, now)
	settings := func(task string) string { return "templates: {one: {tasks: {name: " + task + ", noop: }}}\n" }
	for _, task := range []string{"old", "new"} {
		s.Apply("x", controltest.Files{"project.yaml": settings(task), "p.pipeline.yaml": "tasks: {name: a, use: one}"})
	}
	_, err := s.Publish.Release(t.Context(), "test", "x", "p", "", 0, api.Release{})
	require.NoError(t, err)
	for _, c := range [][2]string{{settings("new") + "pools: {a: 1}", "a.old"}, {settings("newer"), "a.newer"}} {
		_, err = s.Publish.SetProjectFile(t.Context(), "test", "x", "project.yaml", "", api.ProjectFile{Source: c[0]})
		require.NoError(t, err)
		outline, err := s.Publish.Outline(t.Context(), "x", "p", 0)
		require.NoError(t, err)
		assert.Equal(t, c[1], outline.Tasks[0].Name)
	}
}

func TestAPasswordUnderAnExtensionKeyIsNotStored(t *testing.T) {
	s := controltest.New(t, now)
	s.Apply("x", controltest.Files{
		"project.yaml":    "x-old: postgres://etl:hunter2@db/old\nx-dw: &dw postgres://etl:hunter3@db/dw\nconnections: {dw: *dw}",
		"p.pipeline.yaml": oneTask,
	})
	assert.NotContains(t, fileOf(s, "project.yaml"), "hunter")
}
