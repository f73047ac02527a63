package load

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// A figure means nothing if a wrong answer can count as an operation.
func TestAskAcceptsOnlyTheRightAnswer(t *testing.T) {
	artifact := func(id, text string) string {
		return fmt.Sprintf(`data: {"result":{"artifactUpdate":{"artifact":{"parts":[{"text":%q}],"artifactId":%q}}}}`+"\n\n", text, id)
	}
	status := func(state string) string {
		return `data: {"result":{"statusUpdate":{"status":{"state":"TASK_STATE_` + state + `"}}}}` + "\n\n"
	}
	deltas, final := artifact("response", "one ")+": keep-alive\n\n"+artifact("response", "two"), artifact("final", "one two")
	for name, c := range map[string]struct{ stream, complaint string }{
		"right":          {deltas + final + status("COMPLETED"), ""},
		"cut":            {deltas + final, "not completed"},
		"failed":         {deltas + final + status("FAILED"), "not completed"},
		"lost delta":     {artifact("response", "two") + final + status("COMPLETED"), "the deltas add up to"},
		"repeated delta": {deltas + deltas + final + status("COMPLETED"), "the deltas add up to"},
		"no final":       {deltas + status("COMPLETED"), "the answer is"},
		"error":          {deltas + `data: {"id":1,"error":{"code":-32603}}` + "\n\n", "-32603"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, c.stream)
			}))
			defer server.Close()
			client, err := JSONRPC.Dial(server.Listener.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			_, err = Ask(client, Call{Op: Stream, Prompt: NewPrompt("one two")})
			if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
				t.Errorf("got %v, want %q", err, c.complaint)
			}
		})
	}
}
