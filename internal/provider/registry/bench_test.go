package registry_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/registry"
)

// replay answers every request with the same stream, so that only the client's work is measured.
type replay string

func (r replay) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ProtoMajor: 1, Body: io.NopCloser(strings.NewReader(string(r)))}, nil
}

// replayedCall returns a function that makes one call whose answer has this many words.
func replayedCall(t testing.TB, name string, words int) func() {
	const start = `data: {"id":"chatcmpl-9","object":"chat.completion.chunk","created":1700000000,"model":"m","choices":[{"index":0,"delta":`
	stream := strings.Repeat(start+`{"content":"word "},"finish_reason":null}]}`+"\n\n", words) +
		start + `{},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":9}}` + "\n\ndata: [DONE]\n\n"
	model, err := registry.New(t.Context(), &config.LLM{Provider: name, Model: "m", APIKey: "key", BaseURL: "http://127.0.0.1/v1"}, registry.Options{
		Client: &http.Client{Transport: replay(stream)}, FirstChunkTimeout: time.Minute, InactivityTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	answer := strings.Repeat("word ", words)
	request := &provider.Request{System: "Be brief.", Messages: []content.Message{{Role: content.User, Text: answer}}}
	ctx := t.Context()
	return func() {
		reply, err := model.Stream(ctx, request, func(string) error { return nil })
		if err != nil || reply.Message.Text != answer {
			t.Fatalf("got %+v, %v", reply, err)
		}
	}
}

func TestWordsCostNoAllocation(t *testing.T) {
	const words = 2000
	for _, name := range []string{"demo", "openai"} {
		short, long := testing.AllocsPerRun(5, replayedCall(t, name, 1)), testing.AllocsPerRun(5, replayedCall(t, name, words))
		if long-short > words/20 {
			t.Errorf("%s: %v allocations for one word, and %v for %d", name, short, long, words)
		}
	}
}

func BenchmarkStream(b *testing.B) {
	for _, row := range []struct {
		name, provider string
		words          int
	}{{"demo/200", "demo", 200}, {"openai/1", "openai", 1}, {"openai/200", "openai", 200}} {
		b.Run(row.name, func(b *testing.B) {
			call := replayedCall(b, row.provider, row.words)
			b.ReportAllocs()
			for b.Loop() {
				call()
			}
		})
	}
}
