package console_test

import (
	"context"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func (g *gateway) wantOneModelCall(t *testing.T) {
	t.Helper()
	if count := g.model.Count(); count != 1 {
		t.Errorf("the model was called %d times", count)
	}
}

func TestReloadMidAnswer(t *testing.T) {
	t.Parallel()
	g, b := startConsole(t)
	b.say("dictate")
	g.next <- "one "
	b.seeExactly(".answer", "one")
	b.reload()
	b.seeExactly(".answer", "one")
	b.seeStates("Working")
	g.next <- "two"
	b.seeExactly(".answer", "one two")
	close(g.next)
	b.seeStates("Completed")
	b.seeExactly(".answer", "one two")
	g.wantOneModelCall(t)
}

func TestDroppedStreamResumes(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	p := startProxy(t, g.URL)
	b := openHelper(t, p.URL)
	outage := func(meanwhile string) {
		p.cut()
		b.see(".turn .notice", "Reconnecting")
		g.next <- meanwhile
	}
	b.say("dictate")
	g.next <- "one "
	b.seeExactly(".answer", "one")

	outage("two ")
	p.down.Store(false)
	b.seeExactly(".answer", "one two")
	b.seeCount(".turn .notice", 0)
	if id, _ := p.resumedFrom.Load().(string); id == "" {
		t.Error("the console resumed without Last-Event-ID")
	}

	// A task that ends during the outage comes back as a snapshot.
	outage("three")
	close(g.next)
	g.Await(t, g.List(t, &a2a.ListTasksRequest{}).Tasks[0].ID)
	p.down.Store(false)
	b.seeStates("Completed")
	b.seeExactly(".answer", "one two three")
	b.seeCount(".turn .notice", 0)
	g.wantOneModelCall(t)
}

func TestALateListKeepsNewerTasks(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	g.Send(t, a2atest.Text("earlier"))
	p, listed := startProxy(t, g.URL), make(chan struct{}, 1)
	held, deliver := context.WithCancel(t.Context())
	defer deliver()
	p.beforeListing.Store(new(func() {
		select {
		case listed <- struct{}{}:
		default:
		}
		<-held.Done()
	}))
	b := openHelper(t, p.URL)
	testkit.Receive(t, listed)
	b.say("meanwhile")
	b.seeStates("Completed")
	deliver()
	b.seeExactly("#task-list .title", "meanwhile", "earlier")
}

func TestForgottenTaskFreesTheComposer(t *testing.T) {
	t.Parallel()
	p := startProxy(t, startGateway(t, testkit.Options{}).URL)
	b := openHelper(t, p.URL)
	b.say("dictate")
	b.seeStates("Working")
	p.forwardTo(t, startGateway(t, testkit.Options{}).URL)
	p.CloseClientConnections()
	b.see("#lost", "no longer has")
	b.say("anyone there?")
	b.seeStates("Unknown", "Completed")
}

func TestUnconfirmedMessageRunsOnce(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	p := startProxy(t, g.URL)
	b := openHelper(t, p.URL)
	b.see("#no-tasks", "No tasks yet")
	p.intercept(refuseLists)
	p.down.Store(true)
	b.say("only once")
	b.see(".turn .notice", "HTTP 503")
	b.seeExactly(".prompt", "only once")

	p.down.Store(false)
	p.mute.Store(true)
	b.click(".turn .retry", "")
	b.see(".turn .notice", "HTTP 502")
	p.mute.Store(false)
	b.click(".turn .retry", "")
	b.seeStates("Completed")
	b.seeExactly(".answer", "only once")
	g.wantOneModelCall(t)
}

func TestBusyGatewayLosesNoMessage(t *testing.T) {
	t.Parallel()
	g, b := startConsole(t, "--max-running-turns", "1")
	occupant := g.Start(t, a2atest.Text("dictate"))
	b.say("my turn")
	b.see(".turn .notice", "(HTTP 429)")
	b.until(`/Try again after .*\d:\d\d:\d\d/.test(document.querySelector(".turn .notice").textContent)`)
	b.seeStates("Not confirmed")
	close(g.next)
	g.Await(t, occupant.ID)
	b.click(".turn .retry", "")
	b.seeExactly(".answer", "my turn")
	b.seeCount(".turn .notice", 0)
}
