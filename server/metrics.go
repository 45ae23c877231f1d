package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tideway-dev/tideway/internal/api"
	"github.com/tideway-dev/tideway/internal/catalog"
	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// metrics need no token. Only with one do they name projects, and then those that it may view.
type metrics struct {
	service  *control.Service
	own      *prometheus.Registry // what this process counts
	requests *prometheus.HistogramVec
	reading  sync.Mutex // anyone may ask, so one reading at a time bounds what they can cost
}

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tideway_"+name, help, labels, nil)
}

var (
	runsMetric    = describeMetric("runs", "Runs that have not ended.", "state")
	endedMetric   = describeMetric("runs_ended_last_hour", "Runs that ended in the last hour.", "state")
	workersMetric = describeMetric("workers", "Workers that are in contact.")
	slotsMetric   = describeMetric("worker_slots", "Slots of the workers that take new tasks.")
	runningMetric = describeMetric("attempts_running", "Attempts that workers hold.")
	tablesMetric  = describeMetric("tables", "Tables that hold stale or rejected rows.", "state")

	projectTablesMetric = describeMetric("project_tables", "Tables that hold stale or rejected rows of a project's.", "project", "state")
	successMetric       = describeMetric(
		"pipeline_last_success_timestamp_seconds",
		"When its last full run succeeded, or 0.",
		"project",
		"pipeline",
	)
	durationMetric     = describeMetric("pipeline_last_success_duration_seconds", "How long that run took.", "project", "pipeline")
	failedSinceMetric  = describeMetric("pipeline_failures_since_success", "Its runs that have failed since.", "project", "pipeline")
	failedLatelyMetric = describeMetric("pipeline_failures_last_day", "Its runs that failed in the last 24 hours.", "project", "pipeline")
)

func newMetrics(service *control.Service) *metrics {
	m := &metrics{service: service, own: prometheus.NewRegistry(), requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tideway_request_seconds", Help: "How long requests took, long polls included.", Buckets: []float64{0.01, 0.1, 1, 10},
	}, []string{"route", "status"})}
	m.own.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.own.MustRegister(m.requests, service.Runs.SlotWaits)
	return m
}

func (m *metrics) observe(c *gin.Context) {
	began := time.Now()
	c.Next()
	if c.FullPath() != "" {
		m.requests.WithLabelValues(c.Request.Method+" "+c.FullPath(), strconv.Itoa(c.Writer.Status())).Observe(time.Since(began).Seconds())
	}
}

func hasToken(request *http.Request) bool {
	_, bearer := bearerOf(request.Header.Get("Authorization"))
	return bearer
}

func (m *metrics) serve(c *gin.Context) {
	found, err := m.read(c.Request.Context(), hasToken(c.Request))
	if err != nil {
		refuse(c, http.StatusServiceUnavailable, "the database does not answer")
		return
	}
	stored := prometheus.NewRegistry()
	stored.MustRegister(found)
	promhttp.HandlerFor(prometheus.Gatherers{m.own, stored}, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
}

// gauges are values that have been read from the database.
type gauges []prometheus.Metric

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(to chan<- prometheus.Metric) {
	for _, metric := range g {
		to <- metric
	}
}

func (g *gauges) add(metric *prometheus.Desc, value float64, labels ...string) {
	*g = append(*g, prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...))
}

func (m *metrics) read(ctx context.Context, named bool) (g gauges, err error) {
	m.reading.Lock()
	defer m.reading.Unlock()
	counts, runsErr := m.service.Runs.CountRuns(ctx, time.Hour)
	workers, workersErr := m.service.Runs.Workers(ctx)
	tables, tablesErr := m.service.Catalog.CountWrongTables(ctx)
	if err := errors.Join(runsErr, workersErr, tablesErr); err != nil {
		return nil, err
	}
	for _, state := range []pipeline.State{pipeline.Queued, pipeline.Running, pipeline.Paused, pipeline.Cancelling} {
		g.add(runsMetric, float64(counts[state]), string(state))
	}
	for _, state := range []pipeline.State{pipeline.Succeeded, pipeline.Failed, pipeline.Cancelled, pipeline.Skipped} {
		g.add(endedMetric, float64(counts[state]), string(state))
	}
	g.addWorkers(workers)
	var total catalog.WrongTables
	for _, count := range tables {
		total.Stale, total.Rejected = total.Stale+count.Stale, total.Rejected+count.Rejected
	}
	g.addTables(tablesMetric, total)
	if !named {
		return g, nil
	}
	pipelines, err := m.service.Runs.PipelineHealth(ctx, 24*time.Hour)
	projects := map[string]bool{}
	for _, p := range pipelines {
		g.add(successMetric, float64(p.Ended)/1e6, p.Project, p.Name)
		if p.Ended > 0 {
			g.add(durationMetric, p.Ended.Time().Sub(p.Started.Time()).Seconds(), p.Project, p.Name)
		}
		g.add(failedSinceMetric, float64(p.FailedSince), p.Project, p.Name)
		g.add(failedLatelyMetric, float64(p.FailedLately), p.Project, p.Name)
		if !projects[p.Project] {
			projects[p.Project] = true
			g.addTables(projectTablesMetric, tables[p.Project], p.Project)
		}
	}
	return g, err
}

func (g *gauges) addTables(metric *prometheus.Desc, count catalog.WrongTables, labels ...string) {
	g.add(metric, float64(count.Stale), append(labels, "stale")...)
	g.add(metric, float64(count.Rejected), append(labels, "rejected")...)
}

func (g *gauges) addWorkers(workers []api.Worker) {
	var live, slots, running int
	for _, w := range workers {
		running += w.Running
		if w.Live {
			live++
		}
		if w.Live && !w.Draining {
			slots += w.Slots * len(w.Groups)
		}
	}
	g.add(workersMetric, float64(live))
	g.add(slotsMetric, float64(slots))
	g.add(runningMetric, float64(running))
}
