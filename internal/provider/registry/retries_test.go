package registry_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestLeavesAnOutageToTheFallback(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		failing := func(status int, message string) *fixture {
			f := serve(t, name, func(x *roundTrip) { x.fail(status, message) })
			f.request.HasFallback = true
			return f
		}
		failing(http.StatusServiceUnavailable, "Busy").wantFailure(apicall.Unavailable, 1)
		failing(http.StatusTooManyRequests, "Slow down").wantFailure(apicall.RateLimited, 1)
		failing(http.StatusBadRequest, "tool_use_failed").wantFailure(apicall.BadCall, attempts)
	})
}

func TestStartsNoAttemptOnceRetriesAreStopped(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		stop := make(chan struct{})
		f := serve(t, name, func(x *roundTrip) {
			if x.number > 1 {
				x.answer("done")
				return
			}
			close(stop)
			x.fail(http.StatusServiceUnavailable, "Busy")
		})
		f.request.StopRetries = stop
		f.wantFailure(apicall.Unavailable, 1)
		if got := f.reply().Message.Text; got != "done" {
			t.Errorf("a first attempt gave %q", got)
		}
	})
}

// A firewall that has forgotten the pooled connections breaks each when it is next used.
func TestReplacesDeadConnectionsEvenWithAFallback(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		const pooled = 8
		var (
			known   sync.Map
			arrived sync.WaitGroup
		)
		arrived.Add(pooled)
		f := serve(t, name, func(x *roundTrip) {
			if _, reused := known.LoadOrStore(x.request.RemoteAddr, true); reused {
				panic(http.ErrAbortHandler)
			}
			if x.number <= pooled {
				arrived.Done()
				arrived.Wait()
			}
			x.answer("done")
		})
		f.request.HasFallback = true
		model := testkit.Must(registry.New(t.Context(), &f.cfg, f.options))(t)
		call := func() {
			if _, err := model.Stream(t.Context(), &f.request, func(string) error { return nil }); err != nil {
				t.Error(err)
			}
		}
		var calls sync.WaitGroup
		for range pooled {
			calls.Go(call)
		}
		calls.Wait()
		call()
		if got := len(f.seen()) - pooled; got > 5 || f.logs.Len() > 0 {
			t.Errorf("the call took %d requests, and logged %q", got, &f.logs)
		}
	})
}

func TestReportsTheTokensOfAttemptsThatFailed(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) {
			if x.number == 2 {
				x.text("done")
			}
			x.end(complete)
		})
		if reply := f.reply(); reply.Retried != reply.Usage || reply.Usage.Total() != 18 {
			t.Errorf("got %+v after %+v", reply.Usage, reply.Retried)
		}
		_, err := f.stream(t.Context())
		if failure, _ := errors.AsType[*content.Failure](err); failure == nil || failure.Usage.Total() != 3*18 {
			t.Errorf("three empty replies gave %#v", err)
		}
	})
}

// Ollama has no filter.
func TestReportsTheTokensOfAFilteredReply(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		_, err := serve(t, name, func(x *roundTrip) { x.end(filtered) }).stream(t.Context())
		if failure, _ := errors.AsType[*content.Failure](err); failure == nil || failure.Kind != content.Filtered || failure.Usage.Total() != 18 {
			t.Errorf("got %#v", err)
		}
	}, "ollama")
}

func TestSendsOpaqueDataOnlyToItsSource(t *testing.T) {
	const reasoning, signature = "Private.", "c2lnbmF0dXJlLTEy"
	script := func(x *roundTrip) {
		x.think(reasoning, signature)
		x.call("a", "add", `{}`)
		x.end(complete)
	}
	sendsIt := func(f *fixture) bool {
		f.reply()
		seen := f.seen()
		body := string(seen[len(seen)-1].body)
		return strings.Contains(body, reasoning) || strings.Contains(body, signature) ||
			strings.Contains(body, encode([]byte(signature))) // Gemini's are in base64
	}
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, script)
		f.request.Tools = []provider.Tool{addTool}
		f.answerCalls(f.reply(), content.Result{Text: "3"})
		for other := range speakers {
			elsewhere := serve(t, other, script)
			elsewhere.request = f.request
			if sendsIt(elsewhere) {
				t.Errorf("it went to %s at another address", other)
			}
		}
		if !sendsIt(f) {
			t.Error("it did not go back to its source")
		}
		f.cfg.Model = "another"
		if sendsIt(f) {
			t.Error("it went to another model")
		}
		f.cfg.Model, f.request.Messages[1].Source = "m", ""
		if sendsIt(f) {
			t.Error("it was sent with no source")
		}
	})
}

func TestGivesAnotherModelsCallsIDsThatOpenAITakes(t *testing.T) {
	t.Parallel()
	f := serve(t, "openai", func(x *roundTrip) { x.answer("ok") })
	ids := []string{"call_0", "call_0", "functions.add:1", strings.Repeat("x", 41)}
	for _, id := range ids {
		call := content.Call{ID: id, Name: "add", Arguments: []byte("{}")}
		f.answerCalls(&provider.Reply{Message: content.Message{Role: content.Assistant, Calls: []content.Call{call}, Source: "another"}}, content.Result{Text: "3"})
	}
	before := encode(f.request.Messages)
	f.reply()
	messages, seen := decode(t, string(f.seen()[0].body)).(object)["messages"].([]any), map[string]bool{}
	for i := range ids {
		id := messages[2*i+2].(object)["tool_call_id"].(string)
		f.wantSent(encode(id), "messages", 2*i+1, "tool_calls", 0, "id")
		if seen[id] || len(id) > 40 || provider.ReplaceForbidden(id) != id || i == 0 && id != ids[0] {
			t.Errorf("%q was sent as %q", ids[i], id)
		}
		seen[id] = true
	}
	if after := encode(f.request.Messages); after != before {
		t.Errorf("the request was changed to %s", after)
	}
}
