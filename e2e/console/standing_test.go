package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestEachTurnHasItsOwnStop(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	b.seeCount("#send:enabled", 1)
	b.fill("#prompt", "dictate first")
	b.clickTimes("#send", "", 2)
	b.seeStates("Working")
	b.say("dictate second")
	b.seeStates("Working", "Working")
	b.click(".turn:first-child .stop", "")
	b.seeStates("Canceled", "Working")

	p.cut()
	b.seeStates("Canceled", "Reconnecting")
	b.click(".stop", "")
	b.seeStates("Canceled", "Stopping")
	p.down.Store(false)
	b.seeStates("Canceled", "Canceled")
	if state := g.newest(t).Status.State; !state.Terminal() {
		t.Errorf("the task is %s", state)
	}
}

func TestASilentStreamIsReplaced(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{Args: []string{"--keep-alive-secs", "1"}})
	p := startProxy(t, g.URL)
	g.Start(t, a2atest.TextIn("quiet", "dictate"))
	silenced := make(chan struct{})
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, ":subscribe") {
			return false
		}
		p.interceptor.Store(nil)
		_ = http.NewResponseController(w).Flush() // the test times out if it fails
		close(silenced)
		<-r.Context().Done()
		return true
	})
	b := openTab(t, p.URL+"/console#context=quiet")
	testkit.Receive(t, silenced)
	g.next <- "still here"
	b.seeExactly(".answer", "still here")
}

func TestTheConsoleCatchesUpWithOtherClients(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	p := startProxy(t, g.URL)
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ":subscribe") {
			<-r.Context().Done()
		}
		return r.Context().Err() != nil
	})
	parked := g.Send(t, a2atest.TextIn("shared", "call delete_note:old"))
	g.Start(t, a2atest.TextIn("elsewhere", "dictate"))
	b := openTab(t, p.URL+"/console#context=shared")
	b.seeExactly("#task-list .badge", "Working", "Needs input")

	g.Send(t, a2atest.TextIn("shared", "from afar"))
	close(g.next)
	approval := a2atest.TextIn("shared", "approve")
	approval.TaskID = parked.ID
	g.Send(t, approval)
	b.seeStates("Completed", "Completed")
	b.seeExactly("#task-list .badge", "Completed", "Completed", "Completed")

	// The first turn was the last to change.
	b.reload()
	b.seeExactly(".prompt", "call delete_note:old", "from afar")

	p.forwardTo(t, startGateway(t, testkit.Options{}).URL)
	b.see("#lost", "does not remember")
	b.seeCount(".turn.lost", 2)
}
