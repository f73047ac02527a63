package bedrock

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/document"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	smithydocument "github.com/aws/smithy-go/document"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

func (a *api) input(request *provider.Request) *bedrockruntime.ConverseStreamInput {
	input := a.fixed
	if !apicall.Blank(request.System) {
		input.System = []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: request.System}}
	}
	encode := textBlocks
	if len(request.Tools) > 0 {
		encode, input.ToolConfig = blocks, toolConfig(request.Tools)
	}
	for _, turn := range apicall.Turns(request.Messages, encode) {
		input.Messages = append(input.Messages, types.Message{Role: types.ConversationRole(turn.Role), Content: turn.Blocks})
	}
	return &input
}

func toolConfig(tools []provider.Tool) *types.ToolConfiguration {
	config := &types.ToolConfiguration{}
	for _, tool := range tools {
		spec := types.ToolSpecification{Name: &tool.Name, InputSchema: &types.ToolInputSchemaMemberJson{Value: asDocument(tool.Schema)}}
		// An empty description is refused.
		if tool.Description != "" {
			spec.Description = &tool.Description
		}
		config.Tools = append(config.Tools, &types.ToolMemberToolSpec{Value: spec})
	}
	return config
}

func blocks(message *content.Message) []types.ContentBlock {
	content := appendText(thoughtBlocks(message.Opaque), message.Text)
	for _, call := range message.Calls {
		content = append(content, thoughtBlocks(call.Opaque)...)
		content = append(content, &types.ContentBlockMemberToolUse{
			Value: types.ToolUseBlock{ToolUseId: &call.ID, Name: &call.Name, Input: asDocument(call.Arguments)},
		})
	}
	for _, result := range message.Results {
		// Only some models take the block's status.
		text := &types.ToolResultContentBlockMemberText{Value: apicall.ResultText(result)}
		block := types.ToolResultBlock{ToolUseId: &result.CallID, Content: []types.ToolResultContentBlock{text}}
		content = append(content, &types.ContentBlockMemberToolResult{Value: block})
	}
	return content
}

// textBlocks retells calls and results in words, because a request that offers no tools, as when
// their server has gone down, may hold no tool blocks.
func textBlocks(message *content.Message) []types.ContentBlock {
	content := appendText(nil, message.Text)
	for _, call := range message.Calls {
		content = appendText(content, fmt.Sprintf("Called %s with %s", call.Name, call.Arguments))
	}
	for _, result := range message.Results {
		content = appendText(content, fmt.Sprintf("Result of %s: %s", result.Name, apicall.ResultText(result)))
	}
	return content
}

func appendText(content []types.ContentBlock, text string) []types.ContentBlock {
	if apicall.Blank(text) {
		return content
	}
	return append(content, &types.ContentBlockMemberText{Value: text})
}

func thoughtBlocks(opaque json.RawMessage) []types.ContentBlock {
	var content []types.ContentBlock
	for _, thought := range apicall.Thoughts(opaque) {
		var block types.ReasoningContentBlock = &types.ReasoningContentBlockMemberRedactedContent{Value: thought.Redacted}
		if thought.Redacted == nil {
			text := types.ReasoningTextBlock{Text: &thought.Text}
			if thought.Signature != "" {
				text.Signature = &thought.Signature
			}
			block = &types.ReasoningContentBlockMemberReasoningText{Value: text}
		}
		content = append(content, &types.ContentBlockMemberReasoningContent{Value: block})
	}
	return content
}

func asDocument(object json.RawMessage) document.Interface {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value) // schemas and arguments are valid JSON
	return document.NewLazyDocument(encodable(value))
}

// encodable suits a decoded value to the SDK, which would quote a json.Number and cannot write
// an empty key.
func encodable(value any) any {
	switch value := value.(type) {
	case json.Number:
		return smithydocument.Number(value)
	case []any:
		for i, item := range value {
			value[i] = encodable(item)
		}
	case map[string]any:
		delete(value, "")
		for key, item := range value {
			value[key] = encodable(item)
		}
	}
	return value
}
