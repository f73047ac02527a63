// Package provider is the contract between the tool loop and a model API. Each API has a
// subpackage.
package provider

import (
	"context"
	"encoding/json"

	"github.com/aura-gateway/aura/internal/agent"
)

// Model is one configured model. It is safe for concurrent use.
type Model interface {
	// Stream makes one model call, passing each piece of answer text to onText as it arrives.
	// An error from onText ends the call and is returned as it is. A failure of the API is an
	// *agent.Failure. A stream that is cut or goes silent is a failure, never a short reply.
	Stream(ctx context.Context, request *Request, onText func(delta string) error) (*Reply, error)
}

// Request is the input of one model call. Models do not modify it.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool
}

// Role says who a message is from.
type Role string

// The roles of a transcript.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	// ToolResults follows an Assistant message with Calls, and answers each of them in order.
	ToolResults Role = "tool"
)

// Message is one entry of a transcript. Its JSON form is stored in checkpoints, so fields are
// only ever added.
type Message struct {
	Role    Role     `json:"role"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Opaque is what the API wants back with this message, such as signed reasoning.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is never empty, and is unique within its message.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// Malformed says that the model's arguments were not a JSON object, so the call must not run.
	// Arguments is then empty ({}).
	Malformed bool `json:"malformed,omitempty"`
	// Opaque is what the API wants back with this call, such as a thought signature.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Result answers a Call.
type Result struct {
	CallID  string `json:"callId"`
	Name    string `json:"name"`
	Text    string `json:"text"`
	IsError bool   `json:"isError,omitempty"`
}

// Tool is a tool as a model sees it.
type Tool struct {
	// Name matches [A-Za-z_][A-Za-z0-9_-]{0,63}, which every API accepts.
	Name        string
	Description string
	// Schema is a JSON Schema of type object, with properties.
	Schema json.RawMessage
}

// Reply is the output of one model call.
type Reply struct {
	// Message is the assistant's whole message. Its Text is all that onText was given.
	Message Message
	Usage   agent.Usage
	// Truncated says that the model stopped at its token limit.
	Truncated bool
}
