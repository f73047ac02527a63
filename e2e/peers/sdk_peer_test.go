package peers

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	legacysrv "github.com/a2aproject/a2a-go/a2asrv"
	"github.com/a2aproject/a2a-go/a2asrv/eventqueue"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"google.golang.org/grpc"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the SDK's servers log every call
	m.Run()
}

// journal is what has happened at a peer, such as "holding hold 1" or "canceled hold 1".
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

func (j *journal) await(t *testing.T, line string) {
	t.Helper()
	testkit.Eventually(t, "the peer notes "+line, func() bool { return slices.Contains(j.all(), line) })
}

// goPeer is an agent on the official Go SDK. The prompt picks what it does:
//
//	message  answers with a Message
//	ask      asks a question, and answers the follow-up
//	copy     returns the message's parts and metadata as an artifact
//	hold...  says "one ", and the rest of the count once released
//	other    counts "one two three" in three chunks
type goPeer struct {
	journal
	// url serves /rpc, /rest and /legacy, the last on the SDK's 0.3 release.
	url, grpcURL string
	grpc         *grpc.Server
	release      func()
	released     chan struct{}
	// received holds each *a2asrv.ExecutorContext by its prompt, and prompts the reverse by task.
	received, prompts sync.Map
}

func startGoPeer(t *testing.T) *goPeer {
	p := &goPeer{released: make(chan struct{}), grpc: grpc.NewServer()}
	p.release = sync.OnceFunc(func() { close(p.released) })
	// The SDK lists tasks only for a known user.
	store := taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{Authenticator: func(context.Context) (string, error) { return "gateway", nil }})
	handler := a2asrv.NewHandler(p, a2asrv.WithTaskStore(store))
	mux := http.NewServeMux()
	mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(handler)))
	mux.Handle("/legacy", legacysrv.NewJSONRPCHandler(legacysrv.NewHandler(legacyExecutor{p})))
	p.url = serve(t, mux.ServeHTTP)
	mux.Handle("/.well-known/agent-card.json", a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "peer", Capabilities: a2a.AgentCapabilities{Streaming: true},
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(p.url+"/rpc", a2a.TransportProtocolJSONRPC)},
		Skills:              []a2a.AgentSkill{{ID: "count", Name: "Count", Description: "Counts, at " + p.url, Tags: []string{"test"}}},
		Signatures:          []a2a.AgentCardSignature{{Protected: "e30", Signature: "peer-signature"}},
	}))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.grpcURL = "http://" + listener.Addr().String()
	a2agrpc.NewHandler(handler).RegisterWith(p.grpc)
	go func() { _ = p.grpc.Serve(listener) }() // it returns when stopped
	t.Cleanup(p.grpc.Stop)
	t.Cleanup(p.release)
	return p
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func (p *goPeer) endpoints() map[string]string {
	return map[string]string{"1.0": p.url + "/rpc", "rest": p.url + "/rest", "0.3": p.url + "/legacy", "grpc": p.grpcURL}
}

func (p *goPeer) request(t *testing.T, prompt string) *a2asrv.ExecutorContext {
	t.Helper()
	request, ok := p.received.Load(prompt)
	if !ok {
		t.Fatalf("the peer never got %q", prompt)
	}
	return request.(*a2asrv.ExecutorContext)
}

func (p *goPeer) Execute(ctx context.Context, request *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		open := true
		p.play(ctx, request, func(event a2a.Event) { open = open && yield(event, nil) })
	}
}

func (p *goPeer) play(ctx context.Context, request *a2asrv.ExecutorContext, publish func(a2a.Event)) {
	prompt := task.MessageText(request.Message)
	p.received.Store(prompt, request)
	p.prompts.Store(request.TaskID, prompt)
	p.note("got " + prompt)
	emit := func(appended bool, artifact a2a.Artifact) {
		publish(&a2a.TaskArtifactUpdateEvent{TaskID: request.TaskID, ContextID: request.ContextID, Append: appended, Artifact: &artifact})
	}
	text := func(appended bool, text string) {
		emit(appended, a2a.Artifact{ID: "out", Parts: a2a.ContentParts{a2a.NewTextPart(text)}})
	}
	if prompt == "message" {
		publish(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("a message")))
		return
	}
	if request.StoredTask == nil {
		publish(a2a.NewSubmittedTask(request, request.Message))
	}
	publish(a2a.NewStatusUpdateEvent(request, a2a.TaskStateWorking, nil))
	switch {
	case prompt == "ask":
		question := a2a.NewMessageForTask(a2a.MessageRoleAgent, request, a2a.NewTextPart("Which city?"))
		publish(a2a.NewStatusUpdateEvent(request, a2a.TaskStateInputRequired, question))
		return
	case prompt == "copy":
		emit(false, a2a.Artifact{ID: "copy", Parts: request.Message.Parts, Metadata: request.Message.Metadata})
	case request.StoredTask != nil && !strings.HasPrefix(prompt, "hold"):
		text(false, "Sunny in "+prompt)
	default:
		text(false, "one ")
		if strings.HasPrefix(prompt, "hold") {
			p.note("holding " + prompt)
			select {
			case <-p.released:
			case <-ctx.Done():
				return
			}
		}
		text(true, "two ")
		text(true, "three")
	}
	publish(a2a.NewStatusUpdateEvent(request, a2a.TaskStateCompleted, nil))
}

func (p *goPeer) Cancel(_ context.Context, request *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) { yield(p.canceled(request.TaskInfo()), nil) }
}

func (p *goPeer) canceled(info a2a.TaskInfo) a2a.Event {
	prompt, _ := p.prompts.Load(info.TaskID)
	p.note(fmt.Sprint("canceled ", prompt))
	return a2a.NewStatusUpdateEvent(info, a2a.TaskStateCanceled, nil)
}

type legacyExecutor struct{ *goPeer }

func (l legacyExecutor) Execute(ctx context.Context, legacy *legacysrv.RequestContext, queue eventqueue.Queue) error {
	message, err := a2av0.ToV1Message(legacy.Message)
	request := &a2asrv.ExecutorContext{Message: message, TaskID: a2a.TaskID(legacy.TaskID), ContextID: legacy.ContextID}
	if legacy.StoredTask != nil {
		request.StoredTask = &a2a.Task{}
	}
	l.play(ctx, request, func(event a2a.Event) {
		if err == nil {
			err = writeLegacy(ctx, queue, event)
		}
	})
	return err
}

func (l legacyExecutor) Cancel(ctx context.Context, legacy *legacysrv.RequestContext, queue eventqueue.Queue) error {
	return writeLegacy(ctx, queue, l.canceled(a2a.TaskInfo{TaskID: a2a.TaskID(legacy.TaskID), ContextID: legacy.ContextID}))
}

func writeLegacy(ctx context.Context, queue eventqueue.Queue, event a2a.Event) error {
	converted, err := a2av0.FromV1Event(event)
	if err != nil {
		return err
	}
	return queue.Write(ctx, converted)
}

// startNodePeer runs a peer on the official JavaScript SDK, and returns its URL.
func startNodePeer(t *testing.T, script string) (string, *journal) {
	cmd := exec.CommandContext(t.Context(), "node", script)
	cmd.Dir, cmd.Stderr = testkit.NodeDir(t), os.Stderr
	_, inErr := cmd.StdinPipe() // the peer exits when this closes, even if the test is killed
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	lines, events := bufio.NewScanner(stdout), &journal{}
	if !lines.Scan() {
		t.Fatalf("%s did not start", script)
	}
	url := lines.Text()
	go func() {
		for lines.Scan() {
			events.note(lines.Text())
		}
	}()
	return url, events
}
