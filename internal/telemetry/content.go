package telemetry

import (
	"encoding/json"
	"strings"

	"github.com/aura-gateway/aura/internal/content"
)

// maxMessages keeps a long conversation from being exported whole with every call.
const maxMessages = 20

// contentMessage and contentPart follow the GenAI conventions' schemas for input and output messages.
type contentMessage struct {
	Role         content.Role  `json:"role"`
	Parts        []contentPart `json:"parts"`
	FinishReason string        `json:"finish_reason,omitempty"`
}

type contentPart struct {
	Type      string  `json:"type"`
	Content   string  `json:"content,omitempty"`
	ID        string  `json:"id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Response  *string `json:"response,omitempty"`
}

// encodeMessages cuts each text and not the whole, so that the result stays JSON.
func encodeMessages(messages []content.Message, finishReason string, limit int) string {
	var recorded []contentMessage
	for _, message := range messages[max(0, len(messages)-maxMessages):] {
		parts := []contentPart{}
		if message.Text != "" {
			parts = append(parts, contentPart{Type: "text", Content: cut(message.Text, limit)})
		}
		for _, call := range message.Calls {
			parts = append(parts, contentPart{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: cut(string(call.Arguments), limit)})
		}
		for _, result := range message.Results {
			parts = append(parts, contentPart{Type: "tool_call_response", ID: result.CallID, Response: new(cut(result.Text, limit))})
		}
		recorded = append(recorded, contentMessage{message.Role, parts, finishReason})
	}
	encoded, _ := json.Marshal(recorded) // only strings
	return string(encoded)
}

// cut drops a character that the limit would split.
func cut(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
