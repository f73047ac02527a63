package llm

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/audittest"
)

func TestACallThatMovesBeforeItRunsHasOneStartAndOneEnd(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	log := audit.New(audit.Options{Path: path, Secrets: func(string) []string { return nil }})
	w, turn := newWorld(says("", "a write"), says("done")), newTurn("go")
	turn.request.Audit, w.during = log.Trail(), func(context.Context) { turn.leaving = true }
	if _, err := w.agent().Run(t.Context(), turn); !errors.Is(err, agent.ErrHandover) {
		t.Fatalf("got %v, want a handover", err)
	}
	turn.move()
	turn.request.Audit, w.during = log.Trail(), nil
	w.run(t, turn)
	var lines []string
	for _, line := range audittest.Read(t, path) {
		lines = append(lines, string(line.Event)+" "+line.Outcome)
	}
	testkit.Same(t, lines, []string{"tool_start ", "tool_end ok"})
}
