package investigation

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type search struct {
	Incident  int    `json:"incident" jsonschema:"the number of the incident that this search is for"`
	Page      int    `json:"page" jsonschema:"which page of the matches to return, counted from 1"`
	MaxBytes  int    `json:"max_bytes" jsonschema:"stop after the entry that reaches this size"`
	Namespace string `json:"namespace" jsonschema:"the Kubernetes namespace to search in"`
	Query     string `json:"query" jsonschema:"a filter on the fields of an entry, such as status>=500"`
	Since     string `json:"since" jsonschema:"how far back to look, such as 15m or 2h"`
}

func toolName(i int) string { return fmt.Sprintf("search_logs_%02d", i) }

// Tools is the official SDK's streamable HTTP server, with ToolCount tools of six arguments each.
func Tools() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "logs", Version: "1.0.0"}, nil)
	for i := range ToolCount {
		description := fmt.Sprintf("Searches the logs of cluster %d and returns the matching entries as JSON, oldest first.", i)
		mcp.AddTool(server, &mcp.Tool{Name: toolName(i), Description: description},
			func(_ context.Context, _ *mcp.CallToolRequest, s search) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: logs(s.Incident, s.Page, s.MaxBytes)}}}, nil, nil
			})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}
