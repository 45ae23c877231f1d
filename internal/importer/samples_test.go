package importer

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/calendar"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testenv"
)

// table returns the rows of a shared file, without its header.
func table(t *testing.T, path string) (rows [][]string) {
	data, err := os.ReadFile(testenv.Shared(t, path))
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		rows = append(rows, strings.Split(line, "\t"))
	}
	require.NotEmpty(t, rows)
	return rows
}

var (
	givenFailure = regexp.MustCompile(`(\w+) fails`)
	givenOutputs = regexp.MustCompile(`(\w+) outputs (\{.*\})`)
	seenValue    = regexp.MustCompile(`(props\d)=(\w+)`)
)

func TestAzkabanSamples(t *testing.T) {
	for _, row := range table(t, "outside/azkaban/EXPECTED.tsv") {
		name, flow, valid, shape, given, states, status := row[0], row[1], row[2] == "valid", row[3], row[4], row[5], row[6]
		t.Run(name+"/"+flow, func(t *testing.T) {
			source, err := readAll(os.DirFS(testenv.Shared(t, "outside/azkaban/"+name)))
			require.NoError(t, err)
			for file := range source { // so that a row is judged on its own flow
				if flow != "*" && strings.HasSuffix(file, ".flow") && file != flow+".flow" {
					delete(source, file)
				}
			}
			result, err := Import(Azkaban, source, options)
			if refused := !valid && !strings.Contains(shape, "server limit"); refused || strings.Contains(shape, "no flows") {
				require.ErrorAs(t, err, new(pipeline.Diagnostics))
				return
			}
			require.NoError(t, err)
			project := load(t, result)
			if _, sees, ok := strings.Cut(shape, "job2 sees"); ok {
				run, _ := walk(t, project, "job3", nil, nil)
				for _, match := range seenValue.FindAllStringSubmatch(sees, -1) {
					assert.Equal(t, match[2], run.params["job2"][match[1]].String(), match[1])
				}
			}
			if states != "" {
				checkStates(t, project, flow, given, states, status)
			}
		})
	}
}

func checkStates(t *testing.T, project *pipeline.Project, flow, given, states, status string) {
	results := map[string]pipeline.Result{}
	for _, match := range givenFailure.FindAllStringSubmatch(given, -1) {
		results[match[1]] = failure
	}
	for _, match := range givenOutputs.FindAllStringSubmatch(given, -1) {
		results[match[1]] = outputs(match[2])
	}
	run, state := walk(t, project, flow, nil, results)
	for pair := range strings.FieldsSeq(states) {
		job, want, _ := strings.Cut(pair, "=")
		switch {
		case want != "CANCELLED":
			assert.Equal(t, strings.ToLower(want), string(run.states[job]), job)
		case strings.Contains(given, "finishCurrent"): // it depends on timing, so internal/pipetest runs it
			assert.Equal(t, pipeline.Finish, project.Pipeline(flow).OnFailure)
		default:
			assert.Equal(t, pipeline.Skipped, run.states[job], job)
		}
	}
	assert.Equal(t, status == "FAILED", state == pipeline.Failed, "an untaken branch does not fail the run")
}

func TestDolphinSamples(t *testing.T) {
	edges := regexp.MustCompile(`workflow (\S+); tasks .*?; (\d+) edges`)
	for _, row := range table(t, "outside/dolphinscheduler/EXPECTED.tsv") {
		data, err := os.ReadFile(testenv.Shared(t, filepath.Join("outside/dolphinscheduler", row[0])))
		require.NoError(t, err)
		result, err := Import(DolphinScheduler, fstest.MapFS{row[0]: {Data: data}}, options)
		require.NoError(t, err, row[0])
		assert.Empty(t, result.notesOf(draft.Untranslated), row[0])
		project, workflows := load(t, result), edges.FindAllStringSubmatch(row[1], -1)
		require.NotEmpty(t, workflows)
		for _, match := range workflows {
			p, needs := project.Pipeline(match[1]), 0
			for _, task := range p.Tasks {
				for _, need := range task.Needs {
					if p.Task(need).Kind != draft.KindFail {
						needs++
					}
				}
			}
			assert.Equal(t, match[2], strconv.Itoa(needs), match[1])
			if _, cron, ok := strings.Cut(row[1], "cron "); ok {
				assert.Equal(t, cron, p.Schedule.Cron.String()+" "+p.Schedule.Timezone)
			}
		}
	}
}

func TestDependentPeriods(t *testing.T) {
	for _, row := range table(t, "acceptance/dependent-periods.tsv") {
		if row[1] == "last24Hours" { // which the report lists as approximated
			continue
		}
		project := imported(t, DolphinScheduler, export(
			workflow(1, "up", "", node(1, "a", "SHELL", `"rawScript": "true"`)),
			workflow(
				2,
				"down",
				"",
				node(
					1,
					"wait",
					"DEPENDENT",
					`"dependence": {"dependTaskList": [{"dependItemList": [{"definitionCode": 1, "dateValue": "`+row[1]+`"}]}]}`,
				),
			),
		))
		base, err := time.Parse(time.DateTime, row[0])
		require.NoError(t, err)
		span, err := project.Pipeline("down").Tasks[0].WaitFor.Period.Span(calendar.DateOf(base), base, calendar.Calendar{})
		require.NoError(t, err)
		if !span.Hourly {
			span.Start, span.End = span.First.In(time.UTC), span.Last.AddDays(1).In(time.UTC)
		}
		assert.Equal(t, row[2:4], []string{span.Start.Format(time.DateTime), span.End.Add(-time.Second).Format(time.DateTime)}, row)
	}
}
