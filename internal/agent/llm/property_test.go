package llm

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"pgregory.net/rapid"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// Whatever the true window, the setting, the tokenizer and the results, each turn of a conversation reaches its
// answer with its question in every request.
func TestEveryTurnFinishesInAnyWindow(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		window, statesNumbers := rapid.IntRange(4000, 20_000).Draw(t, "true window"), rapid.Bool().Draw(t, "states numbers")
		w := newWorld()
		w.bytesPerToken = rapid.Float64Range(1.2, 4.5).Draw(t, "bytes a token")
		w.cfg.TurnDepth, w.cfg.Scratchpad.Enabled = 100, rapid.Bool().Draw(t, "scratchpad")
		w.cfg.LLM.ContextWindow = rapid.SampledFrom([]int{0, window, 1_000_000}).Draw(t, "context_window")
		logs := logOf(300_000)
		sizeUpTo := func(most int) int {
			return rapid.IntRange(0, most).Draw(t, "size") >> rapid.IntRange(0, 5).Draw(t, "halvings")
		}

		var question string
		var roundsLeft, resultBytes int
		w.add("logs", func(context.Context) tools.Result { return tools.Result{Text: logs[:resultBytes]} })
		model := modelFunc(func(request *provider.Request) (*provider.Reply, error) {
			tokens := w.count(request)
			switch {
			case tokens > int64(window) && statesNumbers:
				return nil, &content.Failure{Kind: content.Overflow, Reason: "too long", Window: window, Counted: int(tokens)}
			case tokens > int64(window):
				return nil, &content.Failure{Kind: content.Overflow, Reason: "too long"}
			}
			reply := &provider.Reply{Message: says("Said: " + logs[:sizeUpTo(window)]), Usage: content.Usage{Input: tokens}}
			if request.Tools == nil {
				return reply, nil
			}
			if !strings.Contains(fmt.Sprint(request.Messages), question) {
				t.Fatalf("the question is gone")
			}
			if roundsLeft > 0 {
				roundsLeft, resultBytes = roundsLeft-1, sizeUpTo(len(logs))
				reply.Message.Calls = says("", "a logs", "b logs", "c logs", "d logs").Calls[:rapid.IntRange(1, 4).Draw(t, "calls")]
			}
			return reply, nil
		})

		previous := newTurn("")
		for ordinal := range rapid.IntRange(1, 8).Draw(t, "turns") {
			question, roundsLeft = fmt.Sprint("Question ", ordinal, logs[:sizeUpTo(window/2)]), rapid.IntRange(0, 12).Draw(t, "rounds")
			turn := newTurn(question)
			turn.request.Ordinal, turn.earlier, turn.blobs = ordinal, previous.earlier, previous.blobs
			if err := w.runWith(t.Context(), turn, model); err != nil {
				t.Fatalf("turn %d: %v", ordinal, err)
			}
			turn.earlier = append(turn.earlier, task.Exchange{
				Ordinal: ordinal, Agent: w.cfg.ID, Prompt: question, Answer: turn.text(task.FinalID), State: a2a.TaskStateCompleted, Steps: turn.Steps(),
			})
			previous = turn
		}
	})
}
