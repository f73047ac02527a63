package llm

import (
	"slices"
	"testing"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestThereIsOneRepairWhereverTheTaskIsCutOff(t *testing.T) {
	t.Parallel()
	for second, wantAnswer := range map[string]string{`{"ok":true}`: `{"ok":true}`, "Still prose.": ""} {
		for writes, moves := 0, 1; moves > 0; writes++ {
			w, turn := newWorld(says("I look.", "r read"), says("Prose."), says(second), says("{}")), newTurn("go")
			w.cfg.OutputSchema, w.cfg.RetryInterrupted, turn.writesLeft = `{"type":"object"}`, true, writes
			var err error
			moves, err = finishTask(t, w, turn)
			if wantAnswer == "" {
				failureIn(t, err, "even after one repair")
			}
			testkit.Same(t, task.Answer(turn.Task()), wantAnswer)
			testkit.Same(t, len(slices.DeleteFunc(slices.Clone(turn.Steps()), func(step task.Step) bool { return step.Repair == nil })), 1)
			testkit.Same(t, len(w.requests[len(w.requests)-1].Tools), 0)
		}
	}
}
