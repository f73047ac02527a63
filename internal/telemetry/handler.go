package telemetry

import (
	"net/http"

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
	// Importing net/http/pprof puts it on the default mux, so that is left to the program: this package is
	// also part of a library. The command line is left out, since a flag may hold the store's password.
	if profiles {
		mux.Handle("GET /debug/pprof/", http.DefaultServeMux)
		mux.Handle("GET /debug/pprof/cmdline", http.NotFoundHandler())
	}
	return mux
}
