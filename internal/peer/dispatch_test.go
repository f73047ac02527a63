package peer

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

func TestPollingEmitsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	peer := startScripted(t, map[string][]string{
		"SendMessage": {taskEvent("SUBMITTED", "")},
		"GetTask": {
			snapshot("WORKING", "thinking", "one "), snapshot("WORKING", "thinking", "one "),
			snapshot("WORKING", "thinking", "one ", "two"), snapshot("COMPLETED", "", "one ", "two"),
		},
	})
	sink := mustComplete(t, newClient(t, config.Peer{URL: peer.url}, Options{}), "one two")
	if len(sink.updates) != 2 || !sink.updates[1].Append || len(sink.progress) != 1 {
		t.Fatalf("got %d artifact updates and %d of progress, want a start, an append and one", len(sink.updates), len(sink.progress))
	}
	if got := sink.progress[0]; got.TaskID != "" || got.ContextID != "" || !slices.Equal(got.ReferenceTasks, []a2a.TaskID{"ours"}) {
		t.Errorf("the peer's ids leaked: %+v", got)
	}
	if diff := cmp.Diff([]Link{{"theirs", "their-context"}}, sink.links); diff != "" {
		t.Error(diff)
	}
}

func TestACutStreamIsTakenUpWithoutSendingAgain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ gets, subscriptions, calls []string }{
		"by subscribing": {
			[]string{snapshot("WORKING", "", "a", "b"), snapshot("COMPLETED", "", "abcd")},
			[]string{lines(taskEvent("WORKING", "", "a", "b", "c"), deltaEvent("d"), completedEvent)},
			[]string{"GetTask", "SubscribeToTask", "GetTask"},
		},
		"by a subscription that misses a delta": {
			[]string{snapshot("WORKING", "", "a"), snapshot("COMPLETED", "", "abcd")},
			[]string{lines(taskEvent("WORKING", "", "ab"), deltaEvent("d"), completedEvent)},
			[]string{"GetTask", "SubscribeToTask", "GetTask"},
		},
		"by polling, when a subscription has no snapshot": {
			[]string{snapshot("WORKING", "", "ab"), snapshot("WORKING", "", "abc"), snapshot("COMPLETED", "", "abcd")},
			[]string{deltaEvent("a")},
			[]string{"GetTask", "SubscribeToTask", "GetTask", "GetTask"},
		},
		"by polling, when subscribing is refused": {
			[]string{snapshot("WORKING", "", "ab"), snapshot("WORKING", "", "abc"), snapshot("COMPLETED", "", "abcd")},
			nil,
			[]string{"GetTask", "SubscribeToTask", "GetTask", "GetTask"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			peer := startScripted(t, map[string][]string{
				"SendStreamingMessage": {lines(taskEvent("WORKING", ""), deltaEvent("a"))},
				"GetTask":              test.gets, "SubscribeToTask": test.subscriptions,
			})
			mustComplete(t, newClient(t, config.Peer{URL: peer.url, Streaming: new(true)}, Options{}), "abcd")
			if diff := cmp.Diff(append([]string{"SendStreamingMessage"}, test.calls...), peer.calls()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAFollowUpIsNotAnsweredByTheOldQuestion(t *testing.T) {
	t.Parallel()
	question := taskEvent("INPUT_REQUIRED", "Which?")
	for stream, want := range map[string]a2a.TaskState{
		lines(question, deltaEvent("done"), completedEvent): a2a.TaskStateCompleted,
		question: a2a.TaskStateInputRequired,
	} {
		peer := startScripted(t, map[string][]string{"SendStreamingMessage": {stream}})
		client := newClient(t, config.Peer{URL: peer.url, Streaming: new(true)}, Options{})
		if _, outcome, err := ask(t.Context(), client, Link{TaskID: "theirs"}); err != nil || outcome.State != want {
			t.Errorf("got %s, %v; want %s", outcome.State, err, want)
		}
	}
}

func TestACancelFindsTheTaskOfABlockingSendOnceItIsListed(t *testing.T) {
	t.Parallel()
	listing := func(messageID string) string {
		return `{"tasks":[{"id":"theirs","status":{"state":2},"history":[{"messageId":"` + messageID + `"}]}]}`
	}
	peer := startScripted(t, map[string][]string{"ListTasks": {`{}`, listing("another"), listing("m")}, "CancelTask": {`{}`}})
	dispatch := newClient(t, config.Peer{URL: peer.url}, Options{}).NewDispatch(&task.Request{}, Link{}, nil)
	dispatch.sent = &a2a.Message{ID: "m"}
	dispatch.Cancel(t.Context())
	if diff := cmp.Diff([]string{"ListTasks", "ListTasks", "ListTasks", "CancelTask"}, peer.calls()); diff != "" {
		t.Error(diff)
	}
}

func TestACompletedTaskHoldsItsAnswerOnce(t *testing.T) {
	t.Parallel()
	const data = `{"data":{"n":1}}`
	text := func(s string) string { return fmt.Sprintf(`{"text":%q}`, s) }
	completed := func(said string, idsAndParts ...string) string {
		var artifacts []string
		for pair := range slices.Chunk(idsAndParts, 2) {
			artifacts = append(artifacts, `{"artifactId":"`+pair[0]+`","parts":[`+pair[1]+`]}`)
		}
		return `{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED","message":{"messageId":"m","parts":[` + said +
			`]}},"artifacts":[` + strings.Join(artifacts, ",") + `]}}`
	}
	for _, test := range []struct{ result, artifacts, answer string }{
		{messageResult, "final", "hi"},
		{completed(text("hi")), "final", "hi"},
		{completed(text("hi"), "out", text("h")+","+text("i")), "out", "hi"},
		{completed(text("hi"), "out", text("hi\n")), "out", "hi\n"},
		{completed(text("one two"), "a", text("one"), "b", text("two")), "a b", "one\ntwo"},
		{completed(text("hi")+","+data, "out", text("hi")), "out status_message", "hi"},
		{completed(data, "out", data), "out", ""},
		{completed(text("hi"), "out", data), "out final", "hi"},
		{completed(text("hi"), "final", data), "final status_message", "hi"},
		{completed(text("Done."), "response", text("hi")), "response status_message", "hi\nDone."},
		{completed(text("hi"), "response", text("hi"), "final", text("Done.")), "response final status_message", "Done.\nhi"},
	} {
		peer := startScripted(t, map[string][]string{"SendMessage": {test.result}})
		sink, outcome, err := ask(t.Context(), newClient(t, config.Peer{URL: peer.url}, Options{}), Link{})
		var ids []string
		for _, update := range sink.updates {
			ids = append(ids, string(update.Artifact.ID))
			if update.LastChunk == (update.Artifact.ID == task.ResponseID) {
				t.Errorf("%s: lastChunk of %s is %t", test.result, update.Artifact.ID, update.LastChunk)
			}
		}
		if answer := task.Answer(sink.Task()); err != nil || outcome.Message != nil || strings.Join(ids, " ") != test.artifacts || answer != test.answer {
			t.Errorf("%s gave %q in %v, %+v, %v", test.result, answer, ids, outcome, err)
		}
	}
}

func TestAMessageThatEndsAStreamDoesNotRepeatItsDeltas(t *testing.T) {
	t.Parallel()
	peer := startScripted(t, map[string][]string{"SendStreamingMessage": {lines(taskEvent("WORKING", "", "h"), deltaEvent("i"), messageResult)}})
	mustComplete(t, newClient(t, config.Peer{URL: peer.url, Streaming: new(true)}, Options{}), "hi")
}

func TestBadRepliesAreExplained(t *testing.T) {
	t.Parallel()
	const invalid = "not valid A2A"
	for body, reason := range map[string]string{
		"":                           invalid,
		"null":                       invalid,
		`{"jsonrpc":"2.0","id":"1"}`: invalid,
		rpcResult(`{}`):              invalid,
		rpcResult(`{"task":{}}`):     invalid,
		rpcResult(`{"message":{}}`):  invalid,
		strings.Repeat("[", 999):     invalid,
		strings.Repeat(" ", 1001):    "limit of 1000 bytes",
		`{"id":2,"result":` + messageResult + `}`:                                                invalid,
		rpcResult(`{"task":{"status":{"state":"TASK_STATE_WORKING"}}}`):                          invalid,
		rpcResult(`{"task":{"id":"t","status":{"state":3},"artifacts":[{"parts":[]}]}}`):         invalid,
		`{"id":null,"error":{"code":-32602,"message":"text is blank"}}`:                          "The peer refused the request (error -32602): text is blank.",
		`{"id":"1","error":{"code":-32603,"message":"db.internal is down","data":[{"a":null}]}}`: "The peer reported a failure (error -32603).",
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		mustFail(t, newClient(t, config.Peer{URL: url}, Options{MaxReplyBytes: 1000}), reason)
	}
}

func TestThePeersAddressAndCredentialsAreNeverShown(t *testing.T) {
	t.Parallel()
	const token, key = "token-0123456789", "key-0123456789"
	headers := config.Headers{Static: map[string]string{"Authorization": "Bearer " + token}}
	for _, reply := range []string{
		`{"id":"1","error":{"code":-32602,"message":"ECHO"}}`,
		`{"id":"1","error":{"code":-32603,"message":"ECHO"}}`,
		rpcResult(`{"task":{"id":"t","metadata":{"error":"ECHO"},"status":{"state":4,"message":{"parts":[{"text":"ECHO"}]}}}}`),
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(reply, "ECHO", "saw "+r.Host+" "+token+" "+r.URL.RawQuery))
		})
		_, outcome, err := ask(t.Context(), newClient(t, config.Peer{URL: url + "/?key=" + key, Headers: headers}, Options{}), Link{})
		shown := fmt.Sprint(err, task.MessageText(outcome.Message), outcome.Metadata)
		if !strings.Contains(shown, "saw") || strings.Contains(shown, "0123456789") || strings.Contains(shown, "127.0.0.1") {
			t.Errorf("shown: %s", shown)
		}
	}
}

func TestAPeerThatIsDownHasNotBeenReached(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	for _, protocol := range []string{config.ProtocolJSONRPC, config.ProtocolGRPC} {
		failure := mustFail(t, newClient(t, config.Peer{URL: server.URL, Protocol: protocol}, Options{}), "could not be reached")
		if failure.Kind == content.Interrupted || strings.Contains(failure.Error(), "127.0.0.1") {
			t.Errorf("%s: %+v", protocol, failure)
		}
	}
}

func TestFinishedStreamsLeaveTheirConnectionForTheNext(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", eventStream)
		// The comment is more than the event reader takes at once, so it is unread when the task ends.
		fmt.Fprintf(w, "data: %s\n\n:%s\n", rpcResult(messageResult), strings.Repeat(".", 1000))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	client := newClient(t, config.Peer{URL: server.URL, Streaming: new(true)}, Options{})
	const sends = 20
	for range sends {
		mustComplete(t, client, "hi")
	}
	if got := connections.Load(); got > sends/2 {
		t.Errorf("%d sends opened %d connections", sends, got)
	}
}
