//go:build models

package models

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

// callWith asks the question of the provider alone, which shrinks nothing, padded to so many tokens of input.
func (m model) callWith(t *testing.T, tokens int) (*provider.Reply, error) {
	t.Helper()
	cfg := &config.LLM{Provider: m.provider, Model: modelName, BaseURL: m.url + m.base, API: m.api, APIKey: "unused"}
	llm := testkit.Must(registry.New(t.Context(), cfg, registry.Options{Client: http.DefaultClient}))(t)
	call := func(padding int) (*provider.Reply, error) {
		return llm.Stream(t.Context(), &provider.Request{
			// A tab is one token wherever it stands.
			Messages: []content.Message{{Role: content.User, Text: tinymodel.Incident + strings.Repeat("\t", padding) + "?"}},
			Tools:    []provider.Tool{{Name: tinymodel.Tool, Schema: json.RawMessage(mcptest.Schema)}},
		}, func(string) error { return nil })
	}
	unpadded := testkit.Must(call(0))(t).Usage.Input
	return call(tokens - int(unpadded))
}

func wantOverflow(t *testing.T, err error, window, counted int) {
	t.Helper()
	failure, ok := errors.AsType[*content.Failure](err)
	if !ok || failure.Kind != content.Overflow {
		t.Fatalf("got the error %v, want an overflow", err)
	}
	same(t, "the window and the count", []int{failure.Window, failure.Counted}, []int{window, counted})
}

func TestARefusalIsAnOverflow(t *testing.T) {
	each(t, everyRoute, func(t *testing.T, m model) {
		_, err := m.callWith(t, 5000)
		if m.name == ollama.name {
			wantOverflow(t, err, 0, 0) // it states neither
		} else {
			wantOverflow(t, err, window, 5000)
		}
		same(t, "refusals", m.refusals(), 1)
	})
}

// llama-server's Responses API is left out, since it calls such a reply complete.
func TestACallCutOffByTheWindowIsAnOverflow(t *testing.T) {
	each(t, []route{ollama, llamaChat, llamaMessages}, func(t *testing.T, m model) {
		_, err := m.callWith(t, window-2)
		wantOverflow(t, err, window, window-2)
		same(t, "refusals", m.refusals(), 0)
	})
}
