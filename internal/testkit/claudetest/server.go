// Package claudetest is a Messages API that plays the investigation's model and keeps its bill. It follows
// the rules and prices of https://platform.claude.com/docs/en/build-with-claude/prompt-caching, and
// refuses a prompt that overflows its window.
package claudetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

// Model is the model whose rules the server applies.
const Model = "claude-sonnet-5"

// Bill is what a server has been asked so far.
type Bill struct {
	Input
	// Calls were answered. Refused requests cost nothing.
	Calls, Refused int
}

// Server streams its replies, whatever the path.
type Server struct {
	window int

	mu    sync.Mutex // guards cache and bill
	cache cache
	bill  Bill
}

// New returns a server with an empty cache and a window of that many tokens.
func New(window int) *Server { return &Server{window: window, cache: cache{}} }

// Bill returns the totals so far.
func (s *Server) Bill() Bill {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bill
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p, reply, err := s.read(r)
	if err != nil {
		s.refuse(w, err)
		return
	}
	stream(w, reply, s.charge(p))
}

func (s *Server) read(r *http.Request) (p prompt, reply investigation.Reply, err error) {
	var body request
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, reply, err
	}
	p, err = body.prompt()
	if err != nil {
		return nil, reply, err
	}
	if p.tokens() > s.window {
		return nil, reply, fmt.Errorf("prompt is too long: %d tokens > %d maximum", p.tokens(), s.window)
	}
	content := body.Messages[len(body.Messages)-1].Content
	last := content[len(content)-1]
	callID, _ := last["tool_use_id"].(string)
	reply, err = investigation.Next(investigation.Message{CallID: callID, Text: textOf(last)}, len(body.Tools) > 0)
	return p, reply, err
}

func (s *Server) charge(p prompt) Input {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.cache.use(p, time.Now())
	s.bill.Input = s.bill.plus(in)
	s.bill.Calls++
	return in
}

func (s *Server) refuse(w http.ResponseWriter, reason error) {
	s.mu.Lock()
	s.bill.Refused++
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write(encode(object{"type": "error", "error": object{"type": "invalid_request_error", "message": reason.Error()}}))
}

func stream(w http.ResponseWriter, reply investigation.Reply, in Input) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(kind string, event object) {
		event["type"] = kind
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event))
	}
	block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.Text}, "end_turn"
	if reply.Tool != "" {
		block = object{"type": "tool_use", "id": reply.CallID, "name": reply.Tool, "input": object{}}
		delta, reason = object{"type": "input_json_delta", "partial_json": reply.Arguments}, "tool_use"
	}
	send("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": Model, "content": []object{},
		"usage": object{
			"input_tokens": in.Plain, "cache_read_input_tokens": in.Read,
			"cache_creation_input_tokens": in.ShortWrite + in.LongWrite, "output_tokens": 1,
		},
	}})
	send("content_block_start", object{"index": 0, "content_block": block})
	send("content_block_delta", object{"index": 0, "delta": delta})
	send("content_block_stop", object{"index": 0})
	output := investigation.Tokens(len(reply.Text) + len(reply.Arguments))
	send("message_delta", object{"delta": object{"stop_reason": reason}, "usage": object{"output_tokens": output}})
	send("message_stop", object{})
}
