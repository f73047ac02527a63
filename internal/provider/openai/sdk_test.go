package openai_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/aura-gateway/aura/internal/provider"
)

// fitsSDK checks that a request comes through the SDK's type for it unchanged. The type drops a field that
// it does not know.
func fitsSDK(t *testing.T, request sent) {
	t.Helper()
	want := decode(t, request.body).(object)
	delete(want, "stream") // the SDK adds it when it sends
	var params any = &sdk.ChatCompletionNewParams{}
	if strings.HasSuffix(request.URL.Path, "/responses") {
		params = &responses.ResponseNewParams{}
		items, _ := want["input"].([]any)
		for _, item := range items {
			fitsType(t, item, itemType(item.(object)))
		}
		delete(want, "input")
		// The SDK's union of choices decodes this one as another.
		if choice, _ := want["tool_choice"].(object); choice["type"] == "function" {
			fitsType(t, choice, &responses.ToolChoiceFunctionParam{})
			delete(want, "tool_choice")
		}
	}
	fitsType(t, want, params)
}

// itemType chooses for the SDK, whose union of items takes every message for the short kind.
func itemType(item object) any {
	switch {
	case item["type"] != "message":
		return &responses.ResponseInputItemUnionParam{}
	case item["id"] != nil:
		return &responses.ResponseOutputMessageParam{}
	default:
		return &responses.EasyInputMessageParam{}
	}
}

func fitsType(t *testing.T, value, params any) {
	t.Helper()
	if err := json.Unmarshal([]byte(encode(value)), params); err != nil {
		t.Fatal(err)
	}
	same(t, reflect.TypeOf(params).String(), decode(t, encode(params)), value)
}

func TestRequestsFitTheSDKsTypes(t *testing.T) {
	calls := events(chunk(object{"content": "Looking.", "tool_calls": []object{{"id": "a", "function": object{"name": "lookup", "arguments": "{}"}}}}), "[DONE]")
	for api, answers := range map[string][]answer{"responses": {reasonsAndCalls(), responds("Sunny.")}, "chat": {calls, says("Sunny.")}} {
		f := atOpenAI(t, answers...)
		f.cfg.API, f.cfg.MaxTokens, f.cfg.Temperature, f.cfg.ReasoningEffort = api, 100, new(0.5), string(sdk.ReasoningEffortMax)
		f.request.System, f.request.Tools, f.request.CacheKey = "Be brief.", []provider.Tool{lookup}, "agent-1"
		for range 3 {
			f.extend(f.reply())
			fitsSDK(t, f.last())
		}
	}
}

func fieldsOf[T any]() map[string]bool {
	names := map[string]bool{}
	for field := range reflect.TypeFor[T]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names[name] = true
		}
	}
	return names
}

// A field that Responses does not know would fail every call.
func TestEachFieldOfChatAloneIsRespelledOrRefusedAtLoad(t *testing.T) {
	known := fieldsOf[responses.ResponseNewParams]()
	for name := range fieldsOf[sdk.ChatCompletionNewParams]() {
		f := atOpenAI(t, responds("ok"))
		f.cfg.AdditionalParams = object{name: "x"}
		if err := f.load(); err != nil {
			if known[name] && name != "tools" {
				t.Errorf("Responses takes %s, but got %v", name, err)
			}
			continue
		}
		f.reply()
		if decode(t, f.last().body).(object)[name] != nil && !known[name] {
			t.Errorf("%s is sent to Responses", name)
		}
	}
}
