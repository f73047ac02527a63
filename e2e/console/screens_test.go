//go:build !firefox

package console_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/chromedp/chromedp"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// checkBoth checks a screen on a desktop and on a phone.
func (b *tab) checkBoth(name string) {
	b.t.Helper()
	b.check(name)
	run(b, chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.seeCount("aside", 0)
	b.check("phone-" + name)
	run(b, chromedp.EmulateViewport(1280, 800))
}

// busyMonth stands in for the usage of eight tenants over 30 days, which no test can wait for.
func busyMonth(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path != "/admin/v1/usage" {
		return false
	}
	var rows []map[string]any
	for day := range 30 {
		for rank, tenant := range []string{"acme", "globex", "search", "billing", "support", "mobile", "docs", "labs"} {
			calls := 40 * (3 + (day*(rank+3))%7) / (rank + 1)
			rows = append(rows, map[string]any{
				"day": time.Now().UTC().AddDate(0, 0, -day).Format(time.DateOnly), "tenant": tenant,
				"calls": calls, "input_tokens": calls * 9000, "output_tokens": calls * 400, "usd": float64(calls) * 0.033,
			})
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"rows": rows}) == nil
}

func TestScreensOfASharedGateway(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	p := startProxy(t, g.URL)
	p.intercept(busyMonth)
	b := openAs(t, p.URL, leadKey, "agent=team")
	b.say("Why is checkout slow?")
	b.seeExactly(".node .state", "Completed", "Working", "Pending")
	b.checkBoth("plan")
	g.tools.Release()
	b.click(".approve", "")
	b.seeStates("Completed")
	planned := g.as(leadKey).List(t, &a2a.ListTasksRequest{}).Tasks[0].ID

	b.visit("task=gone")
	b.seeCount("#not-found", 1)
	b.checkBoth("not-found")

	b.click("#new-conversation", "")
	b.choose("#agent", "counter")
	b.say(`{"severity": "high", "pods": ["checkout-1", "checkout-2"], "restarts": 25}`)
	b.seeStates("Completed")
	b.choose("#agent", "helper")
	b.chooseFile("checkout.log", "out of memory")
	b.seeCount("#attached li", 1)
	b.say("fail to read this")
	b.seeStates("Completed", "Failed")
	b.pasteScreenshot()
	b.seeCount("#attached li", 1)
	b.checkBoth("files")

	p.intercept(refuseWrites)
	b.say("And this one?")
	b.seeStates("Completed", "Failed", "Not confirmed")
	b.reload()
	b.seeStates("Completed", "Failed", "Not confirmed")
	b.checkBoth("unconfirmed")
	p.intercept(busyMonth)

	g.as(annKey).With("X-Aura-Model", "guarded").Send(t, a2atest.Text(`delete {"text": "set -eu\nkubectl -n shop rollout undo deployment/checkout", "timeout_secs": 120}`))
	b.click("#views a", "Approvals")
	b.seeCount("#screen .approve:enabled", 1)
	b.checkBoth("inbox")

	b.click("#sign-out", "")
	b.signIn(operatorKey)
	b.seeCount("tbody tr", 4)
	b.checkBoth("all-tasks")
	b.visit("view=tasks&task=" + string(planned))
	b.click(".timeline summary", "team/metrics")
	b.checkBoth("timeline")
	b.click("button.erase", "")
	b.checkBoth("erase")
	b.click(".close", "")
	b.click("#views a", "Spend")
	b.seeCount(".day .series-6", 30)
	b.checkBoth("spend")
}
