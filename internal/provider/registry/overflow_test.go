package registry_test

import (
	"testing"

	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// These are the events with which llama-server ends a stream when its slots have filled a shared window.
func TestReadsLlamaServersErrorInsideAStream(t *testing.T) {
	t.Parallel()
	const fault = `{"code":500,"message":"Context size has been exceeded.","type":"server_error"}`
	for _, row := range []struct{ provider, api, event string }{
		{"openai", "chat", `data: {"error":` + fault + "}\n\n"},
		{"openai", "responses", `data: {"error":` + fault + "}\n\n"},
		{"anthropic", "", "event: error\ndata: " + fault + "\n\n"},
	} {
		f := serve(t, row.provider, func(x *roundTrip) { x.line.event(row.event) })
		f.cfg.API = row.api
		f.wantFailure(apicall.Overflow, 1)
	}
}
