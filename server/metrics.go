package server

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// metrics need no token, so they name no project, pipeline or group.
type metrics struct {
	http.Handler
	service  *control.Service
	requests *prometheus.HistogramVec
}

var (
	runsMetric    = prometheus.NewDesc("tideway_runs", "Runs that have not ended.", []string{"state"}, nil)
	endedMetric   = prometheus.NewDesc("tideway_runs_ended_last_hour", "Runs that ended in the last hour.", []string{"state"}, nil)
	workersMetric = prometheus.NewDesc("tideway_workers", "Workers that are in contact.", nil, nil)
	slotsMetric   = prometheus.NewDesc("tideway_worker_slots", "Slots of the workers that take new tasks.", nil, nil)
	runningMetric = prometheus.NewDesc("tideway_attempts_running", "Attempts that workers hold.", nil, nil)
)

func newMetrics(service *control.Service) *metrics {
	m := &metrics{service: service, requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tideway_request_seconds", Help: "How long requests took, long polls included.", Buckets: []float64{0.01, 0.1, 1, 10},
	}, []string{"route", "status"})}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), m.requests, m)
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) observe(c *gin.Context) {
	began := time.Now()
	c.Next()
	if c.FullPath() != "" {
		m.requests.WithLabelValues(c.Request.Method+" "+c.FullPath(), strconv.Itoa(c.Writer.Status())).Observe(time.Since(began).Seconds())
	}
}

func (*metrics) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{runsMetric, endedMetric, workersMetric, slotsMetric, runningMetric} {
		to <- metric
	}
}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	counts, runsErr := m.service.Runs.CountRuns(context.Background(), time.Hour)
	workers, workersErr := m.service.Runs.Workers(context.Background())
	if errors.Join(runsErr, workersErr) != nil {
		to <- prometheus.NewInvalidMetric(runsMetric, errors.New("the database does not answer"))
		return
	}
	gauge := func(metric *prometheus.Desc, value int, labels ...string) {
		to <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, state := range []pipeline.State{pipeline.Queued, pipeline.Running, pipeline.Paused, pipeline.Cancelling} {
		gauge(runsMetric, counts[state], string(state))
	}
	for _, state := range []pipeline.State{pipeline.Succeeded, pipeline.Failed, pipeline.Cancelled, pipeline.Skipped} {
		gauge(endedMetric, counts[state], string(state))
	}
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
	gauge(workersMetric, live)
	gauge(slotsMetric, slots)
	gauge(runningMetric, running)
}
