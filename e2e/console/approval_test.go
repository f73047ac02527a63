package console_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/chromedp/chromedp/kb"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func startBehindProxy(t *testing.T, args ...string) (*gateway, *proxy, *tab) {
	t.Helper()
	g := startGateway(t, testkit.Options{Args: args})
	p := startProxy(t, g.URL)
	return g, p, openHelper(t, p.URL)
}

func (g *gateway) newest(t *testing.T) *a2a.Task {
	t.Helper()
	return g.List(t, &a2a.ListTasksRequest{}).Tasks[0]
}

func TestChoicesSurviveAnOutageAndAReload(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	b.say("call delete_note:first delete_note:second")
	b.seeCount(".question :checked", 2)
	b.click(".question [type=checkbox]", "")
	b.fill(".reason", "still in use")
	p.cut()
	b.click(".approve", "")
	b.until(`!document.querySelector(".turn fieldset").disabled && /HTTP 503\)\.$/.test(document.querySelector(".turn .notice").textContent)`)
	b.seeCount(".question :checked", 1)
	b.seeCount(".turn .retry", 0)

	p.down.Store(false)
	b.reload()
	b.click(".approve", "")
	b.seeExactly(".tool .badge", "Done", "Denied")
	b.see(".answer", "still in use")
	g.wantDeleted(t, "first")
}

// keepStale lets a tab hear only the answers to its own messages.
func keepStale(w http.ResponseWriter, r *http.Request) bool {
	if strings.HasSuffix(r.URL.Path, ":subscribe") {
		<-r.Context().Done()
		return true
	}
	return refuseLists(w, r)
}

func TestOnlyACallThatWasShownIsApproved(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	p.intercept(keepStale)
	b.say("delete in turn one two three")
	b.seeExactly(".question dd", "one")

	// The tab hears nothing of this answer, or of the question after it.
	asking := g.newest(t)
	approval := a2atest.TextIn(asking.ContextID, "approve")
	approval.TaskID = asking.ID
	g.Send(t, approval)
	b.click(".approve", "")
	b.seeExactly(".question dd", "two")
	g.wantDeleted(t, "one")

	// A new question's buttons start disabled, and never take the second half of a double click.
	b.until(`!new MutationObserver(() => {
		if (document.querySelector(".question dd")?.textContent === "three") window.startedDisabled ??= document.querySelector(".approve").disabled;
	}).observe(document.body, {subtree: true, childList: true})`)
	b.clickTimes(".approve", "", 2)
	b.until(`window.startedDisabled`)
	b.until(`(button => !button.matches(":disabled") && button.dispatchEvent(new MouseEvent("click", {detail: 2})))(document.querySelector(".approve"))`)

	b.say("yes")
	b.see("#composer-problem", "Decide on it with the buttons")
	b.click(".deny", "")
	b.seeStates("Completed")
	g.wantDeleted(t, "one", "two")
}

func TestATypedYesApprovesNothing(t *testing.T) {
	t.Parallel()
	g, p, b := startBehindProxy(t)
	p.intercept(keepStale)
	b.say("hello")
	b.seeStates("Completed")
	unseen := g.Send(t, a2atest.TextIn(g.newest(t).ContextID, "call delete_note:unseen"))
	b.say("yes")
	b.seeExactly(".answer", "hello", "yes")
	a2atest.WantState(t, g.Get(t, unseen.ID), a2a.TaskStateInputRequired)
	g.wantDeleted(t)
}

func TestAYesToAQuestionInWordsApprovesNothing(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	g.Send(t, a2atest.TextIn("shared", "call delete_note:unseen"))

	// The tab is shown a question in words, as if the task had moved on to the approval since.
	_, list := g.Fetch(t, http.MethodGet, "/a2a/v1/tasks?contextId=shared", "") //nolint:bodyclose // Fetch has closed it
	p := startProxy(t, g.URL)
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/a2a/v1/tasks" {
			return keepStale(w, r)
		}
		_, err := io.WriteString(w, strings.ReplaceAll(list, `"approval":`, `"earlier":`))
		return err == nil
	})
	b := openTab(t, p.URL+"/console#context=shared")
	b.fill("form.question input", "yes")
	b.press(kb.Enter)
	b.seeExactly(".reply", "You replied: yes")
	b.seeCount(".approve:enabled", 1)
	g.wantDeleted(t)
}

func TestArgumentsReadAsTheyWillRun(t *testing.T) {
	t.Parallel()
	_, b := startConsole(t)
	b.say(`delete {"text": "set -e\n\trm \"$dir\"\\*", "id": 12345678901234567890, "where": {"file": "a\u202eb"}}`)
	b.seeExactly(".question dt", "text", "id", "where", "file")
	b.seeExactly(".question pre", "set -e\n\trm \"$dir\"\\*", "12345678901234567890", "aU+202Eb")
	b.see(".tool .preview", "text: set -e\n\trm \"$dir\"\\*, id: 12345678901234567890")
}
