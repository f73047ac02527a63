package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func TestBrowseAndFilterTasks(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	g.Send(t, a2atest.Text("fail at first"))
	g.Send(t, a2atest.Text("call delete_note:old"))
	for i := range 33 {
		g.Send(t, a2atest.TextIn("busy", fmt.Sprintf("note %02d", i)))
	}
	b := openHelper(t, g.URL)
	b.seeCount("#task-list a", 30)
	b.click("#more-tasks", "")
	b.seeCount("#task-list a", 35)
	b.seeCount("#more-tasks", 0)

	b.choose("#task-state", "Failed")
	b.seeExactly("#task-list .title", "fail at first")
	b.choose("#task-state", "Needs input")
	b.seeExactly("#task-list .title", "call delete_note:old")
	b.choose("#task-state", "Canceled")
	b.see("#no-tasks", "No task matches")
	b.choose("#task-state", "Any state")
	b.choose("#task-age", "Last hour")
	testkit.Eventually(t, "the age filter reaches the gateway", func() bool {
		return slices.ContainsFunc(b.requested(), func(url string) bool { return strings.Contains(url, "statusTimestampAfter=") })
	})
	b.seeCount("#task-list a", 30)

	b.fill("#task-search", "NOTE 32")
	b.seeExactly("#task-list .title", "note 32")
	b.click("#task-list a", "")
	b.seeCount(".turn", 20)
	b.click("#earlier-turns", "")
	b.seeCount(".turn", 33)

	// A task beyond the conversation's first page is fetched and brought into view.
	b.fill("#task-search", "note 05")
	b.click("#task-list a", "note 05")
	b.until(visible+`.some(e => e.textContent === "note 05" && e.getBoundingClientRect().top > 0 && e.getBoundingClientRect().top < 200)`, ".prompt")
}

func TestReopenAConversation(t *testing.T) {
	t.Parallel()
	_, b := startConsole(t)
	b.say("first")
	b.seeStates("Completed")
	b.say("second")
	b.seeStates("Completed", "Completed")
	b.click("#new-conversation", "")
	b.choose("#agent", oddAgent)
	b.say("elsewhere")
	b.seeExactly("#task-list .title", "elsewhere", "second", "first")

	b.click("#task-list a", "first")
	b.seeExactly(".answer", "first", "second")
	b.until(`document.getElementById("agent").value === "helper"`)
	b.seeExactly("#task-list [aria-current=true] .title", "second", "first")
	b.say("recall")
	b.see(".answer", "user: first; assistant: first; user: second; assistant: second; user: recall")
}

func TestManyWaitingTasksLeaveAConnectionFree(t *testing.T) {
	t.Parallel()
	g := startGateway(t, testkit.Options{})
	for range 8 {
		g.Send(t, a2atest.TextIn("waiting", "call delete_note:old"))
	}
	b := openTab(t, g.URL+"/console#context=waiting")
	b.seeCount(".question", 8)
	b.say("still here")
	b.see(".answer", "still here")
}
