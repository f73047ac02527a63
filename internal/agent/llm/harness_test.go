package llm

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/transcript"
)

var errCrashed = errors.New("the replica died")

// logTurn is a turn on a real task log, whose replica can die or leave at any write.
type logTurn struct {
	// Turn is nil, and stands for the methods about children, which are tested with the real runner.
	agent.Turn
	mu         sync.Mutex
	log        *task.Log
	request    task.Request
	earlier    []task.Exchange
	blobs      map[string]string
	settling   context.Context
	quotaSpent bool
	// writesLeft, if not negative, is how many more writes succeed.
	writesLeft int
	leaving    bool
}

func newTurn(prompt string) *logTurn {
	turn := &logTurn{log: task.NewLog("task"), blobs: map[string]string{}, settling: context.Background(), writesLeft: -1}
	turn.log.AddLease(1)
	turn.say(a2a.NewTextPart(prompt))
	return turn
}

// say starts the task's next turn.
func (t *logTurn) say(parts ...*a2a.Part) {
	message := a2a.NewMessage(a2a.MessageRoleUser, parts...)
	t.log.AddPrompt(&task.Prompt{Message: message, ContextID: "context"})
	t.request = task.Request{Message: message, Turn: t.log.FollowUps(), Ordinal: t.request.Ordinal}
}

// move passes the turn to another replica.
func (t *logTurn) move() { t.request.Recovered, t.writesLeft, t.leaving = true, -1, false }

func (t *logTurn) write(add func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writesLeft == 0 {
		return errCrashed
	}
	t.writesLeft--
	add()
	return nil
}

func (t *logTurn) Request() *task.Request                      { return &t.request }
func (t *logTurn) Task() *a2a.Task                             { return t.log.Task() }
func (t *logTurn) Steps() []task.Step                          { return t.log.Steps() }
func (t *logTurn) Questions() []a2a.TaskStatus                 { return t.log.Questions() }
func (t *logTurn) CountApproval(task.ApprovalEvent, time.Time) {}
func (t *logTurn) Charge() bool                                { return t.quotaSpent }
func (t *logTurn) Settling() context.Context                   { return t.settling }
func (t *logTurn) Leaving() <-chan struct{}                    { return nil }
func (t *logTurn) Progress(*a2a.Message, map[string]any) error { return nil }

func (t *logTurn) Earlier(_ context.Context, visit func(*task.Exchange) bool) error {
	for _, exchange := range slices.Backward(t.earlier) {
		if !visit(&exchange) {
			break
		}
	}
	return nil
}

func (t *logTurn) Blobs(context.Context, []string) (map[string]string, error) { return t.blobs, nil }

func (t *logTurn) Text(id a2a.ArtifactID, name, delta string) error {
	return t.write(func() { t.log.AddText(id, name, delta) })
}

func (t *logTurn) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	return t.write(func() { t.log.AddArtifact(update) })
}

func (t *logTurn) Record(step task.Step, blobs ...content.Blob) error {
	return t.write(func() {
		if err := t.log.AddStep(step); err != nil {
			panic(err)
		}
		for _, blob := range blobs {
			t.blobs[blob.Name] = blob.Text
		}
	})
}

func (t *logTurn) Begin(step task.Step) error {
	if t.leaving {
		return agent.ErrHandover
	}
	return t.Record(step)
}

func (t *logTurn) artifact(id a2a.ArtifactID) *a2a.Artifact {
	for _, artifact := range t.Task().Artifacts {
		if artifact.ID == id {
			return artifact
		}
	}
	return nil
}

func (t *logTurn) text(id a2a.ArtifactID) string {
	return task.MessageText(&a2a.Message{Parts: t.artifact(id).Parts})
}

// world is a scripted model and one source of tools, which note what they are asked.
type world struct {
	cfg     *config.Agent
	replies []content.Message
	tools   []*tools.Tool
	down    error
	usage   content.Usage
	// bytesPerToken, if it is set, has the model count its input.
	bytesPerToken float64
	// during runs in the middle of each model call.
	during func(ctx context.Context)

	mu       sync.Mutex
	requests []provider.Request
	ran      []string
}

func newWorld(replies ...content.Message) *world {
	w := &world{replies: replies, usage: content.Usage{Input: 10, Output: 1}, cfg: &config.Agent{
		ID: "test", SystemPrompt: "Be brief.", TurnDepth: 5, SanitizeSchemas: true, ApprovalTimeout: time.Hour,
		Scratchpad: config.Scratchpad{Enabled: true, SafetyMargin: 0.2, MaxExtractionTokens: 10_000, DepthBonus: 6},
		LLM:        &config.LLM{Provider: "openai", ContextWindow: 100_000}, MCPServers: []config.MCPServer{{Name: "notes"}},
	}}
	w.add("read", nil).Repeatable = true
	w.add("write", nil)
	w.add("notes.delete", nil)
	return w
}

func (w *world) add(name string, work func(context.Context) tools.Result) *tools.Tool {
	tool := &tools.Tool{Name: name, Call: func(ctx context.Context, invocation tools.Invocation) tools.Result {
		w.mu.Lock()
		w.ran = append(w.ran, invocation.ID)
		w.mu.Unlock()
		if work != nil {
			return work(ctx)
		}
		return tools.Result{Text: name + " " + string(invocation.Arguments)}
	}}
	w.tools = append(w.tools, tool)
	return tool
}

func (w *world) Name() string               { return "notes" }
func (w *world) ForwardedHeaders() []string { return nil }

func (w *world) Tools(context.Context, *task.Request) ([]*tools.Tool, error) {
	if w.down != nil {
		return nil, w.down
	}
	return w.tools, nil
}

// Stream gives the reply that is next after the rounds, repairs and stops in the request.
func (w *world) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	w.requests = append(w.requests, *request)
	rounds := 0
	for _, message := range request.Messages {
		if message.Role == content.ToolResults || strings.HasPrefix(message.Text, repairRequest) {
			rounds++
		}
	}
	if strings.Contains(request.System, "reached its limit") {
		rounds++
	}
	reply := w.replies[min(rounds, len(w.replies)-1)]
	for word := range strings.SplitAfterSeq(reply.Text, " ") {
		if err := onText(word); err != nil {
			return nil, err
		}
	}
	if w.during != nil {
		w.during(ctx)
	}
	return &provider.Reply{Message: reply, Usage: content.Usage{Input: w.count(request), Output: w.usage.Output}}, ctx.Err()
}

func (w *world) count(request *provider.Request) int64 {
	if w.bytesPerToken == 0 {
		return w.usage.Input
	}
	size := len(request.System)
	for _, tool := range request.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for i := range request.Messages {
		size += transcript.SizeOf(&request.Messages[i])
	}
	return int64(math.Ceil(float64(size) / w.bytesPerToken))
}

func (w *world) agent() agent.Agent {
	return New(w.cfg, []provider.Model{w}, []tools.Source{w}, slog.New(slog.DiscardHandler))
}

func (w *world) run(t *testing.T, turn *logTurn) task.Outcome {
	t.Helper()
	outcome, err := w.agent().Run(t.Context(), turn)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// results are the texts that the model was last given for its calls.
func (w *world) results() []string {
	messages := w.requests[len(w.requests)-1].Messages
	var texts []string
	for _, result := range messages[len(messages)-1].Results {
		texts = append(texts, result.Text)
	}
	return texts
}

// says is a reply whose calls are written "id tool".
func says(text string, calls ...string) content.Message {
	message := content.Message{Role: content.Assistant, Text: text}
	for _, c := range calls {
		id, name, _ := strings.Cut(c, " ")
		message.Calls = append(message.Calls, content.Call{ID: id, Name: name, Arguments: json.RawMessage(`{"n":9007199254740993}`)})
	}
	return message
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }

func failureIn(t *testing.T, err error, phrase string) content.Failure {
	t.Helper()
	failure, ok := errors.AsType[*content.Failure](err)
	if !ok || !strings.Contains(failure.Reason, phrase) {
		t.Fatalf("got %v, want a Failure with %q", err, phrase)
	}
	return *failure
}
