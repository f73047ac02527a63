package peers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestAnswerWithNoRoomFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	const kib = 1 << 10
	chunk := func(size int) string {
		return `{"artifactUpdate":{"taskId":"t","append":true,"artifact":{"artifactId":"a","parts":[{"text":"` + strings.Repeat("x", size) + `"}]}}}`
	}
	message := func(parts string) []string {
		return []string{`{"message":{"messageId":"r","role":"ROLE_AGENT","parts":[` + parts + `]}}`}
	}
	const completed = `{"statusUpdate":{"taskId":"t","status":{"state":"TASK_STATE_COMPLETED"}}}`
	var waits sync.WaitGroup
	for name, results := range map[string][]string{
		"one reply":         message(`{"text":"` + strings.Repeat("x", 300*kib) + `"}`),
		"many tiny values":  message(`{"text":"x"},{"data":[` + strings.Repeat("{},", 10_000) + `{}]}`),
		"one large event":   {chunk(300 * kib), completed},
		"many small events": append(slices.Repeat([]string{chunk(10 * kib)}, 100), completed),
	} {
		streaming := len(results) > 1
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			format := `{"id":"1","result":%s}`
			if streaming {
				w.Header().Set("Content-Type", "text/event-stream")
				format = "data: " + format + "\n\n"
			}
			for _, result := range results {
				fmt.Fprintf(w, format, result)
			}
		}))
		t.Cleanup(server.Close)
		source := testkit.Must(New(config.ExternalAgent{Name: "oracle", Peer: &config.Peer{URL: server.URL, Streaming: &streaming}}, peer.Options{}, nil))(t)
		tool := testkit.Must(source.Tools(t.Context(), nil))(t)[0]
		memory := share.NewMemory(1024*kib, nil)
		other, request := memory.NewFootprint(name), &task.Request{Message: &a2a.Message{ID: "m"}, Memory: memory.NewFootprint(name)}
		request.Tenant = name
		call := func() tools.Result {
			return tool.Call(t.Context(), tools.Invocation{Linked: ignoreLink, Request: request, Arguments: []byte(`{"request":"hi"}`)})
		}
		waits.Go(func() {
			other.Force(1700 * kib)
			if got := call(); !got.IsError || !strings.Contains(got.Text, "The peer did act on the request, but its reply was dropped") {
				t.Errorf("%s, with no room: got %+.200v", name, got)
			}
			other.Force(-1200 * kib)
			for range 3 { // two would not fit, unless the first gave its room back
				if got := call(); got.IsError || !strings.HasPrefix(got.Text, "x") {
					t.Errorf("%s, with room: got %+.200v", name, got)
				}
			}
		})
	}
	waits.Wait()
}
