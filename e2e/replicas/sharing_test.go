package replicas_test

import (
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func TestAnyReplicaServesAnyTask(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *fleet{
		"TLS and an ACL user": func(t *testing.T) *fleet {
			server := redistest.StartTLS(t)
			return newFleet(t, server.AddUser(t, "gateway", "a-password", "~team:* &team:* +@all -@dangerous"),
				"AURA_SESSION_STORE_CA_FILE="+server.CAFile, "AURA_SESSION_STORE_PREFIX=team", "AURA_SESSION_STORE=Valkey")
		},
		"Sentinel": func(t *testing.T) *fleet { return newFleet(t, redistest.StartSentinel(t).URL) },
		"Cluster":  func(t *testing.T) *fleet { return newFleet(t, redistest.StartCluster(t).URL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			a, b, c := f.start(), f.start(), f.start()
			checkGetAndList(t, a, b)
			checkSubscribeAndResume(t, f, a, b, c)
			checkCancel(t, f, a, b, c)
			checkRetries(t, f, a, b, c)
			checkConversation(t, f, a, b, c)
			checkApproval(t, f, a, b, c)
		})
	}
}

func checkGetAndList(t *testing.T, a, b replica) {
	var want, got []a2a.TaskID
	for i := range 7 {
		id := a.Send(t, a2atest.Text("hello "+strconv.Itoa(i))).ID
		a2atest.WantAnswer(t, b.On(a2atest.HTTP[i%3]).Get(t, id), "hello "+strconv.Itoa(i))
		want = append([]a2a.TaskID{id}, want...)
	}
	for request := (&a2a.ListTasksRequest{PageSize: 3}); len(got) == 0 || request.PageToken != ""; {
		page := b.List(t, request)
		storetest.Equal(t, page.TotalSize, len(want))
		for _, task := range page.Tasks {
			got = append(got, task.ID)
		}
		request.PageToken = page.NextPageToken
	}
	storetest.Equal(t, got, want)
}

func checkSubscribeAndResume(t *testing.T, f *fleet, a, b, c replica) {
	const prompt = "hold for a resume"
	id, whole := f.startHeld(a, b, a2atest.Text(prompt))
	cursor := whole.LastID
	f.say(prompt, "two ")
	whole.Until(t, "one two ")

	resumed := c.With("Last-Event-ID", cursor).Subscribe(t, id)
	resumed.Until(t, "two ")
	f.say(prompt, "three")
	f.finish(prompt)
	wantEnd(t, resumed, a2a.TaskStateCompleted, "two three")
	wantEnd(t, whole, a2a.TaskStateCompleted, "one two three")
}

func checkCancel(t *testing.T, f *fleet, a, b, c replica) {
	const prompt = "hold for a cancel"
	id, stream := f.startHeld(a, b, a2atest.Text(prompt))
	asked := time.Now()
	canceled := c.Cancel(t, id)
	a2atest.WantState(t, canceled, a2a.TaskStateCanceled)
	testkit.Receive(t, f.calls(prompt)[0].Gone())
	t.Logf("the model call stopped within %v of the cancel", time.Since(asked))
	wantEnd(t, stream, a2a.TaskStateCanceled, "one ")
	storetest.Equal(t, a.Cancel(t, id), canceled)
}

func checkRetries(t *testing.T, f *fleet, replicas ...replica) {
	const prompt = "hold for retries"
	message := a2atest.TextIn("retried", prompt)
	ids := make([]a2a.TaskID, 51)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() {
			if task, refusal := replicas[i%3].On(a2atest.HTTP[i/3%3]).TrySend(t, a2atest.Immediate(message)); refusal != nil {
				t.Error(refusal)
			} else {
				ids[i] = task.ID
			}
		})
	}
	group.Wait()
	f.say(prompt, "once")
	f.finish(prompt)
	for i, id := range ids {
		storetest.Equal(t, id, ids[0])
		a2atest.WantAnswer(t, replicas[i%3].Send(t, message), "once")
	}
	storetest.Equal(t, len(f.calls(prompt)), 1)

	changed := a2atest.TextIn("retried", "something else")
	changed.ID = message.ID
	wantIn(t, a2atest.Refused(replicas[1].TrySend(t, a2atest.Waiting(changed)))(t, -32602).Message, "reused")
}

func checkConversation(t *testing.T, f *fleet, a, b, c replica) {
	const prompt = "hold the floor"
	a.Start(t, a2atest.TextIn("chat", prompt))
	b.Start(t, a2atest.TextIn("chat", "second"))
	last := c.Start(t, a2atest.TextIn("chat", "recall"))
	f.say(prompt, "first")
	f.finish(prompt)
	a2atest.WantAnswer(t, a.Await(t, last.ID), "user: hold the floor|assistant: first|user: second|assistant: second|user: recall")
}

func approval(id a2a.TaskID) *a2a.Message {
	message := a2atest.Text("approve")
	message.TaskID = id
	return message
}

func checkApproval(t *testing.T, f *fleet, a, b, c replica) {
	parked := a.Send(t, a2atest.Text("delete_note draft"))
	a2atest.WantState(t, parked, a2a.TaskStateInputRequired)
	stream := c.Subscribe(t, parked.ID)
	a2atest.WantAnswer(t, b.Send(t, approval(parked.ID)), "The tool deleted draft")
	wantEnd(t, stream, a2a.TaskStateCompleted, "The tool deleted draft")
	storetest.Equal(t, f.tools.Runs("delete_note"), []string{"draft"})
}

func TestThousandsOfSubscribersShareAFewConnections(t *testing.T) {
	t.Parallel()
	const tasks, subscribers = 20, 2000
	server := redistest.Start(t)
	f := newFleet(t, server.URL)
	a, b := f.start(), f.start()
	var ids []a2a.TaskID
	for i := range tasks {
		ids = append(ids, a.Start(t, a2atest.Text("hold "+strconv.Itoa(i))).ID)
	}
	var streams []*a2atest.Stream
	for i := range subscribers {
		streams = append(streams, b.Subscribe(t, ids[i%tasks]))
	}
	// Each replica has at most five for scripts and one for wakes, and the test has its own.
	if connections := testkit.Must(strconv.Atoi(server.Info(t, "connected_clients")))(t); connections > 13 {
		t.Errorf("Redis has %d connections", connections)
	}
	for i := range tasks {
		f.say("hold "+strconv.Itoa(i), "answer "+strconv.Itoa(i))
		f.finish("hold " + strconv.Itoa(i))
	}
	for i, stream := range streams {
		wantEnd(t, stream, a2a.TaskStateCompleted, "answer "+strconv.Itoa(i%tasks))
	}
}

func TestADrainingReplicaIsNotReady(t *testing.T) {
	t.Parallel()
	a := newFleet(t, redistest.Start(t).URL).start("--drain-delay-secs", "600", "--shutdown-timeout-secs", "900")
	a.awaitReady(t)
	a.server.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "the replica is not ready", func() bool { return a.status(t, "/ready") == http.StatusServiceUnavailable })
	a2atest.WantAnswer(t, a.Send(t, a2atest.Text("still served")), "still served")
}
