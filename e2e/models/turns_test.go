//go:build models

package models

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/tinymodel"
)

func TestText(t *testing.T) {
	each(t, everyRoute, func(t *testing.T, m model) {
		client := m.startGateway(t, rightWindow)
		a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("chat", "Good morning.")), tinymodel.Greeting)
		a2atest.WantAnswer(t, client.Send(t, a2atest.TextIn("chat", "I see "+tinymodel.Clue+".")), tinymodel.Finding)
		same(t, "calls", len(m.seen()), 2)
		same(t, "path", m.last().path, m.path)
		wantSent(t, m.last(), systemPrompt, "Good morning.", tinymodel.Greeting)
	})
}

func TestToolLoop(t *testing.T) {
	each(t, everyRoute, func(t *testing.T, m model) {
		log := startLog(t, 3, 200)
		task := m.startGateway(t, rightWindow, log.TOML("logs")).Send(t, a2atest.Text(question))
		a2atest.WantAnswer(t, task, tinymodel.Finding)
		same(t, "the tool's arguments", log.Runs(tinymodel.Tool), []string{"next", "next", "next"})
		same(t, "calls", len(m.seen()), 4)
		wantSent(t, m.last(), systemPrompt, question, logLine(1, 1), logLine(2, 1), logLine(3, 1))
		final := task.Artifacts[len(task.Artifacts)-1]
		same(t, "input tokens", final.Metadata["input_tokens"], any(float64(m.inputTokens())))
	})
}

// llama-server hangs up after each stream, so the next call often meets a dead connection. The proxy would hide that.
func TestAClosedConnectionCostsNoPause(t *testing.T) {
	each(t, []route{llamaChat}, func(t *testing.T, m model) {
		m.proxy = &proxy{url: m.target}
		direct := m.startGateway(t, rightWindow, startLog(t, 20, 1).TOML("logs"))
		a2atest.WantAnswer(t, direct.Send(t, a2atest.Text(question)), tinymodel.Finding)
		logs := direct.server.FinalLogs(t)
		same(t, "retries without a pause", strings.Count(logs, " pause=0s "), strings.Count(logs, "retrying a model call"))
	})
}

func TestOllamaTakesTheAgentsWindow(t *testing.T) {
	each(t, []route{ollama}, func(t *testing.T, m model) {
		a2atest.WantAnswer(t, m.startGateway(t, "context_window = 6144").Send(t, a2atest.Text("Hello.")), tinymodel.Greeting)
		response := testkit.Must(http.Get(m.target + "/api/ps"))(t)
		defer response.Body.Close()
		type loaded struct {
			Window int `json:"context_length"`
		}
		var running struct{ Models []loaded }
		if err := json.NewDecoder(response.Body).Decode(&running); err != nil {
			t.Fatal(err)
		}
		same(t, "the loaded models", running.Models, []loaded{{Window: 6144}})
	})
}
