package openai_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/openai"
)

type object = map[string]any

var lookup = provider.Tool{Name: "lookup", Description: "Looks up.", Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`)}

// answer is a server's answer to one request: an error if it has a status, and otherwise a stream.
type answer struct {
	status int
	body   string
}

func events(data ...string) answer {
	return answer{body: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

func refusal(status int, message string) answer {
	return answer{status, encode(object{"error": object{"message": message}})}
}

// sent is a request as a server got it.
type sent struct {
	*http.Request
	body string
}

// fixture is a model whose requests, to whatever address, are answered in this process.
type fixture struct {
	t       *testing.T
	cfg     config.LLM
	options apicall.Options
	request provider.Request
	script  func(body string) answer
	model   provider.Model
	seen    []sent
	deltas  []string
	logs    bytes.Buffer
}

func newFixture(t *testing.T, cfg config.LLM, script func(body string) answer) *fixture {
	f := &fixture{t: t, cfg: cfg, script: script, request: provider.Request{Messages: []content.Message{{Role: content.User, Text: "hi"}}}}
	f.cfg.APIKey = "secret-key-0123456789"
	f.options = apicall.Options{Client: &http.Client{Transport: f}, RetryDelay: time.Microsecond, Logger: slog.New(slog.NewTextHandler(&f.logs, nil))}
	return f
}

// inTurn gives each answer once, and then the last again and again.
func inTurn(answers ...answer) func(string) answer {
	return func(string) answer {
		next := answers[0]
		if len(answers) > 1 {
			answers = answers[1:]
		}
		return next
	}
}

func atOpenAI(t *testing.T, answers ...answer) *fixture {
	return newFixture(t, config.LLM{Provider: "openai", Model: "gpt-6-sol"}, inTurn(answers...))
}

func compatible(t *testing.T, script func(body string) answer) *fixture {
	return newFixture(t, config.LLM{Provider: "openai", Model: "m", BaseURL: "http://127.0.0.1/v1"}, script)
}

func (f *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil || int64(len(body)) != request.ContentLength || !json.Valid(body) {
		f.t.Errorf("got %v and a length of %d for the body %s", err, request.ContentLength, body)
	}
	f.seen = append(f.seen, sent{request, string(body)})
	next, recorder := f.script(string(body)), httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "text/event-stream")
	if next.status != 0 {
		recorder.Header().Set("Content-Type", "application/json")
		recorder.WriteHeader(next.status)
	}
	_, _ = recorder.WriteString(next.body)
	return recorder.Result(), nil
}

func (f *fixture) load() error {
	newAPI := openai.New
	if f.cfg.Provider == "openrouter" {
		newAPI = openai.NewOpenRouter
	}
	api, err := newAPI(&f.cfg, apicall.Client{HTTP: f.options.Client})
	if err == nil {
		f.model = apicall.NewModel(api, &f.cfg, f.options)
	}
	return err
}

// stream calls the model, which is made on first use and then kept.
func (f *fixture) stream() (*provider.Reply, error) {
	f.t.Helper()
	if f.model == nil {
		if err := f.load(); err != nil {
			f.t.Fatal(err)
		}
	}
	f.deltas = nil
	return f.model.Stream(f.t.Context(), &f.request, func(delta string) error {
		f.deltas = append(f.deltas, delta)
		return nil
	})
}

func (f *fixture) reply() *provider.Reply {
	f.t.Helper()
	reply, err := f.stream()
	if err != nil {
		f.t.Fatal(err)
	}
	same(f.t, "the text that was passed on", strings.Join(f.deltas, ""), reply.Message.Text)
	return reply
}

func (f *fixture) failure(kind *apicall.Kind, requests int) content.Failure {
	f.t.Helper()
	reply, err := f.stream()
	failure, _ := errors.AsType[*content.Failure](err)
	if failure == nil || failure.Reason != kind.Reason() || len(f.seen) != requests {
		f.t.Fatalf("got %+v and %v after %d requests, want %q after %d", reply, err, len(f.seen), kind.Reason(), requests)
	}
	return *failure
}

// extend adds a reply to the transcript by way of its stored form, and a result for each call.
func (f *fixture) extend(reply *provider.Reply) {
	f.t.Helper()
	var stored content.Message
	if err := json.Unmarshal([]byte(encode(reply.Message)), &stored); err != nil {
		f.t.Fatal(err)
	}
	next := content.Message{Role: content.User, Text: "more"}
	if len(stored.Calls) > 0 {
		next = content.Message{Role: content.ToolResults}
	}
	for _, call := range stored.Calls {
		next.Results = append(next.Results, content.Result{CallID: call.ID, Name: call.Name, Text: "sunny"})
	}
	f.request.Messages = append(slices.Clip(f.request.Messages), stored, next)
}

func (f *fixture) last() sent { return f.seen[len(f.seen)-1] }

// wantSent compares the last request's body, or the value at a path in it, with JSON text.
func (f *fixture) wantSent(want string, path ...any) {
	f.t.Helper()
	got := decode(f.t, f.last().body)
	for _, step := range path {
		if index, ok := step.(int); ok {
			got = got.([]any)[index]
		} else {
			got = got.(object)[step.(string)]
		}
	}
	same(f.t, "the request at "+encode(path), got, decode(f.t, want))
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// describe writes calls as "name arguments", marking those that must not run.
func describe(calls []content.Call) (lines []string) {
	for _, call := range calls {
		line := call.Name + " " + string(call.Arguments)
		if call.Malformed {
			line += " malformed"
		}
		lines = append(lines, line)
	}
	return lines
}

func chunk(delta object) string { return encode(object{"choices": []object{{"delta": delta}}}) }

func finish(reason string) string {
	return encode(object{"choices": []object{{"delta": object{}, "finish_reason": reason}}})
}

// says is a whole reply of Chat Completions, with a chunk for each piece of text.
func says(pieces ...string) answer {
	var data []string
	for _, piece := range pieces {
		data = append(data, chunk(object{"content": piece}))
	}
	return events(append(data, finish("stop"), "[DONE]")...)
}
