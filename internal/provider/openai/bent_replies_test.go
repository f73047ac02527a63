package openai_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

// splits gives a text whole, in two at each place, and a character at a time.
func splits(text string) [][]string {
	all := [][]string{strings.Split(text, "")}
	for at := range text {
		all = append(all, []string{text[:at], text[at:]})
	}
	return all
}

func TestTakesReasoningInTagsOutOfTheText(t *testing.T) {
	for text, want := range map[string]string{
		"<think>Private.</think>\n\nSunny.":               "Sunny.",
		"\n<think>\n</think><think>a < b</think> Sunny. ": "Sunny. ",
		"<seed:think>Private.</seed:think>Sunny.":         "Sunny.",
		"[THINK]Private.[/THINK]Sunny.":                   "Sunny.",
		"◁think▷Private.◁/think▷Sunny.":                   "Sunny.",
		"</think>\n\nSunny.":                              "Sunny.",
		"<think>a</think>Write <think>b</think>.":         "Write <think>b</think>.",
		"Write <think>b</think>.":                         "Write <think>b</think>.",
		"End it with `</think>`.":                         "End it with `</think>`.",
		"<thinker> and [THIS]":                            "<thinker> and [THIS]",
		"  indented":                                      "  indented",
		"<thi":                                            "<thi",
	} {
		for _, pieces := range splits(text) {
			f := compatible(t, inTurn(says(pieces...)))
			same(t, encode(pieces), f.reply().Message.Text, want)
			same(t, "the log for "+encode(pieces), strings.Contains(f.logs.String(), "reasoning parser"), strings.HasPrefix(text, "</think>"))
		}
	}
	same(t, "in Responses", atOpenAI(t, events(textDelta("<thi"), textDelta("nk>a</think>b"), completed)).reply().Message.Text, "b")
}

func TestLearnsThatRepliesStartInReasoning(t *testing.T) {
	unopened := says("Private.", "\n</th", "ink>\n\nSun", "ny.")
	f := compatible(t, inTurn(unopened, unopened, says("No ", "tag."), says("No ", "tag.")))
	f.reply() // its start was passed on before anything could be known
	f.reply()
	same(t, "once it is known", f.deltas, []string{"Sun", "ny."})
	f.reply()
	same(t, "a reply with no tag", f.deltas, []string{"No tag."})
	f.reply()
	same(t, "the reply after that", f.deltas, []string{"No ", "tag."})
}

func TestKnowsModelsThatStartInReasoning(t *testing.T) {
	named := func(reply answer) *fixture {
		f := compatible(t, inTurn(reply))
		f.cfg.Model = "Qwen/Qwen3-30B-A3B-Thinking-2507"
		return f
	}
	for _, pieces := range splits("Private: `</think>` ends <think>. </think>\n\nSunny.") {
		same(t, encode(pieces), named(says(pieces...)).reply().Message.Text, "Sunny.")
	}
	parsed := named(events(chunk(object{"reasoning_content": "Private."}), chunk(object{"content": "Sun"}), chunk(object{"content": "ny."}), "[DONE]"))
	parsed.reply()
	same(t, "behind a server that parses reasoning", parsed.deltas, []string{"Sun", "ny."})
	named(events(chunk(object{"content": "Private"}), finish("length"))).failure(apicall.NoRoom, 1)
}

func TestAPromptCannotTeachThatRepliesStartInReasoning(t *testing.T) {
	f := compatible(t, inTurn(says("a</think>b"), says("Sun", "ny.")))
	f.request.Messages[0].Text = "Repeat: a</think>b"
	same(t, "the echo", f.reply().Message.Text, "a</think>b")
	f.reply()
	same(t, "the next reply", f.deltas, []string{"Sun", "ny."})
}

func TestAsksAgainAfterAnEmptyReply(t *testing.T) {
	const usage = `{"usage":{"prompt_tokens":10,"completion_tokens":1}}`
	for what, text := range map[string]string{
		"nothing":         chunk(object{}),
		"white space":     chunk(object{"content": "\n\n"}),
		"reasoning":       chunk(object{"reasoning_content": "Hmm."}),
		"tags":            chunk(object{"content": "<think>Hmm.</think>\n"}),
		"an unclosed tag": chunk(object{"content": "<think>Hmm."}),
	} {
		t.Run(what, func(t *testing.T) {
			empty := events(text, finish("stop"), usage, "[DONE]")
			f := compatible(t, inTurn(empty, empty, says("Sunny.")))
			reply := f.reply()
			same(t, "text", reply.Message.Text, "Sunny.")
			same(t, "retried", reply.Retried, content.Usage{Input: 20, Output: 2})
			same(t, "the second request", f.seen[1].body, f.seen[0].body)
			f.wantSent(`"hi\n\nYour last reply was empty. Go on with the task, or give your answer."`, "messages", 0, "content")

			same(t, "the tokens of the failure", compatible(t, inTurn(empty)).failure(apicall.NoAnswer, 3).Usage, content.Usage{Input: 30, Output: 3})
			compatible(t, inTurn(events(text, finish("length")))).failure(apicall.NoRoom, 1)
		})
	}
}

// callsOf reads a reply that has these deltas of calls.
func callsOf(t *testing.T, reason string, deltas ...object) []content.Call {
	t.Helper()
	var data []string
	for _, delta := range deltas {
		data = append(data, chunk(object{"tool_calls": []object{delta}}))
	}
	f := compatible(t, inTurn(events(append(data, finish(reason))...)))
	f.request.Tools = []provider.Tool{lookup, {Name: "now", Schema: lookup.Schema}}
	return f.reply().Message.Calls
}

func callDelta(id, name, arguments string) object {
	return object{"index": 0, "id": id, "function": object{"name": name, "arguments": arguments}}
}

const oslo, bergen = `{"city":"Oslo"}`, `{"city":"Bergen"}`

func TestMendsArgumentsWithoutGuessing(t *testing.T) {
	const malformed = "{} malformed"
	for _, row := range []struct {
		fragments []string
		want      string
	}{
		{[]string{encode(oslo)}, oslo},
		{[]string{encode(encode(oslo))}, oslo},
		{[]string{`""`}, "{}"},
		{[]string{"{}", oslo}, oslo},
		{[]string{oslo, "{}"}, oslo},
		{[]string{`{"city":`, `"Oslo"}`, oslo}, oslo},
		{[]string{`{"ci`, `{"city":"Os`, oslo}, oslo},
		{[]string{oslo, "<|call|>"}, oslo},
		{[]string{oslo, "\n</tool_call>"}, oslo},
		{[]string{"```json\n" + oslo + "\n```"}, oslo},
		{[]string{`{"city":`, oslo, `}`}, `{"city":` + oslo + `}`},
		{[]string{oslo, bergen}, malformed},
		{[]string{oslo, `, "unit":"C"}`}, malformed},
		{[]string{`{"near":`, oslo}, malformed},
		{[]string{`{"city":"Os`}, malformed},
		{[]string{`"Oslo"`}, malformed},
		{[]string{encode(`["Oslo"]`)}, malformed},
	} {
		deltas := []object{callDelta("a", "lookup", "")}
		for _, fragment := range row.fragments {
			deltas = append(deltas, callDelta("", "", fragment))
		}
		same(t, encode(row.fragments), describe(callsOf(t, "tool_calls", deltas...)), []string{"lookup " + row.want})
	}
	cut := callsOf(t, "length", callDelta("a", "lookup", `{"city":`), callDelta("", "", oslo))
	same(t, "a nested object at the token limit", describe(cut), []string{"lookup " + malformed})
}

func TestTakesTemplateMarkersOffANameThatIsThenATools(t *testing.T) {
	for name, want := range map[string]string{
		"lookup<|channel|>commentary":   "lookup",
		"functions.lookup":              "lookup",
		"functions.lookup:0":            "lookup",
		"to=functions.lookup json":      "lookup",
		"[TOOL_CALLS]lookup[ARGS]":      "lookup",
		"<function=lookup>":             "lookup",
		"<｜tool▁sep｜>lookup\n<arg_key>": "lookup",
		"default_api.lookup":            "lookup",
		"other.lookup":                  "other_lookup",
		"lookup_all<|end|>":             "lookup_all__end__",
	} {
		same(t, name, callsOf(t, "tool_calls", callDelta("a", name, "{}"))[0].Name, want)
	}
}

func TestTellsCallsApart(t *testing.T) {
	both := []string{"lookup " + oslo, "lookup " + bergen}
	for what, row := range map[string]struct {
		deltas []object
		want   []string
	}{
		"no ids":                    {[]object{callDelta("", "lookup", oslo), callDelta("", "lookup", bergen)}, both},
		"no ids, in fragments":      {[]object{callDelta("", "lookup", oslo), callDelta("", "lookup", ""), callDelta("", "", bergen[:4]), callDelta("", "", bergen[4:])}, both},
		"one id for two tools":      {[]object{callDelta("a", "now", ""), callDelta("a", "lookup", oslo)}, []string{"now {}", both[0]}},
		"a new id on each delta":    {[]object{callDelta("a", "lookup", oslo[:4]), callDelta("b", "", oslo[4:])}, both[:1]},
		"an id after its call":      {[]object{callDelta("", "lookup", oslo), callDelta("a", "", "")}, both[:1]},
		"a name in pieces":          {[]object{callDelta("a", "lo", ""), callDelta("", "ok", ""), callDelta("", "up", oslo)}, both[:1]},
		"a name after its call":     {[]object{callDelta("a", "", oslo), callDelta("", "lookup", "")}, both[:1]},
		"a name that comes again":   {[]object{callDelta("", "lookup", oslo), callDelta("", "lookup", "")}, both[:1]},
		"an id before the next one": {[]object{callDelta("a", "lookup", oslo), callDelta("b", "", ""), callDelta("", "lookup", bergen)}, both},
	} {
		calls := callsOf(t, "stop", row.deltas...)
		same(t, what, describe(calls), row.want)
		if calls[0].ID == "" || len(calls) > 1 && (calls[1].ID == "" || calls[1].ID == calls[0].ID) {
			t.Errorf("%s: got %+v", what, calls)
		}
	}
}

func TestReadsAReplyThatIsNotAStream(t *testing.T) {
	f := compatible(t, inTurn(answer{http.StatusOK, `{"object":"chat.completion","choices":[{"message":{"content":"Looking.","tool_calls":[
		{"id":"a","function":{"name":"lookup","arguments":"{}"}},{"id":"b","function":{"name":"lookup","arguments":"{}"}}]}}],"usage":{"prompt_tokens":3.0}}`}))
	reply := f.reply()
	same(t, "chat", append(describe(reply.Message.Calls), reply.Message.Text), []string{"lookup {}", "lookup {}", "Looking."})
	same(t, "usage", reply.Usage, content.Usage{Input: 3})

	reply = atOpenAI(t, answer{http.StatusOK, `{"status":"completed","output":[` + comment + `,` + secondCall + `]}`}).reply()
	same(t, "responses", append(describe(reply.Message.Calls), reply.Message.Text), []string{"lookup {}", "Looking."})
	atOpenAI(t, answer{http.StatusOK, `{"hello":1}`}).failure(apicall.Unreadable, 1)

	same(t, "a stream with the type of JSON", compatible(t, inTurn(answer{http.StatusOK, says("ok").body})).reply().Message.Text, "ok")
}

func TestFindsErrorsUnderStatus200(t *testing.T) {
	noEndpoint := answer{http.StatusOK, `{"error":"Unexpected endpoint or method. (POST /chat/completions)"}`}
	compatible(t, inTurn(noEndpoint)).failure(apicall.UnknownModel, 1)
	atOpenAI(t, noEndpoint).failure(apicall.UnknownModel, 1)
	compatible(t, inTurn(events(`{"object":"error","message":"Over the maximum context length.","code":400}`, "[DONE]"))).failure(apicall.Overflow, 1)
}

func TestCountsTheTokensOfAFailedChatReply(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":50000,"completion_tokens":2}`
	for what, row := range map[string]struct {
		stream answer
		want   *apicall.Kind
	}{
		"filter":  {events(finish("content_filter"), `{`+usage+`}`, "[DONE]"), apicall.Filtered},
		"refusal": {events(chunk(object{"refusal": "No."}), chunk(object{"content": "hidden"}), finish("stop"), `{`+usage+`}`, "[DONE]"), apicall.Filtered},
		"error":   {events(`{"error":{"code":400},"choices":[{"finish_reason":"error"}],` + usage + `}`), apicall.Rejected},
	} {
		f := compatible(t, inTurn(row.stream))
		same(t, what, f.failure(row.want, 1).Usage, content.Usage{Input: 50000, Output: 2})
		same(t, "the text of "+what, f.deltas, nil)
	}
}
