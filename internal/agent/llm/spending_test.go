package llm

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func TestNoAnswerIsRepairedPastALimit(t *testing.T) {
	t.Parallel()
	for calls, replies := range map[int][]content.Message{1: {says("no JSON")}, 2: {says("", "a read"), says("no JSON")}} {
		w, turn := newWorld(replies...), newTurn("go")
		w.cfg.OutputSchema, turn.quotaSpent = `{"type":"object"}`, true
		_, err := w.agent().Run(t.Context(), turn)
		failureIn(t, err, "has reached its limit of spending")
		testkit.Same(t, len(w.requests), calls)
	}
}

// Each reply of this model is long, so that the transcript soon needs a summary.
func TestOnlyTheWrapUpFollowsTheCallThatSpendsTheQuota(t *testing.T) {
	t.Parallel()
	spentBySummary := false
	for spentAt := 1; spentAt <= 12; spentAt++ {
		w, turn := newWorld(says(strings.Repeat("thinking", 500), "a read")), newTurn("go")
		w.cfg.TurnDepth, w.cfg.LLM.ContextWindow = 50, 8000
		w.during = func(context.Context) { turn.quotaSpent = len(w.requests) >= spentAt }
		testkit.Same(t, w.run(t, turn), stoppedBy("quota"))
		last := w.requests[len(w.requests)-1]
		testkit.Same(t, []int{len(w.requests), len(last.Tools)}, []int{spentAt + 1, 0})
		if len(w.requests[spentAt-1].Tools) == 0 {
			spentBySummary = true
			testkit.Contains(t, last.System, "give your findings so far")
		}
		steps := turn.Steps()
		for _, step := range steps[slices.IndexFunc(steps, func(step task.Step) bool { return step.Stop != "" }):] {
			if step.Compaction != nil && step.Compaction.From != (task.Place{}) {
				t.Errorf("spent at call %d: later turns lose steps to %+v", spentAt, step.Compaction)
			}
		}
	}
	testkit.Same(t, spentBySummary, true)
}

func TestATurnThatMovesBeforeItsFirstCallFailsOnASpentQuota(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("done")), newTurn("go")
	w.cfg.RetryInterrupted, turn.quotaSpent = true, true
	turn.move()
	_, err := w.agent().Run(t.Context(), turn)
	testkit.Same(t, failureIn(t, err, "before it called the model").Kind, content.Exhausted)
	testkit.Same(t, len(w.requests), 0)
}

func TestWhatAToolSpendsCountsAgainstTheBudget(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("", "a search")), newTurn("go")
	w.cfg.MaxTaskTokens = 100
	w.add("search", func(context.Context) tools.Result {
		return tools.Result{Usage: &task.ModelUsage{Model: "embedder", Usage: content.Usage{Input: 100}}}
	})
	testkit.Same(t, w.run(t, turn), stoppedBy("budget"))
	testkit.Same(t, []int64{int64(len(w.ran)), task.Spent(turn.Steps()...).Total()}, []int64{1, 122})
}
