package aura_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func wantCleanedUp(t *testing.T, got cleanup, state a2a.TaskState) {
	t.Helper()
	task, ok := got.result.(*a2a.Task)
	if !ok || got.err != nil {
		t.Fatalf("Cleanup got %+v, want a task", got)
	}
	a2atest.WantState(t, task, state)
}

func TestAMessageBecomesACompletedTask(t *testing.T) {
	answer := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("hello"))
	onGateways(t, func(e execution) { e.yield(answer, nil) }, func(t *testing.T, c a2atest.Client, x *executor) {
		message := a2atest.TextIn("chat", "hi")
		task := c.Send(t, message)
		a2atest.WantAnswer(t, task, "hello")
		storetest.Equal(t, testkit.Receive(t, x.cleanups).result, a2a.SendMessageResult(answer))
		// A retry finds the task and executes nothing.
		storetest.Equal(t, []any{c.Send(t, message).ID, len(x.cleanups)}, []any{task.ID, 0})
	})
}

func TestStreamedArtifacts(t *testing.T) {
	asOnTheSDK(t, func(e execution) {
		e.begin()
		for _, id := range []a2a.ArtifactID{"story", "draft", "draft"} {
			event := a2a.NewArtifactEvent(e, a2a.NewTextPart("one "))
			event.Artifact.ID = id
			e.yield(event, nil)
			e.yield(a2a.NewArtifactUpdateEvent(e, "story", a2a.NewTextPart("more ")), nil)
		}
		e.end(a2a.TaskStateCompleted, "done")
	}, func(t *testing.T, c a2atest.Client, x *executor) {
		stream := c.Stream(t, a2atest.Text("go"))
		id := stream.Task(t).ID
		stream.Rest(t)
		want := map[a2a.ArtifactID]string{"story": "one more more more ", "draft": "one "}
		storetest.Equal(t, stream.Texts, want)
		task := c.Get(t, id)
		for id, text := range want {
			storetest.Equal(t, a2atest.ArtifactText(task, id), text)
		}
		storetest.Equal(t, []any{stream.State, a2atest.StatusText(task)}, []any{a2a.TaskStateCompleted, "done"})
		wantCleanedUp(t, testkit.Receive(t, x.cleanups), a2a.TaskStateCompleted)
	})
}

// interview asks until it is told "enough", and then says what it found in StoredTask.
func interview(e execution) {
	e.begin()
	if e.prompt() != "enough" {
		note := a2a.NewArtifactEvent(e, a2a.NewTextPart(e.prompt()))
		e.yield(note, nil)
		e.end(a2a.TaskStateInputRequired, e.prompt()+"?")
		return
	}
	var history []string
	for _, message := range e.StoredTask.History {
		history = append(history, message.Parts[0].Text())
	}
	e.end(a2a.TaskStateCompleted, fmt.Sprintf("%s %s %v %d", e.StoredTask.Status.State, a2atest.StatusText(e.StoredTask), history, len(e.StoredTask.Artifacts)))
}

func TestAFollowUpGetsTheStoredTask(t *testing.T) {
	asOnTheSDK(t, interview, func(t *testing.T, c a2atest.Client, x *executor) {
		message := a2atest.Text("a")
		for _, next := range []string{"b", "c", "enough"} {
			task := c.Send(t, message)
			storetest.Equal(t, a2atest.StatusText(task), message.Parts[0].Text()+"?")
			wantCleanedUp(t, testkit.Receive(t, x.cleanups), a2a.TaskStateInputRequired)
			message = reply(task, next)
		}
		storetest.Equal(t, a2atest.StatusText(c.Send(t, message)), "TASK_STATE_INPUT_REQUIRED c? [a b a? c b? enough] 3")
	})
}

func TestCancelReachesARunningExecutor(t *testing.T) {
	asOnTheSDK(t, func(e execution) {
		e.begin()
		event := a2a.NewArtifactEvent(e, a2a.NewTextPart("started"))
		event.Artifact.ID = "response"
		e.yield(event, nil)
		<-e.ctx.Done()
	}, func(t *testing.T, c a2atest.Client, x *executor) {
		stream := c.Stream(t, a2atest.Text("go"))
		id := stream.Task(t).ID
		stream.Until(t, "started")
		a2atest.WantState(t, c.Cancel(t, id), a2a.TaskStateCanceled)
		stream.Rest(t)
		call := testkit.Receive(t, x.cancels)
		storetest.Equal(t, []any{call.TaskID, call.Message == nil, call.StoredTask.Status.State}, []any{id, true, a2a.TaskStateWorking})
		first, second := testkit.Receive(t, x.cleanups), testkit.Receive(t, x.cleanups)
		wantCleanedUp(t, first, a2a.TaskStateCanceled)
		wantCleanedUp(t, second, a2a.TaskStateCanceled)
		storetest.Equal(t, first.afterCancel, !second.afterCancel)
	})
}

func TestCancelReachesTheExecutorOfAParkedTask(t *testing.T) {
	asOnTheSDK(t, interview, func(t *testing.T, c a2atest.Client, x *executor) {
		id := c.Send(t, a2atest.Text("a")).ID
		testkit.Receive(t, x.cleanups)
		a2atest.WantState(t, c.Cancel(t, id), a2a.TaskStateCanceled)
		a2atest.WantState(t, testkit.Receive(t, x.cancels).StoredTask, a2a.TaskStateInputRequired)
		wantCleanedUp(t, testkit.Receive(t, x.cleanups), a2a.TaskStateCanceled)
	})
}

func TestAFaultFailsOnlyItsTask(t *testing.T) {
	const secret = "postgres://secret"
	faults := map[string]func(execution){
		"error":     func(e execution) { e.yield(nil, errors.New(secret)) },
		"panic":     func(execution) { panic(secret) },
		"no ending": func(execution) {},
		"no event":  func(e execution) { e.yield(nil, nil) },
	}
	onGateways(t, func(e execution) {
		if fault := faults[e.prompt()]; fault != nil {
			e.begin()
			fault(e)
		} else {
			interview(e)
		}
	}, func(t *testing.T, c a2atest.Client, x *executor) {
		bystander := c.Send(t, a2atest.Text("a"))
		testkit.Receive(t, x.cleanups)
		for name := range faults {
			task := c.Send(t, a2atest.Text(name))
			a2atest.WantState(t, task, a2a.TaskStateFailed)
			if shown := fmt.Sprint(a2atest.StatusText(task), task.Metadata); strings.Contains(shown, secret) {
				t.Errorf("%s: the caller saw %s", name, shown)
			}
			if got := testkit.Receive(t, x.cleanups); got.err == nil || got.result != nil {
				t.Errorf("%s: Cleanup got %+v, want only an error", name, got)
			}
		}
		a2atest.WantState(t, c.Send(t, reply(bystander, "enough")), a2a.TaskStateCompleted)
	})
}
