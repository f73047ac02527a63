package telemetry

import (
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics serves the metrics in Prometheus's formats.
func (t *Telemetry) Metrics() http.Handler {
	// Any caller may scrape the main port, and a scrape costs far more than a request.
	const scrapesAtOnce = 8
	return promhttp.HandlerFor(t.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce})
}

// OperatorHandler serves the listener that needs no credential: /metrics and, if asked, /debug/pprof/.
func (t *Telemetry) OperatorHandler(profiles bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", t.Metrics())
	if profiles { // without cmdline, since a flag may hold the store's password
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return mux
}
