package console_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/chromedp/chromedp/kb"

	"github.com/aura-gateway/aura/internal/testkit"
)

// report drafts and asks a question. Given the reply, it replaces the draft and attaches more.
func report(_ context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	artifact := func(name string, parts ...*a2a.Part) a2a.Event {
		update := a2a.NewArtifactEvent(task, parts...)
		update.Artifact.ID, update.Artifact.Name = a2a.ArtifactID(name), name
		return update
	}
	events := []a2a.Event{
		a2a.NewSubmittedTask(task, task.Message),
		artifact("response", a2a.NewTextPart("Thinking")),
		artifact("Report", a2a.NewTextPart("One.\n\nTwo.\n\nA *draft*.")),
		a2a.NewStatusUpdateEvent(task, a2a.TaskStateInputRequired, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("Which region?"))),
	}
	if task.StoredTask != nil {
		table := a2a.NewRawPart([]byte("a,b\n"))
		table.Filename = "table.csv"
		events = []a2a.Event{
			artifact("Report", a2a.NewTextPart("All is well in "+task.Message.Parts[0].Text()+".")),
			artifact("Evidence", a2a.NewDataPart(map[string]any{"rows": 2}), table,
				a2a.NewFileURLPart("https://example.com/chart.png", "image/png"), a2a.NewFileURLPart("file:///chart.png", "image/png")),
			artifact("final", a2a.NewTextPart("Done.")),
			a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil),
		}
	}
	return func(yield func(a2a.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}

func TestRemoteAgentsQuestionAndArtifacts(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	peer := httptest.NewServer(mux)
	t.Cleanup(peer.Close)
	mux.Handle("POST /", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a2asrv.AgentExecutorFunc(report))))
	mux.Handle("GET "+a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "reporter", Capabilities: a2a.AgentCapabilities{Streaming: true},
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(peer.URL, a2a.TransportProtocolJSONRPC)},
	}))
	server := testkit.Start(t, testkit.Options{Args: []string{"--enable-a2a"}, Files: map[string]string{
		"config.toml": fmt.Sprintf("[agent]\nname = \"reporter\"\n[agent.remote]\nurl = %q\n", peer.URL),
	}})

	b := openTab(t, server.URL+"/console/")
	b.say("write a report")
	b.seeExactly(".artifact em", "draft")
	b.seeExactly(".answer", "Thinking")
	b.seeExactly(".status", "Which region?")
	b.fill(".question input", "Europe")
	b.reload()
	b.click(".question input", "")
	b.seeValue(".question input", "Europe")
	b.press(kb.Enter)
	b.seeStates("Completed")
	b.seeExactly(".answer", "Done.")
	b.seeExactly(".artifact h3", "Report", "Evidence")
	b.seeExactly(".artifact .markdown", "All is well in Europe.")
	b.seeExactly(".artifact :is(dt, dd)", "rows", "2")
	b.seeExactly(".file a[href='data:application/octet-stream;base64,YSxiCg=='][download='table.csv']", "table.csv")
	b.seeExactly(".file a[href^=https]", "https://example.com/chart.png")
	b.seeExactly(".file a:not([href])", "file:///chart.png")
}
