package peers

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// delegating is a model that, for the prompt "tool: request", calls that tool and says its result.
func delegating(call *modeltest.Call) {
	if results := call.ToolResults(); len(results) > 0 {
		call.Text(results[0])
		return
	}
	tool, request, _ := strings.Cut(call.Prompt(), ": ")
	call.ToolCall("call_1", tool, fmt.Sprintf(`{"request":%q}`, request))
}

const demoAgent = "[agent]\nname = \"echo\"\nsystem_prompt = \"Echo.\"\n[agent.llm]\nprovider = \"demo\"\n"

func TestAModelCallsPeersAsTools(t *testing.T) {
	t.Parallel()
	sdk, standIn, model := startGoPeer(t), startKuru(t), modeltest.Start(t, delegating)
	aura := testkit.Start(t, testkit.Options{Args: []string{"--enable-a2a", "--provider", "demo"}})
	garbage := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	huge := serve(t, func(w http.ResponseWriter, _ *http.Request) { flood(w, strings.Repeat(" ", 1<<20)) })
	gateway := testkit.Start(t, gatewayOptions(map[string]string{
		"agents/echo.toml": demoAgent,
		"agents/boss.toml": model.AgentTOML("boss") + fmt.Sprintf(`
			[external_agents]
			sdk = "%[1]s/rpc"
			legacy = { url = "%[1]s/legacy", protocol = "0.3", streaming = true }
			slow = { url = "%[1]s/rpc", streaming = true, timeout_secs = 2 }
			aura = "%[2]s/a2a/v1/rpc"
			aura_streaming = { card_url = %[2]q }
			kuru = { url = %[3]q, description = "Knows the project.", headers = { Authorization = "Bearer %[4]s" } }
			no_token = %[3]q
			garbage = %[5]q
			huge = %[6]q
			local = { agent = "echo" }`, sdk.url, aura.URL, standIn.url, kuruToken, garbage, huge),
	}))

	for prompt, answer := range map[string]string{
		"sdk: count": count, "sdk: message": "a message", "sdk: ask": "Which city?", "legacy: count": count,
		"aura: said just once": "said just once", "aura_streaming: said just once": "said just once",
		"kuru: hi": "Kuru heard: hi", "local: said just once": "said just once",
	} {
		t.Run(prompt, func(t *testing.T) {
			want(t, call(gateway, "boss").Send(t, say(prompt)), a2a.TaskStateCompleted, answer)
		})
	}
	for prompt, problem := range map[string]string{
		"no_token: hi": "HTTP 401", "garbage: hi": "not valid A2A", "huge: hi": "limit of", "slow: hold": "did not answer within 2s", "sdk:  ": "not blank",
	} {
		t.Run(prompt, func(t *testing.T) {
			if got := task.Answer(call(gateway, "boss").Send(t, say(prompt))); !strings.Contains(got, problem) || strings.Contains(got, "127.0.0.1") {
				t.Errorf("the model was told %q, want %q", got, problem)
			}
		})
	}
	sdk.await(t, "canceled hold")
	sdk.await(t, "canceled ask")
	if offered := string(model.Await(t, 1).Body); !strings.Contains(offered, "Knows the project.") || strings.Contains(offered, kuruToken) {
		t.Errorf("the model was offered %s", offered)
	}

	t.Run("cancel reaches the peer", func(t *testing.T) {
		c := call(gateway, "boss")
		running := c.Start(t, say("legacy: hold on"))
		sdk.await(t, "holding hold on")
		c.Cancel(t, running.ID)
		sdk.await(t, "canceled hold on")
	})
}

// startRelay returns a URL that can be configured before the server behind it exists.
func startRelay(t *testing.T) (address string, pointAt func(*testkit.Server), requests *atomic.Int32) {
	var target atomic.Pointer[url.URL]
	requests = &atomic.Int32{}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		requests.Add(1)
		r.SetURL(target.Load())
		// The server closes the inbound body when the reply starts, which can cut a proxied stream.
		body, _ := io.ReadAll(r.In.Body)
		r.Out.Body = io.NopCloser(bytes.NewReader(body))
	}}
	return serve(t, proxy.ServeHTTP), func(server *testkit.Server) {
		parsed, _ := url.Parse(server.URL)
		target.Store(parsed)
	}, requests
}

const hopLimit = "limit of 8 delegation hops"

func TestALoopOfRemoteAgentsStopsAtTheHopLimit(t *testing.T) {
	t.Parallel()
	relay, pointAt, requests := startRelay(t)
	second := remotes{"next": at(relay+"/agents/next", "0.3", true)}.start(t)
	first := remotes{"next": at(second.URL+"/agents/next/a2a/v1", "rest", false)}.start(t)
	pointAt(first)
	wantFailure(t, call(first, "next").Send(t, say("go")), hopLimit)
	if got := requests.Load(); got != 4 { // hops 2, 4, 6 and 8
		t.Errorf("the loop came round %d times", got)
	}
}

func TestALoopOfToolsStopsAtTheHopLimit(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, delegating)
	agent := func(name, next string) string { return model.AgentTOML(name) + "[external_agents]\nnext = " + next }
	relay, pointAt, _ := startRelay(t)
	second := testkit.Start(t, gatewayOptions(map[string]string{"agents/c.toml": agent("c", fmt.Sprintf("%q", relay+"/agents/a"))}))
	first := testkit.Start(t, gatewayOptions(map[string]string{
		"agents/a.toml": agent("a", `{ agent = "b" }`),
		"agents/b.toml": agent("b", fmt.Sprintf("%q", second.URL+"/agents/c")),
	}))
	pointAt(first)
	got := task.Answer(call(first, "a").Send(t, say(strings.Repeat("next: ", 20)+"go")))
	if turns := model.Count() / 2; !strings.Contains(got, hopLimit) || turns != 9 {
		t.Errorf("%d turns ended with %q", turns, got)
	}
}

func TestABadEntryIsRefusedAtLoad(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"http://user:" + peerSecret + "@127.0.0.1/", "http://127.0.0.1/#part", "ftp://127.0.0.1/"} {
		options := gatewayOptions(map[string]string{"agents/a.toml": demoAgent + fmt.Sprintf("[external_agents]\nresearch_peer = %q", address)})
		output, err := testkit.Command(t, options).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "research_peer") || strings.Contains(string(output), peerSecret) {
			t.Errorf("%s gave %v: %s", address, err, output)
		}
	}
}
