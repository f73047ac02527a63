package peers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const count = "one two three"

// route is one way to reach one peer.
type route struct {
	keys   string
	events *journal
	// blind says that a running task cannot be found: a blocking send does not name it, and 0.3
	// cannot list.
	blind bool
}

func TestEveryBindingReachesEveryPeer(t *testing.T) {
	t.Parallel()
	routes := map[string]route{}
	add := func(name, url, protocol string, events *journal) {
		name += "-" + strings.ReplaceAll(protocol, ".", "")
		routes[name+"-blocking"] = route{at(url, protocol, false), events, protocol == "0.3"}
		routes[name+"-streaming"] = route{keys: at(url, protocol, true), events: events}
	}
	byCard := func(name, url string, events *journal) {
		routes[name+"-card"] = route{keys: fmt.Sprintf("card_url = %q", url), events: events}
	}

	goSDK := startGoPeer(t)
	for protocol, url := range goSDK.endpoints() {
		add("go", url, protocol, &goSDK.journal)
	}
	byCard("go", goSDK.url, &goSDK.journal)

	url, events := startNodePeer(t, "peer.js")
	add("js", url+"/rpc", "1.0", events)
	add("js", url+"/rest", "rest", events)
	byCard("js", url, events)
	url, events = startNodePeer(t, "peer-v03.js")
	add("js", url+"/rpc", "0.3", events)
	byCard("js-03", url, events)

	inner := remotes{"inner": at(goSDK.url+"/rpc", "1.0", true)}.start(t).URL + "/agents/inner"
	add("gateway", inner, "1.0", &goSDK.journal)
	add("gateway", inner, "0.3", &goSDK.journal)
	add("gateway", inner+"/a2a/v1", "rest", &goSDK.journal)
	byCard("gateway", inner, &goSDK.journal)

	agents := remotes{}
	for id, r := range routes {
		agents[id] = r.keys
	}
	gateway := agents.start(t, "--enable-grpc")
	for id, r := range routes {
		for _, binding := range a2atest.All {
			t.Run(id+"/from-"+string(binding), func(t *testing.T) {
				c := call(gateway, id).On(binding)
				want(t, c.Send(t, say("count")), a2a.TaskStateCompleted, count)
				wantStreamed(t, c.Stream(t, say("count")), "out", count)
				want(t, c.Await(t, c.Start(t, say("count")).ID), a2a.TaskStateCompleted, count)
				checkMessageReply(t, c)
				checkPartsPassWhole(t, c)
				checkFollowUp(t, c)
				checkCancel(t, c, r)
			})
		}
	}
}

func checkMessageReply(t *testing.T, c a2atest.Client) {
	got := c.Send(t, say("message"))
	want(t, got, a2a.TaskStateCompleted, "a message")
	if len(got.Artifacts) != 1 || got.Artifacts[0].ID != "final" || got.Status.Message != nil {
		t.Errorf("a Message became %+v", got)
	}
}

func checkPartsPassWhole(t *testing.T, c a2atest.Client) {
	message := say("copy")
	message.Metadata = map[string]any{"trace": "abc", "depth": 2.0}
	message.Parts = append(message.Parts,
		&a2a.Part{Content: a2a.Raw{0, 255, 254}, Filename: "a.bin", MediaType: "application/octet-stream"},
		&a2a.Part{Content: a2a.URL("https://example.com/a.png"), MediaType: "image/png"},
		&a2a.Part{Content: a2a.Data{Value: map[string]any{"list": []any{1.5, "é\n", true}}}, Metadata: map[string]any{"note": "kept"}},
	)
	wanted := []*a2a.Artifact{{ID: "copy", Parts: message.Parts, Metadata: message.Metadata}}
	if diff := cmp.Diff(wanted, c.Send(t, message).Artifacts); diff != "" {
		t.Errorf("artifacts (-want +got):\n%s", diff)
	}
}

func checkFollowUp(t *testing.T, c a2atest.Client) {
	parked := c.Send(t, say("ask"))
	want(t, parked, a2a.TaskStateInputRequired, "Which city?")
	if question := parked.Status.Message; question.TaskID != parked.ID || question.ContextID != parked.ContextID {
		t.Errorf("the question has the peer's ids: %+v", question)
	}
	want(t, c.Send(t, reply(parked, "Oslo")), a2a.TaskStateCompleted, "Sunny in Oslo")
}

func checkCancel(t *testing.T, c a2atest.Client, r route) {
	prompt := "hold " + t.Name()
	held := c.Start(t, say(prompt))
	r.events.await(t, "holding "+prompt)
	if !strings.Contains(r.keys, "streaming = false") {
		awaitText(t, c, held.ID, "one ") // while the peer is still working
	}
	if got := c.Cancel(t, held.ID); got.Status.State != a2a.TaskStateCanceled {
		t.Errorf("cancel gave %s", got.Status.State)
	}
	if !r.blind {
		r.events.await(t, "canceled "+prompt)
	}
}
