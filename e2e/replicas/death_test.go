package replicas_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

func wantInterrupted(t *testing.T, task *a2a.Task, response string) {
	t.Helper()
	a2atest.WantState(t, task, a2a.TaskStateFailed)
	wantIn(t, a2atest.StatusText(task), "interrupted")
	storetest.Equal(t, a2atest.ArtifactText(task, "response"), response)
}

func TestADeadReplicaStrandsNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	f := newFleet(t, server.URL)
	a, b := f.start(), f.start()
	message := a2atest.TextIn("chat", "hold watched")
	watched, stream := f.startHeld(a, b, message)
	queued := a.Start(t, a2atest.TextIn("chat", "queued behind it"))
	unwatched := a.Start(t, a2atest.Text("hold unwatched"))
	f.say("hold unwatched", "partial")
	testkit.Eventually(t, "the unwatched text is stored", func() bool { return a2atest.ArtifactText(b.Get(t, unwatched.ID), "response") == "partial" })

	a.server.Signal(syscall.SIGKILL)
	killed := time.Now()
	// No request is made until the store has nothing unfinished.
	testkit.Eventually(t, "every turn has ended", func() bool { return len(server.Keys(t, "*:due")) == 0 })
	wantEnd(t, stream, a2a.TaskStateFailed, "one ")
	wantInterrupted(t, b.Get(t, watched), "one ")
	wantInterrupted(t, b.Get(t, unwatched.ID), "partial")
	t.Logf("failed %v after the kill", b.Get(t, unwatched.ID).Status.Timestamp.Sub(killed))
	a2atest.WantAnswer(t, b.Get(t, queued.ID), "queued behind it")

	refusal := a2atest.Refused(b.TrySend(t, a2atest.Waiting(message)))(t, -32602)
	wantIn(t, refusal.Message, "new")
	storetest.Equal(t, f.model.Count(), 3)
}

func TestAFrozenReplicaOverwritesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, redistest.Start(t).URL)
	a, b := f.start(), f.start()
	id, stream := f.startHeld(a, b, a2atest.Text("hold on"))
	attached := a.Subscribe(t, id)

	a.server.Signal(syscall.SIGSTOP)
	wantEnd(t, stream, a2a.TaskStateFailed, "one ")
	failed := b.Get(t, id)
	f.say("hold on", "too late")
	f.finish("hold on")
	a.server.Signal(syscall.SIGCONT)

	wantEnd(t, attached, a2a.TaskStateFailed, "one ")
	wantInterrupted(t, failed, "one ")
	storetest.Equal(t, a.Get(t, id), failed)
	storetest.Equal(t, b.Get(t, id), failed)
	a.awaitReady(t)
	a2atest.WantAnswer(t, a.Send(t, a2atest.Text("awake")), "awake")
}

func TestACancelDoesNotWaitForADeadHolder(t *testing.T) {
	t.Parallel()
	f := newFleet(t, redistest.Start(t).URL)
	a, b := f.start(), f.start()
	id, stream := f.startHeld(a, b, a2atest.Text("hold on"))
	a.server.Signal(syscall.SIGKILL)
	a2atest.WantState(t, b.Cancel(t, id), a2a.TaskStateCanceled)
	wantEnd(t, stream, a2a.TaskStateCanceled, "one ")
}
