package llm

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

// modelFunc is a model that shows no text.
type modelFunc func(*provider.Request) (*provider.Reply, error)

func (f modelFunc) Stream(_ context.Context, request *provider.Request, _ func(string) error) (*provider.Reply, error) {
	return f(request)
}

func answering(text string) (*provider.Reply, error) {
	return &provider.Reply{Message: says(text)}, nil
}

func (w *world) runWith(ctx context.Context, turn *logTurn, models ...provider.Model) error {
	for range models[1:] {
		w.cfg.Fallbacks = append(w.cfg.Fallbacks, &config.LLM{Model: "spare"})
	}
	_, err := New(w.cfg, models, []tools.Source{w}, slog.New(slog.DiscardHandler)).Run(ctx, turn)
	return err
}

// afterTalk is a turn whose conversation has so many exchanges of 2 KB.
func afterTalk(exchanges int, prompt string) *logTurn {
	turn := newTurn(prompt)
	for i := range exchanges {
		turn.earlier = append(turn.earlier, task.Exchange{Ordinal: i, Prompt: logOf(1000), Answer: logOf(1000), State: a2a.TaskStateCompleted})
	}
	turn.request.Ordinal = exchanges
	return turn
}

func TestRequestsLeaveRoomForTheReply(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		margin          float64
		maxTokens, most int64
	}{
		"by default":            {0.2, 0, 16_000},
		"context_safety_margin": {0.5, 0, 10_000},
		"max_tokens":            {0.2, 8000, 12_000},
		"with neither":          {0, 0, 19_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := counting(says("", "a logs"))
			w.cfg.TurnDepth, w.cfg.LLM.ContextWindow, w.cfg.LLM.MaxTokens, w.cfg.Scratchpad.SafetyMargin = 40, 20_000, c.maxTokens, c.margin
			w.addText("logs", logOf(2500))
			w.run(t, newTurn("go"))
			var largest int64
			for i := range w.requests {
				largest = max(largest, w.count(&w.requests[i]))
			}
			if largest > c.most || largest < c.most-2000 {
				t.Errorf("the largest request has %d tokens, want nearly %d", largest, c.most)
			}
		})
	}
}

func TestPromptThatSeemsTooLargeIsSent(t *testing.T) {
	t.Parallel()
	w, prompt := newWorld(says("", "a read"), says("done")), logOf(1<<20)
	w.run(t, newTurn(prompt))
	testkit.Same(t, []string{w.requests[0].Messages[0].Text, w.requests[1].Messages[0].Text}, []string{prompt, prompt})
}

func TestEndlessOverflowFailsTheTurn(t *testing.T) {
	t.Parallel()
	for _, stated := range []int{0, 4096} {
		calls := 0
		err := newWorld().runWith(t.Context(), afterTalk(100, "go"), modelFunc(func(*provider.Request) (*provider.Reply, error) {
			calls++
			return nil, &content.Failure{Kind: content.Overflow, Reason: "too long", Window: stated}
		}))
		failureIn(t, err, "too long")
		if calls > maxOverflows+1 {
			t.Errorf("the model was called %d times", calls)
		}
	}
}

func TestWhatBecomesOfASummary(t *testing.T) {
	t.Parallel()
	for kind, want := range map[content.Kind]string{"": "We spoke of logs.", content.Filtered: "left out to make room", content.Empty: "left out to make room"} {
		w, turn := newWorld(), afterTalk(20, "go")
		w.cfg.LLM.ContextWindow = 8000
		testkit.Same(t, w.runWith(t.Context(), turn, modelFunc(func(request *provider.Request) (*provider.Reply, error) {
			switch {
			case request.Tools != nil:
				testkit.Contains(t, request.Messages[0].Text, want)
				return answering("done")
			case kind != "":
				return nil, &content.Failure{Kind: kind}
			}
			return answering(want)
		})), nil)
		testkit.Same(t, turn.text(task.FinalID), "done")
	}
}

func TestNoModelIsCalledAfterTheTimeout(t *testing.T) {
	t.Parallel()
	for _, kind := range []content.Kind{content.Unavailable, content.Overflow} {
		ctx, timeOut := context.WithCancelCause(t.Context())
		calls := 0
		model := modelFunc(func(request *provider.Request) (*provider.Reply, error) {
			calls++
			timeOut(task.ErrTimedOut)
			<-request.StopRetries
			return nil, &content.Failure{Kind: kind, Reason: "late"}
		})
		failureIn(t, newWorld().runWith(ctx, afterTalk(5, "go"), model, model), "late")
		testkit.Same(t, calls, 1)
	}
}

func TestFailedAttemptsAreBilled(t *testing.T) {
	t.Parallel()
	turn := newTurn("go")
	testkit.Same(t, newWorld().runWith(t.Context(), turn,
		modelFunc(func(*provider.Request) (*provider.Reply, error) {
			return nil, &content.Failure{Kind: content.Unavailable, Usage: content.Usage{Input: 100}}
		}),
		modelFunc(func(*provider.Request) (*provider.Reply, error) {
			return &provider.Reply{Message: says("done"), Usage: content.Usage{Input: 20}, Retried: content.Usage{Input: 3}}, nil
		})), nil)
	testkit.Same(t, task.Spent(turn.Steps()...), content.Usage{Input: 123})
}

func TestSummaryIsPaidForOnceWhereverATurnMoves(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(), afterTalk(20, "go")
	w.cfg.LLM.ContextWindow = 8000
	var calls []string
	model := modelFunc(func(request *provider.Request) (*provider.Reply, error) {
		calls, turn.leaving = append(calls, strings.Fields(request.System)[1]), true
		return answering("done")
	})
	if err := w.runWith(t.Context(), turn, model); !goesOn(err) {
		t.Fatalf("the turn did not move: %v", err)
	}
	turn.move()
	testkit.Same(t, w.runWith(t.Context(), turn, model), nil)
	testkit.Same(t, calls, []string{"summarize", "brief."})
}
