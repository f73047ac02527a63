package mcptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tools is an MCP server apart from its transport. Each tool takes {"text": …}:
//
//	echo         read-only; returns the text
//	write_note   returns "wrote <text>"
//	delete_note  returns "deleted <text>"
//	slow_read    read-only; waits for Release, then returns "read <text>"
//	slow_write   waits for Release, then returns "wrote <text>"
//	fail         returns the text as an error
//	large        returns the text, repeated {"times": n} times
type Tools struct {
	MCP *sdk.Server
	// Release lets every slow tool finish, from now on.
	Release func()

	released chan struct{}
	mu       sync.Mutex
	runs     []run
	canceled int
}

type run struct{ tool, text string }

// Arguments are what every tool takes.
type Arguments struct {
	Text  string `json:"text"`
	Times int    `json:"times"`
}

// Handler is the work of a tool. An error becomes a result with isError.
type Handler func(ctx context.Context, arguments Arguments) (string, error)

// Schema is the input schema of the built-in tools.
const Schema = `{"type":"object","properties":{"text":{"type":"string"},"times":{"type":"integer"}}}`

// NewTools returns a server with the built-in tools. A page size of 0 is the SDK's own.
func NewTools(pageSize int) *Tools {
	t := &Tools{
		MCP:      sdk.NewServer(&sdk.Implementation{Name: "mcptest", Version: "1"}, &sdk.ServerOptions{PageSize: pageSize}),
		released: make(chan struct{}),
	}
	t.Release = sync.OnceFunc(func() { close(t.released) })
	readOnly := &sdk.ToolAnnotations{ReadOnlyHint: true}
	t.Add(&sdk.Tool{Name: "echo", Annotations: readOnly}, Say(""))
	t.Add(&sdk.Tool{Name: "write_note"}, Say("wrote "))
	t.Add(&sdk.Tool{Name: "delete_note"}, Say("deleted "))
	t.Add(&sdk.Tool{Name: "slow_read", Annotations: readOnly}, t.slowly(Say("read ")))
	t.Add(&sdk.Tool{Name: "slow_write"}, t.slowly(Say("wrote ")))
	t.Add(&sdk.Tool{Name: "fail"}, func(_ context.Context, a Arguments) (string, error) { return "", errors.New(a.Text) })
	t.Add(&sdk.Tool{Name: "large"}, func(_ context.Context, a Arguments) (string, error) { return strings.Repeat(a.Text, a.Times), nil })
	return t
}

// Say is a tool that returns its text after a prefix.
func Say(prefix string) Handler {
	return func(_ context.Context, a Arguments) (string, error) { return prefix + a.Text, nil }
}

func (t *Tools) slowly(then Handler) Handler {
	return func(ctx context.Context, a Arguments) (string, error) {
		select {
		case <-t.released:
			return then(ctx, a)
		case <-ctx.Done():
			t.mu.Lock()
			defer t.mu.Unlock()
			t.canceled++
			return "", ctx.Err()
		}
	}
}

// Add offers one more tool, and tells the clients. With no InputSchema it gets Schema.
func (t *Tools) Add(tool *sdk.Tool, handler Handler) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(Schema)
	}
	t.MCP.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var arguments Arguments
		if err := json.Unmarshal(request.Params.Arguments, &arguments); err != nil {
			return nil, fmt.Errorf("bad arguments: %w", err)
		}
		t.mu.Lock()
		t.runs = append(t.runs, run{tool.Name, arguments.Text})
		t.mu.Unlock()
		text, err := handler(context.WithValue(ctx, sessionKey{}, request.Session), arguments)
		if err != nil {
			text = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
	})
}

// Runs returns the text of every run of the tool that has started, in order.
func (t *Tools) Runs(tool string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var texts []string
	for _, r := range t.runs {
		if r.tool == tool {
			texts = append(texts, r.text)
		}
	}
	return texts
}

// Canceled is how many runs of the slow tools were canceled.
func (t *Tools) Canceled() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.canceled
}

// Sessions is how many sessions are open.
func (t *Tools) Sessions() int { return len(slices.Collect(t.MCP.Sessions())) }
