package registry_test

import (
	"context"
	"errors"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/provider/registry"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestPassesTextOnAsItArrives(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		want := []string{"Hello", " \"wörld\"\n", strings.Repeat("long ", 30000)}
		received := make(chan struct{}, len(want))
		f := serve(t, name, func(x *roundTrip) {
			x.think("private", "c2ln")
			for _, delta := range want {
				x.keepAlive()
				x.text(delta)
				select {
				case <-received:
				case <-x.request.Context().Done():
				}
			}
			x.end(complete)
		})
		f.onText = func(string) error { received <- struct{}{}; return nil }
		f.options.InactivityTimeout = testkit.Patience
		reply := f.reply()
		if !slices.Equal(f.deltas, want) || reply.Message.Text != strings.Join(want, "") {
			t.Errorf("got deltas %.40q and text %.40q", f.deltas, reply.Message.Text)
		}
		if reply.Usage.Input != 11 || reply.Usage.Output != 7 || reply.Truncated || reply.Message.Opaque != nil {
			t.Errorf("got usage %+v, truncated %v, opaque %s", reply.Usage, reply.Truncated, reply.Message.Opaque)
		}
	})
}

// Every speaker ends with its plain "stop", so calls are found by being there.
func TestAssemblesParallelCalls(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		reply := serve(t, name, func(x *roundTrip) {
			x.call("a", "add", `{"x`, `":1}`)
			x.call("b", "add", `{"x":`, `"two"}`)
			x.call("c", "now")
			x.end(complete)
		}).reply()
		wantCalls(t, reply, `a add {"x":1}`, `b add {"x":"two"}`, `c now {}`)
	})
}

func TestRepairsIDsAndNames(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		calls := serve(t, name, func(x *roundTrip) {
			x.call("", "first", `{}`)
			x.call("same", "files.read", `{}`)
			x.call("same", "", `{}`)
			x.end(complete)
		}).reply().Message.Calls
		if len(calls) != 3 || calls[0].ID == "" || calls[1].ID != "same" || slices.Contains([]string{"", "same", calls[0].ID}, calls[2].ID) ||
			calls[1].Name != "files_read" || calls[2].Name != "unnamed" {
			t.Errorf("got %q", describe(calls))
		}
	})
}

func TestReportsTheTokenLimit(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		reply := serve(t, name, func(x *roundTrip) { x.text("half"); x.end(atTokenLimit) }).reply()
		if !reply.Truncated || reply.Message.Text != "half" {
			t.Errorf("got %+v", reply)
		}
	})
}

// Gemini and Ollama send arguments as whole JSON values, which cannot be cut.
func TestKeepsBrokenArgumentsOutOfTheTranscript(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		reply := serve(t, name, func(x *roundTrip) {
			x.call("a", "whole", `{"x":1}`)
			x.call("b", "list", `[1]`)
			x.call("c", "cut", `{"path":"/ho`)
			x.call("d", "unbegun")
			x.end(atTokenLimit)
		}).reply()
		wantCalls(t, reply, `a whole {"x":1}`, `b list {} malformed`, `c cut {} malformed`, `d unbegun {} malformed`)
	}, "gemini", "ollama")
}

func TestEndsTheRequestWhenTheCallerStops(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		gone := make(chan struct{}, 2)
		f := serve(t, name, func(x *roundTrip) { x.text("one"); x.awaitClientGone(); gone <- struct{}{} })

		full := errors.New("the output is full")
		f.onText = func(string) error { return full }
		if _, err := f.stream(t.Context()); !errors.Is(full, err) {
			t.Errorf("refusing text gave %v", err)
		}
		testkit.Receive(t, gone)

		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		f.onText = func(string) error { cancel(task.ErrCanceled); return nil }
		if _, err := f.stream(ctx); !errors.Is(err, task.ErrCanceled) {
			t.Errorf("canceling gave %v", err)
		}
		testkit.Receive(t, gone)
	})
}

func TestReturnsWhileTheServerHoldsAFinishedStreamOpen(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		reply := serve(t, name, func(x *roundTrip) { x.answer("done"); x.awaitClientGone() }).reply()
		if reply.Message.Text != "done" || reply.Usage.Output != 7 {
			t.Errorf("got %+v", reply)
		}
	})
}

// The trace also shows that requests are made under the call's context.
func TestReusesConnections(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) { x.answer("done") })
		reused := false
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }})
		// On a loaded machine the end of a body can come too late to wait for.
		for range 10 {
			if _, err := f.stream(ctx); err != nil || reused {
				break
			}
		}
		if !reused {
			t.Error("every call made a new connection")
		}
	})
}

func TestOneModelServesCallsSideBySide(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) { x.answer("done") })
		f.cfg.AdditionalParams = object{"generationConfig": object{"topK": 3}}
		model, err := registry.New(t.Context(), &f.cfg, f.options)
		if err != nil {
			t.Fatal(err)
		}
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				if reply, err := model.Stream(t.Context(), &f.request, func(string) error { return nil }); err != nil || reply.Message.Text != "done" {
					t.Errorf("got %+v, %v", reply, err)
				}
			})
		}
		calls.Wait()
	})
}
