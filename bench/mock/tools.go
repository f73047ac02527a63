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
func Tools(count int) http.Handler { return serve(echoServer(count)) }

// SlowTool waits for as long as its text says, such as "10s".
const SlowTool = "wait"

// ToolsWithSlow is Tools, and SlowTool.
func ToolsWithSlow(count int) http.Handler {
	server := echoServer(count)
	mcp.AddTool(server, &mcp.Tool{Name: SlowTool, Description: "Waits."},
		func(ctx context.Context, _ *mcp.CallToolRequest, input echoInput) (*mcp.CallToolResult, any, error) {
			wait(ctx, input.Text)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "waited"}}}, nil, nil
		})
	return serve(server)
}

func echoServer(count int) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1.0.0"}, nil)
	for i := range count {
		mcp.AddTool(server, &mcp.Tool{Name: toolName(i), Description: "Says the text back unchanged."},
			func(_ context.Context, _ *mcp.CallToolRequest, input echoInput) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: input.Text}}}, nil, nil
			})
	}
	return server
}

func serve(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
