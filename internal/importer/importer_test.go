package importer

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/activities/tasks"
	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

var (
	update     = flag.Bool("update", false, "rewrite the golden projects")
	damaged    = flag.Int("damaged", 500, "how many damaged sources to try")
	fileHeader = regexp.MustCompile(`(?m)^-- (.+) --\n`)
	options    = Options{Kinds: tasks.Registry().Kinds(), Name: "imported"}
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
	for _, name := range derive.Keys(r.Files) {
		text.WriteString("-- " + name + " --\n")
		if source[name] == nil {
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

var word = regexp.MustCompile(`[\w.]+`)

// TestDamagedSources swaps the words of sound sources for odd ones. Each
// result must be a refusal of the source itself, or a valid project.
func TestDamagedSources(t *testing.T) {
	odd := []string{
		"",
		"null",
		"0",
		"-1",
		"99999999999999999999",
		"a b",
		"${",
		"${x}",
		"$[yyyy",
		"${date}",
		"'",
		"date",
		"prev",
		"..",
		"é/",
		"!",
		"|",
		"true",
		"*",
		"$",
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range *damaged {
		tool, source := fixture(t, fixtures[r.IntN(len(fixtures))])
		names, changes := derive.Keys(source), ""
		for range 1 + r.IntN(3) {
			file := source[names[r.IntN(len(names))]]
			if words := word.FindAllIndex(file.Data, -1); len(words) > 0 {
				at, other := words[r.IntN(len(words))], words[r.IntN(len(words))]
				swap := append(odd, string(file.Data[other[0]:other[1]]))[r.IntN(len(odd)+1)]
				changes += fmt.Sprintf("%q for the end of %q\n", swap, file.Data[max(at[0]-40, 0):at[1]])
				file.Data = slices.Concat(file.Data[:at[0]], []byte(swap), file.Data[at[1]:])
			}
		}
		require.NotPanics(t, func() {
			result, err := Import(tool, source, options)
			if err == nil {
				load(t, result)
				return
			}
			var faults pipeline.Diagnostics
			require.ErrorAs(t, err, &faults, changes)
			assert.True(t, source[faults[0].File] != nil || faults[0].File == ".", "%s%v", changes, err)
		}, changes)
	}
}
