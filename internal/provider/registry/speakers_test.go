package registry_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

type object = map[string]any

// ending is why a reply ends.
type ending int

const (
	complete ending = iota
	atTokenLimit
	filtered
)

// speaker writes a reply in one API's wire format. Every reply uses 11 tokens in and 7 out,
// spread over all the counters that the API has.
type speaker interface {
	text(delta string)
	// think sends reasoning, in two pieces where the API streams it.
	think(text, signature string)
	call(id, name string, fragments ...string)
	keepAlive()
	overloaded()
	// errorBody is the body of an HTTP error.
	errorBody(status int, message string) object
	end(why ending)
}

// line is the connection that a speaker writes to.
type line struct {
	http.ResponseWriter
	// blocks counts the content blocks or calls so far.
	blocks int
}

func (l *line) write(contentType, text string) {
	l.Header().Set("Content-Type", contentType)
	fmt.Fprint(l, text)
	_ = http.NewResponseController(l.ResponseWriter).Flush()
}

func (l *line) event(text string) { l.write("text/event-stream", text) }

func (l *line) next() int {
	l.blocks++
	return l.blocks - 1
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

type openAISpeaker struct{ *line }

func (s openAISpeaker) data(value object) { s.event("data: " + encode(value) + "\n\n") }
func (s openAISpeaker) delta(delta object) {
	s.data(object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": nil}}, "usage": nil})
}
func (s openAISpeaker) text(delta string) { s.delta(object{"content": delta, "refusal": nil}) }
func (s openAISpeaker) keepAlive()        { s.event(": processing\n\n") }
func (s openAISpeaker) overloaded() {
	s.data(object{"error": object{"type": "server_error", "message": "Overloaded"}})
}

func (s openAISpeaker) errorBody(_ int, message string) object {
	return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}}
}

func (s openAISpeaker) think(text, _ string) {
	for _, piece := range halves(text) {
		s.delta(object{"reasoning_content": piece})
	}
}

func (s openAISpeaker) call(id, name string, fragments ...string) {
	index := s.next()
	s.delta(object{"tool_calls": []object{{"index": index, "id": id, "type": "function", "function": object{"name": name, "arguments": ""}}}})
	for _, fragment := range fragments {
		s.delta(object{"tool_calls": []object{{"index": index, "function": object{"arguments": fragment}}}})
	}
}

func (s openAISpeaker) end(why ending) {
	s.data(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": []string{"stop", "length", "content_filter"}[why]}}})
	s.data(object{"choices": []object{}, "usage": object{"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}})
	s.event("data: [DONE]\n\n")
}

type openRouterSpeaker struct{ openAISpeaker }

func (s openRouterSpeaker) errorBody(status int, message string) object {
	return object{"error": object{"code": status, "message": message}}
}

func (s openRouterSpeaker) think(text, signature string) {
	for _, piece := range halves(text) {
		s.delta(object{"reasoning": piece, "reasoning_details": []object{{"type": "reasoning.text", "text": piece, "signature": "", "index": 0}}})
	}
	s.delta(object{"reasoning_details": []object{{"type": "reasoning.text", "signature": signature, "index": 0}}})
}

func (s openRouterSpeaker) overloaded() {
	s.data(object{"error": object{"code": 502, "message": "Overloaded"}, "choices": []object{{"delta": object{"content": ""}, "finish_reason": "error"}}})
}

type ollamaSpeaker struct{ *line }

func (s ollamaSpeaker) data(value object) { s.write("application/x-ndjson", encode(value)+"\n") }
func (s ollamaSpeaker) message(key string, value any) {
	message := object{"role": "assistant", "content": ""}
	message[key] = value
	s.data(object{"message": message, "done": false})
}
func (s ollamaSpeaker) text(delta string) { s.message("content", delta) }
func (s ollamaSpeaker) keepAlive()        { s.write("application/x-ndjson", "\n") }
func (s ollamaSpeaker) overloaded()       { s.data(object{"error": "server busy"}) }

func (s ollamaSpeaker) errorBody(_ int, message string) object {
	return object{"error": message}
}

func (s ollamaSpeaker) think(text, _ string) {
	for _, piece := range halves(text) {
		s.message("thinking", piece)
	}
}

func (s ollamaSpeaker) call(id, name string, fragments ...string) {
	s.message("tool_calls", []object{{"id": id, "function": object{"index": s.next(), "name": name, "arguments": whole(fragments)}}})
}

func (s ollamaSpeaker) end(why ending) {
	s.data(object{
		"message": object{"role": "assistant", "content": ""}, "done": true, "done_reason": []string{"stop", "length"}[why],
		"prompt_eval_count": 11, "eval_count": 7,
	})
}

func whole(fragments []string) json.RawMessage {
	if len(fragments) == 0 {
		return nil
	}
	return json.RawMessage(strings.Join(fragments, ""))
}

type anthropicSpeaker struct{ *line }

func (s anthropicSpeaker) send(kind string, value object) {
	if s.Header().Get("Content-Type") == "" {
		usage := object{"input_tokens": 6, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 3, "output_tokens": 1}
		s.event("event: message_start\ndata: " + encode(object{"type": "message_start", "message": object{"usage": usage}}) + "\n\n")
	}
	value["type"] = kind
	s.event("event: " + kind + "\ndata: " + encode(value) + "\n\n")
}

func (s anthropicSpeaker) block(start object, deltas ...object) {
	index := s.next()
	s.send("content_block_start", object{"index": index, "content_block": start})
	for _, delta := range deltas {
		s.send("content_block_delta", object{"index": index, "delta": delta})
	}
	s.send("content_block_stop", object{"index": index})
}

func (s anthropicSpeaker) text(delta string) {
	s.block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": delta})
}
func (s anthropicSpeaker) keepAlive() { s.send("ping", object{}) }
func (s anthropicSpeaker) overloaded() {
	s.send("error", object{"error": object{"type": "overloaded_error", "message": "Overloaded"}})
}

func (s anthropicSpeaker) errorBody(_ int, message string) object {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func (s anthropicSpeaker) think(text, signature string) {
	s.block(object{"type": "thinking", "thinking": ""},
		object{"type": "thinking_delta", "thinking": halves(text)[0]}, object{"type": "thinking_delta", "thinking": halves(text)[1]},
		object{"type": "signature_delta", "signature": signature})
}

func (s anthropicSpeaker) call(id, name string, fragments ...string) {
	var deltas []object
	for _, fragment := range fragments {
		deltas = append(deltas, object{"type": "input_json_delta", "partial_json": fragment})
	}
	s.block(object{"type": "tool_use", "id": id, "name": name, "input": object{}}, deltas...)
}

func (s anthropicSpeaker) end(why ending) {
	s.send("message_delta", object{"delta": object{"stop_reason": []string{"end_turn", "max_tokens", "refusal"}[why]}, "usage": object{"output_tokens": 7}})
	s.send("message_stop", object{})
}

type geminiSpeaker struct {
	*line
	// signature waits for the next call, which is where Gemini puts it.
	signature []byte
}

func (s *geminiSpeaker) data(value object) { s.event("data: " + encode(value) + "\r\n\r\n") }
func (s *geminiSpeaker) part(part object) {
	s.data(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
}
func (s *geminiSpeaker) text(delta string) { s.part(object{"text": delta}) }
func (s *geminiSpeaker) keepAlive()        { s.event("\r\n\r\n") }
func (s *geminiSpeaker) overloaded() {
	s.data(object{"error": object{"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}})
}

func (s *geminiSpeaker) errorBody(status int, message string) object {
	return object{"error": object{"code": status, "message": message, "status": "UNKNOWN"}}
}

func (s *geminiSpeaker) think(text, signature string) {
	s.part(object{"text": text, "thought": true})
	s.signature = []byte(signature)
}

func (s *geminiSpeaker) call(id, name string, fragments ...string) {
	s.part(object{"functionCall": object{"id": id, "name": name, "args": whole(fragments)}, "thoughtSignature": s.signature})
	s.signature = nil
}

func (s *geminiSpeaker) end(why ending) {
	s.data(object{
		"candidates":    []object{{"finishReason": []string{"STOP", "MAX_TOKENS", "SAFETY"}[why]}},
		"usageMetadata": object{"promptTokenCount": 11, "cachedContentTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 3},
	})
}

type bedrockSpeaker struct{ *line }

func (s bedrockSpeaker) frame(class, kind string, value object) {
	message := eventstream.Message{Payload: []byte(encode(value))}
	message.Headers.Set(":message-type", eventstream.StringValue(class))
	message.Headers.Set(":"+class+"-type", eventstream.StringValue(kind))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	var frame strings.Builder
	if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
		panic(err)
	}
	s.write("application/vnd.amazon.eventstream", frame.String())
}

func (s bedrockSpeaker) send(kind string, value object) {
	if s.Header().Get("Content-Type") == "" {
		s.frame("event", "messageStart", object{"role": "assistant"})
	}
	s.frame("event", kind, value)
}

func (s bedrockSpeaker) block(deltas ...object) {
	index := s.next()
	for _, delta := range deltas {
		s.send("contentBlockDelta", object{"contentBlockIndex": index, "delta": delta})
	}
	s.send("contentBlockStop", object{"contentBlockIndex": index})
}

func (s bedrockSpeaker) text(delta string) { s.block(object{"text": delta}) }
func (s bedrockSpeaker) keepAlive()        { s.write("application/vnd.amazon.eventstream", "") }
func (s bedrockSpeaker) overloaded() {
	s.frame("exception", "serviceUnavailableException", object{"message": "Overloaded"})
}

func (s bedrockSpeaker) errorBody(_ int, message string) object {
	s.Header().Set("X-Amzn-Errortype", "ValidationException")
	return object{"message": message}
}

func (s bedrockSpeaker) think(text, signature string) {
	s.block(object{"reasoningContent": object{"text": halves(text)[0]}}, object{"reasoningContent": object{"text": halves(text)[1]}},
		object{"reasoningContent": object{"signature": signature}})
}

func (s bedrockSpeaker) call(id, name string, fragments ...string) {
	s.send("contentBlockStart", object{"contentBlockIndex": s.blocks, "start": object{"toolUse": object{"toolUseId": id, "name": name}}})
	var deltas []object
	for _, fragment := range fragments {
		deltas = append(deltas, object{"toolUse": object{"input": fragment}})
	}
	s.block(deltas...)
}

func (s bedrockSpeaker) end(why ending) {
	s.send("messageStop", object{"stopReason": []string{"end_turn", "max_tokens", "content_filtered"}[why]})
	s.send("metadata", object{"usage": object{"inputTokens": 6, "cacheWriteInputTokens": 2, "cacheReadInputTokens": 3, "outputTokens": 7, "totalTokens": 18}})
}
