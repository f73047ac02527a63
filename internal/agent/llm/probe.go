package llm

import (
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// targetOf names the tool that a call really runs. For a tool such as wait_for, which works by calling ("probing")
// another, it is that other tool, so that approval, sessions and recovery go by it. Only an MCP tool that is on offer
// can be probed.
func (r *run) targetOf(made content.Call, named task.ToolRef) task.ToolRef {
	if tool := r.tools.find(named); tool != nil && tool.Probes != nil {
		if probed, offered := r.tools.byName[tool.Probes(made.Arguments)]; offered && r.cfg.HasServer(probed.Source) {
			return probed
		}
	}
	return named
}

// prober returns the tool through which a call reaches its target, or nil for an ordinary call.
func (r *run) prober(c *call) *tools.Tool {
	named := r.tools.byName[c.made.Name]
	if tool := r.tools.find(named); tool != nil && tool.Probes != nil && named != c.ToolRef {
		return tool
	}
	return nil
}
