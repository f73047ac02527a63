package registry_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// This file is a server that refuses what Anthropic, Bedrock and Gemini refuse. A script says only what the
// model replies.

// currentModels has a model for each API that enforces all of that API's rules.
var currentModels = map[string]string{
	"anthropic": "claude-sonnet-5-6", "bedrock": "us.anthropic.claude-sonnet-5-5", "gemini": "gemini-3.8-flash",
}

// block is a tool, or a piece of a message, in any of the three formats.
type block struct {
	// role is "tools", "system", "user" or "assistant". kind is "tool", "text", "thinking", "call" or "result".
	role, kind string
	// message numbers the messages from 1.
	message             int
	id, text, signature string
	marked              bool
	// digest and size are those of the prompt up to the block's end. A cache mark is no part of either.
	digest string
	size   int
}

// prompt is a request as the model reads it.
type prompt struct {
	api, model string
	blocks     []block
	thinking   any
}

func dig(value any, path ...string) any {
	for _, key := range path {
		table, _ := value.(object)
		value = table[key]
	}
	return value
}

func digList(value any, path ...string) []any {
	list, _ := dig(value, path...).([]any)
	return list
}

func digText(value any, path ...string) string {
	text, _ := dig(value, path...).(string)
	return text
}

func readPrompt(api, model string, body []byte) (*prompt, error) {
	var request object
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	p := &prompt{api: api, model: model}
	tools, system, messages, parts := digList(request, "tools"), digList(request, "system"), "messages", "content"
	switch api {
	case "anthropic":
		p.thinking = dig(request, "thinking", "type")
	case "bedrock":
		tools, p.thinking = digList(request, "toolConfig", "tools"), dig(request, "additionalModelRequestFields", "thinking", "type")
	case "gemini":
		system, messages, parts = digList(request, "systemInstruction", "parts"), "contents", "parts"
	}
	p.add("tools", 0, tools)
	p.add("system", 0, system)
	for i, message := range digList(request, messages) {
		if len(digList(message, parts)) == 0 {
			return nil, fmt.Errorf("message %d is empty", i)
		}
		p.add(strings.Replace(digText(message, "role"), "model", "assistant", 1), i+1, digList(message, parts))
	}
	return p, nil
}

func (p *prompt) add(role string, message int, list []any) {
	for _, item := range list {
		fields := item.(object)
		if fields["cachePoint"] != nil {
			p.blocks[len(p.blocks)-1].marked = true
			continue
		}
		b := block{role: role, message: message, kind: "text", text: digText(fields, "text"), marked: fields["cache_control"] != nil}
		delete(fields, "cache_control")
		encoded, before := role+encode(fields), p.last()
		b.digest, b.size = fmt.Sprintf("%x", sha256.Sum256([]byte(before.digest+encoded))), before.size+len(encoded)
		switch {
		case role == "tools":
			b.kind = "tool"
		case fields["type"] == "thinking", fields["reasoningContent"] != nil:
			b.kind, b.signature = "thinking", digText(fields, "signature")+digText(fields, "reasoningContent", "reasoningText", "signature")
		case fields["type"] == "tool_use", fields["toolUse"] != nil, fields["functionCall"] != nil:
			b.kind, b.signature = "call", digText(fields, "thoughtSignature")
			b.id = digText(fields, "id") + digText(fields, "toolUse", "toolUseId") + digText(fields, "functionCall", "id")
		case fields["type"] == "tool_result", fields["toolResult"] != nil, fields["functionResponse"] != nil:
			b.kind = "result"
			b.id = digText(fields, "tool_use_id") + digText(fields, "toolResult", "toolUseId") + digText(fields, "functionResponse", "id")
			for _, part := range append(digList(fields, "content"), digList(fields, "toolResult", "content")...) {
				b.text += digText(part, "text")
			}
		}
		p.blocks = append(p.blocks, b)
	}
}

func (p *prompt) last() block {
	if len(p.blocks) == 0 {
		return block{}
	}
	return p.blocks[len(p.blocks)-1]
}

func (p *prompt) marks() []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool { return !b.marked })
}

// signature is that of reasoning which opens the reply. Claude binds it to all that came before.
func (p *prompt) signature() string {
	if p.api == "gemini" {
		return "gemini"
	}
	return p.last().digest
}

// refusal is the message of the API's error, or empty.
func (p *prompt) refusal() string {
	last := p.last()
	if last.role != "user" {
		return "The conversation must end with a user message."
	}
	ids := map[string]map[int][]string{"call": {}, "result": {}}
	for _, b := range p.blocks {
		if byMessage := ids[b.kind]; byMessage != nil {
			byMessage[b.message] = append(byMessage[b.message], b.id)
		}
	}
	for message := 1; message <= last.message; message++ {
		if !slices.Equal(ids["call"][message-1], ids["result"][message]) {
			return fmt.Sprintf("The results in message %d do not answer the calls before it.", message)
		}
	}
	if p.api == "gemini" {
		return p.geminiRefusal()
	}
	if refusal := p.bedrockRefusal(); p.api == "bedrock" && refusal != "" {
		return refusal
	}
	return p.claudeRefusal()
}

func (p *prompt) geminiRefusal() string {
	for i, b := range p.blocks {
		switch firstCall := b.kind == "call" && p.blocks[i-1].kind != "call"; {
		case b.kind == "text" && b.text == "":
			return "Unable to submit request because it must have a text parameter."
		case firstCall && b.signature == "":
			return "Function call is missing a thought_signature in functionCall parts."
		case !slices.Contains([]string{"", "Z2VtaW5p", "skip_thought_signature_validator"}, b.signature):
			return "Corrupted thought signature."
		}
	}
	return ""
}

func (p *prompt) bedrockRefusal() string {
	isClaude := strings.Contains(p.model, "claude")
	for i, b := range p.blocks {
		switch {
		case b.kind == "call" && p.blocks[0].kind != "tool":
			return "The toolConfig field must be defined when using toolUse and toolResult content blocks."
		case !isClaude && b.kind == "text" && i > 0 && p.blocks[i-1].kind == "result" && p.blocks[i-1].message == b.message:
			return "Conversation blocks and tool result blocks cannot be provided in the same turn."
		case b.marked && strings.Contains(p.model, "nova") && b.kind != "text":
			return "Malformed input request: #/messages/2/content/0: extraneous key [cachePoint] is not permitted"
		case b.marked && !isClaude && !strings.Contains(p.model, "nova"):
			return noCacheOnBedrock
		}
	}
	return ""
}

const noCacheOnBedrock = "You invoked an unsupported model or your request did not allow prompt caching."

var claudeCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (p *prompt) claudeRefusal() string {
	if len(p.marks()) > 4 {
		return "A maximum of 4 blocks with cache_control may be provided."
	}
	seen := map[string]bool{}
	// opening is the first block of the assistant's turn under way.
	var opening, previous block
	for _, b := range p.blocks {
		switch {
		case b.message == 1 && b.role != "user", b.message > previous.message && b.role == previous.role:
			return "Roles must alternate between user and assistant."
		case (b.kind == "text" || b.kind == "result") && strings.TrimSpace(b.text) == "":
			return "text content blocks must contain non-whitespace text"
		case b.kind == "call" && (!claudeCallID.MatchString(b.id) || seen[b.id]):
			return "`tool_use` ids must be unique, and match the pattern: " + b.id
		case b.kind == "result" && previous.kind == "text" && previous.message == b.message:
			return "`tool_result` blocks must come first in a message."
		case b.kind == "thinking" && b.signature != previous.digest:
			return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
		case b.role == "user" && b.kind == "text" && b.message > previous.message:
			opening = block{}
		case b.role == "assistant" && opening.kind == "":
			opening = b
		}
		seen[b.id], previous = true, b
	}
	if p.thinking == "enabled" && opening.kind != "" && opening.kind != "thinking" {
		return "Expected `thinking` or `redacted_thinking`, but found `tool_use`."
	}
	return ""
}

// serveStrictly runs the script only for a request that the API accepts from this model.
func serveStrictly(t *testing.T, api, model string, script func(x *roundTrip, p *prompt)) *fixture {
	f := serve(t, api, func(x *roundTrip) {
		p, err := readPrompt(api, model, x.body)
		if err != nil {
			x.fail(http.StatusBadRequest, err.Error())
			return
		}
		switch refusal := p.refusal(); refusal {
		case "":
			script(x, p)
		case noCacheOnBedrock:
			x.fail(http.StatusForbidden, refusal)
		default:
			x.fail(http.StatusBadRequest, refusal)
		}
	})
	f.cfg.Model = model
	return f
}
