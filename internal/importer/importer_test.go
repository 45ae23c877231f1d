package importer

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	update     = flag.Bool("update", false, "rewrite the golden projects")
	fileHeader = regexp.MustCompile(`(?m)^-- (.+) --\n`)
	options    = Options{Kinds: activities.Kinds(), Name: "imported"}
)

// archive reads files that each follow a line "-- name --".
func archive(text string) fstest.MapFS {
	files, bodies := fstest.MapFS{}, fileHeader.Split(text, -1)
	for i, header := range fileHeader.FindAllStringSubmatch(text, -1) {
		files[header[1]] = &fstest.MapFile{Data: []byte(bodies[i+1])}
	}
	return files
}

// written is the archive of what an import writes, with only the names of the files that it copies.
func written(r *Result, source fstest.MapFS) string {
	var text strings.Builder
	for _, name := range draft.Sorted(r.Files) {
		if text.WriteString("-- " + name + " --\n"); source[name] == nil {
			text.Write(r.Files[name].Data)
		}
	}
	return text.String()
}

func fixture(t testing.TB, name string) (Tool, fstest.MapFS) {
	text, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	require.NoError(t, err)
	if strings.HasPrefix(name, "azkaban") {
		return Azkaban, archive(string(text))
	}
	return DolphinScheduler, archive(string(text))
}

var fixtures = []string{"azkaban_flow1", "azkaban_flow2", "dolphin_logic", "dolphin_workers"}

// load checks a result as a user's validate would.
func load(t testing.TB, r *Result) *pipeline.Project {
	t.Helper()
	project, diagnostics := pipeline.Load(r.Files, pipeline.LoadOptions{Kinds: options.Kinds})
	require.False(t, diagnostics.HasErrors(), diagnostics.Error())
	return project
}

func TestGoldenProjects(t *testing.T) {
	for _, name := range fixtures {
		t.Run(name, func(t *testing.T) {
			tool, source := fixture(t, name)
			result, err := Import(tool, source, options)
			require.NoError(t, err)
			load(t, result)
			golden := filepath.Join("testdata", name+".golden")
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(written(result, source)), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), written(result, source))

			for name, file := range source {
				if result.Files[name] == nil && result.Files[name+".original"] == nil {
					file.Data = []byte("\ufeff" + strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
				}
			}
			result, err = Import(tool, source, options)
			require.NoError(t, err)
			assert.Equal(t, string(want), written(result, source), "as saved on Windows")
		})
	}
}
