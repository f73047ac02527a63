package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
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
	b.seeCount("#cancel-sign-in", 0)
	b.press(kb.Escape)
	b.signIn(token)
	b.say("let me in")
	b.seeStates("Completed")
	b.reload()
	b.seeExactly(".answer", "let me in")

	b.until(`Object.values(sessionStorage).join().includes(%s) && localStorage.length === 0 && document.cookie === ""`, token)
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

func TestANewIdentityGetsACleanPage(t *testing.T) {
	t.Parallel()
	g := startShared(t)
	p := startProxy(t, g.URL)
	b := openTab(t, p.URL+"/console")
	// Reads still pass, so that the refusal meets the message and not a poll.
	revoke := func(key string) {
		p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPost || r.Header.Get("Authorization") != "Bearer "+key {
				return false
			}
			w.WriteHeader(http.StatusUnauthorized)
			return true
		})
	}
	b.signIn(annKey)
	b.seeExactly("#who", "ann at acme")
	b.say("private")
	b.seeStates("Completed")

	// Another key of the same person carries on.
	revoke(annKey)
	b.say("rotated")
	b.signIn(annSpareKey)
	b.seeExactly(".answer", "private", "rotated")

	revoke(annSpareKey)
	b.say("pending")
	b.signIn(globexKey)
	b.seeExactly("#who", "globex")
	b.see("#no-tasks", "No tasks yet")
	b.seeExactly("#welcome h2", oddAgent)
	b.until(`!/private|rotated|pending|helper/.test(document.body.textContent + JSON.stringify(sessionStorage) + location.hash)`)
	if tasks := g.as(globexKey).List(t, &a2a.ListTasksRequest{}).Tasks; len(tasks) != 0 {
		t.Errorf("the second tenant got %d tasks", len(tasks))
	}
}

func TestAnOperatorSignsInOnAnOpenGateway(t *testing.T) {
	t.Parallel()
	_, b := startConsole(t, "--tenants", "operators.toml", "--allow-unauthenticated")
	b.seeExactly("#who", "default")
	b.say("anybody's")
	b.seeStates("Completed")
	b.fill("#prompt", "half a thought")

	// A mistyped key is named as such, and costs nothing.
	b.click("#open-sign-in", "")
	b.signIn("not-the-key-of-anybody-0123456789")
	b.see("#sign-in-problem", "not the key of an operator")
	b.click("#cancel-sign-in", "")
	b.seeExactly(".answer", "anybody's")
	b.seeValue("#prompt", "half a thought")

	b.click("#open-sign-in", "")
	b.signIn(operatorKey)
	b.seeExactly("#who", "operator platform")
	b.seeExactly("td:nth-child(3)", "default")
	b.click("#sign-out", "")
	b.seeExactly("#who", "default")
	b.seeExactly(".account button", "Sign in")
	b.seeExactly("#task-list .title", "anybody's")
}
