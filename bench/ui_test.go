//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
)

func needBrowser(b *testing.B) {
	if _, err := exec.LookPath("node"); err != nil {
		b.Skip("needs Node.js")
	} else if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CHROMIUM") == "" {
		b.Skip("needs chromium on PATH, or a browser's path in CHROMIUM")
	} else if _, err := os.Stat("../frontend/node_modules/@playwright/test"); err != nil {
		b.Skip("needs `npm ci` in frontend/")
	}
}

// uiProject serves one pipeline, named p, if there is a browser to look at it with.
func uiProject(b *testing.B, source string) *testbed.Project {
	needBrowser(b)
	return testbed.Apply(b, testbed.NewServer(b).Start().Client, testbed.Files{"p.pipeline.yaml": source})
}

// browse takes one of the measures in frontend/bench at a path, each time in a new browser, and reports the means.
func browse(b *testing.B, p *testbed.Project, measure string, path func() string) {
	sums := map[string]float64{}
	for b.Loop() {
		command := exec.Command("node", "../frontend/bench/measure.js", measure, p.Client.URL+path())
		command.Env, command.Stderr = append(os.Environ(), "TIDEWAY_TOKEN="+testbed.Token), os.Stderr
		out, err := command.Output()
		require.NoError(b, err)
		var figures map[string]float64
		require.NoError(b, json.Unmarshal(out, &figures))
		for unit, figure := range figures {
			sums[unit] += figure
		}
	}
	b.ReportMetric(0, "ns/op") // mostly the browser's start
	for unit, sum := range sums {
		b.ReportMetric(sum/float64(b.N), unit)
	}
}

func finishedRun(b *testing.B, p *testbed.Project) func() string {
	run := p.End(p.Start("p"))
	require.Equal(b, pipeline.Succeeded, run.State)
	return func() string { return "/runs/" + run.ID }
}

// BenchmarkUIFirstPage weighs the compressed script of the first page, and of the heaviest.
func BenchmarkUIFirstPage(b *testing.B) {
	p := uiProject(b, "tasks: [{name: a, noop: {}}]")
	b.Run("home", func(b *testing.B) { browse(b, p, "weight", func() string { return "/" }) })
	b.Run("editor", func(b *testing.B) {
		browse(b, p, "weight", func() string { return "/pipelines/" + p.Path("p") + "/edit?panel=yaml" })
	})
}

// BenchmarkUIGraph opens a run of 1,000 tasks and 1,950 links with an empty cache, and drags it about.
func BenchmarkUIGraph(b *testing.B) {
	const tasks, width = 1000, 25
	var source strings.Builder
	source.WriteString("tasks:\n")
	for i := range tasks {
		needs := ""
		if above := i - width; above >= 0 {
			needs = fmt.Sprintf("t%d, t%d", above, above/width*width+(i+1)%width)
		}
		fmt.Fprintf(&source, "  - {name: t%d, needs: [%s], noop: {}}\n", i, needs)
	}
	p := uiProject(b, source.String())
	browse(b, p, "graph", finishedRun(b, p))
}

// BenchmarkUILog opens a run with an empty cache, until the last line of its 100 MB log shows.
// Then it opens the log again from its tab, and searches all of it.
func BenchmarkUILog(b *testing.B) {
	p := uiProject(b, `tasks: [{name: a, shell: "seq -f '%099.0f' 1000000; echo the last line"}]`)
	browse(b, p, "log", finishedRun(b, p))
}

// BenchmarkUIStateChange times from the end of each of ten tasks to its box saying so.
func BenchmarkUIStateChange(b *testing.B) {
	source := "tasks:\n  - {name: t0, approval: {}}\n"
	for i := range 10 {
		source += fmt.Sprintf("  - {name: t%d, needs: t%d, shell: sleep 0.%d3}\n", i+1, i, i)
	}
	p := uiProject(b, source)
	browse(b, p, "change", func() string { return "/runs/" + p.Start("p") })
}

// BenchmarkUIData opens the grid of 500 tables by 60 dates with an empty cache. They have 400 dates of builds, and 30 of runs.
func BenchmarkUIData(b *testing.B) {
	needBrowser(b)
	server := testbed.NewServer(b)
	require.NoError(b, os.MkdirAll(server.Data, 0o700))
	w := newLayeredIn(b, server.Data, 10, 50, 0)
	w.live(b, w.publish(b))
	browse(b, testbed.NewProject(b, server.Start().Client, nil), "data", func() string { return "/data?days=60" })
}
