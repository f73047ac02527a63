//go:build models

package models

import (
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

const (
	pointer = "[scratchpad: output saved to '"
	// smallPage is under a tenth of the window, so that such a result is first sent whole.
	smallPage = 600
)

// wantQuestionKept checks every step of a task. The model's own need for the question shows that the server kept it too.
func wantQuestionKept(t *testing.T, m model) {
	t.Helper()
	for _, e := range m.seen() {
		if e.offersTools() {
			wantSent(t, e, systemPrompt, question)
		}
	}
}

func TestALargeResultBecomesAPointer(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		log := startLog(t, 1, 2<<20)
		a2atest.WantAnswer(t, m.startGateway(t, rightWindow, log.TOML("logs")).Send(t, a2atest.Text(question)), tinymodel.Finding)
		same(t, "calls", len(m.seen()), 2)
		wantSent(t, m.last(), `"`+pointer, logLine(1, 1), tinymodel.Clue, `"grep"`)
	})
}

func TestRecoversWhenTheWindowIsSmallerThanAssumed(t *testing.T) {
	each(t, everyRoute, func(t *testing.T, m model) {
		const pages = 5
		log := startLog(t, pages, 4000)
		a2atest.WantAnswer(t, m.startGateway(t, log.TOML("logs")).Send(t, a2atest.Text(question)), tinymodel.Finding)
		wantRecovered(t, m)
		same(t, "runs of the tool", len(log.Runs(tinymodel.Tool)), pages)
	})
}

func TestRecoversFromOneResultLargerThanTheTrueWindow(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		settings := "context_window = 128000\n"
		if m.name == ollama.name {
			settings += "additional_params = { num_ctx = 4096 }" // or it would grow to the agent's window
		}
		log := startLog(t, 2, 21_000)
		a2atest.WantAnswer(t, m.startGateway(t, settings, log.TOML("logs")).Send(t, a2atest.Text(question)), tinymodel.Finding)
		wantRecovered(t, m)
		same(t, "runs of the tool", len(log.Runs(tinymodel.Tool)), 2)
	})
}

// wantRecovered checks that the server refused, and that the gateway learned from it.
func wantRecovered(t *testing.T, m model) {
	t.Helper()
	if got := m.refusals(); got < 1 || got > 4 {
		t.Errorf("the server refused %d requests, want 1 to 4", got)
	}
	wantQuestionKept(t, m)
}

func TestAnOversizedMessageFailsOnlyItsOwnTurn(t *testing.T) {
	for name, settings := range map[string]string{"right window": rightWindow, "no window": ""} {
		t.Run(name, func(t *testing.T) {
			each(t, bothServers, func(t *testing.T, m model) {
				client := m.startGateway(t, settings)
				a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("chat", "I see "+tinymodel.Clue+".")), tinymodel.Finding)

				task := client.Send(t, a2atest.TextIn("chat", logPage(1, 40_000)))
				a2atest.WantState(t, task, a2a.TaskStateFailed)
				if reason := a2atest.StatusText(task); !strings.Contains(reason, "context window") || !m.last().refused() {
					t.Errorf("the task failed with %q after this call: %v", reason, m.last())
				}

				// Only the first turn has the clue, so this answer shows that it is still in the history.
				refusals := m.refusals()
				a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("chat", "So what is wrong?")), tinymodel.Finding)
				same(t, "refusals", m.refusals(), refusals)
			})
		})
	}
}

func TestALongInvestigationRunsToItsAnswer(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		const pages = 60
		log := startLog(t, pages, smallPage)
		client := m.startGateway(t, rightWindow, log.TOML("logs"))
		a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("incident", question)), tinymodel.Finding)
		same(t, "runs of the tool", len(log.Runs(tinymodel.Tool)), pages)
		same(t, "refusals", m.refusals(), 0)
		wantQuestionKept(t, m)

		steps, summaries := 0, 0
		for _, e := range m.seen() {
			if e.offersTools() {
				steps++
			} else {
				summaries++
			}
			if e.inputTokens() > window*7/8 {
				t.Errorf("a request left little room for the reply: %v", e)
			}
		}
		t.Logf("%d steps and %d summaries took %d tokens of input", steps, summaries, m.inputTokens())
		same(t, "steps", steps, pages+1)
		if summaries < 1 || summaries > pages/4 {
			t.Errorf("the model wrote %d summaries, want 1 to %d", summaries, pages/4)
		}

		// The answer does not repeat the clue, so a later turn can have it only from the tool's result.
		a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("incident", "Which node was it on?")), tinymodel.Finding)
		wantSent(t, m.last(), "node=db-7")
	})
}

func TestALongInvestigationOfLargeResultsNeedsNoWindowSet(t *testing.T) {
	each(t, bothServers, func(t *testing.T, m model) {
		const pages = 40
		log := startLog(t, pages, 21_000)
		a2atest.WantAnswer(t, m.startGateway(t, log.TOML("logs")).Send(t, a2atest.Text(question)), tinymodel.Finding)
		wantRecovered(t, m)
		same(t, "runs of the tool", len(log.Runs(tinymodel.Tool)), pages)
	})
}
