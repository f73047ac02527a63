package peers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const peerSecret = "peer-secret-0123456789"

// flood writes 100 MB, and reports whether the gateway took all of it.
func flood(w io.Writer, megabyte string) bool {
	for range 100 {
		if _, err := io.WriteString(w, megabyte); err != nil {
			return false
		}
	}
	return true
}

func TestABrokenPeerGivesOneClearFailure(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat("x", 1<<20)
	floodWith := func(w http.ResponseWriter, contentType, start, chunk string) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, start)
		if flood(w, chunk) {
			t.Error("the gateway read 100 MB")
		}
	}
	working := func(call rpcCall) string { return call.result(`{"task":` + taskIn("WORKING", "one ") + `}`) }
	faults := map[string]struct {
		streaming bool
		act       func(http.ResponseWriter, rpcCall)
		reason    string
		// inDoubt says that a retry must be refused, since the work may have been done.
		inDoubt bool
	}{
		"unauthorized": {reason: "refused the gateway's credentials (HTTP 401)", act: func(w http.ResponseWriter, _ rpcCall) {
			http.Error(w, `{"error":{"code":401,"message":"bad token `+peerSecret+`"}}`, http.StatusUnauthorized)
		}},
		"garbage": {reason: "not valid A2A", act: func(w http.ResponseWriter, _ rpcCall) { fmt.Fprint(w, "<html>\xff") }},
		"garbage-stream": {streaming: true, reason: "not valid A2A", act: func(w http.ResponseWriter, call rpcCall) {
			sendEvent(w, working(call))
			sendEvent(w, "{oops")
		}},
		"huge": {reason: "limit of 8388608 bytes", act: func(w http.ResponseWriter, _ rpcCall) {
			floodWith(w, "application/json", `{"result":"`, megabyte)
		}},
		"huge-event": {streaming: true, reason: "limit of 8388608 bytes", act: func(w http.ResponseWriter, _ rpcCall) {
			floodWith(w, "text/event-stream", "data: ", megabyte)
		}},
		"huge-stream": {streaming: true, reason: "limit of 16777216 bytes", act: func(w http.ResponseWriter, call rpcCall) {
			delta := call.result(`{"artifactUpdate":{"taskId":"theirs","append":true,"artifact":{"artifactId":"out","parts":[{"text":"` + megabyte + `"}]}}}`)
			floodWith(w, "text/event-stream", "", "data: "+delta+"\n\n")
		}},
		"dies-at-once": {reason: "was lost", inDoubt: true, act: func(http.ResponseWriter, rpcCall) { panic(http.ErrAbortHandler) }},
		"dies-mid-stream": {streaming: true, reason: "stopped answering", inDoubt: true, act: func(w http.ResponseWriter, call rpcCall) {
			sendEvent(w, working(call))
			panic(http.ErrAbortHandler)
		}},
	}
	agents, sends := remotes{}, map[string]*atomic.Int32{}
	for id, fault := range faults {
		sent := &atomic.Int32{}
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			call := readCall(r)
			if !strings.HasPrefix(call.Method, "Send") {
				panic(http.ErrAbortHandler)
			}
			sent.Add(1)
			fault.act(w, call)
		})
		agents[id], sends[id] = at(url, "1.0", fault.streaming)+"\nheaders = { Authorization = \"Bearer "+peerSecret+"\" }", sent
	}
	gateway := agents.start(t)

	// All start at once, since the gateway waits ten seconds for a peer that has named its task.
	started := map[string]*a2a.Task{}
	for id := range faults {
		started[id] = call(gateway, id).Start(t, a2atest.TextIn(id, "go"))
	}
	for id, fault := range faults {
		t.Run(id, func(t *testing.T) {
			c, message := call(gateway, id), started[id].History[0]
			got := c.Await(t, started[id].ID)
			wantFailure(t, got, fault.reason)
			if shown, _ := json.Marshal([]any{got.Status, got.Metadata}); strings.Contains(string(shown), "127.0.0.1") || strings.Contains(string(shown), peerSecret) {
				t.Errorf("the task tells of the peer: %s", shown)
			}
			if fault.inDoubt {
				wantRefusal(t, c, message, -32602)
			} else if c.Send(t, message).ID != got.ID {
				t.Error("a retry made another task")
			}
			if got := sends[id].Load(); got != 1 {
				t.Errorf("the message was sent %d times", got)
			}
		})
	}
	if strings.Contains(gateway.FinalLogs(t), peerSecret) {
		t.Error("the peer's credential is in the log")
	}
}

func TestAHangingPeerTimesOut(t *testing.T) {
	t.Parallel()
	var events journal
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		call := readCall(r)
		if call.Method == "SendStreamingMessage" {
			sendEvent(w, call.result(`{"task":`+taskIn("WORKING", "one ")+`}`))
		}
		<-r.Context().Done()
		events.note("hung up on " + call.Method)
	})
	gateway := remotes{"blocking": at(url, "1.0", false), "streaming": at(url, "1.0", true), "card": fmt.Sprintf("card_url = %q", url)}.
		start(t, "--turn-timeout-secs", "1", "--settle-timeout-secs", "1")
	for _, id := range []string{"blocking", "streaming", "card"} {
		wantFailure(t, call(gateway, id).Send(t, say("go")), "timed out")
	}
	events.await(t, "hung up on SendMessage")
	events.await(t, "hung up on SendStreamingMessage")
}

func TestAGRPCPeerThatDiesGivesOneClearFailure(t *testing.T) {
	t.Parallel()
	peer := startGoPeer(t)
	gateway := remotes{"blocking": at(peer.grpcURL, "grpc", false), "streaming": at(peer.grpcURL, "grpc", true)}.start(t)
	blocking, streaming := call(gateway, "blocking"), call(gateway, "streaming")
	unnamed, named := blocking.Start(t, say("hold 1")), awaitText(t, streaming, streaming.Start(t, say("hold 2")).ID, "one ")
	peer.await(t, "holding hold 1")
	peer.grpc.Stop()
	wantFailure(t, blocking.Await(t, unnamed.ID), "was lost")
	wantFailure(t, streaming.Await(t, named), "stopped answering")
	wantFailure(t, blocking.Send(t, say("count")), "could not be reached")
}
