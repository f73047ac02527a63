package telemetry

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// boundedStore is a store that drops conversations to stay within its size.
type boundedStore interface {
	Bytes() int64
	Evicted() int64
}

type measuredStore struct {
	store.Store
	admit, write, read, load, blobs, follow, list, earlier, renew, cancel, due, claim, reserve, freeSlot, charge storeOperation
}

// Store measures the operations on tasks, leases and quotas. It may be called once.
func (t *Telemetry) Store(next store.Store) store.Store {
	if bounded, ok := next.(boundedStore); ok {
		define := promauto.With(t.metrics.registry)
		define.NewGaugeFunc(prometheus.GaugeOpts{Name: "aura_memory_store_bytes", Help: "Estimated size of the tasks in the memory store."},
			func() float64 { return float64(bounded.Bytes()) })
		define.NewCounterFunc(prometheus.CounterOpts{Name: "aura_memory_store_evictions_total", Help: "Conversations dropped to make room."},
			func() float64 { return float64(bounded.Evicted()) })
	}
	op := func(name string) storeOperation {
		return storeOperation{t, name, next.Backend(), t.metrics.storeDuration.WithLabelValues(name), t.metrics.storeErrors.WithLabelValues(name)}
	}
	return &measuredStore{
		Store: next, admit: op("admit"), write: op("write"), read: op("read"), follow: op("follow"), list: op("list"),
		earlier: op("earlier"), renew: op("renew"), cancel: op("cancel"), due: op("due"), claim: op("claim"),
		load: op("load"), blobs: op("blobs"), reserve: op("reserve"), freeSlot: op("settle"), charge: op("charge"),
	}
}

type storeOperation struct {
	*Telemetry
	name, backend string
	duration      prometheus.Observer
	errors        prometheus.Counter
}

// finish is deferred. The span is made afterwards, since nothing happens inside it.
func (o *storeOperation) finish(ctx context.Context, began time.Time, err *error) {
	o.duration.Observe(time.Since(began).Seconds())
	unreachable := errors.Is(*err, store.ErrUnavailable) && !errors.Is(ctx.Err(), context.Canceled)
	if unreachable {
		o.errors.Inc()
	}
	// Upkeep that belongs to no request or turn starts no trace.
	if o.tracer == nil || !trace.SpanContextFromContext(ctx).IsSampled() {
		return
	}
	_, span := o.tracer.Start(ctx, "store "+o.name, trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(began),
		trace.WithAttributes(semconv.DBSystemNameKey.String(o.backend), semconv.DBOperationName(o.name)))
	if unreachable {
		markFailed(span, "unavailable", nil)
	}
	span.End()
}

func (s *measuredStore) Admit(ctx context.Context, admission *store.Admission) (_ store.Admitted, err error) {
	defer s.admit.finish(ctx, time.Now(), &err)
	return s.Store.Admit(ctx, admission)
}

func (s *measuredStore) Write(ctx context.Context, write *store.Write) (_ bool, err error) {
	if write.Then == store.Keep && s.write.tracer != nil {
		// Text is written many times a second, which would bury the rest of a turn's trace.
		ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	}
	defer s.write.finish(ctx, time.Now(), &err)
	return s.Store.Write(ctx, write)
}

func (s *measuredStore) Read(ctx context.Context, key task.Key) (_ *store.Record, err error) {
	defer s.read.finish(ctx, time.Now(), &err)
	return s.Store.Read(ctx, key)
}

func (s *measuredStore) Load(ctx context.Context, key task.Key) (_ *store.Record, err error) {
	defer s.load.finish(ctx, time.Now(), &err)
	return s.Store.Load(ctx, key)
}

func (s *measuredStore) Blobs(ctx context.Context, key task.Key, names []string) (_ [][]byte, err error) {
	defer s.blobs.finish(ctx, time.Now(), &err)
	return s.Store.Blobs(ctx, key, names)
}

func (s *measuredStore) Follow(ctx context.Context, key task.Key, afterSeq int64) (_ *store.Record, err error) {
	defer s.follow.finish(ctx, time.Now(), &err)
	return s.Store.Follow(ctx, key, afterSeq)
}

func (s *measuredStore) List(ctx context.Context, query *store.Query) (_ *store.Page, err error) {
	defer s.list.finish(ctx, time.Now(), &err)
	return s.Store.List(ctx, query)
}

func (s *measuredStore) Earlier(ctx context.Context, key task.Key, before int) (_ []*store.Record, err error) {
	defer s.earlier.finish(ctx, time.Now(), &err)
	return s.Store.Earlier(ctx, key, before)
}

func (s *measuredStore) Renew(ctx context.Context, leases []store.Lease) (_ []store.Standing, err error) {
	defer s.renew.finish(ctx, time.Now(), &err)
	return s.Store.Renew(ctx, leases)
}

func (s *measuredStore) RequestCancel(ctx context.Context, key task.Key) (err error) {
	defer s.cancel.finish(ctx, time.Now(), &err)
	return s.Store.RequestCancel(ctx, key)
}

func (s *measuredStore) Due(ctx context.Context, limit int) (_ []store.Orphan, err error) {
	defer s.due.finish(ctx, time.Now(), &err)
	return s.Store.Due(ctx, limit)
}

func (s *measuredStore) Claim(ctx context.Context, lease store.Lease, force bool) (_ *store.Record, err error) {
	defer s.claim.finish(ctx, time.Now(), &err)
	return s.Store.Claim(ctx, lease, force)
}

func (s *measuredStore) Reserve(ctx context.Context, ticket store.Ticket, quota store.Quota) (_ store.Denial, err error) {
	defer s.reserve.finish(ctx, time.Now(), &err)
	return s.Store.Reserve(ctx, ticket, quota)
}

func (s *measuredStore) FreeSlot(ctx context.Context, ticket store.Ticket) (err error) {
	defer s.freeSlot.finish(ctx, time.Now(), &err)
	return s.Store.FreeSlot(ctx, ticket)
}

func (s *measuredStore) Charge(ctx context.Context, charge *store.Charge) (_ store.Spent, err error) {
	defer s.charge.finish(ctx, time.Now(), &err)
	return s.Store.Charge(ctx, charge)
}
