package telemetry

import (
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/turn"
)

var (
	// workBuckets reach from a cached read to the default turn timeout.
	workBuckets  = []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}
	storeBuckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .1, .25, 1, 5}
)

// refusals are the outcomes of requests that a guard or a limit turned away.
var refusals = []string{"UNAUTHENTICATED", "UNAUTHORIZED", "REQUEST_TOO_LARGE", "RATE_LIMITED", "UNAVAILABLE"}

type metrics struct {
	registry *prometheus.Registry
	// byAgent are the families that have an agent label.
	byAgent []*prometheus.MetricVec

	requests resolved[requestKey, timedSeries]
	refusals resolved[refusalKey, prometheus.Counter]
	streams  resolved[string, prometheus.Gauge]

	turns                   resolved[turnKey, *turnSeries]
	running                 prometheus.Gauge
	released, claimed, lost prometheus.Counter

	models, tools, peers resolved[callKey, timedSeries]
	modelUsage           resolved[callKey, *usageSeries]
	outages              resolved[callKey, prometheus.Counter]

	approvals    *prometheus.CounterVec
	approvalWait *prometheus.HistogramVec

	storeDuration *prometheus.HistogramVec
	storeErrors   *prometheus.CounterVec
}

type (
	requestKey struct{ binding, method, outcome, tenant string }
	refusalKey struct{ reason, tenant string }
	callKey    struct{ agent, target, outcome string }
	turnKey    struct {
		agent, tenant string
		state         a2a.TaskState
		ending        turn.Ending
	}
)

type timedSeries struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

func (s timedSeries) record(seconds float64) {
	s.count.Inc()
	s.duration.Observe(seconds)
}

type turnSeries struct {
	timedSeries
	firstToken         prometheus.Observer
	input, output, usd prometheus.Counter
}

type usageSeries struct{ input, cachedInput, cacheWrite, output, usd prometheus.Counter }

// record leaves out a negative count, since a counter cannot fall.
func (s *usageSeries) record(usage content.Usage) {
	s.input.Add(float64(max(usage.Input, 0)))
	s.cachedInput.Add(float64(max(usage.CachedInput, 0)))
	s.cacheWrite.Add(float64(max(usage.CacheWrite, 0)))
	s.output.Add(float64(max(usage.Output, 0)))
	s.usd.Add(max(usage.USD, 0))
}

func newMetrics(version string) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.gauge("aura_build_info", "Always 1, labelled with the gateway's version.", "version").WithLabelValues(version).Set(1)
	m.defineRequests()
	m.defineTurns()
	m.defineCalls()
	m.defineApprovals()
	m.storeDuration = m.histogram("aura_store_operation_duration_seconds", "Time that the session store took.", storeBuckets, "operation")
	m.storeErrors = m.counter("aura_store_errors_total", "Operations that did not reach the session store.", "operation")
	return m
}

func (m *metrics) defineRequests() {
	count := m.counter("aura_requests_total", "Requests answered.", "binding", "method", "outcome", "tenant")
	duration := m.histogram("aura_request_duration_seconds", "Time to the end of a reply or stream.", workBuckets, "binding", "method")
	m.requests.resolve = func(k requestKey) timedSeries {
		return timedSeries{count.WithLabelValues(k.binding, k.method, k.outcome, k.tenant), duration.WithLabelValues(k.binding, k.method)}
	}
	refused := m.counter("aura_refusals_total", "Requests that a guard or a limit turned away.", "reason", "tenant")
	m.refusals.resolve = func(k refusalKey) prometheus.Counter { return refused.WithLabelValues(k.reason, k.tenant) }
	for _, reason := range refusals {
		m.refusals.get(refusalKey{reason: reason})
	}
	streams := m.gauge("aura_open_streams", "Streams open now.", "binding")
	m.streams.resolve = func(binding string) prometheus.Gauge { return streams.WithLabelValues(binding) }
}

func (m *metrics) defineTurns() {
	count := m.counter("aura_turns_total", "Turns that this replica stopped working on.", "agent", "state", "ending", "tenant")
	duration := m.histogram("aura_turn_duration_seconds", "Time that this replica held a turn.", workBuckets, "agent")
	firstToken := m.histogram("aura_time_to_first_token_seconds", "Time from admission to a turn's first output.", workBuckets, "agent")
	tokens := m.counter("aura_tokens_total", "Model tokens, counted when the turn ends.", "agent", "direction", "tenant")
	cost := m.counter("aura_cost_usd_total", "What those tokens cost at the configured prices.", "agent", "tenant")
	m.turns.resolve = func(k turnKey) *turnSeries {
		return &turnSeries{
			timedSeries: timedSeries{count.WithLabelValues(k.agent, stateName(k.state), string(k.ending), k.tenant), duration.WithLabelValues(k.agent)},
			firstToken:  firstToken.WithLabelValues(k.agent),
			input:       tokens.WithLabelValues(k.agent, "input", k.tenant),
			output:      tokens.WithLabelValues(k.agent, "output", k.tenant),
			usd:         cost.WithLabelValues(k.agent, k.tenant),
		}
	}
	m.running = m.gauge("aura_running_turns", "Turns that this replica holds now, queued ones included.").WithLabelValues()
	handovers := m.counter("aura_handovers_total", "Turns that moved between replicas.", "event")
	m.released, m.claimed, m.lost = handovers.WithLabelValues("released"), handovers.WithLabelValues("claimed"), handovers.WithLabelValues("lost")
}

func (m *metrics) defineCalls() {
	calls := func(kind, target string) func(callKey) timedSeries {
		count := m.counter("aura_"+kind+"_calls_total", "Calls to a "+kind+".", "agent", target, "outcome")
		duration := m.histogram("aura_"+kind+"_call_duration_seconds", "Time that a call to a "+kind+" took.", workBuckets, "agent", target)
		return func(k callKey) timedSeries {
			return timedSeries{count.WithLabelValues(k.agent, k.target, k.outcome), duration.WithLabelValues(k.agent, k.target)}
		}
	}
	m.models.resolve, m.tools.resolve, m.peers.resolve = calls("model", "model"), calls("tool", "server"), calls("peer", "peer")
	tokens := m.counter("aura_model_tokens_total", "Tokens that providers reported, counted at each call. Input includes cached_input and cache_write.", "agent", "model", "kind")
	cost := m.counter("aura_model_cost_usd_total", "What those tokens cost at the configured prices.", "agent", "model")
	m.modelUsage.resolve = func(k callKey) *usageSeries {
		of := func(kind string) prometheus.Counter { return tokens.WithLabelValues(k.agent, k.target, kind) }
		return &usageSeries{of("input"), of("cached_input"), of("cache_write"), of("output"), cost.WithLabelValues(k.agent, k.target)}
	}
	outages := m.counter("aura_tool_listing_failures_total", "Turns that went without a server's tools.", "agent", "server")
	m.outages.resolve = func(k callKey) prometheus.Counter { return outages.WithLabelValues(k.agent, k.target) }
}

func (m *metrics) forgetAgent(id string) {
	for _, family := range m.byAgent {
		family.DeletePartialMatch(prometheus.Labels{"agent": id})
	}
	for _, reset := range []func(){m.turns.reset, m.models.reset, m.modelUsage.reset, m.tools.reset, m.peers.reset, m.outages.reset} {
		reset()
	}
}

func (m *metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	family := promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	m.track(family.MetricVec, labels)
	return family
}

func (m *metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	family := promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	m.track(family.MetricVec, labels)
	return family
}

func (m *metrics) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(m.registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

func (m *metrics) track(family *prometheus.MetricVec, labels []string) {
	if slices.Contains(labels, "agent") {
		m.byAgent = append(m.byAgent, family)
	}
}

func stateName(state a2a.TaskState) string {
	return strings.ToLower(strings.TrimPrefix(string(state), "TASK_STATE_"))
}
