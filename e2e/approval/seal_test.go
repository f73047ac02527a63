package approval_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/audittest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const (
	oldKey, newKey = "the-old-key-0123456789-0123456789", "the-new-key-0123456789-0123456789"
	callersToken   = "the-callers-own-token"
)

// onBothRedises runs a test on standalone Redis and on the masters of a cluster.
func onBothRedises(t *testing.T, test func(t *testing.T, f *fleet, redis []*redistest.Server)) {
	t.Run("standalone", func(t *testing.T) {
		t.Parallel()
		test(t, newFleet(t, mcptest.FollowPrompt), []*redistest.Server{redistest.Start(t)})
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		test(t, newFleet(t, mcptest.FollowPrompt), redistest.StartCluster(t).Masters)
	})
}

// startSealed starts a replica with those seal keys.
func (f *fleet) startSealed(t *testing.T, redis []*redistest.Server, keys ...string) replica {
	t.Helper()
	f.env = []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redis[0].URL, "AURA_SEAL_KEY=" + strings.Join(keys, ",")}
	return f.start(t, "--push-allow", "127.0.0.1")
}

// wantSealed looks through every hash in Redis.
func wantSealed(t *testing.T, redis []*redistest.Server, secret string) {
	t.Helper()
	var stored strings.Builder
	for _, server := range redis {
		for _, key := range server.Keys(t, "*") {
			fmt.Fprintln(&stored, server.Client.HGetAll(t.Context(), key).Val())
		}
	}
	if !strings.Contains(stored.String(), "sealed") || strings.Contains(stored.String(), secret) {
		t.Errorf("Redis holds %s", &stored)
	}
}

func (f *fleet) wantOnlyTheCallersToken(t *testing.T) {
	t.Helper()
	for _, request := range f.tools.Requests() {
		testkit.Same(t, request.Header.Get("Authorization"), callersToken)
	}
}

func TestATurnWithForwardedHeadersSurvivesARollingRestartThatRotatesTheKey(t *testing.T) {
	t.Parallel()
	onBothRedises(t, checkRollingRestart)
}

func checkRollingRestart(t *testing.T, f *fleet, redis []*redistest.Server) {
	heir, old := f.startSealed(t, redis, newKey, oldKey), f.startSealed(t, redis, oldKey, newKey)
	id := old.With("X-Token", callersToken).Start(t, a2atest.Text("slow_write a; write_note b")).ID
	f.awaitRun(t, "slow_write")
	wantSealed(t, redis, callersToken)
	old.drain(t)
	f.tools.Release()

	a2atest.WantAnswer(t, heir.Await(t, id), "wrote a | wrote b")
	old.server.AwaitLog(t, regexp.MustCompile("ending=handed_over"))
	f.wantOnlyTheCallersToken(t)
}

func TestTheFileStoreKeepsItsOwnKeyAcrossARestart(t *testing.T) {
	t.Parallel()
	f, folder := newFleet(t, mcptest.FollowPrompt, "retry_interrupted = true"), t.TempDir()
	doomed := f.start(t, "--data-dir", folder)
	id := doomed.With("X-Token", callersToken).Start(t, a2atest.Text("slow_read a")).ID
	f.awaitRun(t, "slow_read")
	doomed.kill(t)
	for _, file := range testkit.Must(os.ReadDir(folder))(t) {
		if strings.Contains(string(testkit.Must(os.ReadFile(filepath.Join(folder, file.Name())))(t)), callersToken) {
			t.Errorf("%s holds the token", file.Name())
		}
	}
	f.tools.Release()
	f.env = []string{"AURA_SEAL_KEY=" + newKey}
	a2atest.WantAnswer(t, f.start(t, "--data-dir", folder).Await(t, id), "read a")
	f.wantOnlyTheCallersToken(t)
}

func TestAParentAndItsChildMoveWithTheCallersHeadersAndAreAudited(t *testing.T) {
	t.Parallel()
	f, redis, log := newFleet(t, mcptest.FollowPrompt), redistest.Start(t), filepath.Join(t.TempDir(), "audit.jsonl")
	lead := filepath.Join(t.TempDir(), "lead.toml")
	testkit.WriteFile(t, lead, f.model.AgentTOML("lead")+"[external_agents]\nclerk = { agent = 'a' }\n")
	f.env = []string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=" + redis.URL, "AURA_SEAL_KEY=" + newKey}
	args := []string{"--config", "config.toml", "--config", lead, "--default-agent", "lead", "--audit-log", log}
	heir, old := f.start(t, args...), f.start(t, args...)
	const prompt = `clerk {"request":"slow_write a\u003b write_note b"}; clerk {"request":"write_note c"}`
	id := old.With("X-Token", callersToken).Start(t, a2atest.Text(prompt)).ID
	f.awaitRun(t, "slow_write")
	old.drain(t)
	f.tools.Release()

	a2atest.WantAnswer(t, heir.Await(t, id), "wrote a | wrote b | wrote c")
	f.wantOnlyTheCallersToken(t)
	testkit.Same(t, eventsIn(t, log), []string{
		"tool_start clerk", "tool_start slow_write", "tool_end slow_write ok", "tool_start write_note", "tool_end write_note ok", "tool_end clerk ok",
		"tool_start clerk", "tool_start write_note", "tool_end write_note ok", "tool_end clerk ok",
	})
	testkit.Same(t, audittest.Read(t, log)[3].Parent, string(id))
	if logs := old.server.FinalLogs(t); !regexp.MustCompile(`agent=a .*ending=handed_over`).MatchString(logs) {
		t.Errorf("the turn was not handed over:\n%s", logs)
	}
}

func TestAReplicaWithoutTheKeyNeverFallsBackToAStaticCredential(t *testing.T) {
	t.Parallel()
	f, redis := newFleet(t, mcptest.FollowPrompt), []*redistest.Server{redistest.Start(t)}
	heir, old := f.startSealed(t, redis, newKey), f.startSealed(t, redis, oldKey)
	id := old.With("X-Token", callersToken).Start(t, a2atest.Text("slow_write a; write_note b")).ID
	f.awaitRun(t, "slow_write")
	old.drain(t)
	f.tools.Release()

	wantFailure(t, heir.Await(t, id), "interrupted", "headers")
	heir.server.AwaitLog(t, regexp.MustCompile("no key in AURA_SEAL_KEY opens it"))
	testkit.Same(t, len(f.tools.Runs("write_note")), 0)
	f.wantOnlyTheCallersToken(t)
}

func TestAWebhookThatWasStoredInTheClearIsSealedAndStillDelivered(t *testing.T) {
	t.Parallel()
	onBothRedises(t, checkWebhookSealing)
}

func checkWebhookSealing(t *testing.T, f *fleet, redis []*redistest.Server) {
	const token, credentials = "the-webhooks-secret-1", "the-webhooks-secret-2"
	var accepting atomic.Bool
	var latest atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("A2A-Notification-Token") + " " + r.Header.Get("Authorization"); got != token+" Bearer "+credentials {
			t.Errorf("the webhook was called with %q", got)
		}
		if accepting.Load() {
			latest.Store(string(testkit.Must(io.ReadAll(r.Body))(t)))
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(receiver.Close)
	failed := regexp.MustCompile("a webhook failed.*status 503")

	keyless := f.startSealed(t, redis)
	request := a2atest.Waiting(a2atest.Text("echo a"))
	request.Config.PushConfig = &a2a.PushConfig{URL: receiver.URL, Token: token, Auth: &a2a.PushAuthInfo{Scheme: "Bearer", Credentials: credentials}}
	if _, refusal := keyless.TrySend(t, request); refusal != nil {
		t.Fatal(refusal)
	}
	keyless.server.AwaitLog(t, failed)
	holds(t, keyless.server.FinalLogs(t), "AURA_SEAL_KEY is not set")

	sealing := f.startSealed(t, redis, oldKey)
	sealing.server.AwaitLog(t, failed)
	sealing.server.FinalLogs(t)
	wantSealed(t, redis, "the-webhooks-secret")

	mistaken := f.startSealed(t, redis, newKey)
	mistaken.server.AwaitLog(t, regexp.MustCompile("a webhook failed.*no key in AURA_SEAL_KEY opens it"))
	mistaken.server.FinalLogs(t)

	accepting.Store(true)
	f.startSealed(t, redis, newKey, oldKey)
	testkit.Eventually(t, "the task's end is delivered", func() bool { return strings.Contains(fmt.Sprint(latest.Load()), "TASK_STATE_COMPLETED") })
}

func TestWithNoKeyAWithdrawnQuestionAsksForTheHeadersAgain(t *testing.T) {
	t.Parallel()
	o := newOffice(t, gate)
	o.onRedis(t)
	ann := o.open(t).as("ann").With("X-Aura-Model", "mid")
	root := park(t, ann, `next {"request":"delete_note draft"}; next {"request":"write_note later"}`)
	ann.Cancel(t, a2a.TaskID(root.Status.Message.Metadata["task_id"].(string)))
	testkit.Eventually(t, "the new question", func() bool { return strings.Contains(a2atest.StatusText(ann.Get(t, root.ID)), "was withdrawn") })
	a2atest.WantState(t, ann.Send(t, say(root, "approve")), a2a.TaskStateCompleted)
	testkit.Same(t, [][]string{o.tools.Runs("delete_note"), o.tools.Runs("write_note")}, [][]string{nil, {"later"}})
	o.wantOnlyTokenOf(t, "ann")
}
