package telemetry

import (
	"context"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// watchedSource counts a source's outages.
type watchedSource struct {
	tools.Source
	callee callee
}

// ToolServer measures an agent's calls to an MCP server.
func (t *Telemetry) ToolServer(agentID string, source tools.Source) tools.Source {
	return measureSource(source, callee{t, &t.metrics.tools, agentID, source.Name()})
}

// PeerTool measures an agent's calls to another agent that it has as a tool.
func (t *Telemetry) PeerTool(agentID string, source tools.Source) tools.Source {
	return measureSource(source, callee{t, &t.metrics.peers, agentID, source.Name()})
}

func measureSource(source tools.Source, c callee) tools.Source {
	watched := &watchedSource{source, c}
	return tools.Adapt(watched, watched.measure)
}

func (s *watchedSource) Tools(ctx context.Context, request *task.Request) ([]*tools.Tool, error) {
	listed, err := s.Source.Tools(ctx, request)
	if outcomeOf(ctx, err != nil) == outcomeError {
		s.callee.metrics.outages.get(s.callee.key("")).Inc()
	}
	return listed, err
}

// measure names the tool in its span only: a server may show each caller tools of its own, so the
// names are no bounded set.
func (s *watchedSource) measure(tool *tools.Tool) *tools.Tool {
	c, measured := &s.callee, *tool
	if tool.Supervise != nil {
		measured.Supervise = c.measureDelegation(tool)
		return &measured
	}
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
		if used := result.Usage; used != nil && !used.Estimated {
			model := *c
			model.name = used.Model
			c.metrics.modelUsage.get(model.key("")).record(used.Usage)
		}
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

// measureDelegation counts a call when it ends, perhaps on another replica. Its span is that of its child's turn.
func (c *callee) measureDelegation(tool *tools.Tool) func(context.Context, tools.Invocation, tools.Parent) ([]task.Spawn, *tools.Result, error) {
	return func(ctx context.Context, invocation tools.Invocation, parent tools.Parent) ([]task.Spawn, *tools.Result, error) {
		spawns, result, err := tool.Supervise(ctx, invocation, parent)
		if result != nil {
			began := time.Now()
			for _, child := range parent.Children() {
				if child.Key == invocation.ID {
					began = child.Began
				}
			}
			c.finish(nil, began, outcomeOf(ctx, result.IsError), nil)
		}
		return spawns, result, err
	}
}
