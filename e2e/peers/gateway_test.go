package peers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

// remotes maps agent ids to the keys of their [agent.remote] tables.
type remotes map[string]string

func (r remotes) options(args ...string) testkit.Options {
	files := map[string]string{}
	for id, keys := range r {
		files["agents/"+id+".toml"] = fmt.Sprintf("[agent]\nname = %q\n[agent.remote]\n%s\n", id, keys)
	}
	return gatewayOptions(files, args...)
}

func (r remotes) start(t *testing.T, args ...string) *testkit.Server {
	return testkit.Start(t, r.options(args...))
}

func gatewayOptions(files map[string]string, args ...string) testkit.Options {
	return testkit.Options{Files: files, Args: append([]string{"--enable-a2a", "--config", "agents"}, args...)}
}

func at(url, protocol string, streaming bool) string {
	return fmt.Sprintf("url = %q\nprotocol = %q\nstreaming = %t", url, protocol, streaming)
}

func call(gateway *testkit.Server, agentID string) a2atest.Client {
	return a2atest.Client{URL: gateway.URL, Binding: a2atest.RPC}.With("X-Aura-Model", agentID)
}

var say = a2atest.Text

func reply(to *a2a.Task, text string) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleUser, to, a2a.NewTextPart(text))
}

// awaitText polls a task until it holds this text.
func awaitText(t *testing.T, c a2atest.Client, id a2a.TaskID, text string) a2a.TaskID {
	t.Helper()
	testkit.Eventually(t, "the task holds "+text, func() bool { return task.Answer(c.Get(t, id)) == text })
	return id
}

// wantStreamed reads a stream to its end, by which it must have put this text in the artifact.
func wantStreamed(t *testing.T, stream *a2atest.Stream, artifact a2a.ArtifactID, text string) {
	t.Helper()
	stream.Rest(t)
	if stream.State != a2a.TaskStateCompleted || stream.Texts[artifact] != text {
		t.Fatalf("the stream ended in %s with %q, want %q", stream.State, stream.Texts, text)
	}
}

func want(t *testing.T, got *a2a.Task, state a2a.TaskState, text string) {
	t.Helper()
	if answer := task.Answer(got); got.Status.State != state || answer != text {
		t.Fatalf("got %s with %q, want %s with %q", got.Status.State, answer, state, text)
	}
}

func wantFailure(t *testing.T, got *a2a.Task, reason string) {
	t.Helper()
	if said := task.MessageText(got.Status.Message); got.Status.State != a2a.TaskStateFailed || !strings.Contains(said, reason) {
		t.Fatalf("got %s with %q, want a failure that says %q", got.Status.State, said, reason)
	}
}

func wantRefusal(t *testing.T, c a2atest.Client, message *a2a.Message, code int) {
	t.Helper()
	_ = a2atest.Refused(c.TrySend(t, a2atest.Waiting(message)))(t, code) // it fails the test itself
}
