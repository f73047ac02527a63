package registry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/registry"
)

const apiKey = "secret-key-0123456789"

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "AKIDLOCAL", "AWS_SECRET_ACCESS_KEY": apiKey, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent())
}

var speakers = map[string]func(*line) speaker{
	"openai":     func(l *line) speaker { return openAISpeaker{l} },
	"openrouter": func(l *line) speaker { return openRouterSpeaker{openAISpeaker{l}} },
	"ollama":     func(l *line) speaker { return ollamaSpeaker{l} },
	"anthropic":  func(l *line) speaker { return anthropicSpeaker{l} },
	"gemini":     func(l *line) speaker { return &geminiSpeaker{line: l} },
	"bedrock":    func(l *line) speaker { return bedrockSpeaker{l} },
}

// eachProvider runs a behaviour against every wire format but those that cannot express it.
func eachProvider(t *testing.T, test func(t *testing.T, name string), except ...string) {
	t.Parallel()
	for name := range speakers {
		if !slices.Contains(except, name) {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, name) })
		}
	}
}

// roundTrip is one request to a fixture, and the means to answer it.
type roundTrip struct {
	speaker
	line    *line
	request *http.Request
	body    []byte
	// number counts requests from 1.
	number int
}

func (x *roundTrip) answer(text string) {
	x.text(text)
	x.end(complete)
}

func (x *roundTrip) fail(status int, message string) {
	x.line.Header().Set("Content-Type", "application/json")
	body := x.errorBody(status, message)
	x.line.WriteHeader(status)
	_, _ = io.WriteString(x.line, encode(body))
}

func (x *roundTrip) awaitClientGone() { <-x.request.Context().Done() }

// fixture is a local API server, and the settings of a model that uses it.
type fixture struct {
	t       *testing.T
	cfg     config.LLM
	options registry.Options
	request provider.Request
	onText  func(string) error
	deltas  []string
	logs    bytes.Buffer

	mu         sync.Mutex
	roundTrips []*roundTrip
}

func serve(t *testing.T, name string, script func(x *roundTrip)) *fixture {
	f := &fixture{t: t, request: provider.Request{Messages: []content.Message{{Role: content.User, Text: "hi"}}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := &roundTrip{line: &line{ResponseWriter: w}, request: r}
		x.speaker = speakers[name](x.line)
		x.body, _ = io.ReadAll(r.Body)
		f.mu.Lock()
		f.roundTrips = append(f.roundTrips, x)
		x.number = len(f.roundTrips)
		f.mu.Unlock()
		script(x)
	}))
	t.Cleanup(server.Close)
	f.cfg = config.LLM{Provider: name, Model: "m", APIKey: apiKey, BaseURL: server.URL, Region: "eu-west-1"}
	f.options = registry.Options{Client: outbound.NewClient(), RetryDelay: time.Millisecond, Logger: slog.New(slog.NewTextHandler(&f.logs, nil))}
	t.Cleanup(f.options.Client.CloseIdleConnections)
	return f
}

func (f *fixture) stream(ctx context.Context) (*provider.Reply, error) {
	f.t.Helper()
	model, err := registry.New(f.t.Context(), &f.cfg, f.options)
	if err != nil {
		f.t.Fatal(err)
	}
	return model.Stream(ctx, &f.request, func(delta string) error {
		f.deltas = append(f.deltas, delta)
		if f.onText != nil {
			return f.onText(delta)
		}
		return nil
	})
}

func (f *fixture) reply() *provider.Reply {
	f.t.Helper()
	reply, err := f.stream(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return reply
}

// wantFailure makes a call that must fail in this way, after this many requests. It returns the cause.
func (f *fixture) wantFailure(kind *apicall.Kind, requests int) string {
	f.t.Helper()
	reply, err := f.stream(f.t.Context())
	failure, ok := errors.AsType[*content.Failure](err)
	if !ok || reply != nil {
		f.t.Fatalf("got %+v and %v, not a failure", reply, err)
	}
	if failure.Reason != kind.Reason() || len(f.seen()) != requests {
		f.t.Errorf("got %q after %d requests, want %q after %d", failure, len(f.seen()), kind.Reason(), requests)
	}
	if strings.Contains(failure.Error()+f.logs.String(), apiKey) {
		f.t.Errorf("the key is in %q or the log %q", failure, &f.logs)
	}
	return failure.Cause.Error()
}

func (f *fixture) seen() []*roundTrip {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.roundTrips)
}

// answerCalls extends the transcript as the tool loop does, by way of a stored step.
func (f *fixture) answerCalls(reply *provider.Reply, results ...content.Result) {
	f.t.Helper()
	var stored content.Message
	if err := json.Unmarshal([]byte(encode(reply.Message)), &stored); err != nil {
		f.t.Fatal(err)
	}
	for i, call := range stored.Calls {
		results[i].CallID, results[i].Name = call.ID, call.Name
	}
	f.request.Messages = append(f.request.Messages, stored, content.Message{Role: content.ToolResults, Results: results})
}

// wantSent compares the last request's body, or the value at a path in it, with JSON text.
func (f *fixture) wantSent(want string, path ...any) {
	f.t.Helper()
	seen := f.seen()
	got := decode(f.t, string(seen[len(seen)-1].body))
	for _, step := range path {
		if index, ok := step.(int); ok {
			got = got.([]any)[index]
		} else {
			got = got.(object)[step.(string)]
		}
	}
	if diff := cmp.Diff(decode(f.t, want), got); diff != "" {
		f.t.Errorf("request at %v (-want +got):\n%s", path, diff)
	}
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// describe writes calls as "id name arguments", marking those that must not run.
func describe(calls []content.Call) []string {
	var lines []string
	for _, call := range calls {
		text := call.ID + " " + call.Name + " " + string(call.Arguments)
		if call.Malformed {
			text += " malformed"
		}
		lines = append(lines, text)
	}
	return lines
}

func wantCalls(t *testing.T, reply *provider.Reply, want ...string) {
	t.Helper()
	if got := describe(reply.Message.Calls); !slices.Equal(got, want) {
		t.Errorf("got calls %q, want %q", got, want)
	}
}
