package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tideway-dev/tideway/internal/control"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

func metrics(service *control.Service) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), liveRuns{service})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

var liveRunsMetric = prometheus.NewDesc("tideway_runs", "Runs that have not ended.", []string{"state"}, nil)

type liveRuns struct{ service *control.Service }

func (liveRuns) Describe(to chan<- *prometheus.Desc) { to <- liveRunsMetric }

func (l liveRuns) Collect(to chan<- prometheus.Metric) {
	counts, err := l.service.CountLiveRuns(context.Background())
	if err != nil {
		to <- prometheus.NewInvalidMetric(liveRunsMetric, err)
		return
	}
	for _, state := range []pipeline.State{pipeline.Queued, pipeline.Running, pipeline.Paused, pipeline.Cancelling} {
		to <- prometheus.MustNewConstMetric(liveRunsMetric, prometheus.GaugeValue, float64(counts[state]), string(state))
	}
}
