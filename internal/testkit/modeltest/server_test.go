package modeltest_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func ask(ctx context.Context, server *modeltest.Server, onText func(string)) (*provider.Reply, error) {
	model, err := registry.New(ctx, server.LLM(), registry.Options{Client: outbound.NewClient()})
	if err != nil {
		return nil, err
	}
	request := &provider.Request{Messages: []content.Message{{Role: content.User, Text: "one two"}}}
	return model.Stream(ctx, request, func(delta string) error { onText(delta); return nil })
}

func TestEchoesByDefault(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, nil)
	var deltas []string
	reply, err := ask(t.Context(), server, func(delta string) { deltas = append(deltas, delta) })
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(deltas, []string{"one ", "two"}) || reply.Usage != (content.Usage{Input: 2, Output: 2}) {
		t.Errorf("got %q and %+v", deltas, reply.Usage)
	}
	if got := server.Await(t, 1).Header.Get("Authorization"); got != "Bearer "+modeltest.APIKey {
		t.Errorf("Authorization is %q", got)
	}
}

func TestFailsThenCallsTools(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, func(call *modeltest.Call) {
		if call.Number == 1 {
			call.Fail(http.StatusTooManyRequests, "slow down")
			return
		}
		call.ToolCall("a", "first", `{}`)
		call.ToolCall("b", "second", `{}`)
	})
	reply, err := ask(t.Context(), server, func(string) {})
	if err != nil || len(reply.Message.Calls) != 2 || server.Count() != 2 {
		t.Errorf("got %+v and %v after %d calls", reply, err, server.Count())
	}
}

func TestCuts(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, func(call *modeltest.Call) { call.Text("half"); call.Cut() })
	if _, err := ask(t.Context(), server, func(string) {}); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v", err)
	}
}

func TestSeesTheClientGo(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, func(call *modeltest.Call) { call.Text("half"); call.Wait(nil) })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := ask(ctx, server, func(string) { cancel() }); err == nil {
		t.Error("the canceled call succeeded")
	}
	testkit.Receive(t, server.Await(t, 1).Gone())
}
