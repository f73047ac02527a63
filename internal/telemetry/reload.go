package telemetry

import "github.com/prometheus/client_golang/prometheus"

const reloadFailedMetric = "aura_reload_failed"

// WatchReloads adds the gauge for one kind of file, such as "agents".
func (t *Telemetry) WatchReloads(files string, failed func() bool) {
	t.metrics.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: reloadFailedMetric, Help: "1 while these files have a fault that would stop a restart.", ConstLabels: prometheus.Labels{"files": files},
	}, func() float64 {
		if failed() {
			return 1
		}
		return 0
	}))
}
