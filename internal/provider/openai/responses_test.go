package openai_test

import (
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
)

const (
	created       = `{"type":"response.created","response":{"status":"in_progress","error":null,"output":[],"usage":null}}`
	responseUsage = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},` +
		`"output_tokens":7,"output_tokens_details":{"reasoning_tokens":5},"total_tokens":107}`
	completed = `{"type":"response.completed","response":{"status":"completed","error":null,"incomplete_details":null,` + responseUsage + `}}`

	firstThought  = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"sealed-1"}`
	secondThought = `{"type":"reasoning","id":"rs_2","summary":[{"type":"summary_text","text":"Next."}],"encrypted_content":"sealed-2"}`
	comment       = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary",` +
		`"content":[{"type":"output_text","annotations":[],"text":"Looking."}]}`
	firstCall  = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"lookup","arguments":"{\"city\":\"Oslo\"}"}`
	secondCall = `{"type":"function_call","id":"fc_2","call_id":"call_2","name":"lookup","arguments":"{}"}`
)

var responseTokens = content.Usage{Input: 100, CachedInput: 60, CacheWrite: 30, Output: 7}

func textDelta(text string) string {
	return encode(object{"type": "response.output_text.delta", "delta": text, "item_id": "msg_1", "logprobs": []any{}})
}

func done(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func incomplete(reason string) string {
	return `{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"` + reason + `"},` + responseUsage + `}}`
}

func responds(text string) answer { return events(created, textDelta(text), completed) }

func reasonsAndCalls() answer {
	return events(created,
		`{"type":"response.output_item.added","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"unfinished"}}`, done(firstThought),
		textDelta("Look"), textDelta("ing."), done(comment),
		`{"type":"response.function_call_arguments.delta","item_id":"fc_1","delta":"{\"city\":\"Oslo\"}"}`, done(firstCall),
		done(secondThought), done(secondCall),
		`{"type":"response.completed","response":{"status":"completed","output":[`+
			strings.Join([]string{firstThought, comment, firstCall, secondThought, secondCall}, ",")+`],`+responseUsage+`}}`)
}

func TestSendsAWholeTurnToResponses(t *testing.T) {
	f := atOpenAI(t, reasonsAndCalls(), responds("Sunny."))
	f.cfg.MaxTokens, f.cfg.Temperature, f.cfg.ReasoningEffort = 100, new(0.5), "max"
	f.request.System, f.request.Tools, f.request.CacheKey = "Be brief.", []provider.Tool{lookup}, "agent-1"
	reply := f.reply()
	same(t, "deltas", f.deltas, []string{"Look", "ing."})
	same(t, "calls", describe(reply.Message.Calls), []string{`lookup {"city":"Oslo"}`, `lookup {}`})
	same(t, "usage", reply.Usage, responseTokens)
	f.extend(reply)
	f.reply()
	f.wantSent(`{
		"model":"gpt-6-sol","stream":true,"store":false,"include":["reasoning.encrypted_content"],"prompt_cache_key":"agent-1",
		"max_output_tokens":100,"temperature":0.5,"reasoning":{"effort":"max"},"instructions":"Be brief.",
		"tools":[{"type":"function","strict":false,"name":"lookup","description":"Looks up.","parameters":` + string(lookup.Schema) + `}],
		"input":[{"type":"message","role":"user","content":"hi"},` + strings.Join([]string{firstThought, comment, firstCall, secondThought, secondCall}, ",") + `,
			{"type":"function_call_output","call_id":"call_1","output":"sunny"},{"type":"function_call_output","call_id":"call_2","output":"sunny"}]}`)
}

func TestSendsBackOnlyReasoningThatNeedsNoStore(t *testing.T) {
	const (
		bareCall = `{"type":"function_call","call_id":"call_2","name":"lookup","arguments":"{}"}`
		plain    = `{"type":"reasoning","id":"rs_1","summary":[],"content":[{"type":"reasoning_text","text":"Hmm."}]}`
	)
	for given, want := range map[string]string{
		`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":null}`:                                      bareCall,
		`{"type":"reasoning","id":"rs_1","status":null,"content":[],"encrypted_content":"sealed-1"}`:                  firstThought,
		`{"type":"reasoning","id":"rs_1","encrypted_content":"","content":[{"type":"reasoning_text","text":"Hmm."}]}`: plain,
	} {
		f := atOpenAI(t, events(done(given), done(secondCall), completed))
		f.extend(f.reply())
		f.reply()
		f.wantSent(want, "input", 1)
	}
}

func TestKeepsOnlyThePhaseOfAnAnswer(t *testing.T) {
	f := atOpenAI(t, events(done(firstThought), textDelta("Looking."), done(comment), textDelta("Sunny."),
		done(`{"type":"message","id":"msg_2","phase":"final_answer","content":[{"type":"output_text","text":"Sunny."}]}`), completed))
	f.extend(f.reply())
	f.reply()
	f.wantSent(`{"type":"message","role":"assistant","phase":"final_answer","content":"Looking.\n\nSunny."}`, "input", 1)
}

func TestReadsItemsThatHadNoEvents(t *testing.T) {
	whole := `{"type":"response.completed","response":{"output":[` + comment + `,` + firstCall + `,` + secondCall + `]}}`
	for what, stream := range map[string]answer{
		"no deltas":        events(done(comment), done(firstCall), done(secondCall), whole),
		"no finished item": events(textDelta("Looking."), whole),
		"one of two calls": events(done(comment), done(firstCall), whole),
		"only the end":     events(whole),
	} {
		reply := atOpenAI(t, stream).reply()
		same(t, what, append(describe(reply.Message.Calls), reply.Message.Text), []string{`lookup {"city":"Oslo"}`, `lookup {}`, "Looking."})
	}
}

func TestReportsAnIncompleteResponse(t *testing.T) {
	cut := done(`{"type":"function_call","call_id":"c","name":"lookup","status":"incomplete","arguments":"{\"city\":\"Os"}`)
	reply := atOpenAI(t, events(textDelta("half"), cut, incomplete("max_output_tokens"))).reply()
	same(t, "truncated", reply.Truncated, true)
	same(t, "calls", describe(reply.Message.Calls), []string{"lookup {} malformed"})
}

func TestNamesTheFailuresOfResponsesAndCountsTheirTokens(t *testing.T) {
	failed := func(code, message string) string {
		return `{"type":"response.failed","response":{"status":"failed","error":` + encode(object{"code": code, "message": message}) + `,` + responseUsage + `}}`
	}
	for what, row := range map[string]struct {
		stream   answer
		want     *apicall.Kind
		kind     content.Kind
		requests int64
	}{
		"refusal":         {events(`{"type":"response.refusal.delta","delta":"No."}`, completed), apicall.Filtered, content.Filtered, 1},
		"refusal item":    {events(done(`{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), completed), apicall.Filtered, content.Filtered, 1},
		"filter":          {events(textDelta("half"), incomplete("content_filter")), apicall.Filtered, content.Filtered, 1},
		"policy":          {events(failed("bio_policy", "No.")), apicall.Filtered, content.Filtered, 1},
		"invalid prompt":  {events(failed("invalid_prompt", "No.")), apicall.Rejected, content.Rejected, 1},
		"overflow":        {events(failed("context_length_exceeded", "Too long.")), apicall.Overflow, content.Overflow, 1},
		"only reasoning":  {events(done(firstThought), incomplete("max_output_tokens")), apicall.NoRoom, "", 1},
		"server error":    {events(failed("server_error", "Sorry.")), apicall.Unavailable, content.Unavailable, 4},
		"error event":     {events(`{"type":"error","code":"rate_limit_exceeded","message":"Slow down."}`, failed("", "")), apicall.RateLimited, content.Unavailable, 4},
		"nested error":    {events(`{"type":"error","error":{"type":"insufficient_quota"}}`, failed("", "")), apicall.NoCredit, content.Denied, 1},
		"a pause is said": {events(failed("rate_limit_exceeded", "Please try again in 1m30s.")), apicall.RateLimited, content.Unavailable, 1},
	} {
		t.Run(what, func(t *testing.T) {
			failure := atOpenAI(t, row.stream).failure(row.want, int(row.requests))
			same(t, "kind", failure.Kind, row.kind)
			same(t, "tokens", failure.Usage.Total(), row.requests*responseTokens.Total())
		})
	}
}

func TestAResponseWithNoLastEventIsCut(t *testing.T) {
	atOpenAI(t, events(created, textDelta("half"))).failure(apicall.Cut, 1)
	atOpenAI(t, events(created, textDelta("half"), "[DONE]")).failure(apicall.Cut, 1)
	atOpenAI(t, events(created, done(firstCall))).failure(apicall.Cut, 4)
}

func TestBoundsAResponse(t *testing.T) {
	piece := strings.Repeat("x", 400)
	for what, event := range map[string]string{
		"text":      textDelta(piece),
		"summary":   `{"type":"response.reasoning_summary_text.delta","delta":"` + piece + `"}`,
		"arguments": `{"type":"response.function_call_arguments.delta","delta":"` + piece + `"}`,
		"reasoning": done(firstThought),
		"calls":     done(secondCall),
	} {
		t.Run(what, func(t *testing.T) {
			f := atOpenAI(t, answer{body: strings.Repeat(events(event).body, 20) + events(completed).body})
			f.options.MaxReplyBytes = 1000
			f.failure(apicall.TooLarge, 1)
		})
	}
}

func TestDropsReasoningThatOpenAINoLongerAccepts(t *testing.T) {
	for _, refused := range []answer{
		refusal(400, "The encrypted content for item rs_1 could not be verified."),
		refusal(404, "Item with id 'rs_1' not found. Items are not persisted when `store` is set to false."),
		refusal(400, "Item 'rs_1' of type 'reasoning' was provided without its required following item."),
	} {
		f := atOpenAI(t, reasonsAndCalls(), refused, responds("Sunny."))
		f.extend(f.reply())
		same(t, "DroppedOpaque", f.reply().DroppedOpaque, true)
		if body := f.last().body; strings.Contains(body, "rs_") || strings.Contains(body, `"id"`) {
			t.Errorf("sent %s", body)
		}
		// With no reasoning to drop, the same request is not sent again.
		atOpenAI(t, refused).failure(apicall.StaleThoughts, 1)
	}
}
