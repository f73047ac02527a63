package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestPlainTurn(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("Hello there")), newTurn("hi")
	testkit.Same(t, w.run(t, turn), task.Outcome{})
	testkit.Same(t, turn.text(task.ResponseID), "Hello there")
	testkit.Same(t, turn.text(task.FinalID), "Hello there")
	testkit.Same(t, task.Spent(turn.Steps()...), w.usage)
}

func TestToolTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(says("Let me look.", "a read", "a_2 write"), says("", "a read"), says("All done."))
	turn := newTurn("go")
	w.run(t, turn)
	testkit.Same(t, sorted(w.ran), []string{"a", "a_2", "a_3"})
	testkit.Same(t, w.results(), []string{`read {"n":9007199254740993}`})
	testkit.Same(t, turn.text(task.ResponseID), "Let me look.\n\nAll done.")
	testkit.Same(t, turn.text(task.FinalID), "All done.")
	testkit.Same(t, task.Spent(turn.Steps()...), content.Usage{Input: 30, Output: 3})
	testkit.Same(t, turn.artifact(task.FinalID).Metadata, map[string]any{"input_tokens": int64(30), "output_tokens": int64(3), "total_tokens": int64(33)})

	shown := turn.artifact("tool_call_a_3")
	testkit.Same(t, shown.Metadata, map[string]any{"type": "tool_call", "id": "a_3", "name": "read", "arguments": `{"n":9007199254740993}`})
	testkit.Same(t, []any{shown.Name, shown.Parts[0].Data(), shown.Parts[1].Data()}, []any{
		"read",
		map[string]any{"id": "a_3", "name": "read", "args": map[string]any{"n": json.Number("9007199254740993")}},
		map[string]any{"id": "a_3", "name": "read", "isError": false},
	})
}

func TestUsageThatIsNotReportedIsEstimated(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says(strings.Repeat("y", 40))), newTurn(strings.Repeat("x", 400))
	w.cfg.SystemPrompt, w.tools, w.usage = "", nil, content.Usage{}
	w.run(t, turn)
	testkit.Same(t, task.Spent(turn.Steps()...), content.Usage{Input: 104, Output: 10})
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	t.Parallel()
	reply := says("", "a missing", "b write", "c read")
	reply.Calls[1].Malformed = true
	w := newWorld(reply, says("Sorry."))
	w.cfg.MCPFilter = config.Globs{"wr*", "notes_delete"}
	w.run(t, newTurn("go"))
	testkit.Same(t, w.ran, nil)
	testkit.Same(t, len(w.requests[0].Tools), 2)
	testkit.Same(t, w.results(), []string{
		`There is no tool named "missing".`,
		"The arguments were not a valid JSON object, so the tool did not run.",
		`There is no tool named "read".`,
	})
}

func TestEmptyFilterAsksNoServerAndSparesPeers(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("ok")), newTurn("go")
	w.cfg.MCPFilter, w.down = config.Globs{}, errors.New("asked")
	w.run(t, turn)
	testkit.Same(t, turn.artifact("tools_unavailable"), nil)

	w.cfg.MCPServers, w.down = nil, nil
	w.run(t, newTurn("go"))
	testkit.Same(t, len(w.requests[1].Tools), 3)
}

func TestParallelCallsAreBounded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		for i := range 20 {
			calls = append(calls, fmt.Sprint(i, " wait"))
		}
		w, release := newWorld(says("", calls...), says("done")), make(chan struct{})
		var started atomic.Int64
		w.add("wait", func(context.Context) tools.Result {
			started.Add(1)
			<-release
			return tools.Result{}
		})
		go func() {
			synctest.Wait()
			testkit.Same(t, started.Load(), maxParallelCalls)
			close(release)
		}()
		w.run(t, newTurn("go"))
		testkit.Same(t, len(w.results()), 20)
	})
}

func TestPanicInAToolFailsTheTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(says("", "a boom", "b read"))
	w.add("boom", func(context.Context) tools.Result { panic("boom") })
	if _, err := w.agent().Run(t.Context(), newTurn("go")); err == nil || !strings.Contains(err.Error(), "panic: boom") {
		t.Errorf("got %v", err)
	}
}

func TestOutageIsShownAsDataAndToldToTheModel(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("No tools today.")), newTurn("go")
	w.down = &content.Failure{Reason: "It is down.", Cause: errors.New("10.0.0.1 refused")}
	w.run(t, turn)
	testkit.Same(t, task.Answer(turn.Task()), "No tools today.")
	testkit.Same(t, turn.artifact("tools_unavailable").Parts[0].Data(),
		any(map[string]any{"unavailable": []any{map[string]any{"source": "notes", "reason": "It is down."}}}))
	if system := w.requests[0].System; !strings.HasPrefix(system, "Be brief.") || !strings.HasSuffix(system, "It is down.") {
		t.Error(system)
	}
}

func TestAfterTheTimeoutAnAnswerWinsAndNothingStarts(t *testing.T) {
	t.Parallel()
	timeOut := func(reply content.Message) (*world, error) {
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		w := newWorld(reply)
		w.during = func(context.Context) { cancel(task.ErrTimedOut) }
		_, err := w.agent().Run(ctx, newTurn("go"))
		return w, err
	}
	if _, err := timeOut(says("Just in time.")); err != nil {
		t.Error(err)
	}
	if w, err := timeOut(says("", "a write")); !errors.Is(err, task.ErrTimedOut) || len(w.ran) > 0 {
		t.Errorf("got %v after running %v", err, w.ran)
	}
}

func TestToolsArePreparedOnceUntilTheyChange(t *testing.T) {
	t.Parallel()
	w := newWorld(says("ok"))
	w.add("broken", nil).Schema = json.RawMessage(`{"type":"string"}`)
	var logs strings.Builder
	a := New(w.cfg, []provider.Model{w}, []tools.Source{w}, slog.New(slog.NewTextHandler(&logs, nil)))
	for turn := range 4 {
		unchanged := *w.tools[0]
		w.tools = append([]*tools.Tool{&unchanged}, w.tools[1:]...)
		if turn == 3 {
			w.add("new", nil)
		}
		if _, err := a.Run(t.Context(), newTurn("go")); err != nil {
			t.Fatal(err)
		}
	}
	testkit.Same(t, strings.Count(logs.String(), "tool=broken"), 2)
	testkit.Same(t, []int{len(w.requests[2].Tools), len(w.requests[3].Tools)}, []int{3, 4})
}

func TestAnswerGivenBeforeTheToolsIsNotLost(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("It is 4.", "a write"), says("Noting that.", "b write"), says("")), newTurn("go")
	w.run(t, turn)
	testkit.Same(t, task.Answer(turn.Task()), "It is 4.\n\nNoting that.")
}

func BenchmarkTurn(b *testing.B) {
	for _, count := range []int{0, 200} {
		b.Run(fmt.Sprint(count, " tools"), func(b *testing.B) {
			w := newWorld(says("Hello"))
			var sources []tools.Source
			for i := range count {
				w.add(fmt.Sprint("tool", i), nil)
				sources = []tools.Source{w}
			}
			a := New(w.cfg, []provider.Model{w}, sources, slog.New(slog.DiscardHandler))
			b.ReportAllocs()
			for b.Loop() {
				w.requests = w.requests[:0]
				if _, err := a.Run(b.Context(), newTurn("hi")); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
