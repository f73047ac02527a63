package replicas_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

const (
	overseerKey, leaverKey, stayerKey = "the-key-of-the-overseer", "the-key-of-the-leaver", "the-key-of-the-stayer"

	leaver        = "canary+1@example.com"
	overseerTable = "[operators.platform]\napi_keys = ['" + overseerKey + "']\ntenants = ['*']\n"
	leaversTenant = "[tenants.acme]\nmax_concurrent_tasks = 50\nper_user = { requests_per_minute = 100, tokens_per_day = 10_000_000 }\n" +
		"[tenants.acme.users.stayer]\napi_keys = ['" + stayerKey + "']\n" +
		"[tenants.acme.users.'" + leaver + "']\napi_keys = ['" + leaverKey + "']\ngroups = ['oncall']\n"
)

type overseen struct {
	ID                  a2a.TaskID
	Tenant, User, Agent string
	State               a2a.TaskState
	Task                *a2a.Task
	Steps               []task.Step
	Children            []overseen
}

type overseenPage struct {
	Tasks         []overseen
	Conversations int
}

func (r replica) bearing(key string) a2atest.Client { return r.With("Authorization", "Bearer "+key) }

func oversee[T any](t *testing.T, r replica, method, path string) (reply T) {
	t.Helper()
	response, body := r.bearing(overseerKey).Fetch(t, method, "/admin/v1"+path, "")
	if err := json.Unmarshal([]byte(body), &reply); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s %s: %d %.600s", method, path, response.StatusCode, body)
	}
	return reply
}

func (o *office) openOverseen(tenants string, args ...string) replica {
	path := filepath.Join(o.t.TempDir(), "tenants.toml")
	testkit.WriteFile(o.t, path, overseerTable+tenants)
	lead := o.agent("lead") + "\n[external_agents]\nhelper = { agent = \"helper\" }\n"
	agents := []string{lead}
	if tenants != "" {
		agents = append(agents, o.agent("guarded")+"approvers = ['oncall']\n")
	}
	return o.open(agents, append([]string{"--tenants", path}, args...)...)
}

// contentOf is every key and value of some servers, the ones that expire included.
func contentOf(t *testing.T, servers ...*redistest.Server) string {
	var all strings.Builder
	for _, server := range servers {
		for _, key := range server.Keys(t, "aura:*") { // a fixture also has a peer, under another prefix
			ctx, c := t.Context(), server.Client
			fmt.Fprintln(&all, key, c.HGetAll(ctx, key).Val(), c.ZRange(ctx, key, 0, -1).Val(), c.SMembers(ctx, key).Val(), c.Get(ctx, key).Val())
		}
	}
	return all.String()
}

// shownToOperators stands in for a scan of the memory store.
func shownToOperators(t *testing.T, r replica) string {
	all := string(oversee[json.RawMessage](t, r, http.MethodGet, "/usage?by=user"))
	for _, listed := range oversee[overseenPage](t, r, http.MethodGet, "/tasks").Tasks {
		all += string(oversee[json.RawMessage](t, r, http.MethodGet, "/tasks/"+string(listed.ID)))
	}
	return all
}

func TestAScanFindsNothingOfAnErasedUser(t *testing.T) {
	t.Parallel()
	onRedis := func(t *testing.T, masters ...*redistest.Server) {
		o := newOffice(t, masters[0].URL, "")
		checkErasure(t, o, o.openOverseen(leaversTenant), o.openOverseen(leaversTenant), func() string { return contentOf(t, masters...) })
	}
	t.Run("Redis", func(t *testing.T) {
		t.Parallel()
		onRedis(t, redistest.Start(t))
	})
	t.Run("Cluster", func(t *testing.T) {
		t.Parallel()
		onRedis(t, redistest.StartCluster(t).Masters...)
	})
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		o := newOffice(t, "", "")
		o.env = nil
		a := o.openOverseen(leaversTenant)
		checkErasure(t, o, a, a, func() string { return shownToOperators(t, a) })
	})
	t.Run("file", func(t *testing.T) {
		t.Parallel()
		o, dir := newOffice(t, "", ""), t.TempDir()
		o.env = nil
		a := o.openOverseen(leaversTenant, "--data-dir", dir)
		checkErasure(t, o, a, a, func() string { return string(testkit.Must(os.ReadFile(filepath.Join(dir, "tasks.db")))(t)) })
	})
}

// checkErasure does a user's work on one replica, and oversees it from the other.
func checkErasure(t *testing.T, o *office, a, b replica, scan func() string) {
	o.stalled.Store(true)
	user, hooks := a.bearing(leaverKey), newReceiver(t)
	hooks.down.Store(true)
	kept := a.bearing(stayerKey).Send(t, a2atest.Text("hello"))
	decided := decideForStayer(t, o, a, b)
	chats := startChats(t, o, a)
	withBlob := user.Send(t, a2atest.TextIn("canary context", `logs {"times":2000}`))
	parked := user.Send(t, a2atest.Text("delete_note canary"))
	hooked := hooks.start(t, user, a2atest.Text("canary with a webhook"))
	root := user.With("X-Aura-Model", "lead").Start(t, a2atest.Text(`helper {"request":"stall canary"}`)).ID
	testkit.Eventually(t, "the child calls the model", func() bool { return len(o.calls("stall canary")) == 1 })

	steps := oversee[overseen](t, b, http.MethodGet, "/tasks/"+string(withBlob.ID)).Steps
	result := steps[slices.IndexFunc(steps, func(step task.Step) bool { return step.Result != nil })].Result
	storetest.Equal(t, []any{len(result.Text), result.Blob}, []any{result.Size, ""})
	wantIn(t, result.Text, fatalLine)
	child := oversee[overseen](t, b, http.MethodGet, "/tasks/"+string(root)).Children[0]
	child = oversee[overseen](t, b, http.MethodGet, "/tasks/"+string(child.ID))
	storetest.Equal(t, []any{child.User, child.Agent, child.State}, []any{leaver, "helper", a2a.TaskStateWorking})
	storetest.Equal(t, len(oversee[overseenPage](t, b, http.MethodGet, "/tasks?user="+url.QueryEscape(leaver)).Tasks), 4)
	traces := []string{"canary", "FATAL", string(withBlob.ID), string(parked.ID), string(hooked), string(root), string(child.ID)}
	wantIn(t, scan(), traces...)

	stream := user.Subscribe(t, root)
	storetest.Equal(t, oversee[overseenPage](t, b, http.MethodDelete, "/tenants/acme/users/canary+1%40example.com").Conversations, 4)
	stream.Rest(t)
	storetest.Equal(t, stream.State, a2a.TaskStateCanceled)
	testkit.Receive(t, o.calls("stall canary")[0].Gone())
	for _, ended := range chats {
		wantIn(t, testkit.Receive(t, ended), `"error"`)
	}
	// Only this mark is left, for an hour.
	left := strings.ReplaceAll(scan(), ":erased:"+digestOf(leaver), "")
	account := store.UserAccount(task.Caller{Tenant: "acme", User: leaver})
	encodings := []string{digestOf("acme", leaver), digestOf(leaver), account, digestOf(account), base64.StdEncoding.EncodeToString([]byte(leaver))}
	for _, trace := range slices.Concat(traces, encodings, []string{hooks.address, ":approvers"}) {
		if at := strings.Index(left, trace); at >= 0 {
			t.Errorf("the store still has %q: %.400q", trace, left[max(at-200, 0):])
		}
	}
	storetest.Equal(t, len(oversee[overseenPage](t, b, http.MethodGet, "/tasks").Tasks), 4)
	decided.checkNameless(t, o, a, b)
	a2atest.WantAnswer(t, a.bearing(stayerKey).Get(t, kept.ID), "ok")
}

func TestAnOperatorReachesWhatEveryReleaseStored(t *testing.T) {
	t.Parallel()
	for _, path := range testkit.Must(filepath.Glob("testdata/format-*.json"))(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var stored fixture
			storetest.Is(t, json.Unmarshal(testkit.Must(os.ReadFile(path))(t), &stored), nil)
			if stored.Receiver != "" { // its webhooks must call nobody else's port
				hooks := newReceiver(t)
				hooks.down.Store(true)
				stored.redirectHooks(hooks.address)
			}
			server := stored.restore(t)
			a := newOffice(t, server.URL, "").openOverseen("", "--allow-unauthenticated")
			var listed []a2a.TaskID
			for _, found := range oversee[overseenPage](t, a, http.MethodGet, "/tasks?page_size=100").Tasks {
				listed = append(listed, found.ID)
			}
			storetest.Equal(t, len(listed), a.List(t, &a2a.ListTasksRequest{}).TotalSize)
			for name, want := range stored.Tasks {
				found := oversee[overseen](t, a, http.MethodGet, "/tasks/"+string(want.ID))
				storetest.Equal(t, []any{name, found.Tenant, found.Task.ContextID, slices.Contains(listed, want.ID)}, []any{name, "default", want.ContextID, true})
			}
			oversee[overseenPage](t, a, http.MethodDelete, "/tenants/default")
			left := contentOf(t, server)
			for _, trace := range []string{digestOf("default", ""), "}:c:", "}:catalog", "}:expiry", "}:hooks"} {
				if strings.Contains(left, trace) {
					t.Errorf("the store still has %q:\n%.2000s", trace, left)
				}
			}
		})
	}
}

// digestOf is how Redis keys name a caller, a user or an account.
func digestOf(names ...string) string {
	sum := task.Digest(names...)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}
