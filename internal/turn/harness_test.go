package turn_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/turn"
)

const (
	timeout = 10 * time.Minute
	settle  = 35 * time.Second
)

// script is an agent.
type script func(ctx context.Context, t agent.Turn) (task.Outcome, error)

func (script) Info() *agent.Info {
	return &agent.Info{ID: "helper", Ordered: true, ForwardedHeaders: []string{"Authorization"}}
}

func (s script) Run(ctx context.Context, t agent.Turn) (task.Outcome, error) { return s(ctx, t) }

func say(t agent.Turn, text string) error { return t.Text(task.ResponseID, "", text) }

// link is one replica's way to the shared store, which can be cut.
type link struct {
	store.Store
	cut atomic.Bool
	// loseReply makes the next admission happen and then report a failure.
	loseReply atomic.Bool
	// full refuses the writes that keep a lease.
	full atomic.Bool
	// loseKeeps makes the writes that keep a lease happen and then report a failure.
	loseKeeps atomic.Bool
	writes    atomic.Int64
	others    []string
}

func over[T any](l *link, do func() (T, error)) (result T, err error) {
	if l.cut.Load() {
		return result, store.ErrUnavailable
	}
	return do()
}

func (l *link) Admit(ctx context.Context, a *store.Admission) (store.Admitted, error) {
	admitted, err := over(l, func() (store.Admitted, error) { return l.Store.Admit(ctx, a) })
	if l.loseReply.Swap(false) {
		return store.Admitted{}, store.ErrUnavailable
	}
	return admitted, err
}

func (l *link) Write(ctx context.Context, w *store.Write) (bool, error) {
	l.writes.Add(1)
	if l.full.Load() && w.Then == store.Keep {
		return false, store.ErrFull
	}
	watched, err := over(l, func() (bool, error) { return l.Store.Write(ctx, w) })
	if l.loseKeeps.Load() && w.Then == store.Keep {
		return false, store.ErrUnavailable
	}
	return watched, err
}

func (l *link) Renew(ctx context.Context, leases []store.Lease) ([]store.Standing, error) {
	return over(l, func() ([]store.Standing, error) { return l.Store.Renew(ctx, leases) })
}

func (l *link) Due(ctx context.Context, limit int) ([]store.Orphan, error) {
	return over(l, func() ([]store.Orphan, error) { return l.Store.Due(ctx, limit) })
}

func (l *link) Announce(context.Context, []string) ([]string, error) {
	return over(l, func() ([]string, error) { return l.others, nil })
}

type replica struct {
	*turn.Runner
	*link
	t         *testing.T
	agent     agent.Agent
	admission *admission.Controller
}

// run gives a test two replicas on one store, in a bubble of fake time.
func run(t *testing.T, work script, test func(t *testing.T, a, b *replica)) {
	synctest.Test(t, func(t *testing.T) {
		shared := memory.New(memory.Options{})
		t.Cleanup(func() { time.Sleep(time.Hour) }) // lets agents that ignore their context finish
		start := func() *replica {
			r := &replica{link: &link{Store: shared, others: []string{"helper"}}, t: t, agent: work}
			var directory atomic.Pointer[tenancy.Directory]
			directory.Store(testkit.Must(tenancy.New(tenancy.Options{Tenants: &config.Tenants{List: []config.Tenant{{Name: alice.Tenant}}}}))(t))
			r.admission = admission.New(admission.Options{MaxTurns: 100, MemoryBytes: 1 << 20, Directory: &directory})
			catalog := &agent.Catalog{}
			catalog.Replace([]agent.Agent{work})
			r.Runner = turn.NewRunner(turn.Options{
				Store: r.link, Admission: r.admission, Agents: catalog, Logger: slog.New(slog.DiscardHandler),
				Grant:  func(task.Caller, string, int, *a2a.Message) (agent.Agent, error) { return work, nil },
				Limits: turn.Limits{Timeout: timeout, Settle: settle, MaxQueued: 100, MaxOutputBytes: 1 << 20, MaxBlobBytes: 1 << 20, MaxTreeTasks: 1000},
			})
			r.Start()
			t.Cleanup(func() {
				r.cut.Store(false)
				r.Close(context.Background())
			})
			return r
		}
		test(t, start(), start())
	})
}

var alice = task.Caller{Tenant: "acme", User: "alice"}

// try sends a message whose id is its text, in the one conversation.
func (r *replica) try(text string, header http.Header) (*follow.Follower, error) {
	message := &a2a.Message{ID: text, Role: a2a.MessageRoleUser, Parts: a2a.ContentParts{a2a.NewTextPart(text)}}
	spec := &turn.Spec{Caller: alice, Agent: r.agent, Header: header, Prompt: &task.Prompt{Message: message, ContextID: "chat"}}
	follower, _, err := r.Runner.Admit(r.t.Context(), spec, r.admission.Resume(spec.Message()))
	return follower, err
}

func (r *replica) send(text string) *follow.Follower {
	r.t.Helper()
	follower, err := r.try(text, nil)
	is(r.t, err, nil)
	synctest.Wait()
	return follower
}

func (r *replica) follow(key task.Key) *follow.Follower {
	r.t.Helper()
	follower, err := r.Hub.Follow(r.t.Context(), key)
	is(r.t, err, nil)
	return follower
}

// outcome waits for the turn, and returns its state, any reason for a failure, and its text.
func outcome(t *testing.T, follower *follow.Follower) [3]string {
	t.Helper()
	defer follower.Close()
	settled, err := follower.Wait(t.Context())
	is(t, err, nil)
	reason, _ := settled.Metadata["reason"].(string)
	return [3]string{string(settled.Status.State), reason, responseOf(settled)}
}

func responseOf(t *a2a.Task) string {
	if len(t.Artifacts) == 0 {
		return ""
	}
	return task.ArtifactText(t.Artifacts[0])
}

func completed(text string) [3]string { return [3]string{"TASK_STATE_COMPLETED", "", text} }

func failed(reason turn.Ending, text string) [3]string {
	return [3]string{"TASK_STATE_FAILED", string(reason), text}
}

// reader assembles the response as a client would.
type reader struct {
	text   string
	cursor task.Cursor
}

// read takes one batch, and reports whether there is more to come.
func (r *reader) read(t *testing.T, stream *follow.Stream) bool {
	events, last, err := stream.Next(t.Context(), time.Hour)
	if err != nil {
		t.Error(err)
	}
	for _, event := range events {
		switch event := event.Event.(type) {
		case *a2a.Task:
			r.text = responseOf(event)
		case *a2a.TaskArtifactUpdateEvent:
			if !event.Append {
				r.text = ""
			}
			r.text += task.ArtifactText(event.Artifact)
		}
		r.cursor = event.Cursor
	}
	return !last && err == nil
}

func assemble(t *testing.T, stream *follow.Stream) string {
	defer stream.Close()
	var r reader
	for more := true; more; {
		more = r.read(t, stream)
	}
	return r.text
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}
