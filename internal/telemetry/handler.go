package telemetry

import (
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/aura-gateway/aura/internal/share"
)

// scrapesAtOnce is low because any caller may scrape the main port, and a scrape costs far more than a request.
const scrapesAtOnce = 8

// Metrics serves all the metrics in Prometheus's formats.
func (t *Telemetry) Metrics() http.Handler {
	return promhttp.HandlerFor(t.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce})
}

// CallerMetrics returns the main port's handler for each tenant. With a tenants file, that serves only the tenant's own series.
func (t *Telemetry) CallerMetrics() func(tenant string) http.Handler {
	if !t.options.Tenanted {
		all := t.Metrics()
		return func(string) http.Handler { return all }
	}
	scrapes := share.NewPool(share.Limit{Capacity: scrapesAtOnce, Shared: func() bool { return true }})
	return func(tenant string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if !scrapes.Take(tenant, 1) {
				http.Error(w, "too many scrapes at once; try again shortly", http.StatusServiceUnavailable)
				return
			}
			defer scrapes.Give(tenant, 1)
			promhttp.HandlerFor(tenantSeries{t.metrics.registry, tenant}, promhttp.HandlerOpts{}).ServeHTTP(w, request)
		})
	}
}

// tenantSeries gathers the series that are labelled with one tenant, and the state of reloads, which /health
// tells anyone. All others move with other tenants' traffic, the process's included. aura_build_info is left
// out so that a Prometheus which scrapes this by mistake raises AuraDown, and does not go quiet.
type tenantSeries struct {
	all    prometheus.Gatherer
	tenant string
}

func (s tenantSeries) Gather() ([]*dto.MetricFamily, error) {
	isOwner := func(label *dto.LabelPair) bool { return label.GetName() == "tenant" && label.GetValue() == s.tenant }
	families, err := s.all.Gather()
	for _, family := range families {
		if family.GetName() != reloadFailedMetric {
			family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool { return !slices.ContainsFunc(series.GetLabel(), isOwner) })
		}
	}
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return len(family.GetMetric()) == 0 }), err
}

// OperatorHandler serves the listener that needs no credential: /metrics and, if asked, /debug/pprof/.
func (t *Telemetry) OperatorHandler(profiles bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", t.Metrics())
	// Importing net/http/pprof puts it on the default mux, so that is left to the program: this package is
	// also part of a library. The command line is left out, since a flag may hold the store's password.
	if profiles {
		mux.Handle("GET /debug/pprof/", http.DefaultServeMux)
		mux.Handle("GET /debug/pprof/cmdline", http.NotFoundHandler())
	}
	return mux
}
