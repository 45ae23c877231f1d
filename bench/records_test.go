//go:build linux

package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/pipeline"
	"github.com/tideway-dev/tideway/internal/testbed"
	"github.com/tideway-dev/tideway/internal/testenv"
	"github.com/tideway-dev/tideway/models"
)

// A hundred pipelines of ten tasks have run daily for a thousand days.
const pastPipelines, pastDays, pastTasks = 100, 1000, 10

func pastRun(day, n int) string { return fmt.Sprintf("r%04d-%d", day, n) }

// BenchmarkScaleRecords asks for each list and page of a server with a million
// task records, as an administrator and as a viewer, and reports the slowest one's 95th percentile.
func BenchmarkScaleRecords(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) {
		s := testbed.NewServer(b)
		readPages(b, s, func() (*models.Store, error) {
			return models.OpenSQLite(b.Context(), filepath.Join(s.Data, "tideway.db"), false)
		})
	})
	b.Run("postgres", func(b *testing.B) {
		address := testenv.Postgres(b)
		readPages(b, testbed.NewServer(b, "--db", address), func() (*models.Store, error) { return models.OpenPostgres(b.Context(), address) })
	})
}

func readPages(b *testing.B, s *testbed.Server, open func() (*models.Store, error)) {
	project := testbed.Files{}
	for n := range pastPipelines {
		project[fmt.Sprintf("p%d.pipeline.yaml", n)] = fmt.Sprintf(
			"labels: [l%d]\nschedule: {cron: '0 2 * * *'}\n",
			n%10,
		) + chain(
			slices.Repeat([]string{"shell: 'true'"}, pastTasks)...)
	}
	p := testbed.Apply(b, s.Start().Client, project)
	quiet := testbed.Apply(b, s.Client, testbed.Files{"p0.pipeline.yaml": "labels: [unused]\ntasks: [{name: a, noop: {}}]"})
	tokens := []string{s.Token}
	for _, seen := range []*testbed.Project{p, quiet} {
		p.Must("users", "set", seen.Name)
		p.Must("projects", "role", seen.Name, seen.Name, "viewer")
		tokens = append(tokens, testbed.JSON[api.Token](p, "tokens", "create", "reads", "--user", seen.Name).Secret)
	}
	s.Signal(os.Interrupt)
	store, err := open()
	require.NoError(b, err)
	fillPast(b, store, p.Name)
	require.NoError(b, store.Close())
	s.Start()

	random := rand.New(rand.NewPCG(1, 2))
	took := map[string][]float64{}
	for b.Loop() {
		for range 40 {
			n, day := random.IntN(pastPipelines), random.IntN(pastDays)
			fill := strings.NewReplacer("PROJECT", p.Name, "QUIET", quiet.Name, "NAME", fmt.Sprint("p", n), "RUN", pastRun(day, n),
				"DATE", pastDate(day).Format(time.DateOnly), "FAILED", pastRun(day, 97-day%97), "CURSOR", fmt.Sprint(1+day*pastPipelines))
			for who, token := range tokens {
				for _, page := range pages {
					name := fmt.Sprintf("%s, for %s", page, []string{"an administrator", "a viewer", "a viewer of a quiet project"}[who])
					took[name] = append(took[name], fetch(b, &api.Client{URL: s.URL, Token: token}, fill.Replace(page), who > 0))
				}
			}
		}
	}
	slowest := ""
	for name := range took {
		if slowest == "" || percentile(took[name], 0.95) > percentile(took[slowest], 0.95) {
			slowest = name
		}
		if p95 := percentile(took[name], 0.95); p95 > 50 {
			b.Logf("%.0f ms: %s", p95, name)
		}
	}
	b.Log("the slowest is", slowest)
	b.ReportMetric(percentile(took[slowest], 0.95), "ms-p95-slowest")
}

var pages = []string{
	"/projects",
	"/pipelines",
	"/pipelines?label=l3",
	"/projects/PROJECT/pipelines/NAME",
	"/projects/PROJECT/pipelines/NAME/versions",
	"/runs",
	"/runs?limit=500",
	"/runs?cursor=CURSOR",
	"/runs?project=PROJECT",
	"/runs?project=QUIET",
	"/runs?project=PROJECT&pipeline=NAME",
	"/runs?pipeline=absent",
	"/runs?label=l3",
	"/runs?label=unused",
	"/runs?state=failed",
	"/runs?state=succeeded,failed",
	"/runs?state=queued,running,paused",
	"/runs?project=PROJECT&state=running",
	"/runs?first=DATE&last=DATE",
	"/runs?first=DATE",
	"/runs?last=DATE",
	"/runs?project=PROJECT&first=DATE&last=DATE",
	"/runs?backfill=absent",
	"/runs?parent=RUN",
	"/runs?asking=true",
	"/runs/RUN",
	"/runs/RUN/tasks/t3/attempts",
	"/runs/RUN/tasks/t3/rendered",
	"/runs/RUN/lineage",
	"/runs/FAILED/why",
	"/backfills",
	"/repairs",
	"/alerts",
	"/workers",
	"/audit",
	"/projects/PROJECT/pools",
	"/lineage/datasets",
	"/lineage/missing",
}

func fetch(b *testing.B, c *api.Client, page string, mayBeRefused bool) (milliseconds float64) {
	address, err := url.Parse(page)
	require.NoError(b, err)
	began := time.Now()
	answer, err := c.Do(b.Context(), api.Request{Method: http.MethodGet, Path: address.Path, Query: address.Query()})
	if !mayBeRefused || api.StatusOf(err) != http.StatusForbidden {
		require.NoError(b, err, page)
		_, err = io.Copy(io.Discard, answer.Body)
		require.NoError(b, err)
		require.NoError(b, answer.Body.Close())
	}
	return time.Since(began).Seconds() * 1000
}

func pastDate(day int) time.Time { return time.Date(2024, time.January, 1+day, 2, 0, 0, 0, time.UTC) }

func fillPast(b *testing.B, store *models.Store, project string) {
	rows, err := store.Read(b.Context()).Pipelines(models.PipelineFilter{Project: project})
	require.NoError(b, err)
	for day := range pastDays {
		var runs []models.Run
		var tasks []models.TaskRun
		var attempts []models.Attempt
		at := models.At(pastDate(day))
		for n, row := range rows {
			id, state := pastRun(day, n), pipeline.Succeeded
			if (day+n)%97 == 0 {
				state = pipeline.Failed
			}
			runs = append(runs, models.Run{
				ID:         id,
				PipelineID: row.ID,
				Project:    project,
				Pipeline:   row.Name,
				Version:    1,
				VersionID:  row.VersionID,
				State:      state,
				Origin:     api.OriginSchedule,
				Date:       pastDate(day).Format(time.DateOnly),
				Time:       at,
				Timezone:   "UTC",
				Created:    at,
				Started:    at,
				Ended:      at + 1e6,
			})
			for t := range pastTasks {
				name := fmt.Sprint("t", t)
				tasks = append(tasks, models.TaskRun{RunID: id, Name: name, State: state, Attempts: 1, Started: at, Ended: at + 1e6})
				attempts = append(
					attempts,
					models.Attempt{RunID: id, Task: name, Number: 1, Worker: "w", State: state, Started: at, Ended: at + 1e6},
				)
			}
		}
		putRows(b, store, runs)
		putRows(b, store, tasks)
		putRows(b, store, attempts)
	}
}
