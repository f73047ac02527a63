package console_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/aura-gateway/aura/internal/testkit"
)

const token = "a-token-of-sufficient-length"

var tokenEnv = []string{"AURA_A2A_TOKEN=" + token}

func (b *tab) signIn(credential string) {
	b.t.Helper()
	b.fill("#credential", credential)
	b.press(kb.Enter)
}

func TestCredential(t *testing.T) {
	t.Parallel()
	b := openHelper(t, startGateway(t, testkit.Options{Env: tokenEnv}).URL)
	b.signIn("a-token-that-is-not-the-one")
	b.see("#sign-in-problem", "HTTP 401")
	b.press(kb.Escape)
	b.signIn(token)
	b.say("let me in")
	b.seeStates("Completed")
	b.reload()
	b.seeExactly(".answer", "let me in")

	b.until(`Object.values(sessionStorage).join() === %s && localStorage.length === 0 && document.cookie === ""`, token)
	b.until(`!(location.href + document.documentElement.outerHTML).includes(%s)`, token)
	for _, url := range b.requested() {
		if strings.Contains(url, token) {
			t.Errorf("the credential is in %s", url)
		}
	}

	b.click("#sign-out", "")
	b.seeCount("#credential", 1)
	b.until(`sessionStorage.length === 0`)
	b.seeCount(".turn, #task-list a", 0)
}

func TestRawEventsAndCard(t *testing.T) {
	t.Parallel()
	_, b := startConsole(t)
	b.say("hello")
	b.click("#toggle-inspector", "")
	b.seeExactly("#events strong", "task", "artifactUpdate", "artifactUpdate", "statusUpdate")
	b.click("#events summary", "response")
	b.see("#events pre", "id: ")
	b.see("#events pre", `"parts":[{"text":"hello"}]`)

	b.click("#card-tab", "")
	b.see("#card-panel", `"description": "Keeps notes."`)
	b.choose("#agent", oddAgent)
	b.see("#card-panel", `"name": "`+oddAgent+`"`)
}

func TestCopiedCurlRuns(t *testing.T) {
	t.Parallel()
	const prompt = "it's \"$HOME\" `id` $(id) \\n !! é\n@file"
	g := startGateway(t, testkit.Options{Env: tokenEnv})
	b := openTab(t, g.URL+"/console")
	if _, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted, Origin: g.URL,
	}); err != nil {
		t.Fatal(err)
	}
	b.signIn(token)
	b.choose("#agent", oddAgent)
	b.say(prompt)
	b.seeStates("Completed")
	b.click("#toggle-inspector", "")
	b.click("#requests-tab", "")

	for request, want := range map[string][]string{
		"message:stream": {`"text":"it's \"$HOME\" ` + "`id`" + ` $(id) \\n !! é\n@file"`, "TASK_STATE_COMPLETED"},
		"/tasks?":        {`"totalSize":1`},
	} {
		b.click("#requests summary", request)
		b.click("#requests .copy", "")
		b.seeExactly("#requests .copy", "Copied")
		copied := evaluate[string](b, `navigator.clipboard.readText()`)
		b.click("#requests summary", request)
		if strings.Contains(copied, token) {
			t.Errorf("the credential is in %s", copied)
		}
		shell := exec.CommandContext(t.Context(), "sh", "-c", copied)
		shell.Env = append([]string{"PATH=" + os.Getenv("PATH")}, tokenEnv...)
		output, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", copied, err, output)
		}
		wantContains(t, string(output), want...)
	}
}
