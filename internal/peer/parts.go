package peer

import (
	"slices"
	"strings"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

// A2A has no mark for a model's reasoning or its tool calls, so each framework has made its own.

func isThought(part *a2a.Part) bool {
	marks := part.Metadata
	return marks["adk_thought"] == true || marks["kagent_thought"] == true || marks["thought"] == true ||
		marks["_agentscope_block_type"] == "thinking"
}

func isToolTraffic(part *a2a.Part) bool {
	for _, key := range [...]string{"adk_type", "kagent_type", "_agentscope_block_type"} {
		switch part.Metadata[key] {
		case "function_call", "function_response", "executable_code", "code_execution_result", "tool_use", "tool_result":
			return true
		}
	}
	return false
}

// isActivity recognises the artifacts in which Aura, and this gateway, tell how the work is going.
func isActivity(artifact *a2a.Artifact) bool {
	if artifact.ID == task.PlanID {
		return slices.ContainsFunc(artifact.Parts, func(part *a2a.Part) bool {
			plan, _ := part.Data().(map[string]any)
			return plan["goal"] != nil && plan["tasks"] != nil
		})
	}
	id := string(artifact.ID)
	return id == "tools_unavailable" || strings.HasPrefix(id, "tool_call_") || strings.HasPrefix(id, "reasoning_") && artifact.Name == "reasoning"
}

// without does not modify its argument, and returns it as it is if nothing is to be left out.
func without(parts a2a.ContentParts, unwanted func(*a2a.Part) bool) a2a.ContentParts {
	if !slices.ContainsFunc(parts, unwanted) {
		return parts
	}
	return slices.DeleteFunc(slices.Clone(parts), unwanted)
}

// spoken leaves of a message only what can be part of an answer, and returns nil if that is nothing.
func spoken(message *a2a.Message) *a2a.Message {
	if message == nil || message.Role == a2a.MessageRoleUser || message.Metadata["agno_content_category"] == "reasoning" {
		return nil
	}
	message.Parts = without(message.Parts, func(part *a2a.Part) bool {
		return isThought(part) || isToolTraffic(part) || isText(part) && part.Text() == ""
	})
	if len(message.Parts) == 0 {
		return nil
	}
	return message
}

// substance grades how much of an answer some parts are.
type substance int

const (
	nothing substance = iota
	filesOnly
	// words are text that is not blank, or data.
	words
)

func substanceOf(parts a2a.ContentParts) (found substance) {
	for _, part := range parts {
		switch _, isData := part.Content.(a2a.Data); {
		case isThought(part) || isToolTraffic(part):
		case isData || isText(part) && strings.TrimSpace(part.Text()) != "":
			return words
		case !isText(part):
			found = filesOnly
		}
	}
	return found
}

func substanceIn(artifact *a2a.Artifact) substance {
	if isActivity(artifact) {
		return nothing
	}
	return substanceOf(artifact.Parts)
}

func hasSubstance(message *a2a.Message) bool {
	return message != nil && substanceOf(message.Parts) > nothing
}

func isText(part *a2a.Part) bool {
	_, text := part.Content.(a2a.Text)
	return text
}

func textOf(parts a2a.ContentParts) string { return task.ArtifactText(&a2a.Artifact{Parts: parts}) }

// withoutSpace lets texts be compared however a peer trimmed or joined their pieces.
func withoutSpace(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}

func says(whole, part string) bool { return strings.Contains(withoutSpace(whole), withoutSpace(part)) }
