//go:build models

package models

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

// The tiny model knows no JSON, so only the server's own grammar can make it satisfy this.
const wantsCause = `output_schema = '{"type":"object","properties":{"cause":{"const":"disk"}},"required":["cause"],"additionalProperties":false}'`

func wantCause(t *testing.T, task *a2a.Task) {
	t.Helper()
	a2atest.WantState(t, task, a2a.TaskStateCompleted)
	same(t, "the answer", task.Artifacts[len(task.Artifacts)-1].Parts[0].Data(), any(map[string]any{"cause": "disk"}))
}

func TestStructuredOutput(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		wantCause(t, m.startAgent(t, wantsCause, rightWindow).Send(t, a2atest.Text("Why?")))
		same(t, "calls", len(m.seen()), 1)
	})
}

func TestStructuredOutputAfterTools(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		log := startLog(t, 2, 200)
		wantCause(t, m.startAgent(t, wantsCause, rightWindow, log.TOML("logs")).Send(t, a2atest.Text(question)))
		same(t, "the tool's arguments", log.Runs(tinymodel.Tool), []string{"next", "next"})
		same(t, "calls, with the repair", len(m.seen()), 4)
	})
}

// The agent assumes a far larger window than the server has, so the file is first sent whole.
func TestAnAttachedLogIsCutToTheRealWindow(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		log := &a2a.Part{Filename: "app.log", Content: a2a.Raw(logPage(1, 16_000) + clueLine)}
		task := m.startAgent(t, `input_modes = ["text/*"]`).Send(t, a2a.NewMessage(a2a.MessageRoleUser, log))
		a2atest.WantAnswer(t, task, tinymodel.Finding)
		if first := m.seen()[0]; !first.refused() {
			t.Errorf("the first request was not refused: %s", first)
		}
		wantSent(t, m.last(), "app.log", "[scratchpad: output saved to")
	})
}
