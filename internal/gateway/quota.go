package gateway

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

// settleAttempts, a beat apart, stay within the time for which the store recognises a repeat.
const settleAttempts = 5

// quotas counts each tenant's turns and tokens, and refuses a turn past a limit.
type quotas struct {
	store     store.Quotas
	directory *atomic.Pointer[tenancy.Directory]
	logger    *slog.Logger

	mu sync.Mutex
	// held are the slots of the turns that this replica holds.
	held map[*turn.Report]store.Ticket
}

func newTicket(caller task.Caller, contextID, messageID string) store.Ticket {
	sum := task.Digest(caller.User, contextID, messageID)
	return store.Ticket{Tenant: caller.Tenant, Slot: binary.BigEndian.Uint64(sum[:]), Nonce: rand.Uint64() | 1}
}

// reserve charges the tenant for the spec's turn, or sets the spec's refusal: a message past the quota
// may still be a retry, which is free. The caller refunds the ticket if it starts no turn.
func (q *quotas) reserve(ctx context.Context, tenant *tenancy.Tenant, spec *turn.Spec) (charged store.Ticket, err error) {
	if q == nil || spec.Refusal != nil {
		return store.Ticket{}, nil //nolint:nilerr // the refusal stays in the spec, for admission to give
	}
	ticket := newTicket(spec.Caller, spec.Prompt.ContextID, spec.Prompt.Message.ID)
	denial, err := q.store.Reserve(context.WithoutCancel(ctx), ticket, quotaOf(tenant))
	if err != nil || denial.Limit == store.Granted {
		return ticket, err
	}
	setting := [...]string{store.TokenLimit: "tokens_per_day", store.RateLimit: "requests_per_minute", store.ConcurrencyLimit: "max_concurrent_tasks"}
	spec.Refusal = &wire.Throttled{Message: "the tenant has reached its quota of " + setting[denial.Limit], RetryAfter: denial.RetryAfter}
	return store.Ticket{}, nil
}

func quotaOf(tenant *tenancy.Tenant) store.Quota {
	return store.Quota{PerMinute: int64(tenant.RequestsPerMinute), Concurrent: int64(tenant.MaxConcurrentTasks), TokensPerDay: tenant.TokensPerDay}
}

func (q *quotas) refund(ctx context.Context, charged store.Ticket) {
	if charged.Nonce != 0 {
		_ = q.store.Refund(context.WithoutCancel(ctx), charged) // otherwise the slot lapses and the minute passes
	}
}

// TurnStarted implements turn.Observer.
func (q *quotas) TurnStarted(ctx context.Context, report *turn.Report) context.Context {
	request := report.Request
	ticket := newTicket(request.Caller, request.ContextID, request.Message.ID)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[report] = ticket
	return ctx
}

// charge counts the tokens of a turn that goes on, so that other turns see them and a crash loses none.
func (q *quotas) charge(ctx context.Context, request *task.Request, tokens int64) (spent bool) {
	if tokens > 0 {
		q.settle(ctx, newTicket(request.Caller, request.ContextID, request.Message.ID), tokens, true, settleAttempts)
	}
	tenant := q.directory.Load().Tenant(request.Tenant)
	if tenant == nil || tenant.TokensPerDay == 0 {
		return false
	}
	usage, err := q.store.Usage(ctx, request.Tenant)
	return err == nil && usage.Tokens >= tenant.TokensPerDay // while the store is away no step starts anyway
}

// TurnEnded implements turn.Observer. The slot is free before the caller can see that the turn is over.
func (q *quotas) TurnEnded(ctx context.Context, report *turn.Report) {
	q.mu.Lock()
	ticket := q.held[report]
	delete(q.held, report)
	q.mu.Unlock()
	q.settle(ctx, ticket, report.Usage.Total()-report.Charged, report.Ending == turn.HandedOver || report.Ending == turn.Lost, settleAttempts)
}

func (q *quotas) settle(ctx context.Context, ticket store.Ticket, tokens int64, goesOn bool, attempts int) {
	switch err := q.store.Settle(ctx, ticket, tokens, goesOn); {
	case errors.Is(err, store.ErrUnavailable) && attempts > 1:
		time.AfterFunc(store.BeatInterval, func() { q.settle(ctx, ticket, tokens, goesOn, attempts-1) })
	case err != nil:
		q.logger.WarnContext(ctx, "a turn's tokens were not counted", "tenant", ticket.Tenant, "tokens", tokens, "error", err)
	}
}

// holdOnce keeps the slots of this replica's turns from lapsing.
func (q *quotas) holdOnce(ctx context.Context) {
	byTenant := map[string][]uint64{}
	q.mu.Lock()
	for _, ticket := range q.held {
		byTenant[ticket.Tenant] = append(byTenant[ticket.Tenant], ticket.Slot)
	}
	q.mu.Unlock()
	var holds sync.WaitGroup
	for tenant, slots := range byTenant {
		holds.Go(func() { _ = q.store.Hold(ctx, tenant, slots) }) // the next beat tries again
	}
	holds.Wait()
}

// Usage returns what the caller's tenant has used, and its quota.
func (g *Gateway) Usage(ctx context.Context, call *Call) (store.Usage, store.Quota, error) {
	usage, err := g.Store.Usage(ctx, call.Caller.Tenant)
	return usage, quotaOf(call.Tenant), explain(err, "")
}
