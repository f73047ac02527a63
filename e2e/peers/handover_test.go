package peers

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// startReplicas starts two replicas with an agent for each of the peer's protocols, which streams,
// and one named "blocking".
func startReplicas(t *testing.T, peer *goPeer) (first, second *testkit.Server, streaming []string) {
	agents := remotes{"blocking": at(peer.url+"/rpc", "1.0", false)}
	for protocol, url := range peer.endpoints() {
		id := "over-" + strings.ReplaceAll(protocol, ".", "")
		agents[id], streaming = at(url, protocol, true), append(streaming, id)
	}
	options := agents.options()
	options.Env = []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redistest.Start(t).URL}
	second = testkit.Start(t, options)
	return testkit.Start(t, options), second, streaming
}

func wantEachMessageOnce(t *testing.T, peer *goPeer) {
	t.Helper()
	events := slices.Sorted(slices.Values(peer.all()))
	if len(slices.Compact(slices.Clone(events))) != len(events) || strings.HasPrefix(events[0], "canceled") {
		t.Errorf("the peer saw %q", events)
	}
}

func TestATurnReattachesToThePeersTask(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			peer := startGoPeer(t)
			first, second, agents := startReplicas(t, peer)
			survivor := call(second, agents[0])
			var running []a2a.TaskID
			for _, id := range agents {
				// Text that the other replica can see was stored after the step.
				running = append(running, awaitText(t, survivor, call(first, id).Start(t, say("hold "+id)).ID, "one "))
			}
			parked := call(first, agents[0]).Send(t, say("ask"))
			call(first, agents[0]).Start(t, reply(parked, "hold a follow-up"))
			awaitText(t, survivor, parked.ID, "one ")

			subscription := survivor.Subscribe(t, running[0])
			subscription.Task(t)
			first.Signal(signal)
			if code := first.Wait(t); signal == syscall.SIGTERM && code != 0 {
				t.Errorf("the replica exited with %d", code)
			}
			peer.release()
			for !subscription.State.Terminal() {
				subscription.Next(t)
				if !strings.HasPrefix(count, subscription.Texts["out"]) {
					t.Errorf("a subscriber saw %q", subscription.Texts)
				}
			}
			wantStreamed(t, subscription, "out", count)
			for _, id := range running {
				want(t, survivor.Await(t, id), a2a.TaskStateCompleted, count)
			}
			want(t, survivor.Await(t, parked.ID), a2a.TaskStateCompleted, count)
			wantEachMessageOnce(t, peer)
		})
	}
}

func TestAMovedTurnCanStillBeCanceledAndAParkedOneAnswered(t *testing.T) {
	t.Parallel()
	peer := startGoPeer(t)
	first, second, agents := startReplicas(t, peer)
	before, after := call(first, agents[0]), call(second, agents[0])
	held, parked := awaitText(t, before, before.Start(t, say("hold")).ID, "one "), before.Send(t, say("ask"))
	first.Signal(syscall.SIGTERM)
	first.Wait(t)
	want(t, after.Send(t, reply(parked, "Oslo")), a2a.TaskStateCompleted, "Sunny in Oslo")
	after.Cancel(t, held)
	peer.await(t, "canceled hold")
}

func TestABlockingSendIsNeverMoved(t *testing.T) {
	t.Parallel()
	begin := func(t *testing.T) (*goPeer, *testkit.Server, a2atest.Client, *a2a.Message, a2a.TaskID) {
		t.Parallel()
		peer, message := startGoPeer(t), a2atest.TextIn("conversation", "hold")
		first, second, _ := startReplicas(t, peer)
		running := call(first, "blocking").Start(t, message)
		peer.await(t, "holding hold")
		return peer, first, call(second, "blocking"), message, running.ID
	}
	t.Run("a draining replica waits for it", func(t *testing.T) {
		peer, first, survivor, _, id := begin(t)
		first.Signal(syscall.SIGTERM)
		testkit.Eventually(t, "the replica refuses new turns", func() bool {
			_, refusal := call(first, "blocking").TrySend(t, a2atest.Waiting(say("message")))
			return refusal != nil
		})
		peer.release()
		want(t, survivor.Await(t, id), a2a.TaskStateCompleted, count)
	})
	t.Run("a crash leaves it in doubt", func(t *testing.T) {
		peer, first, survivor, message, id := begin(t)
		first.Signal(syscall.SIGKILL)
		wantFailure(t, survivor.Await(t, id), "interrupted")
		wantRefusal(t, survivor, message, -32602)
		wantEachMessageOnce(t, peer)
	})
}
