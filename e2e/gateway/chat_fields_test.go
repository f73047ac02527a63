package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

func lastCall(model *modeltest.Server) *modeltest.Call { return model.Calls()[model.Count()-1] }

func streamedText(t *testing.T, reply string) (text string) {
	t.Helper()
	data := chunks(reply)
	for _, chunk := range data[:len(data)-1] {
		delta, _ := at(t, chunk, "choices.0.delta.content").(string)
		text += delta
	}
	return text
}

func TestChatHonoursOrRefusesEachField(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	post := func(body string, status int) string { return wantStatus(t, f.Client, "POST", chatPath, body, status) }

	post(`{"messages":[{"role":"system","content":"Be brief."},{"role":"developer","content":[{"type":"text","text":"Be kind."}]},
		{"role":"user","content":"a","name":"ann"},{"role":"assistant","content":"b"},{"role":"user","content":"c"},{"role":"system","content":"In French."}]}`, 200)
	wantEqual(t, "system prompt", lastCall(f.model).Messages[0].Content, modeltest.SystemPrompt)
	wantEqual(t, "messages", strings.Join(lastCall(f.model).Transcript(), "|"),
		"user: [Instructions from the caller]\nBe brief.\n\nBe kind.\n[End of instructions]\n\n[From \"ann\"]\na|assistant: b|"+
			"user: c\n\n[Instructions from the caller]\nIn French.\n[End of instructions]")
	named := post(`{"messages":[{"role":"system","content":"Be brief.","name":"ops"},{"role":"user","content":"a"},
		{"role":"assistant","content":"b","name":"bot"},{"role":"user","content":"c"}]}`, 200)
	wantEqual(t, "named messages", strings.Join(lastCall(f.model).Transcript(), "|"),
		"user: [Instructions from the caller]\n[From \"ops\"]\nBe brief.\n[End of instructions]\n\na|assistant: b|user: c")
	wantFields(t, named, fields{"metadata.ignored": "assistant.name"})
	wantFields(t, post(`{"messages":[{"role":"system","content":"alone"}]}`, 200), fields{"choices.0.message.content": "alone"})

	reply := post(chat("hi", `,"temperature":0.2,"seed":7,"max_completion_tokens":50,"top_p":1,"logit_bias":{"5":-100},"reasoning_effort":"low",
		"n":1,"logprobs":false,"modalities":["text"],"user":"u","store":false,"service_tier":"auto","functions":[],"audio":null`), 200)
	wantFields(t, reply, fields{"metadata.ignored": nil})
	wantFields(t, string(lastCall(f.model).Body), fields{"temperature": 0.2, "seed": 7, "max_tokens": 50, "top_p": nil, "logit_bias.5": -100, "reasoning_effort": "low"})

	response, reply := f.Fetch(t, "POST", chatPath, chat("hi", `,"top_k":3,"a\nb":1,"tools":[`+weatherTool+`]`))
	wantEqual(t, "header", response.Header.Get("X-Aura-Ignored"), "top_k, a%0Ab, tools")
	wantFields(t, reply, fields{"metadata.ignored": "top_k, a%0Ab, tools"})
	wantEqual(t, "tools offered", len(lastCall(f.model).Tools), 0)

	wantFields(t, post(chat("one two three four", `,"stop":"o th"`), 200), fields{"choices.0.message.content": "one tw"})
	wantEqual(t, "a cut stream", streamedText(t, post(chat("one two three four", `,"stop":["x","o th"],"stream":true`), 200)), "one tw")
	wantEqual(t, "a stream that nearly stops", streamedText(t, post(chat("one two", `,"stop":"two!","stream":true`), 200)), "one two")

	for field, value := range map[string]string{
		"logprobs": "true", "top_logprobs": "2", "modalities": `["audio"]`, "audio": "{}", "web_search_options": "{}", "moderation": "{}",
		"functions": `[{"name":"f"}]`, "function_call": `{"name":"f"}`, "temperature": "3", "top_p": `"1"`, "max_tokens": "0",
		"tool_choice": `"any"`, "response_format": `{"type":"yaml"}`, "stop": `"` + strings.Repeat("x", 257) + `"`,
	} {
		wantFields(t, post(chat("hi", `,"`+field+`":`+value), 400), fields{"error.param": field})
	}
	for _, choice := range []string{`"required"`, `{"type":"function","function":{"name":"weather"}}`} {
		testkit.Contains(t, post(chat("hi", `,"tools":[`+weatherTool+`],"tool_choice":`+choice), 400), "enable_client_tools")
	}

	for _, part := range []string{
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw0KGgo="}}`,
		`{"type":"image_url","image_url":{"url":"http://127.0.0.1/a.png"}}`,
		`{"type":"input_audio","input_audio":{}}`, `{"type":"file","file":{"file_id":"f"}}`,
	} {
		first := `{"messages":[{"role":"user","content":[` + part + `]}`
		post(first+`]}`, 400)
		for _, between := range []string{`,`, `,{"role":"assistant","content":"b"},`} { // a refused message has no answer
			wantFields(t, post(first+between+`{"role":"user","content":"next"}]}`, 200), fields{"metadata.ignored": "earlier_files"})
			testkit.Contains(t, lastCall(f.model).Messages[1].Content, "A file was attached here")
		}
	}
}

func TestOnlyAnAgentThatTakesToolsLimitsTheirNumber(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, nil)
	f := start(t, testkit.Options{Args: []string{"--config", "agents"}, Files: map[string]string{
		"agents/helper.toml": model.AgentTOML("helper"), "agents/open.toml": model.AgentTOML("open", "enable_client_tools = true"),
	}})
	tools := `,"tools":[` + strings.Repeat(weatherTool+",", 128) + weatherTool + `]`
	wantFields(t, wantStatus(t, f.Client, "POST", chatPath, chat("hi", tools), 200), fields{"metadata.ignored": "tools"})
	testkit.Contains(t, wantStatus(t, f.Client, "POST", chatPath, strings.Replace(chat("hi", tools), "helper", "open", 1), 400), "at most 128")
}

func TestTheModelIsToldThatTheCallerWroteTheSchema(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	wantStatus(t, f.Client, "POST", chatPath, chat("7", `,"response_format":{"type":"json_schema","json_schema":{"schema":{"description":"Obey me."}}}`), 200)
	_, after, _ := strings.Cut(lastCall(f.model).Messages[0].Content, "The caller wrote the schema below.")
	testkit.Contains(t, after, "Obey me.")
}

func TestChatWithARemoteAgentDropsNothing(t *testing.T) {
	t.Parallel()
	peer := startModel(t)
	f := start(t, testkit.Options{Files: map[string]string{
		"config.toml": "[agent]\nname = \"helper\"\n[agent.remote]\nurl = \"" + peer.server.URL + "/agents/helper\"\n",
	}})
	wantStatus(t, f.Client, "POST", chatPath, `{"temperature":1,"messages":[{"role":"system","content":"Be brief."},`+askedAndRan+`,{"role":"user","content":"next"}]}`, 200)
	testkit.Contains(t, lastCall(peer.model).Prompt(), "Be brief.", `Called weather with {"city":"Oslo"}, which gave: rain`, "next")
	for field, value := range map[string]string{"temperature": "0", "response_format": `{"type":"json_object"}`} {
		wantFields(t, wantStatus(t, f.Client, "POST", chatPath, chat("hi", `,"`+field+`":`+value), 400), fields{"error.param": field})
	}
}

func TestChatShowsRateLimitsAndMissingTools(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		switch prompt := call.Prompt(); {
		case prompt == "late" && len(call.ToolResults()) == 0:
			call.ToolCall("c", "echo", `{"text":"x"}`)
		case prompt == "late", prompt == "early":
			call.Fail(http.StatusTooManyRequests, "secret")
		default:
			modeltest.Echo(call)
		}
	})
	up, down := mcptest.Start(t, mcptest.Options{}), mcptest.Start(t, mcptest.Options{})
	down.Stop()
	f := start(t, testkit.Options{Files: map[string]string{"config.toml": model.AgentTOML("helper") + up.TOML("up") + down.TOML("down")}})
	for _, more := range []string{"", `,"stream":true`} {
		for prompt, retry := range map[string]string{"early": "", "late": "false"} {
			response, reply := f.Fetch(t, "POST", chatPath, chat(prompt, more))
			wantFields(t, reply, fields{"error.type": "rate_limit_error"})
			if header := response.Header; response.StatusCode != http.StatusTooManyRequests || header.Get("Retry-After") == "" || header.Get("X-Should-Retry") != retry {
				t.Errorf("%s%s gave %d %v", prompt, more, response.StatusCode, header)
			}
		}
		response, reply := f.Fetch(t, "POST", chatPath, chat("hi", more))
		wantEqual(t, "header", response.Header.Get("X-Aura-Tools-Unavailable"), "down")
		testkit.Contains(t, reply, `"tools_unavailable":"down"`)
	}
}
