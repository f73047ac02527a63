package console_test

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/chromedp/chromedp/kb"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func openAs(t *testing.T, origin, key, fragment string) *tab {
	t.Helper()
	b := openTab(t, origin+"/console#"+fragment)
	b.signIn(key)
	return b
}

func TestAnApproversInbox(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	caller := openAs(t, g.URL, annKey, "agent=guarded")
	caller.say("call delete_note:first delete_note:second")
	caller.see(".question h3", "need the approval of oncall")
	caller.seeCount(".approve, .deny, #views", 0)

	b := openAs(t, g.URL, leadKey, "")
	b.click("#views a", "Approvals")
	b.seeCount(".question", 2)
	approved := evaluate[string](b, `document.querySelector(".question dd").textContent`) // one task's calls come in any order
	b.see(".question h3", "ann asks guarded to call delete_note")
	b.clickTimes(".question:first-child .approve", "", 2)
	b.seeExactly(".outcome .badge", "Approved")
	b.fill(".question:last-child .reason", "still in use")
	b.click(".deny", "")
	b.seeExactly(".outcome .badge", "Approved", "Denied")
	caller.see(".tool .badge", "Denied")
	caller.see(".answer", "still in use")
	g.wantDeleted(t, approved)

	caller.say("call delete_note:third")
	b.see(".question dd", "third")
	caller.click(".cancel", "")
	b.see(".outcome", "no longer asked")
	b.see(".hint", "Nothing waits")
}

func TestAnOperatorsScreens(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	worked := g.as(annKey).Send(t, a2atest.Text("call echo:fine fail:broken"))
	g.as(globexKey).Send(t, a2atest.Text("hello"))
	parked := g.as(leadKey).Send(t, a2atest.Text("call delete_note:old"))
	b := openAs(t, g.URL, operatorKey, "")
	b.seeExactly("#who", "operator platform")
	b.seeExactly("#views a", "All tasks", "Spend")
	b.seeExactly("td:nth-child(3)", "acme", "globex", "acme")
	b.choose("[name=state]", "Needs input")
	b.seeExactly(".task-id", string(parked.ID))
	b.click(".task-id", "")
	b.seeExactly(".timeline .badge", "Done", "Waiting")
	b.click(".cancel", "")
	b.seeExactly(".details .badge", "Canceled")

	b.click("#views a", "Spend")
	b.seeExactly(".spend tbody tr:first-child td", "acme", "$0.0048", "1,400", "38", "3")
	b.seeCount(".day", 30)
	b.seeCount(".day .series-0", 1)
	b.choose("[name=by]", "Agent")
	b.see(".swatch.series-0", "helper")
	b.choose("[name=by]", "Model")
	b.see(".spend th", "Model")
	b.see(".swatch.series-0", "test-model")

	b.visit("view=tasks&task=" + string(worked.ID))
	b.seeExactly(".timeline .badge", "Done", "Done", "Failed", "Done")
	b.click(".timeline summary", "fail")
	b.see(".timeline dd", "broken")

	b.click("button.erase", "Erase user")
	b.fill("[name=confirmation]", "acme")
	b.press(kb.Enter)
	b.seeCount(".confirm:disabled", 1)
	if tasks := g.as(annKey).List(t, &a2a.ListTasksRequest{}).Tasks; len(tasks) != 1 {
		t.Errorf("%d tasks are left before the confirmation", len(tasks))
	}
	b.fill("[name=confirmation]", "acme/ann")
	b.click(".confirm", "")
	b.see("dialog", "Erased 1 conversation.")
	b.click(".close", "")
	b.seeExactly("td:nth-child(4)", "lead", "")
}

func TestAnOperatorReadsALargeResult(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	b := openAs(t, g.URL, operatorKey, "view=tasks&task="+string(g.as(annKey).Send(t, a2atest.Text("hoard")).ID))
	b.until(`!document.querySelector(".whole").click()`)
	b.until(`document.querySelector(".timeline .slot > div > pre").textContent === "some words".repeat(90000)`)
}

func TestAnOperatorErasesAWholeTenant(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	for _, key := range []string{annKey, leadKey, globexKey} {
		g.as(key).Send(t, a2atest.Text("hello"))
	}
	b := openAs(t, g.URL, operatorKey, "")
	b.click("button.erase", "")
	b.seeCount(".confirm:disabled", 1)
	b.fill("dialog [name=tenant]", "acme")
	b.see("dialog .notice", "everybody in acme")
	b.fill("[name=confirmation]", "globex")
	b.seeCount(".confirm:disabled", 1)
	b.fill("[name=confirmation]", "acme")
	b.click(".confirm", "")
	b.see("dialog", "Erased 2 conversations.")
	b.click(".close", "")
	b.seeExactly("td:nth-child(3)", "globex")
}

func TestAnOperatorLoadsMoreTasks(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	oldest := g.as(annKey).Send(t, a2atest.Text("call delete_note:old"))
	for range 100 {
		g.as(globexKey).Send(t, a2atest.Text("hello"))
	}
	b := openAs(t, g.URL, operatorKey, "")
	b.seeCount("tbody tr", 50)
	b.click(".more", "")
	b.seeCount("tbody tr", 100)
	b.click(".more", "")
	b.seeCount("tbody tr", 101)
	b.seeCount(".more", 0)
	b.seeExactly("tr:last-child :is(.task-id, .badge)", string(oldest.ID), "Needs input")

	// The longer list stays, and stays true.
	g.as(annKey).Cancel(t, oldest.ID)
	b.seeExactly("tr:first-child :is(.task-id, .badge)", string(oldest.ID), "Canceled")
	b.seeCount("tbody tr", 101)
}

func TestAQuotasWaitIsATimeOfDay(t *testing.T) {
	t.Parallel()
	b := openAs(t, startShared(t).URL, thriftyKey, "")
	b.say("spend it all")
	b.seeStates("Completed")
	b.say("once more")
	b.see(".turn .notice", "tokens_per_day")
	b.until(`/Try again after .*\d:\d\d/.test(document.querySelector(".turn .notice").textContent)`)
}
