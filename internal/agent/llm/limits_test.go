package llm

import (
	"context"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/tools"
)

func stoppedBy(reason string) task.Outcome {
	return task.Outcome{Truncated: true, Metadata: map[string]any{"stopped_by": reason}}
}

func TestWrapUpIsOneMoreCallWithNoTools(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limit     func(*world, *logTurn)
		reason    string
		toolCalls int
	}{
		"turn_depth":      {func(w *world, _ *logTurn) { w.cfg.TurnDepth = 2 }, "turn_depth", 3},
		"max_task_tokens": {func(w *world, _ *logTurn) { w.cfg.MaxTaskTokens = 22 }, "budget", 1},
		"max_task_usd":    {func(w *world, _ *logTurn) { w.cfg.MaxTaskUSD, w.cfg.LLM.Price = 2.5, &content.Price{Output: 1e6} }, "budget", 2},
		"quota":           {func(_ *world, turn *logTurn) { turn.quotaSpent = true }, "quota", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, turn := newWorld(says("", "a write")), newTurn("go")
			c.limit(w, turn)
			testkit.Same(t, w.run(t, turn), stoppedBy(c.reason))
			testkit.Same(t, []int{len(w.ran), len(w.requests), len(w.requests[len(w.requests)-1].Tools)}, []int{c.toolCalls, c.toolCalls + 2, 0})
			testkit.Contains(t, w.results()[0], "The tool did not run.", "give your findings so far, and say what is unfinished")
			testkit.Contains(t, turn.text(task.FinalID), "the model gave no findings")
		})
	}
}

func TestAnswerThatPassesALimitIsWhole(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("done")), newTurn("go")
	w.cfg.MaxTaskTokens, turn.quotaSpent = 1, true
	testkit.Same(t, w.run(t, turn), task.Outcome{})
}

func TestQuotaThatIsSpentWhileToolsRun(t *testing.T) {
	t.Parallel()
	w, turn := newWorld(says("", "a slow"), says("So far so good.", "b write")), newTurn("go")
	w.add("slow", func(context.Context) tools.Result {
		turn.quotaSpent = true
		return tools.Result{Text: "three pods"}
	})
	testkit.Same(t, w.run(t, turn), stoppedBy("quota"))
	testkit.Same(t, []any{w.ran, len(w.requests), len(w.requests[1].Tools), turn.text(task.FinalID)}, []any{[]string{"a"}, 2, 0, "So far so good."})
	testkit.Contains(t, w.results()[0], "three pods\n\n[This request reached its limit")
}

func TestWrapUpSurvivesAMove(t *testing.T) {
	t.Parallel()
	for writes := 0; ; writes++ {
		w, turn := newWorld(says("", "a read"), says("Findings.")), newTurn("go")
		w.cfg.MaxTaskTokens, w.cfg.RetryInterrupted, turn.writesLeft = 1, true, writes
		if _, err := w.agent().Run(t.Context(), turn); err == nil {
			return
		}
		turn.move()
		testkit.Same(t, w.run(t, turn), stoppedBy("budget"))
		testkit.Same(t, []any{w.ran, turn.text(task.FinalID)}, []any{[]string(nil), "Findings."})
	}
}

func TestNudges(t *testing.T) {
	t.Parallel()
	const (
		two, one = "[Replies left for this request, the answer included: 2.]", "[Replies left for this request, the answer included: 1.]"
		last     = "[Your next reply is the last for this request. Call no tool, and give your answer.]"
	)
	for _, c := range []struct {
		agent config.Agent
		want  []string
	}{
		{config.Agent{}, []string{"", "", ""}},
		{config.Agent{NudgeTurnsRemaining: 2}, []string{"", two, one}},
		{config.Agent{NudgeLastTurn: true}, []string{"", "", last}},
		{config.Agent{NudgeTurnsRemaining: 2, NudgeLastTurn: true}, []string{"", two, last}},
	} {
		w := newWorld(says("", "a read", "b read"))
		w.cfg.TurnDepth, w.cfg.NudgeTurnsRemaining, w.cfg.NudgeLastTurn = 2, c.agent.NudgeTurnsRemaining, c.agent.NudgeLastTurn
		w.run(t, newTurn("go"))
		var notes []string
		for _, request := range w.requests[1:4] {
			_, note, _ := strings.Cut(request.Messages[len(request.Messages)-1].Results[1].Text, "\n\n")
			notes = append(notes, note)
		}
		testkit.Same(t, notes, c.want)
	}
}
