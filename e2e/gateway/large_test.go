package gateway_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestLargeRequestsShareABudget(t *testing.T) {
	t.Parallel()
	f := startModel(t, "--max-pending-bytes", "250000")
	filler := strings.Repeat("x", 200_000)
	stored := f.Send(t, a2atest.Text(filler)).ID
	nulls := a2atest.Text("few bytes")
	nulls.Metadata = map[string]any{"a": make([]any, 2000)}
	manyValues := f.Send(t, nulls).ID
	// It is past the budget, but alone. Its turn keeps the room after the request has ended.
	running := f.Start(t, a2atest.Text("hold "+filler))
	for _, binding := range a2atest.All {
		_, refusal := f.On(binding).TrySend(t, a2atest.Waiting(a2atest.Text(filler)))
		testkit.Contains(t, fmt.Sprint(refusal), "as many large requests")
		_, refusal = f.On(binding).TryGet(t, &a2a.GetTaskRequest{ID: stored})
		testkit.Contains(t, fmt.Sprint(refusal), "as many large requests")
		f.Get(t, f.On(binding).Send(t, a2atest.Text("a small request")).ID)
	}
	for range 50 {
		f.Send(t, a2atest.TextIn("small", "a small request"))
	}
	wantStatus(t, f.Client, "GET", "/a2a/v1/tasks?contextId=small&includeArtifacts=true", "", 200)
	wantEqual(t, "a page that is cut short of the large tasks", len(f.List(t, &a2a.ListTasksRequest{PageSize: 100}).Tasks), 25)
	wantStatus(t, f.Client, "GET", "/a2a/v1/tasks/"+string(manyValues), "", 429)
	wantStatus(t, f.Client, "POST", "/v1/chat/completions", chat(filler, ""), 429)
	manyObjects := strings.Replace(hello, `"parts"`, `"metadata":{"a":[{}`+strings.Repeat(",{}", 5000)+`]},"parts"`, 1)
	wantStatus(t, f.Client, "POST", "/a2a/v1/message:send", manyObjects, 429)

	// No ending keeps any room: a cancel, a read, an answer, a retry or a bad request. One connection orders them.
	f.Cancel(t, running.ID)
	f.Get(t, stored)
	message := a2atest.TextIn("c", filler)
	wantEqual(t, "a retry's task", f.Send(t, message).ID, f.Send(t, message).ID)
	wantStatus(t, f.Client, "POST", "/a2a/v1/message:send", filler, 400)
	wantStatus(t, f.Client, "POST", "/v1/chat/completions", chat(filler, ""), 200)
	wantStatus(t, f.Client, "POST", "/a2a/v1/message:send", manyObjects, 200)
}

func TestALongAnswerArrivesWhole(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	text := strings.Repeat(`é"`, 100_000)
	for _, binding := range a2atest.HTTP {
		c := f.On(binding)
		testkit.SameText(t, task.Answer(c.Send(t, a2atest.Text(text))), text)
		stream := c.Stream(t, a2atest.Text(text))
		id := stream.Task(t).ID
		stream.Until(t, text)
		stream.Rest(t)
		testkit.SameText(t, task.Answer(c.Get(t, id)), text)
	}
	reply := wantStatus(t, f.Client, "POST", chatPath, chat(text, ""), 200)
	testkit.SameText(t, fmt.Sprint(at(t, reply, "choices.0.message.content")), text)
}

func TestAClientThatSendsItsWholeBodyBeforeReadingGetsTheRefusal(t *testing.T) {
	t.Parallel()
	f := startDemo(t)
	const size = 15 << 20 // more than the sockets' buffers hold
	for name, request := range map[string]string{
		"announced":     fmt.Sprintf("Content-Length: %d\r\n\r\n%s", size, strings.Repeat(" ", size)),
		"chunked":       fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", size, strings.Repeat(" ", size)),
		"asking first":  fmt.Sprintf("Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", size),
		"far too large": "Content-Length: 1000000000\r\n\r\n",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(f.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if _, err := fmt.Fprint(conn, "POST /a2a/v1/message:send HTTP/1.1\r\nHost: localhost\r\n", request); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		wantEqual(t, name, response.StatusCode, 413)
	}
}
