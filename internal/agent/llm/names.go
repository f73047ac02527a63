package llm

import (
	"encoding/hex"
	"strings"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
)

// safeName is a name that every model API accepts. It follows Aura's rules, since existing filters name tools that
// way.
func safeName(name string) string {
	name = strings.Trim(provider.ReplaceForbidden(name), "_")
	if name == "" || name[0] == '-' || name[0] >= '0' && name[0] <= '9' {
		name = "tool_" + name
	}
	return name[:min(len(name), provider.MaxNameLength)]
}

func qualifiedName(ref task.ToolRef) string { return safeName(ref.Source + "_" + ref.Tool) }

// selects matches a tool by its own name or its safe one.
func selects(globs config.Globs, ownName string) bool {
	return globs.Match(ownName) || globs.Match(safeName(ownName))
}

// modelNames gives each tool a different name. All the tools in a clash are renamed, so that no
// name depends on order, and none passes to another tool when a source is down.
func modelNames(refs []task.ToolRef) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = safeName(ref.Tool)
	}
	renameClashes(names, func(i int) string { return qualifiedName(refs[i]) })
	renameClashes(names, func(i int) string {
		digest := task.Digest(refs[i].Source, refs[i].Tool)
		suffix := "_" + hex.EncodeToString(digest[:6])
		return names[i][:min(len(names[i]), provider.MaxNameLength-len(suffix))] + suffix
	})
	return names
}

func renameClashes(names []string, rename func(i int) string) {
	uses := make(map[string]int, len(names))
	for _, name := range names {
		uses[name]++
	}
	for i, name := range names {
		if uses[name] > 1 {
			names[i] = rename(i)
		}
	}
}
