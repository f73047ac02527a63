package modeltest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

// created is the Unix time on every chunk.
const created = 1_700_000_000

// Call is one request and the means to answer it. Each write is flushed at once.
type Call struct {
	Request
	// Number counts the server's calls from 1.
	Number int

	writer    http.ResponseWriter
	gone      chan struct{}
	failed    bool
	deltas    int
	toolCalls int
	reason    string
	usage     object
}

func (c *Call) serve(ctx context.Context, script Script) {
	stop := context.AfterFunc(ctx, func() { close(c.gone) })
	defer stop()
	script(c)
	if c.failed {
		return
	}
	reason := "stop"
	if c.toolCalls > 0 {
		reason = "tool_calls"
	}
	if c.usage == nil {
		c.Usage(len(strings.Fields(c.Prompt())), c.deltas)
	}
	c.chunk(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(c.reason, reason)}}})
	c.chunk(object{"choices": []object{}, "usage": c.usage})
	// Left unflushed, so that it travels with the end of the body.
	fmt.Fprint(c.writer, "data: [DONE]\n\n")
}

// Text sends each delta as a chunk.
func (c *Call) Text(deltas ...string) {
	for _, delta := range deltas {
		c.delta(object{"content": delta})
	}
}

// Words sends text in chunks that each end after a space.
func (c *Call) Words(text string) {
	for word := range strings.SplitAfterSeq(text, " ") {
		if word != "" {
			c.Text(word)
		}
	}
}

// ToolCall asks for a tool. Several in one reply are parallel calls.
func (c *Call) ToolCall(id, name, arguments string) {
	c.delta(object{"tool_calls": []object{{
		"index": c.toolCalls, "id": id, "type": "function", "function": object{"name": name, "arguments": arguments},
	}}})
	c.toolCalls++
}

// Usage sets the token counts. They default to the prompt's words and the deltas sent.
func (c *Call) Usage(input, output int) {
	c.usage = object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}
}

// FinishReason replaces stop or tool_calls, with length for example.
func (c *Call) FinishReason(reason string) { c.reason = reason }

// Fail answers with an HTTP error, and must be the only write. The gateway retries 429 and 5xx;
// the reply's Retry-After of 0 keeps that quick.
func (c *Call) Fail(status int, message string) {
	c.failed = true
	c.writer.Header().Set("Content-Type", "application/json")
	c.writer.Header().Set("Retry-After", "0")
	c.writer.WriteHeader(status)
	_ = json.NewEncoder(c.writer).Encode(object{"error": object{"message": message}}) // the client may have gone
}

// Cut drops the connection, and does not return. The gateway retries unless text came first.
func (c *Call) Cut() { panic(http.ErrAbortHandler) }

// Gone is closed if the client goes away while the script runs.
func (c *Call) Gone() <-chan struct{} { return c.gone }

// Wait blocks until release yields or is closed, and reports false if the client goes away
// first. With nil it waits for the client to go.
func (c *Call) Wait(release <-chan struct{}) bool {
	select {
	case <-release:
		return true
	case <-c.gone:
		return false
	}
}

func (c *Call) delta(delta object) {
	c.deltas++
	if c.deltas == 1 {
		delta["role"] = "assistant"
	}
	c.chunk(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": nil}}})
}

func (c *Call) chunk(chunk object) {
	chunk["id"], chunk["object"], chunk["model"] = fmt.Sprint("chatcmpl-", c.Number), "chat.completion.chunk", c.Model
	chunk["created"] = created
	data, _ := json.Marshal(chunk) // only strings and numbers
	c.writer.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(c.writer, "data: %s\n\n", data)
	_ = http.NewResponseController(c.writer).Flush() // the client may have gone
}
