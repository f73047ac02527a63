package mcp

import (
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestResultText(t *testing.T) {
	t.Parallel()
	structured := map[string]any{"n": 1.0}
	for want, reply := range map[string]*sdk.CallToolResult{
		`{"n":1}`:             {StructuredContent: structured},
		`{"n": 1}`:            {StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: `{"n": 1}`}}},
		"One row.\n{\"n\":1}": {StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: "One row."}}},
		"7\n{\"n\":1}":        {StructuredContent: structured, Content: []sdk.Content{&sdk.TextContent{Text: "7"}}},
		"[1]":                 {StructuredContent: map[string]any{"result": "[1]"}, Content: []sdk.Content{&sdk.TextContent{Text: "[1]"}}},
		"2":                   {StructuredContent: map[string]any{"result": 2.0}, Content: []sdk.Content{&sdk.TextContent{Text: "2"}}},
		"{\"n\": 1}\ntwo": {StructuredContent: map[string]any{"result": []any{structured, "two"}}, Content: []sdk.Content{
			&sdk.TextContent{Text: `{"n": 1}`}, &sdk.TextContent{Text: "two"},
		}},
		`{"n": 1.0}`:                  {StructuredContent: map[string]any{"n": json.Number("1")}, Content: []sdk.Content{&sdk.TextContent{Text: `{"n": 1.0}`}}},
		"Nothing.":                    {StructuredContent: json.RawMessage("null"), Content: []sdk.Content{&sdk.TextContent{Text: "Nothing."}}},
		`{"result":[]}`:               {StructuredContent: map[string]any{"result": []any{}}},
		"[audio: audio/wav, 1 bytes]": {Content: []sdk.Content{&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("a")}}},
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
