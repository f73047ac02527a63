package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const unknownID = "01234567-89ab-8def-8123-456789abcdef"

// behaviours must hold on every binding. Each uses its test's name as its conversation.
var behaviours = map[string]func(*testing.T, *fixture, a2atest.Client){
	"a send that waits holds the answer once": func(t *testing.T, _ *fixture, c a2atest.Client) {
		const text = "naïve \"quoted\" <b>\\ 世界\n\t🙂"
		sent := c.Send(t, a2atest.Text(text))
		a2atest.WantAnswer(t, sent, text)
		if len(sent.Artifacts) != 1 || sent.Status.Message != nil || len(sent.History) != 1 || sent.ContextID == "" {
			t.Errorf("got %+v, want one artifact, one message of history, a context and no status message", sent)
		}
		stored := c.Get(t, sent.ID)
		wantEqual(t, "artifacts", len(stored.Artifacts), copiesOn(c))
		wantEqual(t, "response", stored.Artifacts[0].Parts[0].Text(), text)
	},
	"a send that does not wait returns a working task, which any binding can follow": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, release := f.held(t)
		sent := c.Start(t, a2atest.Text(prompt))
		a2atest.WantState(t, sent, a2a.TaskStateWorking)
		var streams []*a2atest.Stream
		for _, binding := range a2atest.All {
			stream := c.On(binding).Subscribe(t, sent.ID)
			stream.Task(t)
			stream.Until(t, "one ")
			streams = append(streams, stream)
			wantEqual(t, "partial text", a2atest.ArtifactText(c.On(binding).Get(t, sent.ID), "response"), "one ")
		}
		release()
		for _, stream := range streams {
			stream.Rest(t)
			wantEqual(t, "text", stream.Texts["response"], "one two")
			wantEqual(t, "state", stream.State, a2a.TaskStateCompleted)
		}
	},
	"a stream is the task, deltas, the final artifact and the status": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, release := f.held(t)
		stream := c.Stream(t, a2atest.Text(prompt))
		first := stream.Task(t)
		a2atest.WantState(t, first, a2a.TaskStateWorking)
		frames := []a2atest.Frame{stream.Next(t)}
		release()
		var got []string
		for _, frame := range append(frames, stream.Rest(t)...) {
			wantEqual(t, "ids", frame.TaskInfo(), first.TaskInfo())
			switch event := frame.Event.(type) {
			case *a2a.TaskArtifactUpdateEvent:
				got = append(got, fmt.Sprint(event.Artifact.Name, "|", event.Artifact.Parts[0].Text(), "|", event.Append, event.LastChunk))
			case *a2a.TaskStatusUpdateEvent:
				got = append(got, string(event.Status.State))
			}
		}
		last := map[int]string{1: "Response||true true", 2: "Final Info|one two|false true"}[copiesOn(c)]
		wantEqual(t, "events", got, []string{"Response|one |false false", "Response|two|true false", last, "TASK_STATE_COMPLETED"})
	},
	"a turn outlives its stream": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, release := f.held(t)
		stream := c.Stream(t, a2atest.Text(prompt))
		id := stream.Task(t).ID
		stream.Until(t, "one ")
		stream.Close()
		again := c.Subscribe(t, id)
		wantEqual(t, "snapshot", a2atest.ArtifactText(again.Task(t), "response"), "one ")
		release()
		again.Rest(t)
		wantEqual(t, "response", again.Texts["response"], "one two")
	},
	"a cancel stops the model, keeps the partial text and is final": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, _ := f.held(t)
		stream := c.Stream(t, a2atest.Text(prompt))
		id := stream.Task(t).ID
		stream.Until(t, "one ")
		canceled := c.Cancel(t, id)
		a2atest.WantState(t, canceled, a2a.TaskStateCanceled)
		wantEqual(t, "partial text", a2atest.ArtifactText(canceled, "response"), "one ")
		testkit.Receive(t, f.callsFor(prompt)[0].Gone())
		stream.Rest(t)
		wantEqual(t, "streamed state", stream.State, a2a.TaskStateCanceled)
		wantEqual(t, "a repeated cancel", c.Cancel(t, id), canceled)
		wantEqual(t, "the stored task", c.Get(t, id), canceled)
	},
	"a finished task refuses cancel, subscribe and messages": func(t *testing.T, _ *fixture, c a2atest.Client) {
		sent := c.Send(t, a2atest.Text("done"))
		a2atest.Refused(c.TryCancel(t, sent.ID))(t, -32002)
		a2atest.Refused(c.TrySubscribe(t, sent.ID))(t, -32004)
		message := a2atest.Text("more")
		message.TaskID = sent.ID
		a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32004)
		a2atest.Refused(c.TryStream(t, a2atest.Waiting(message)))(t, -32004)
		message.ContextID = "another"
		a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32602)
		wantEqual(t, "history", len(c.Get(t, sent.ID).History), 1)
	},
	"a working task refuses messages": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, release := f.held(t)
		defer release()
		message := a2atest.Text("more")
		message.TaskID = c.Start(t, a2atest.Text(prompt)).ID
		a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32004)
	},
	"an unknown task is not found, and never created": func(t *testing.T, _ *fixture, c a2atest.Client) {
		for _, id := range []a2a.TaskID{unknownID, "junk"} {
			message := a2atest.Text("hello")
			message.TaskID = id
			a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32001)
			a2atest.Refused(c.TryGet(t, &a2a.GetTaskRequest{ID: id}))(t, -32001)
			a2atest.Refused(c.TryCancel(t, id))(t, -32001)
			a2atest.Refused(c.TrySubscribe(t, id))(t, -32001)
		}
	},
	"the model sees the conversation in order, without a prompt that it refused": func(t *testing.T, f *fixture, c a2atest.Client) {
		prompt, release := f.held(t)
		failed := c.Send(t, a2atest.TextIn(t.Name(), "fail now"))
		a2atest.WantState(t, failed, a2a.TaskStateFailed)
		if reason := a2atest.StatusText(failed); reason == "" || strings.Contains(reason, "secret") || strings.Contains(reason, "127.0.0.1") {
			t.Errorf("the reason is %q", reason)
		}
		c.Start(t, a2atest.TextIn(t.Name(), prompt))
		queued := c.Start(t, a2atest.TextIn(t.Name(), "recall"))
		a2atest.WantState(t, c.Get(t, queued.ID), a2a.TaskStateWorking)
		wantEqual(t, "context", queued.ContextID, t.Name())
		release()
		seen := strings.Split(a2atest.ArtifactText(c.Await(t, queued.ID), "final"), "|")
		wantEqual(t, "transcript", seen, []string{"user: " + prompt, "assistant: one two", "user: recall"})
	},
	"fifty simultaneous retries make one model call": func(t *testing.T, f *fixture, c a2atest.Client) {
		message := a2atest.TextIn(t.Name(), "once "+t.Name())
		replies := make([]*a2a.Task, 50)
		var senders sync.WaitGroup
		for i := range replies {
			senders.Go(func() {
				var refusal *a2atest.Error
				replies[i], refusal = c.TrySend(t, a2atest.Waiting(message))
				if refusal != nil {
					t.Error(refusal)
				}
			})
		}
		senders.Wait()
		for _, binding := range a2atest.All {
			replies = append(replies, c.On(binding).Send(t, message))
		}
		for _, reply := range replies {
			wantEqual(t, "task", reply.ID, replies[0].ID)
			a2atest.WantAnswer(t, reply, "once "+t.Name())
		}
		stream := c.Stream(t, message)
		stream.Rest(t)
		wantEqual(t, "replayed stream", stream.Texts["response"], "once "+t.Name())
		wantEqual(t, "model calls", len(f.callsFor("once "+t.Name())), 1)
	},
	"a reused id is refused, and is free in another conversation": func(t *testing.T, _ *fixture, c a2atest.Client) {
		message := a2atest.Text("first")
		first := c.Send(t, message)
		if second := c.Send(t, message); second.ID == first.ID {
			t.Error("two messages with no context share a task")
		}
		message.ContextID = first.ContextID
		wantEqual(t, "a retry in the generated context", c.Send(t, message).ID, first.ID)
		message.Parts[0] = a2a.NewTextPart("changed")
		testkit.Contains(t, a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32602).Message, "reused")
	},
	"bad messages are refused and leave no task": func(t *testing.T, _ *fixture, c a2atest.Client) {
		long := strings.Repeat("x", 257)
		for name, bad := range map[string]struct {
			spoil func(*a2a.Message)
			code  int
		}{
			"no id":      {func(m *a2a.Message) { m.ID = "" }, -32602},
			"long id":    {func(m *a2a.Message) { m.ID = long }, -32602},
			"long ctx":   {func(m *a2a.Message) { m.ContextID = long }, -32602},
			"no role":    {func(m *a2a.Message) { m.Role = "" }, -32602},
			"no parts":   {func(m *a2a.Message) { m.Parts = nil }, -32602},
			"blank":      {func(m *a2a.Message) { m.Parts[0] = a2a.NewTextPart(" \n") }, -32602},
			"many parts": {func(m *a2a.Message) { m.Parts = slices.Repeat(m.Parts, 257) }, -32602},
			"data":       {func(m *a2a.Message) { m.Parts[0] = a2a.NewDataPart(map[string]any{"a": "b"}) }, -32005},
			"file":       {func(m *a2a.Message) { m.Parts = append(m.Parts, a2a.NewRawPart([]byte("x"))) }, -32005},
		} {
			t.Log(name)
			message := a2atest.TextIn(t.Name(), "hello")
			bad.spoil(message)
			a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, bad.code)
			a2atest.Refused(c.TryStream(t, a2atest.Waiting(message)))(t, bad.code)
		}
		wantEqual(t, "tasks", c.List(t, &a2a.ListTasksRequest{ContextID: t.Name()}).TotalSize, 0)
	},
	"an inline webhook is refused while push is off": func(t *testing.T, _ *fixture, c a2atest.Client) {
		request := a2atest.Waiting(a2atest.Text("hello"))
		request.Config.PushConfig = &a2a.PushConfig{URL: "http://127.0.0.1:9/"}
		a2atest.Refused(c.TrySend(t, request))(t, -32003)
	},
	"historyLength trims": func(t *testing.T, _ *fixture, c a2atest.Client) {
		request := a2atest.Waiting(a2atest.Text("hello"))
		request.Config.HistoryLength = new(0)
		sent, _ := c.TrySend(t, request)
		wantEqual(t, "history of the send", len(sent.History), 0)
		for length, want := range []int{0, 1, 1} {
			got, _ := c.TryGet(t, &a2a.GetTaskRequest{ID: sent.ID, HistoryLength: &length})
			wantEqual(t, "history", len(got.History), want)
		}
		a2atest.Refused(c.TryGet(t, &a2a.GetTaskRequest{ID: sent.ID, HistoryLength: new(-1)}))(t, -32602)
	},
	"lists filter and page, newest first": func(t *testing.T, _ *fixture, c a2atest.Client) {
		var sent []*a2a.Task
		for _, text := range []string{"a", "b", "fail c", "d", "e"} {
			sent = append(sent, c.Send(t, a2atest.TextIn(t.Name(), text)))
		}
		seen, previous := map[a2a.TaskID]bool{}, time.Now().Add(time.Hour)
		for request := (&a2a.ListTasksRequest{ContextID: t.Name(), PageSize: 2}); ; {
			page := c.List(t, request)
			wantEqual(t, "sizes", []int{page.TotalSize, page.PageSize, len(page.Tasks)}, []int{5, 2, min(2, 5-len(seen))})
			for _, listed := range page.Tasks {
				if seen[listed.ID] || listed.Status.Timestamp.After(previous) || len(listed.Artifacts) > 0 {
					t.Errorf("task %+v is repeated, out of order or has artifacts", listed)
				}
				seen[listed.ID], previous = true, *listed.Status.Timestamp
			}
			request.PageToken = page.NextPageToken
			if request.PageToken == "" {
				break
			}
		}
		wantEqual(t, "tasks seen", len(seen), 5)
		wantEqual(t, "the failed one", c.List(t, &a2a.ListTasksRequest{ContextID: t.Name(), Status: a2a.TaskStateFailed}).Tasks[0].ID, sent[2].ID)
		last := *sent[4].Status.Timestamp
		latest := c.List(t, &a2a.ListTasksRequest{ContextID: t.Name(), StatusTimestampAfter: &last, IncludeArtifacts: true, HistoryLength: new(0)})
		if len(latest.Tasks) == 0 || len(latest.Tasks[0].Artifacts) != copiesOn(c) || len(latest.Tasks[0].History) != 0 {
			t.Errorf("the newest tasks are %+v", latest.Tasks)
		}
		wantEqual(t, "later tasks", c.List(t, &a2a.ListTasksRequest{ContextID: t.Name(), StatusTimestampAfter: new(last.Add(time.Millisecond))}).TotalSize, 0)
		for _, bad := range []*a2a.ListTasksRequest{{PageSize: 101}, {PageSize: -1}, {PageToken: "junk"}, {HistoryLength: new(-1)}} {
			a2atest.Refused(c.TryList(t, bad))(t, -32602)
		}
	},
}

func TestEveryBinding(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	for name, behaviour := range behaviours {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f.Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) { behaviour(t, f, c) })
		})
	}
}

func TestChoosingAnAgent(t *testing.T) {
	t.Parallel()
	named := func(name string, lines ...string) string {
		return modeltest.Start(t, func(call *modeltest.Call) { call.Text(name) }).AgentTOML(name, lines...)
	}
	files := map[string]string{"a.toml": named("alpha"), "b.toml": named("beta", `alias = "team/b c"`)}
	args := []string{"-c", "a.toml", "-c", "b.toml"}
	withDefault := start(t, testkit.Options{Files: files, Args: args, Env: []string{"DEFAULT_AGENT=alpha"}})
	start(t, testkit.Options{Files: files, Args: args}).Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) {
		refusal := func(c a2atest.Client, message *a2a.Message) string {
			return a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32602).Message
		}
		message := a2atest.TextIn(t.Name(), "who")
		a2atest.WantAnswer(t, c.With("x-aura-model", "team/b c").Send(t, message), "beta")
		testkit.Contains(t, refusal(c.With("x-aura-model", "alpha"), message), "reused")
		wantEqual(t, "an aliased name", refusal(c.With("x-aura-model", "beta"), message), "no agent configuration found for model 'beta'")
		wantEqual(t, "no name", refusal(c, message), "no agent configuration available")
		a2atest.WantAnswer(t, withDefault.On(c.Binding).Send(t, a2atest.Text("who")), "alpha")
		if c.Binding == a2atest.GRPC {
			return
		}
		origin := c.URL
		c.URL = origin + "/agents/team%2Fb%20c"
		waited, _ := c.With("x-aura-model", "alpha").TrySend(t, &a2a.SendMessageRequest{Message: a2atest.Text("who")})
		a2atest.WantAnswer(t, waited, "beta")
		wantFields(t, wantStatus(t, c, "POST", "", rpc("SendMessage", hello), 200), fields{"result.task.artifacts.0.parts.0.text": "beta"})
		c.URL = origin + "/agents/nobody"
		wantEqual(t, "status", a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, -32601).Status, 404)
	})
}
