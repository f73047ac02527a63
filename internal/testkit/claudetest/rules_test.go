package claudetest

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	fiveMinutes = object{"type": "ephemeral"}
	oneHour     = object{"type": "ephemeral", "ttl": "1h"}
)

// text is a block of an even number of tokens, filled with one letter.
func text(letter string, tokens int) object {
	return object{"type": "text", "text": strings.Repeat(letter, tokens*5/2)}
}

// with copies an object and sets one key.
func with(o object, key string, value any) object {
	copied := maps.Clone(o)
	copied[key] = value
	return copied
}

func marked(block object) object     { return with(block, "cache_control", fiveMinutes) }
func markedLong(block object) object { return with(block, "cache_control", oneHour) }

func asking(content ...object) object {
	return object{"model": Model, "messages": []object{{"role": "user", "content": content}}}
}

func promptOf(t *testing.T, body object) prompt {
	t.Helper()
	var r request
	if err := json.Unmarshal(encode(body), &r); err != nil {
		t.Fatal(err)
	}
	return testkit.Must(r.prompt())(t)
}

func TestWhatARequestCostsAfterAnother(t *testing.T) {
	a, b, c := text("a", 2000), text("b", 100), text("c", 100)
	grownBy := func(blocks int) object {
		return asking(slices.Concat([]object{a}, slices.Repeat([]object{b}, blocks-1), []object{marked(b)})...)
	}
	full := with(asking(marked(b)), "system", []object{marked(a)})
	// This tool is 10 tokens of JSON.
	tools := func(letter string) []object { return []object{{"name": strings.Repeat(letter, 14)}} }
	for _, test := range []struct {
		name          string
		first, second object
		pause         time.Duration
		want          Input
	}{
		{"no breakpoint reads nothing", asking(marked(a)), asking(a, b), 0, Input{Plain: 2100}},
		{"no breakpoint writes nothing", asking(a), asking(marked(a)), 0, Input{ShortWrite: 2000}},
		{"what follows the last breakpoint is plain", asking(marked(a)), asking(marked(a), b), 0, Input{Read: 2000, Plain: 100}},
		{"only a breakpoint leaves an entry", asking(a, marked(b)), asking(a, marked(c)), 0, Input{ShortWrite: 2100}},
		{"19 blocks back is in sight", asking(marked(a)), grownBy(19), 0, Input{Read: 2000, ShortWrite: 1900}},
		{"20 blocks back is not", asking(marked(a)), grownBy(20), 0, Input{ShortWrite: 4000}},
		{"under the minimum", asking(marked(text("a", 1022))), asking(marked(text("a", 1022))), 0, Input{Plain: 1022}},
		{"at the minimum", asking(marked(text("a", 1024))), asking(marked(text("a", 1024))), 0, Input{Read: 1024}},
		{"a top-level breakpoint", asking(marked(a)), with(asking(a, b), "cache_control", fiveMinutes), 0, Input{Read: 2000, ShortWrite: 100}},
		{"new messages keep the system prompt", full, with(asking(marked(c)), "system", a["text"]), 0, Input{Read: 2000, ShortWrite: 100}},
		{"a new system prompt loses the messages", full, with(full, "system", text("z", 2000)["text"]), 0, Input{ShortWrite: 2100}},
		{"new tools lose all", with(full, "tools", tools("x")), with(full, "tools", tools("y")), 0, Input{ShortWrite: 2110}},
		{"a new tool_choice loses the messages", full, with(full, "tool_choice", object{"type": "none"}), 0, Input{Read: 2000, ShortWrite: 100}},
		{"a new model loses all", full, with(full, "model", "another"), 0, Input{ShortWrite: 2100}},
		{"five minutes pass", full, full, shortTTL, Input{ShortWrite: 2100}},
		{"an hour's entry outlasts them", asking(markedLong(a)), asking(a, markedLong(b), marked(c)), shortTTL, Input{Read: 2000, LongWrite: 100, ShortWrite: 100}},
	} {
		entries, start := cache{}, time.Now()
		entries.use(promptOf(t, test.first), start)
		if got := entries.use(promptOf(t, test.second), start.Add(test.pause)); got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.name, got, test.want)
		}
	}
}

func TestAReadRenewsAnEntry(t *testing.T) {
	a, entries, start := text("a", 2000), cache{}, time.Now()
	entries.use(promptOf(t, asking(marked(a))), start)
	entries.use(promptOf(t, asking(a, marked(text("b", 100)))), start.Add(4*time.Minute))
	if got, want := entries.use(promptOf(t, asking(marked(a))), start.Add(8*time.Minute)), (Input{Read: 2000}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPrices(t *testing.T) {
	if got, want := (Input{Plain: 1, Read: 100, ShortWrite: 400, LongWrite: 1000}).Billed(), 1.0+10+500+2000; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func post(s *Server, body object) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	s.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/v1/messages", bytes.NewReader(encode(body))))
	return reply
}

func TestRefusalsCostNothing(t *testing.T) {
	b := text("b", 100)
	four := slices.Repeat([]object{marked(b)}, 4)
	for _, test := range []struct {
		body object
		want string
	}{
		{asking(text("a", 2002)), "prompt is too long: 2002 tokens"},
		{asking(append(four, marked(b))...), "at most 4 blocks"},
		{with(asking(append(four, b)...), "cache_control", fiveMinutes), "at most 4 blocks"},
		{with(asking(marked(b)), "cache_control", oneHour), "differ in ttl"},
		{asking(marked(b), markedLong(b)), "cannot follow"},
		{asking(marked(text("", 0))), "this text block"},
		{asking(marked(object{"type": "thinking", "thinking": "hm"}), b), "this thinking block"},
		{asking(with(b, "cache_control", object{"type": "lasting"})), "not valid"},
		{asking(), "no content"},
	} {
		s := New(2000)
		reply := post(s, test.body)
		if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), test.want) || s.Bill() != (Bill{Refused: 1}) {
			t.Errorf("got %d %.200s and %+v, want 400 with %q and no charge", reply.Code, reply.Body, s.Bill(), test.want)
		}
	}
}

func TestRepliesReportWhatTheBillAddsUp(t *testing.T) {
	s, b := New(2000), marked(text("b", 100))
	body := asking(marked(text("a", 1600)), b, b, b, text("c", 100))
	post(s, body)
	const usage = `"cache_creation_input_tokens":0,"cache_read_input_tokens":1900,"input_tokens":100`
	if reply := post(s, body).Body.String(); !strings.Contains(reply, usage) {
		t.Errorf("%s is not in %.400s", usage, reply)
	}
	if got, want := s.Bill(), (Bill{Input: Input{Plain: 200, Read: 1900, ShortWrite: 1900}, Calls: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
