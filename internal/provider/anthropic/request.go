package anthropic

import (
	"encoding/json"
	"maps"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

type object = map[string]any

func (a *api) body(request *provider.Request) apicall.Params {
	body := maps.Clone(a.params)
	if !apicall.Blank(request.System) {
		body["system"] = []object{textBlock(request.System)}
	}
	var tools []object
	for _, tool := range request.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.Description, "input_schema": tool.Schema})
	}
	if tools == nil {
		delete(body, "tool_choice")
	} else {
		body["tools"] = tools
	}
	var messages []object
	for _, turn := range apicall.Turns(request.Messages, blocks) {
		messages = append(messages, object{"role": turn.Role, "content": turn.Blocks})
	}
	body["messages"] = messages
	return body
}

func blocks(message *content.Message) []object {
	content := thoughtBlocks(message.Opaque)
	if !apicall.Blank(message.Text) {
		content = append(content, textBlock(message.Text))
	}
	for _, call := range message.Calls {
		content = append(content, thoughtBlocks(call.Opaque)...)
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Arguments})
	}
	for _, result := range message.Results {
		content = append(content, object{
			"type": "tool_result", "tool_use_id": result.CallID, "is_error": result.IsError, "content": []object{textBlock(result.Text)},
		})
	}
	return content
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func thoughtBlocks(opaque json.RawMessage) []object {
	var content []object
	for _, thought := range apicall.Thoughts(opaque) {
		if thought.Redacted != nil {
			content = append(content, object{"type": "redacted_thinking", "data": string(thought.Redacted)})
		} else {
			content = append(content, object{"type": "thinking", "thinking": thought.Text, "signature": thought.Signature})
		}
	}
	return content
}
