// Package telemetry measures the gateway. It observes requests and turns, and decorates models, tool
// sources, remote agents and the store. Metrics are always kept; spans are made only if the environment
// names a collector.
//
// Every label value comes from the code or from the operator's files, never from a request or a model.
package telemetry

import (
	"log/slog"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/agent"
)

// Options say what is recorded.
type Options struct {
	Version string
	// Private says that only the operator reads the metrics, so they may name anything configured.
	Private bool
	// Tenanted says that callers differ in which agents they may know of, and may not see each other's traffic.
	Tenanted bool
	Logger   *slog.Logger
}

// Telemetry is one server's metrics and tracer. It is a server.Monitor and a turn.Observer.
type Telemetry struct {
	options Options
	metrics *metrics
	// named holds the ids of the agents that metrics may name.
	named atomic.Pointer[map[string]bool]

	traces traceSettings
	// tracer is nil while tracing is off.
	tracer trace.Tracer
}

// New reads the OTEL_* variables. It starts nothing.
func New(options Options) *Telemetry {
	t := &Telemetry{options: options, metrics: newMetrics(options.Version), traces: readTraceSettings(options.Logger)}
	t.named.Store(&map[string]bool{})
	return t
}

// SetAgents says which agents are in service, and drops the series of any that may no longer be named.
func (t *Telemetry) SetAgents(agents []agent.Agent) {
	named := map[string]bool{}
	for _, a := range agents {
		// On the main port any caller reads the metrics, so they name only what every caller can list.
		if info := a.Info(); t.options.Private || !t.options.Tenanted && !info.Hidden {
			named[info.ID] = true
		}
	}
	for id := range *t.named.Swap(&named) {
		if !named[id] {
			t.metrics.forgetAgent(id)
		}
	}
}

func (t *Telemetry) agentLabel(id string) string {
	if (*t.named.Load())[id] {
		return id
	}
	return ""
}

// tenantLabel names a tenant on the main port too, where each is shown only its own series.
func (t *Telemetry) tenantLabel(name string) string {
	if t.options.Tenanted {
		return name
	}
	return t.privateLabel(name)
}

// privateLabel is for the names of tool servers and peers.
func (t *Telemetry) privateLabel(name string) string {
	if t.options.Private {
		return name
	}
	return ""
}
