package mcp

import (
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestResultText(t *testing.T) {
	t.Parallel()
	structured := map[string]any{"n": 1}
	for want, reply := range map[string]*sdk.CallToolResult{
		`{"n":1}`:             {StructuredContent: structured},
		`{"n": 1}`:            {StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: `{"n": 1}`}}},
		"One row.\n{\"n\":1}": {StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: "One row."}}},
		"[image: image/png, 3 bytes]\n[link: log, file:///a]\ninside\n[resource: file:///b, application/zip, 2 bytes]": {Content: []sdk.Content{
			&sdk.ImageContent{MIMEType: "image/png", Data: []byte("abc")},
			&sdk.ResourceLink{Name: "log", URI: "file:///a"},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{Text: "inside"}},
			&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///b", MIMEType: "application/zip", Blob: []byte("ab")}},
		}},
	} {
		wantText(t, resultOf(reply), want)
	}
}
