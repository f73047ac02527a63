package telemetry

import (
	"context"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// keptListings is how many different lists of one source's tools keep their measured copies.
const keptListings = 32

type measuredSource struct {
	tools.Source
	callee callee
	// listings spares each turn from copying every tool. It is keyed by a list's first tool.
	listings *lru.Cache[*tools.Tool, listing]
}

type listing struct{ original, measured []*tools.Tool }

// ToolServer measures an agent's calls to an MCP server.
func (t *Telemetry) ToolServer(agentID string, source tools.Source) tools.Source {
	return measureSource(source, callee{t, &t.metrics.tools, agentID, source.Name()})
}

// PeerTool measures an agent's calls to another agent that it has as a tool.
func (t *Telemetry) PeerTool(agentID string, source tools.Source) tools.Source {
	return measureSource(source, callee{t, &t.metrics.peers, agentID, source.Name()})
}

func measureSource(source tools.Source, c callee) tools.Source {
	listings, _ := lru.New[*tools.Tool, listing](keptListings) // fails only for a size below 1
	return &measuredSource{source, c, listings}
}

func (s *measuredSource) Tools(ctx context.Context, request *task.Request) ([]*tools.Tool, error) {
	original, err := s.Source.Tools(ctx, request)
	if outcomeOf(ctx, err != nil) == outcomeError {
		s.callee.metrics.outages.get(s.callee.key("")).Inc()
	}
	if len(original) == 0 {
		return original, err
	}
	known, _ := s.listings.Get(original[0])
	if !slices.Equal(known.original, original) {
		known = listing{original: original}
		for _, tool := range original {
			known.measured = append(known.measured, s.measure(tool))
		}
		s.listings.Add(original[0], known)
	}
	return known.measured, err
}

// measure names the tool in its span only: a server may show each caller tools of its own, so the
// names are no bounded set.
func (s *measuredSource) measure(tool *tools.Tool) *tools.Tool {
	c, measured := &s.callee, *tool
	measured.Call = func(ctx context.Context, invocation tools.Invocation) tools.Result {
		var span trace.Span
		if c.tracer != nil {
			ctx, span = c.tracer.Start(ctx, "execute_tool "+tool.Name, trace.WithAttributes(
				semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(tool.Name),
				semconv.GenAIToolCallID(cut(invocation.ID, defaultContentBytes)), sourceKey.String(c.name),
			))
		}
		began := time.Now()
		result := tool.Call(ctx, invocation)
		if limit := c.traces.contentBytes; span != nil && limit > 0 {
			span.SetAttributes(
				semconv.GenAIToolCallArgumentsKey.String(cut(string(invocation.Arguments), limit)),
				semconv.GenAIToolCallResultKey.String(cut(result.Text, limit)),
			)
		}
		c.finish(span, began, outcomeOf(ctx, result.IsError), nil)
		return result
	}
	return &measured
}
