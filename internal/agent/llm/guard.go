package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// guardedBy checks every name that a tool may have, so that a renamed tool still needs approval. A tool is renamed
// while another server has one of the same name, and that ends whenever the other server is down.
func guardedBy(patterns config.Globs, ref task.ToolRef, modelName string) bool {
	return len(patterns) > 0 && slices.ContainsFunc([]string{ref.Tool, safeName(ref.Tool), qualifiedName(ref), modelName}, patterns.MatchLoosely)
}

// addGuards notes the tools that require_approval names, and the patterns that name one tool and match none.
// A tool that is listed but not offered still shows that its pattern is spelled right.
func (set *toolSet) addGuards(patterns config.Globs, listed []task.ToolRef) {
	modelNames := map[task.ToolRef]string{}
	for name, ref := range set.byName {
		modelNames[ref] = name
	}
	set.guarded = map[task.ToolRef]bool{}
	for _, pattern := range patterns {
		matched := strings.ContainsAny(pattern, "*?")
		for _, ref := range listed {
			if guardedBy(config.Globs{pattern}, ref, cmp.Or(modelNames[ref], ref.Tool)) {
				set.guarded[ref], matched = true, true
			}
		}
		if !matched {
			set.unmatched = append(set.unmatched, pattern)
		}
	}
}

// guards reports whether a tool needs approval. While a pattern is mistyped, any that may change something does.
func (t turnTools) guards(ref task.ToolRef) bool {
	tool := t.find(ref)
	if tool == nil || tool.Approval != tools.AskByPattern {
		return tool != nil && tool.Approval == tools.AlwaysAsk
	}
	return t.guarded[ref] || len(t.mistyped) > 0 && !tool.ReadOnly
}

func explainMistyped(patterns []string) string {
	return fmt.Sprintf("Every tool that is not marked read-only needs approval, because require_approval has %q, which matches no tool and may be mistyped.",
		strings.Join(patterns, ", "))
}
