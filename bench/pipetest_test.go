package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/pipetest"
	"github.com/tideway-dev/tideway/internal/testenv"
)

func BenchmarkPipelineTest(b *testing.B) {
	root := filepath.Join(testenv.Root(b), "examples", "month-end")
	project, _ := pipeline.Load(os.DirFS(root), pipeline.LoadOptions{Kinds: tasks.Registry().Kinds()})
	cases, problems := pipetest.Load(root, os.DirFS(root), project, []string{"close.test.yaml"})
	require.Empty(b, problems)
	for b.Loop() {
		result, err := cases[0].Run(b.Context())
		require.NoError(b, err)
		require.Empty(b, result.Differences)
	}
}
