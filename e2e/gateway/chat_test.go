package gateway_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const chatPath = "/v1/chat/completions"

func chat(prompt, more string) string {
	return fmt.Sprintf(`{"model":"helper","messages":[{"role":"user","content":%q}]%s}`, prompt, more)
}

func chunks(reply string) (data []string) {
	for line := range strings.Lines(reply) {
		if chunk, ok := strings.CutPrefix(strings.TrimSpace(line), "data: "); ok {
			data = append(data, chunk)
		}
	}
	return data
}

func TestChat(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	reply := wantStatus(t, f.With("X-Chat-Session-Id", "s1"), "POST", chatPath, `{"messages":[
		{"role":"user","content":"a"},{"role":"assistant","content":null},{"role":"assistant","content":"b"},
		{"role":"user","content":[{"type":"text","text":"recall this"},{"type":"text","text":"too"}]}],"temperature":0,"tools":[]}`, 200)
	wantFields(t, reply, fields{
		"object": "chat.completion", "model": "helper", "choices.0.finish_reason": "stop", "metadata.chat_session_id": "s1",
		"choices.0.message.content": "user: a|assistant: b|user: recall this\ntoo", "usage.completion_tokens": 1,
	})
	wantEqual(t, "stored tasks", f.List(t, &a2a.ListTasksRequest{}).TotalSize, 0)

	data := chunks(wantStatus(t, f.Client, "POST", chatPath, chat("two words", `,"stream":true,"stream_options":{"include_usage":true}`), 200))
	last := len(data) - 1
	var text string
	for _, chunk := range data[:last-2] {
		text += at(t, chunk, "choices.0.delta.content").(string)
	}
	wantEqual(t, "text", text, "two words")
	wantFields(t, data[0], fields{"object": "chat.completion.chunk", "choices.0.delta.role": "assistant"})
	wantFields(t, data[last-2], fields{"choices.0.finish_reason": "stop", "usage": nil})
	wantFields(t, data[last-1], fields{"choices.#": 0, "usage.total_tokens": 4})
	wantEqual(t, "end", data[last], "[DONE]")

	for body, message := range map[string]string{
		`{`: "not valid JSON", `{"messages":[]}`: "No messages provided", `{"messages":"hi"}`: "must be an array",
		`{"messages":[{"role":"assistant","content":"a"}]}`:                              "Last message must be from user, got: assistant",
		`{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{}}]}]}`: "not supported",
		`{"messages":[{"role":"User","content":"a"},{"role":"user","content":"b"}]}`:     "needs a role",
		chat(" ", ""): "no text", chat("a", `,"n":2`): "n must be 1",
	} {
		testkit.Contains(t, wantStatus(t, f.Client, "POST", chatPath, body, 400), message, "invalid_request_error")
	}
	for _, more := range []string{"", `,"stream":true`} {
		response, reply := f.Fetch(t, "POST", chatPath, chat("fail now", more))
		if response.StatusCode != http.StatusBadGateway || response.Header.Get("X-Should-Retry") != "false" || strings.Contains(reply, "secret") {
			t.Errorf("a failed turn gave %d %v %s", response.StatusCode, response.Header, reply)
		}
	}
}

func TestAChatTurnEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	f := startModel(t)
	response, err := f.Do(t, "POST", chatPath, chat("hold on", `,"stream":true`))
	if err != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(response.Body).ReadString('\n')
	testkit.Contains(t, first, `"content":"one "`)
	response.Body.Close()
	testkit.Receive(t, f.model.Await(t, 1).Gone())
}

func TestChatWithSeveralModels(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		call.Text("some")
		if call.Prompt() == "cut" {
			call.Cut()
		}
		call.FinishReason("length")
	})
	f := start(t, testkit.Options{Files: map[string]string{"d/a.toml": model.AgentTOML("helper"), "d/b.toml": demoAgent("b")}, Args: []string{"-c", "d"}})
	wantFields(t, wantStatus(t, f.Client, "POST", chatPath, chat("hi", ""), 200), fields{"choices.0.finish_reason": "length"})
	wantFields(t, wantStatus(t, f.Client, "POST", chatPath, chat("hi", `,"model":"x"`), 404), fields{"error.code": "model_not_found", "error.param": "model"})
	testkit.Contains(t, wantStatus(t, f.Client, "POST", chatPath, chat("hi", `,"model":""`), 400), "you must provide a model parameter")

	// The text and the failure may arrive together, and then nothing has been sent that a status could not replace.
	response, reply := f.Fetch(t, "POST", chatPath, chat("cut", `,"stream":true`))
	if data := chunks(reply); response.StatusCode == http.StatusOK {
		reply = data[len(data)-1]
	}
	wantFields(t, reply, fields{"error.type": "server_error"})
}
