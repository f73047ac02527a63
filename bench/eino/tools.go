package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpTool passes a call to the official SDK's client, and the result's text back as it is.
type mcpTool struct {
	session *mcp.ClientSession
	info    *schema.ToolInfo
}

// connect opens the one session that every request shares, and lists its tools once.
func connect(ctx context.Context, url string, client *http.Client) ([]tool.BaseTool, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "eino", Version: "1.0.0"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return nil, err
	}
	var tools []tool.BaseTool
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(listed.InputSchema)
		if err != nil {
			return nil, err
		}
		var input jsonschema.Schema
		if err := json.Unmarshal(encoded, &input); err != nil {
			return nil, err
		}
		info := &schema.ToolInfo{Name: listed.Name, Desc: listed.Description, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(&input)}
		tools = append(tools, mcpTool{session, info})
	}
	return tools, nil
}

func (t mcpTool) Info(context.Context) (*schema.ToolInfo, error) { return t.info, nil }

func (t mcpTool) InvokableRun(ctx context.Context, arguments string, _ ...tool.Option) (text string, err error) {
	result, err := t.session.CallTool(ctx, &mcp.CallToolParams{Name: t.info.Name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return "", err
	}
	for _, content := range result.Content {
		if part, isText := content.(*mcp.TextContent); isText {
			text += part.Text
		}
	}
	return text, nil
}
