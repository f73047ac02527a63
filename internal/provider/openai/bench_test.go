package openai_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/openai"
	"github.com/aura-gateway/aura/internal/testkit"
)

// replay reads each request and gives the same stream, so that only the client's work is measured.
type replay string

func (r replay) RoundTrip(request *http.Request) (*http.Response, error) {
	_, err := io.Copy(io.Discard, request.Body)
	return &http.Response{StatusCode: http.StatusOK, ProtoMajor: 1, Body: io.NopCloser(strings.NewReader(string(r)))}, err
}

func replayed(t testing.TB, api string, stream answer) provider.Model {
	cfg, client := &config.LLM{Model: "m", API: api, BaseURL: "http://127.0.0.1/v1"}, &http.Client{Transport: replay(stream.body)}
	return apicall.NewModel(testkit.Must(openai.New(cfg, apicall.Client{HTTP: client}))(t), cfg, apicall.Options{Client: client})
}

func discard(string) error { return nil }

// investigation returns a turn of this many calls, each of which gets 12 KB of JSON.
func investigation(t testing.TB, rounds int, memo bool) func() {
	model := replayed(t, "chat", callsLookup("a"))
	var tools []provider.Tool
	for i := range 40 {
		tools = append(tools, provider.Tool{Name: fmt.Sprint("tool_", i), Description: "Looks up.", Schema: lookup.Schema})
	}
	var logs strings.Builder
	for i := 0; logs.Len() < 12<<10; i++ {
		fmt.Fprintf(&logs, `{"time":"10:00:%d","level":"warn","pod":"api-%d","message":"upstream timed out after %d ms"},`, i, i*i, i*i*i)
	}
	return func() {
		request := &provider.Request{Tools: tools, Messages: []content.Message{{Role: content.User, Text: "Why?"}}}
		if memo {
			request.Memo = &provider.Memo{}
		}
		for range rounds {
			reply := testkit.Must(model.Stream(t.Context(), request, discard))(t)
			request.Messages = append(request.Messages, reply.Message,
				content.Message{Role: content.ToolResults, Results: []content.Result{{CallID: "a", Text: logs.String()}}})
		}
	}
}

func TestATurnWithAMemoAllocatesInProportionToItsRounds(t *testing.T) {
	short, long := testing.AllocsPerRun(2, investigation(t, 10, true)), testing.AllocsPerRun(2, investigation(t, 100, true))
	if long > 12*short {
		t.Errorf("%v allocations for 10 rounds, and %v for 100", short, long)
	}
}

func TestWordsOfAResponseCostNoAllocation(t *testing.T) {
	allocations := func(words int) float64 {
		model := replayed(t, "responses", answer{body: strings.Repeat(events(textDelta("word ")).body, words) + events(completed).body})
		return testing.AllocsPerRun(5, func() { testkit.Must(model.Stream(t.Context(), &provider.Request{}, discard))(t) })
	}
	if short, long := allocations(1), allocations(2000); long-short > 100 {
		t.Errorf("%v allocations for one word, and %v for 2000", short, long)
	}
}

func BenchmarkInvestigation(b *testing.B) {
	for _, memo := range []bool{false, true} {
		b.Run(fmt.Sprint("memo=", memo), func(b *testing.B) {
			turn := investigation(b, 30, memo)
			b.ReportAllocs()
			for b.Loop() {
				turn()
			}
		})
	}
}
