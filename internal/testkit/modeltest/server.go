// Package modeltest is a scriptable OpenAI-compatible model server on loopback.
//
//	model := modeltest.Start(t, func(call *modeltest.Call) {
//		if len(call.ToolResults()) == 0 {
//			call.ToolCall("call_1", "echo", `{"message":"hi"}`)
//			return
//		}
//		call.Text("The tool said: ", call.ToolResults()[0])
//	})
//	files := map[string]string{"config.toml": model.AgentTOML("helper")}
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit"
)

// What AgentTOML and LLM configure.
const (
	APIKey       = "sk-modeltest-0123456789"
	Model        = "test-model"
	SystemPrompt = "You are a test agent."
)

// Script answers one call. Calls run side by side. When it returns, the reply is ended properly,
// unless it called Fail or Cut.
type Script func(call *Call)

// Echo says the last user message back, word by word.
func Echo(call *Call) { call.Words(call.Prompt()) }

// Server is a running model server.
type Server struct {
	// URL is the base_url of the API.
	URL string

	mu      sync.Mutex
	calls   []*Call
	arrived chan struct{}
}

// Start serves until the test ends. A nil script means Echo.
func Start(t testing.TB, script Script) *Server {
	t.Helper()
	if script == nil {
		script = Echo
	}
	s := &Server{arrived: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		call := &Call{Request: Request{Header: r.Header, Body: body}, writer: w, gone: make(chan struct{})}
		if err := json.Unmarshal(body, &call.Request); err != nil {
			t.Errorf("the model got a body that is not a chat request: %v\n%s", err, body)
			call.Fail(http.StatusBadRequest, err.Error())
			return
		}
		s.record(call)
		call.serve(r.Context(), script)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		// Closing the listener first keeps a retry from starting a call that Close would wait for.
		_ = server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

func (s *Server) record(call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	call.Number = len(s.calls)
	close(s.arrived)
	s.arrived = make(chan struct{})
}

// Calls returns the calls so far, in order of arrival. Only their script may write to them.
func (s *Server) Calls() []*Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Count is how many calls have arrived.
func (s *Server) Count() int { return len(s.Calls()) }

// Await waits for the call with this number, counted from 1, to arrive.
func (s *Server) Await(t testing.TB, number int) *Call {
	t.Helper()
	for {
		s.mu.Lock()
		calls, arrived := s.calls, s.arrived
		s.mu.Unlock()
		if len(calls) >= number {
			return calls[number-1]
		}
		testkit.Receive(t, arrived)
	}
}

// AgentTOML is an agent file that uses this server. Each of agentLines is added to [agent].
// It ends inside [agent.llm], so more keys of that table, or other tables, can be appended.
func (s *Server) AgentTOML(name string, agentLines ...string) string {
	file := fmt.Sprintf("[agent]\nname = %q\nsystem_prompt = %q\n", name, SystemPrompt)
	for _, line := range agentLines {
		file += line + "\n"
	}
	return file + fmt.Sprintf("\n[agent.llm]\nprovider = \"openai\"\nmodel = %q\napi_key = %q\nbase_url = %q\n", Model, APIKey, s.URL)
}

// LLM is the [agent.llm] table of AgentTOML, for tests in one process.
func (s *Server) LLM() *config.LLM {
	return &config.LLM{Provider: "openai", Model: Model, APIKey: APIKey, BaseURL: s.URL}
}
