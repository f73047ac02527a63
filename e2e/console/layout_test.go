//go:build !firefox

package console_test

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

var screenshots = flag.String("screenshots", "", "a folder for TestScreens to save its pictures in")

const diagnosis = "The `checkout` pods are **running out of memory** since this morning's release.\n\n" +
	"| Pod | Restarts | Last exit | Memory |\n|---|--:|---|--:|\n" +
	"| checkout-7d9f-x2k | 14 | OOMKilled | 512 MiB |\n| checkout-7d9f-m8q | 11 | OOMKilled | 509 MiB |\n\n" +
	"Version 2.14 loads the whole price list at start. Rolling back should clear it."

func operate(call *modeltest.Call) {
	switch prompt := call.Prompt(); {
	case len(call.ToolResults()) > 0:
		call.Words(diagnosis)
		call.Usage(1480, 96)
	case prompt == "Why is checkout restarting?":
		call.ToolCall("call_1", "list_pods", `{"namespace":"shop","selector":"app=checkout"}`)
		call.ToolCall("call_2", "read_logs", `{"pod":"checkout-7d9f-x2k","previous":true}`)
		call.Usage(612, 41)
	case prompt == "Roll it back, please.":
		call.ToolCall("call_3", "roll_back", `{"namespace":"shop","deployment":"checkout","to":"2.13.2"}`)
	default:
		modeltest.Echo(call)
	}
}

// check fails if anything is off the side of the screen, or if the colours are not the scheme's.
func (b *tab) check(name string) {
	b.t.Helper()
	b.until(`document.documentElement.scrollWidth <= visualViewport.width && `+visible+
		`.every(e => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().right <= visualViewport.width)`, "header, main, aside, dialog, .scrolls, .graph, .table")
	for scheme, lightText := range map[string]bool{"light": false, "dark": true} {
		command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.until(`(({color, backgroundColor}) => [color, backgroundColor].map(c => parseInt(c.slice(4)) > 128).join() === %s + "," + %s)(getComputedStyle(document.body))`,
			lightText, !lightText)
		if *screenshots != "" {
			testkit.WriteFile(b.t, filepath.Join(*screenshots, name+"-"+scheme+".png"), string(run(b, chromedp.CaptureScreenshot())))
		}
	}
}

func TestScreens(t *testing.T) {
	t.Parallel()
	tools := mcptest.Start(t, mcptest.Options{})
	for _, name := range []string{"list_pods", "read_logs", "roll_back"} {
		tools.Add(&sdk.Tool{Name: name}, mcptest.Say("ok"))
	}
	server := testkit.Start(t, testkit.Options{Args: []string{"--enable-a2a"}, Env: tokenEnv, Files: map[string]string{
		"config.toml": modeltest.Start(t, operate).AgentTOML("operator", `description = "Inspects the cluster, and asks before it changes anything."`) +
			price + tools.TOML("ops") + "\n[hitl]\nrequire_approval = [\"roll_back\"]\n",
	}})
	client := a2atest.Client{URL: server.URL, Binding: a2atest.RPC}.With("Authorization", "Bearer "+token)
	for _, prompt := range []string{"Which certificates expire this month?", "Summarise last night's alerts", "How full are the database volumes?"} {
		client.Send(t, a2atest.Text(prompt))
	}

	b := openTab(t, server.URL+"/console")
	b.seeCount("#credential", 1)
	b.checkBoth("sign-in")
	b.signIn(token)
	b.see("#welcome", "operator")
	b.checkBoth("welcome")
	run(b, chromedp.EmulateViewport(1440, 1000))
	b.click("#toggle-inspector", "")
	b.say("Why is checkout restarting?")
	b.seeStates("Completed")
	b.say("Roll it back, please.")
	b.seeStates("Completed", "Needs input")
	b.click("#requests-tab", "")
	b.click("#requests summary", "message:stream")
	b.see("#requests pre", "curl")
	b.seeCount(".approve:enabled", 1)
	b.check("desktop")

	run(b, chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.seeCount("aside", 0)
	b.seeEnd()
	b.check("phone")
	b.click("#toggle-inspector", "")
	b.click("#events-tab", "")
	b.seeCount("#chat", 0)
	b.check("phone-inspector")
	b.click("#toggle-tasks", "")
	b.seeCount("aside", 1)
	b.check("phone-tasks")
	b.click("#task-list a", "certificates")
	b.seeExactly(".prompt", "Which certificates expire this month?")
	b.check("phone-marked")
	b.fill("#prompt", "And next month?")
	b.press(kb.Enter)
	b.write("Be brief.")
	b.seeValue("#prompt", "And next month?\nBe brief.")
	b.click("#send", "")
	b.see(".answer", "Be brief.")

	b.fill("#prompt", "| 服务名称 | 当前状态 | 说明 |\n|---|---|---|\n| 结算服务 | 运行正常 | "+strings.Repeat("内存不足导致重启，", 8)+" |\n\nשלום **עולם**, זו בדיקה.")
	b.click("#send", "")
	b.seeStates("Completed", "Completed", "Completed")
	b.until(`(range => (range.selectNodeContents(document.querySelector("td")), range.getClientRects().length === 1))(new Range())`)
	b.check("phone-languages")
}
