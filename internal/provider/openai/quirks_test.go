package openai_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

var bounded = provider.Tool{Name: "bounded", Schema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string","maxLength":2000}}}`)}

// afterACall makes a request that has all that a server might refuse. Its first reply reasons and calls.
func afterACall(t *testing.T, api string, script func(body string) answer) *fixture {
	first := events(chunk(object{"reasoning_content": "Hmm.", "tool_calls": []object{callDelta("call_1", "lookup", oslo)}}), "[DONE]")
	if api == "responses" {
		first = reasonsAndCalls()
	}
	f := compatible(t, inTurn(first))
	f.cfg.API, f.cfg.Model, f.cfg.MaxTokens, f.cfg.Temperature = api, "gpt-4.1", 9, new(0.5)
	f.request.System, f.request.CacheKey, f.request.Tools, f.request.Memo = "Be brief.", "key", []provider.Tool{lookup, bounded}, &provider.Memo{}
	f.extend(f.reply())
	f.request.Messages = append(f.request.Messages,
		content.Message{Role: content.User, Text: "Go on."}, content.Message{Role: content.Assistant, Text: "Sunny."}, content.Message{Role: content.User, Text: "Thanks."})
	f.script, f.seen = script, nil
	return f
}

type strictness struct {
	api     string
	refuses string
	error   answer
	// thenHas is in the request that the server takes.
	thenHas string
}

var strictServers = []strictness{
	{"chat", `stream_options`, refusal(400, `unknown field "stream_options"`), ""},
	{"chat", `stream_options`, answer{422, `{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}`}, ""},
	{"chat", `prompt_cache_key`, refusal(400, "Unrecognized request argument supplied: prompt_cache_key"), ""},
	{"chat", `"max_tokens"`, refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."), `"max_completion_tokens":9`},
	{"chat", `temperature`, refusal(400, "Unsupported value: 'temperature' does not support 0.5 with this model."), ""},
	{"chat", `"maxLength"`, refusal(400, "Failed to initialize samplers: failed to parse grammar"), `(maxLength: 2000)`},
	{"chat", `"maxLength"`, events(`{"error":{"code":500,"message":"JSON schema conversion failed"}}`), `(maxLength: 2000)`},
	{"chat", `call_1`, refusal(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."), `"tool_call_id":"` + apicall.Digest("call_1")},
	{"chat", `"sunny"},{"role":"user"`, refusal(400, "Unexpected role 'user' after role 'tool'"), "Go on."},
	{"chat", `"role":"system"`, refusal(500, "System role not supported"), `"Be brief.\n\nhi"`},
	{"chat", `"content":null`, refusal(400, "invalid message content type: <nil>"), `"content":""`},
	{"chat", `Hmm`, refusal(400, "'messages.2' : property 'reasoning_content' is unsupported"), ""},
	{"chat", `"Sunny."}`, refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API."), `"reasoning_content":"Hmm."}`},
	{"chat", `Oslo\"}"}}]`, refusal(400, "Function call is missing a thought_signature in functionCall parts."), "skip_thought_signature_validator"},
	{"responses", `"include"`, refusal(400, "Encrypted content is not supported with this model."), `"store":false`},
	{"responses", `temperature`, refusal(400, "Unsupported parameter: 'temperature' is not supported with this model."), ""},
	{"responses", `prompt_cache_key`, refusal(400, "Unknown parameter: 'prompt_cache_key'."), ""},
}

func refusing(servers ...strictness) func(body string) answer {
	return func(body string) answer {
		for _, server := range servers {
			if strings.Contains(body, server.refuses) {
				return server.error
			}
		}
		return either(body)
	}
}

func TestRemembersWhatAServerRefuses(t *testing.T) {
	for _, server := range strictServers {
		t.Run(server.api+" "+server.refuses, func(t *testing.T) {
			f := afterACall(t, server.api, refusing(server))
			f.request.HasFallback = true
			before := encode(f.request.Messages)
			f.reply()
			f.reply()
			same(t, "requests for two calls", len(f.seen), 3)
			same(t, "warnings", strings.Count(f.logs.String(), "\n"), 1)
			same(t, "the caller's messages", encode(f.request.Messages), before)
			if !strings.Contains(f.last().body, server.thenHas) {
				t.Errorf("%s is not in %s", server.thenHas, f.last().body)
			}
		})
	}
}

func TestMeetsSeveralRefusalsInOneCall(t *testing.T) {
	servers := []strictness{strictServers[0], strictServers[2], strictServers[3], strictServers[5], strictServers[7], strictServers[8]}
	f := afterACall(t, "chat", refusing(servers...))
	f.reply()
	f.reply()
	same(t, "requests for two calls", len(f.seen), len(servers)+2)
}

func TestRetellsCallsToAServerThatWantsToolsBesideThem(t *testing.T) {
	f := afterACall(t, "chat", refusing(strictness{refuses: `"tool_calls"`, error: refusal(400, "The toolConfig field must be defined when using toolUse")}))
	f.request.Tools = nil
	f.reply()
	f.wantSent(`{"role":"user","content":"Result of lookup: sunny"}`, "messages", 3)
}

func TestForgetsAChangeThatDidNotHelp(t *testing.T) {
	echo := refusal(400, `Bad role in {"stream_options":{"include_usage":true}}`)
	f := compatible(t, inTurn(echo, echo, says("ok")))
	f.failure(apicall.Rejected, 2)
	f.reply()
	f.wantSent(`{"include_usage":true}`, "stream_options")
}

func TestNeverDropsTheOperatorsOwnField(t *testing.T) {
	f := compatible(t, refusing(strictServers[0]))
	f.cfg.AdditionalParams = object{"stream_options": object{"include_usage": true}}
	f.failure(apicall.Rejected, 1)
}

func TestKeepsAnUnanchoredPatternFromCompatibleServers(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"type":"string","pattern":"[0-9]+"},"b":{"type":"string","pattern":"^[0-9]+$"}}}`
	unanchored := regexp.MustCompile(`"pattern":"[^^]`)
	for _, row := range []struct {
		base           string
		verbatim, want bool
	}{{"http://127.0.0.1", false, false}, {"http://127.0.0.1", true, true}, {"", false, true}} {
		f := compatible(t, either)
		f.cfg.BaseURL, f.request.Tools = row.base, []provider.Tool{{Name: "t", Schema: json.RawMessage(schema), Verbatim: row.verbatim}}
		f.reply()
		if body := f.last().body; unanchored.MatchString(body) != row.want || strings.Count(body, "[0-9]+") != 2 {
			t.Errorf("%+v: sent %s", row, body)
		}
	}
}
