package mock

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

// Investigator is a streaming OpenAI-compatible server that plays the investigation's model.
type Investigator struct {
	// Window is the most input tokens that it takes.
	Window int
	// Whole refuses a request that has lost or shortened any of its earlier results.
	Whole bool
}

func (m Investigator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	asked, err := readRequest(r.Body)
	if err != nil {
		refuse(w, "invalid_json", err.Error())
		return
	}
	input := investigation.Tokens(asked.bytes)
	if input > m.Window {
		refuse(w, "context_length_exceeded",
			fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", m.Window, input))
		return
	}
	reply, err := m.next(asked)
	if err != nil {
		refuse(w, "invalid_value", err.Error())
		return
	}
	out := openStream(w)
	output := investigation.Tokens(len(reply.Text) + len(reply.Arguments))
	if reply.Tool != "" {
		out.toolCall(reply.CallID, reply.Tool, []byte(reply.Arguments))
		out.end("tool_calls", input, output)
		return
	}
	for word := range strings.SplitAfterSeq(reply.Text, " ") {
		out.delta(`{"content":`, []byte(word), `}`)
	}
	out.end("stop", input, output)
}

func (m Investigator) next(asked request) (investigation.Reply, error) {
	reply, err := investigation.Next(investigation.Message{CallID: asked.last.callID, Text: string(asked.last.text)}, asked.tools > 0)
	if err != nil || !m.Whole {
		return reply, err
	}
	// The system prompt and the question come first, and each round adds a call and its result.
	if asked.tools < investigation.ToolCount || len(asked.messageSizes) != 2+2*reply.Done || asked.countOver(reply.Case.LogBytes) != reply.Done {
		err = fmt.Errorf("after %d rounds the request has %d tools, %d messages and %d whole results",
			reply.Done, asked.tools, len(asked.messageSizes), asked.countOver(reply.Case.LogBytes))
	}
	return reply, err
}

func refuse(w http.ResponseWriter, code, message string) {
	fail(w, http.StatusBadRequest, map[string]string{"type": "invalid_request_error", "code": code, "message": message})
}

// Down is a model server in an outage.
func Down(w http.ResponseWriter, _ *http.Request) {
	fail(w, http.StatusServiceUnavailable, map[string]string{"type": "server_error", "message": "The service is unavailable."})
}
