package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// refuseWrites lets the page load and read, while no message or cancel gets through.
func refuseWrites(w http.ResponseWriter, r *http.Request) bool {
	if r.Method == http.MethodPost {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	return r.Method == http.MethodPost
}

func TestAMessageThatNeverArrivedSurvivesAReload(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	p.intercept(refuseWrites)
	b.seeCount("#send:enabled", 1)
	b.chooseFile("app.log", "out of memory")
	b.seeCount("#attached li", 1)
	b.say("first")
	b.say("second")
	b.seeStates("Not confirmed", "Not confirmed")
	b.reload()
	b.seeExactly(".prompt", "firstapp.log", "second")
	b.seeStates("Not confirmed", "Not confirmed")
	b.seeCount("#send:enabled", 1)
	b.seeCount("#not-found", 0)

	p.interceptor.Store(nil)
	b.click(".edit", "")
	b.seeValue("#prompt", "second")
	b.click(".turn .retry", "")
	b.seeStates("Completed")
	b.reload()
	b.seeStates("Completed")
	g.wantOneModelCall(t)
	testkit.Contains(t, string(g.model.Await(t, 1).Body), "first", "out of memory")
}

func TestAMessageThatArrivedUnheardRunsOnceAfterAReload(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	p.intercept(refuseLists)
	p.mute.Store(true)
	b.say("first")
	b.see(".turn .notice", "HTTP 502")
	p.mute.Store(false)
	b.reload()
	b.click(".turn .retry", "")
	b.seeExactly(".answer", "first")
	g.wantOneModelCall(t)

	// A page that can read the conversation finds the task by itself.
	p.mute.Store(true)
	b.say("second")
	b.see(".turn .notice", "HTTP 502")
	p.interceptor.Store(nil)
	b.reload()
	b.seeStates("Completed", "Completed")
	b.seeExactly(".answer", "first", "second")
	b.until(`!JSON.stringify(sessionStorage).includes("second")`)
}

func TestAMessageIsNeverSentWithoutItsLargeFile(t *testing.T) {
	t.Parallel()
	_, p, b := startBehindProxy(t)
	p.intercept(refuseWrites)
	b.seeCount("#send:enabled", 1)
	b.chooseFile("large.log", strings.Repeat("x", 1_100_000))
	b.seeCount("#attached li", 1)
	b.say("read this")
	b.seeStates("Not confirmed")
	b.reload()
	b.see(".turn .notice", "too large to keep")
	b.seeExactly(".prompt .file > *", "large.log", "1.1 MB")
	b.seeCount(".turn .retry", 0)
	b.click(".edit", "")
	b.seeValue("#prompt", "read this")
	b.see("#composer-problem", "Attach them again")
}

func TestAnUnconfirmedMessageStaysWithItsWriter(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	p := startProxy(t, g.URL)
	b := openAs(t, p.URL, annKey, "")
	p.intercept(refuseWrites)
	b.say("private")
	b.seeStates("Not confirmed")

	p.revoke(annKey)
	b.reload()
	b.signIn(annSpareKey)
	b.seeExactly(".prompt", "private")

	p.revoke(annSpareKey)
	b.reload()
	b.signIn(leadKey)
	b.seeExactly("#who", "lead at acme")
	b.see("#no-tasks", "No tasks yet")
	b.until(`!(document.body.textContent + JSON.stringify(sessionStorage)).includes("private")`)
	if count := g.model.Count(); count != 0 {
		t.Errorf("the model was called %d times", count)
	}
}

func TestAStopSurvivesAReload(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	b.say("dictate")
	b.seeStates("Working")
	p.intercept(refuseWrites)
	b.click(".stop", "")
	b.see(".turn .notice", "as soon as possible")
	b.reload()
	b.seeStates("Stopping")
	p.interceptor.Store(nil)
	b.seeStates("Canceled")
	a2atest.WantState(t, g.newest(t), a2a.TaskStateCanceled)
}
