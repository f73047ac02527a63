package telemetry

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/task"
)

type remoteAgent interface {
	agent.Agent
	agent.Canceler
	io.Closer
}

type measuredRemote struct {
	remoteAgent
	callee callee
}

// Remote measures each turn of a remote agent as one call to its peer. The agent must also be an
// agent.Canceler and an io.Closer, and so is the result.
func (t *Telemetry) Remote(remote agent.Agent) agent.Agent {
	id := remote.Info().ID
	return &measuredRemote{remote.(remoteAgent), callee{t, &t.metrics.peers, id, id}}
}

func (r *measuredRemote) Run(ctx context.Context, turn agent.Turn) (task.Outcome, error) {
	c := &r.callee
	var span trace.Span
	if c.tracer != nil {
		ctx, span = c.tracer.Start(ctx, "invoke_agent "+c.name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			semconv.GenAIOperationNameInvokeAgent, semconv.GenAIProviderNameKey.String("a2a"), semconv.GenAIAgentName(c.name),
		))
		turn = &turnInSpan{turn, trace.ContextWithSpan(turn.Settling(), span)}
	}
	began := time.Now()
	ended, err := r.remoteAgent.Run(ctx, turn)
	outcome := outcomeOf(ctx, err != nil || ended.State == a2a.TaskStateFailed || ended.State == a2a.TaskStateRejected)
	if errors.Is(err, agent.ErrHandover) {
		outcome = outcomeCanceled
	}
	c.finish(span, began, outcome, err)
	return ended, err
}

// turnInSpan puts the span in the turn's other context too, which is the one that the call is made in.
type turnInSpan struct {
	agent.Turn
	settling context.Context
}

func (t *turnInSpan) Settling() context.Context { return t.settling }
