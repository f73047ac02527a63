package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
)

// teamReplies are a team's model calls for two requests, as a tool and its arguments or else as text. The
// first request has a reminder for each member. In the second the gateway makes the plan, with a call of its own.
var teamReplies = []struct{ tool, said string }{
	{"", "Let me see."},
	{"create_plan", `{"goal":"g","steps":[{"type":"parallel","items":[{"type":"chain","steps":[{"type":"task","worker":"reader","task":"Read."}]}]}]}`},
	{"echo", `{"text":"a","_aura_reasoning":"To see."}`},
	{"wait_for", `{"probe":{"tool":"echo","args":{"text":"ready"}},"until":{"matches":"ready"}}`},
	{"", "It is ready."},
	{"submit_result", `{"summary":"s","result":"Ready.","confidence":"high"}`},
	{"list_prior_runs", `{}`},
	{"respond_directly", `{"response":"First."}`},
	{"", "Hm."},
	{"", "Well."},
	{"submit_result", `{"summary":"s","result":"Done.","confidence":"high"}`},
	{"respond_directly", `{"response":"Second."}`},
}

const teamFile = `
[agent]
name = "lead"
system_prompt = "You lead."

[hitl]
require_approval = ["delete_*"]

[orchestration]
enabled = true
max_plan_parse_retries = 2
tools_in_planning = "none"

[orchestration.worker.reader]
description = "Reads."
preamble = "You read."
mcp_filter = ["echo"]
`

// responsesSpeaker sends each item whole.
type responsesSpeaker struct{ openAISpeaker }

func (s responsesSpeaker) item(item object) {
	s.data(object{"type": "response.output_item.done", "output_index": s.next(), "item": item})
}

func (s responsesSpeaker) text(text string) {
	s.data(object{"type": "response.output_text.delta", "output_index": s.blocks, "delta": text})
	s.item(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}})
}

func (s responsesSpeaker) think(_, signature string) {
	s.item(object{"type": "reasoning", "summary": []object{}, "encrypted_content": signature})
}

func (s responsesSpeaker) call(id, name string, fragments ...string) {
	s.item(object{"type": "function_call", "call_id": id, "name": name, "arguments": strings.Join(fragments, "")})
}

func (s responsesSpeaker) end(ending) {
	s.data(object{"type": "response.completed", "response": object{"status": "completed", "usage": object{"input_tokens": 11, "output_tokens": 7}}})
}

func TestATeamRunsOnEachAPI(t *testing.T) {
	t.Parallel()
	const key, budget = "api_key = 'k'\n", "additional_params = { thinking = { type = 'enabled', budget_tokens = 1024 } }\n"
	for _, row := range []struct{ api, model, lines string }{
		{"anthropic", currentModels["anthropic"], key},
		{"anthropic", "claude-haiku-4-5", key + budget},
		{"bedrock", currentModels["bedrock"], "region = 'eu-west-1'\n"},
		{"bedrock", "us.meta.llama4-scout-17b-instruct-v1:0", "region = 'eu-west-1'\n"},
		{"gemini", currentModels["gemini"], key},
		{"openai", "gpt-6.2-sol", key + "api = 'responses'\n"},
		{"ollama", "qwen3", "context_window = 32768\n"},
	} {
		t.Run(row.model, func(t *testing.T) {
			t.Parallel()
			f := serveTeam(t, row.api, row.model)
			llm := fmt.Sprintf("[agent.llm]\nprovider = %q\nmodel = %q\nbase_url = %q\n%s", row.api, row.model, f.cfg.BaseURL, row.lines)
			server := testkit.Start(t, testkit.Options{
				Files: map[string]string{"config.toml": teamFile + llm + mcptest.Start(t, mcptest.Options{Stateless: true}).TOML("notes")}, Args: []string{"--enable-a2a"},
				Env: []string{"AWS_ACCESS_KEY_ID=AKIDLOCAL", "AWS_SECRET_ACCESS_KEY=" + apiKey, "AWS_EC2_METADATA_DISABLED=true"},
			})
			client := a2atest.Client{URL: server.URL, Binding: a2atest.RPC}
			for _, want := range []string{"First.", "Second."} {
				done := client.Send(t, a2atest.TextIn("one", "Go."))
				a2atest.WantState(t, done, a2a.TaskStateCompleted)
				a2atest.WantAnswer(t, done, want)
			}
			seen := f.seen()
			if len(seen) != len(teamReplies) {
				t.Fatalf("got %d requests, want %d, with none refused", len(seen), len(teamReplies))
			}
			for at, shape := range map[int]string{0: `"enum":["reader"]`, 2: `"quiet_for_sec":{`, 3: `"_aura_reasoning":{`, 4: `matched`} {
				if !strings.Contains(string(seen[at].body), shape) {
					t.Errorf("request %d lacks %s: %s", at, shape, seen[at].body)
				}
			}
		})
	}
}

func serveTeam(t *testing.T, api, model string) *fixture {
	reply := func(x *roundTrip, signature string) {
		next := teamReplies[min(x.number, len(teamReplies))-1]
		x.think("Next.", signature)
		if next.tool == "" {
			x.text(next.said)
		} else {
			x.call(fmt.Sprint("own_", x.number), next.tool, next.said)
		}
		x.end(complete)
	}
	if currentModels[api] != "" {
		return serveStrictly(t, api, model, func(x *roundTrip, p *prompt) { reply(x, p.signature()) })
	}
	return serve(t, api, func(x *roundTrip) {
		if api == "openai" {
			x.speaker = responsesSpeaker{openAISpeaker{x.line}}
		}
		reply(x, "sealed")
	})
}
