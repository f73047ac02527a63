package aura_test

import (
	"context"
	"iter"
	"log/slog"
	"net"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
	"github.com/aura-gateway/aura/pkg/aura"
)

// execution is one call of Execute.
type execution struct {
	*a2asrv.ExecutorContext
	ctx   context.Context
	yield func(a2a.Event, error) bool
}

// begin yields the task, which the SDK's server wants first.
func (e execution) begin() {
	if e.StoredTask == nil {
		e.yield(a2a.NewSubmittedTask(e, e.Message), nil)
	}
	e.yield(a2a.NewStatusUpdateEvent(e, a2a.TaskStateWorking, nil), nil)
}

func (e execution) end(state a2a.TaskState, text string) {
	e.yield(a2a.NewStatusUpdateEvent(e, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, e, a2a.NewTextPart(text))), nil)
}

func (e execution) prompt() string { return e.Message.Parts[0].Text() }

type cleanup struct {
	afterCancel bool
	result      a2a.SendMessageResult
	err         error
}

// executor knows only the SDK. It reports the calls of Cancel and Cleanup.
type executor struct {
	work     func(execution)
	cancels  chan *a2asrv.ExecutorContext
	cleanups chan cleanup
}

func newExecutor(work func(execution)) *executor {
	return &executor{work: work, cancels: make(chan *a2asrv.ExecutorContext, 16), cleanups: make(chan cleanup, 64)}
}

func (x *executor) Execute(ctx context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) { x.work(execution{call, ctx, yield}) }
}

func (x *executor) Cancel(_ context.Context, call *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		x.cancels <- call
		yield(a2a.NewStatusUpdateEvent(call, a2a.TaskStateCanceled, nil), nil)
	}
}

func (x *executor) Cleanup(_ context.Context, call *a2asrv.ExecutorContext, result a2a.SendMessageResult, err error) {
	x.cleanups <- cleanup{call.Message == nil, result, err}
}

// serve mounts the executor as the agent "coded", until stop is called or the test ends.
func serve(t *testing.T, x a2asrv.AgentExecutor, args ...string) (client a2atest.Client, stop func()) {
	t.Helper()
	return listen(t, testkit.Must(aura.New(aura.Options{
		Args: append([]string{"--enable-grpc"}, args...), Agents: []aura.Agent{{ID: "coded", Executor: x}}, Logger: slog.New(slog.DiscardHandler),
	}))(t))
}

func listen(t *testing.T, server *aura.Server) (client a2atest.Client, stop func()) {
	t.Helper()
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := testkit.Receive(t, served); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return a2atest.Client{URL: "http://" + listener.Addr().String(), Binding: a2atest.RPC}, stop
}

func redisArgs(t *testing.T) []string {
	return []string{"--session-store", "redis", "--session-store-url", redistest.Start(t).URL}
}

type scenario func(*testing.T, a2atest.Client, *executor)

// onGateways runs a scenario on each binding, and on Redis.
func onGateways(t *testing.T, work func(execution), test scenario) {
	t.Parallel()
	run := func(t *testing.T, binding a2atest.Binding, args ...string) {
		x := newExecutor(work)
		client, _ := serve(t, x, args...)
		test(t, client.On(binding), x)
	}
	a2atest.Client{}.Each(t, a2atest.All, func(t *testing.T, c a2atest.Client) { run(t, c.Binding) })
	t.Run("redis", func(t *testing.T) { run(t, a2atest.RPC, redisArgs(t)...) })
}

// asOnTheSDK also runs it on the SDK's own server, which shows that what it expects is the SDK's behaviour.
func asOnTheSDK(t *testing.T, work func(execution), test scenario) {
	onGateways(t, work, test)
	t.Run("the SDK's server", func(t *testing.T) {
		x := newExecutor(work)
		server := httptest.NewServer(a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(x, a2asrv.WithLogger(slog.New(slog.DiscardHandler)))))
		t.Cleanup(server.Close)
		test(t, a2atest.Client{URL: server.URL, Binding: a2atest.RPC}.With("A2A-Version", "1.0"), x)
	})
}

func reply(to *a2a.Task, text string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleUser, to, a2a.NewTextPart(text))
}
