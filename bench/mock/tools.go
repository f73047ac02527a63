package mock

import (
	"context"
	"net/http"
	"strconv"

	"github.com/go-faster/jx"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type echoInput struct {
	Text string `json:"text" jsonschema:"what to say back"`
}

func echoArguments(text []byte) []byte {
	var arguments jx.Writer
	arguments.RawStr(`{"text":`)
	arguments.ByteStr(text)
	arguments.ObjEnd()
	return arguments.Buf
}

func toolName(i int) string { return "echo_" + strconv.Itoa(i) }

// Tools is the official SDK's streamable HTTP server, with this many tools that return their input.
func Tools(count int) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1.0.0"}, nil)
	for i := range count {
		mcp.AddTool(server, &mcp.Tool{Name: toolName(i), Description: "Says the text back unchanged."},
			func(_ context.Context, _ *mcp.CallToolRequest, input echoInput) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: input.Text}}}, nil, nil
			})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
