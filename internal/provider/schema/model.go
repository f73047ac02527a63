package schema

import (
	"context"
	"encoding/json"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/aura-gateway/aura/internal/provider"
)

// keptLists is how many different lists of tools a model keeps respelled.
const keptLists = 32

// Rule respells a clean schema for one API. It may change its argument.
type Rule func(root map[string]any) map[string]any

type model struct {
	provider.Model
	rule Rule
	// respelled is keyed by a list's first tool, since callers keep their lists and never modify them.
	respelled *lru.Cache[*provider.Tool, []provider.Tool]
}

// For wraps a model so that its tools' schemas follow a rule.
func For(next provider.Model, rule Rule) provider.Model {
	respelled, _ := lru.New[*provider.Tool, []provider.Tool](keptLists) // fails only for a size below 1
	return &model{Model: next, rule: rule, respelled: respelled}
}

func (m *model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	if len(request.Tools) == 0 {
		return m.Model.Stream(ctx, request, onText)
	}
	own := *request
	own.Tools = m.respell(request.Tools)
	return m.Model.Stream(ctx, &own, onText)
}

func (m *model) respell(given []provider.Tool) []provider.Tool {
	tools, _ := m.respelled.Get(&given[0])
	if len(tools) == len(given) {
		return tools
	}
	tools = slices.Clone(given)
	for i, tool := range tools {
		if !tool.Verbatim {
			tools[i].Schema = m.rule.Apply(tool.Schema)
		}
	}
	m.respelled.Add(&given[0], tools)
	return tools
}

// Apply respells one schema that Clean wrote.
func (rule Rule) Apply(clean json.RawMessage) json.RawMessage {
	value, _ := decode(clean) // Clean wrote it
	root, _ := value.(object)
	encoded, _ := json.Marshal(rule(root)) // it was decoded from JSON
	return encoded
}
