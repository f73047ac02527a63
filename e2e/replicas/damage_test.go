package replicas_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// wreck is a store that a dead replica left with a task in each state, and a replica that knows nothing of them.
type wreck struct {
	*office
	server *redistest.Server
	hooks  *receiver
	ids    map[string]a2a.TaskID
	heir   replica
}

// wreckPrompts are by the name of the task, which is also its conversation unless it stands behind "working".
var wreckPrompts = map[string]string{
	"finished":  `logs {"times":100}`,
	"parked":    `logs {"times":100}; delete_note a`,
	"working":   `logs {"times":100}; slow_read a`,
	"queued":    "write_note queued",
	"last":      "write_note last",
	"bystander": "slow_read b",
}

func wreckMessage(name string) *a2a.Message {
	message := named(name, wreckPrompts[name])
	if name == "queued" || name == "last" {
		message.ContextID = "working"
	}
	return message
}

// newWreck damages the first four tasks. Every task has a webhook that has delivered nothing.
func newWreck(t *testing.T, damage func(w *wreck, key, id string)) *wreck {
	w := &wreck{server: redistest.Start(t), hooks: newReceiver(t), ids: map[string]a2a.TaskID{}}
	w.office = newOffice(t, w.server.URL, "")
	agents := []string{w.agent("patient", retrying)}
	dead := w.open(agents)
	w.hooks.down.Store(true)
	dead.to("patient").Send(t, a2atest.TextIn("finished", "my name is Ada"))
	for _, name := range []string{"finished", "parked", "working", "queued", "last", "bystander"} {
		w.ids[name] = w.hooks.start(t, dead.to("patient"), wreckMessage(name))
	}
	dead.to("patient").Send(t, wreckMessage("finished"))
	dead.to("patient").Send(t, wreckMessage("parked"))
	w.awaitRuns("slow_read", 2)
	dead.kill(t)
	for _, name := range []string{"finished", "parked", "working", "queued"} {
		damage(w, keyOf(t, w.server, w.ids[name]), string(w.ids[name]))
	}
	w.hooks.down.Store(false)
	w.tools.Release()
	w.heir = w.open(agents)
	return w
}

// spoil rewrites the fields of a hash that start with a prefix.
func (w *wreck) spoil(key, prefix string, rewrite func(string) string) {
	for field, value := range w.server.Client.HGetAll(w.t.Context(), key).Val() {
		if strings.HasPrefix(field, prefix) {
			w.server.Do(w.t, "hset", key, field, rewrite(value))
		}
	}
}

func garbage(string) string { return "\x05not JSON" }

func cutShort(value string) string { return value[:len(value)-9] }

func (w *wreck) wantUnreadable(name string) {
	w.t.Helper()
	failed := w.heir.Await(w.t, w.ids[name])
	storetest.Equal(w.t, []any{name, failed.Status.State, a2atest.StatusText(failed)}, []any{name, a2a.TaskStateFailed, task.UnreadableReason})
	w.heir.server.AwaitLog(w.t, regexp.MustCompile(string(w.ids[name])+".*unreadable"))
}

// wantTheRestServed checks the tasks and conversations that damage must not reach.
func (w *wreck) wantTheRestServed() {
	w.t.Helper()
	a2atest.WantAnswer(w.t, w.heir.Await(w.t, w.ids["bystander"]), "read b")
	w.hooks.until(w.t, w.ids["bystander"], a2a.TaskStateCompleted)
	for _, conversation := range []string{"finished", "parked", "working"} {
		a2atest.WantAnswer(w.t, w.heir.to("patient").Send(w.t, a2atest.TextIn(conversation, "after "+conversation)), "ok")
	}
}

func (w *wreck) wantListed(count int) {
	w.t.Helper()
	for _, withArtifacts := range []bool{false, true} {
		storetest.Equal(w.t, len(w.heir.List(w.t, &a2a.ListTasksRequest{IncludeArtifacts: withArtifacts}).Tasks), count)
	}
}

func (w *wreck) wantNothingUnfinished() {
	testkit.Eventually(w.t, "every task has ended", func() bool { return len(w.server.Keys(w.t, "*:due")) == 0 })
	storetest.Equal(w.t, w.heir.List(w.t, &a2a.ListTasksRequest{Status: a2a.TaskStateWorking}).TotalSize, 0)
}

func TestAnUnreadableLogFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	for name, rewrite := range map[string]func(string) string{"garbage": garbage, "cut short": cutShort} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWreck(t, func(w *wreck, key, id string) { w.spoil(key, "l:"+id, rewrite) })
			w.wantListed(7)
			streams := []*a2atest.Stream{w.heir.Subscribe(t, w.ids["working"]), w.heir.Subscribe(t, w.ids["queued"])}
			for _, name := range []string{"finished", "parked"} {
				a2atest.Refused(w.heir.TrySubscribe(t, w.ids[name]))(t, -32004)
				a2atest.Refused(w.heir.TryCancel(t, w.ids[name]))(t, -32002)
				a2atest.Refused(w.heir.TrySend(t, a2atest.Waiting(approval(w.ids[name]))))(t, -32004)
			}
			for _, stream := range streams {
				stream.Rest(t)
				storetest.Equal(t, stream.State, a2a.TaskStateFailed)
			}
			for _, name := range []string{"finished", "parked", "working", "queued"} {
				w.wantUnreadable(name)
				w.hooks.until(t, w.ids[name], a2a.TaskStateFailed)
				retried := w.heir.to("patient").Send(t, wreckMessage(name))
				storetest.Equal(t, []any{retried.ID, retried.Status.State}, []any{w.ids[name], a2a.TaskStateFailed})
			}
			a2atest.WantAnswer(t, w.heir.Await(t, w.ids["last"]), "wrote last")
			w.wantTheRestServed()
			wantIn(t, w.lastRequest("after finished"), "user: my name is Ada|assistant: ok|user: after finished")
			w.wantNothingUnfinished()
			storetest.Equal(t, append(w.tools.Runs("write_note"), w.tools.Runs("delete_note")...), []string{"last"})
		})
	}
}

func TestACancelEndsAWorkingTaskWithAnUnreadableLog(t *testing.T) {
	t.Parallel()
	w := newWreck(t, func(w *wreck, key, id string) { w.spoil(key, "l:"+id, garbage) })
	for _, name := range []string{"queued", "working"} {
		_, _ = w.heir.TryCancel(t, w.ids[name]) // it is refused, since the task fails first
		w.wantUnreadable(name)
	}
}

func TestUnreadableStepsFailOnlyATaskThatNeedsThem(t *testing.T) {
	t.Parallel()
	w := newWreck(t, func(w *wreck, key, id string) { w.spoil(key, "s:"+id, cutShort) })
	w.wantListed(7)
	a2atest.WantState(t, w.heir.Get(t, w.ids["finished"]), a2a.TaskStateCompleted)
	a2atest.Refused(w.heir.TrySend(t, a2atest.Waiting(approval(w.ids["parked"]))))(t, -32004)
	for _, name := range []string{"parked", "working"} {
		w.wantUnreadable(name)
		w.hooks.until(t, w.ids[name], a2a.TaskStateFailed)
	}
	a2atest.WantAnswer(t, w.heir.Await(t, w.ids["queued"]), "wrote queued")
	w.wantTheRestServed()
	wantIn(t, w.lastRequest("after finished"), "user: my name is Ada|assistant: ok|user: after finished")
	w.heir.server.AwaitLog(t, regexp.MustCompile("left out.*"+string(w.ids["finished"])))
	w.wantNothingUnfinished()
	storetest.Equal(t, w.tools.Runs("delete_note"), nil)
}

func TestAnUnreadableBlobFailsNothing(t *testing.T) {
	t.Parallel()
	w := newWreck(t, func(w *wreck, key, _ string) { w.spoil(key, "b:", garbage) })
	w.wantListed(7)
	for _, ended := range []*a2a.Task{w.heir.Send(t, approval(w.ids["parked"])), w.heir.Await(t, w.ids["working"])} {
		a2atest.WantState(t, ended, a2a.TaskStateCompleted)
		wantIn(t, a2atest.ArtifactText(ended, "final"), "no longer kept")
		w.heir.server.AwaitLog(t, regexp.MustCompile("result is unreadable.*"+string(ended.ID)))
	}
	w.wantTheRestServed()
	w.wantNothingUnfinished()
}

func TestAnUnreadableTaskHeaderCostsOnlyItsTask(t *testing.T) {
	t.Parallel()
	w := newWreck(t, func(w *wreck, key, id string) { w.spoil(key, "t:"+id, garbage) })
	storetest.Equal(t, w.heir.List(t, &a2a.ListTasksRequest{ContextID: "parked"}).Tasks, []*a2a.Task{})
	a2atest.WantAnswer(t, w.heir.Await(t, w.ids["bystander"]), "read b")
	a2atest.WantAnswer(t, w.heir.Await(t, w.ids["last"]), "wrote last")
	w.wantUnreadable("working")
	w.wantUnreadable("queued")
	w.hooks.until(t, w.ids["working"], a2a.TaskStateFailed)
	w.wantListed(5)
	a2atest.WantAnswer(t, w.heir.to("patient").Send(t, a2atest.TextIn("finished", "who am I")), "ok")
	wantIn(t, w.lastRequest("who am I"), "user: my name is Ada|assistant: ok|user: who am I")

	due := w.server.Keys(t, "*:due")[0]
	w.server.Do(t, "zadd", due, 0, w.server.Client.ZRange(t.Context(), due, -1, -1).Val()[0]) // the question expires
	w.wantNothingUnfinished()
	w.wantUnreadable("parked")
	w.wantTheRestServed()
}

func TestAnUnreadableHeaderEndsOnlyTheTurnThatRunsUnderIt(t *testing.T) {
	t.Parallel()
	for _, field := range []string{"t:", "c"} {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			w := &wreck{server: redistest.Start(t)}
			w.office = newOffice(t, w.server.URL, "")
			a := w.open(nil)
			victim, bystander := a.Start(t, a2atest.TextIn("hit", "slow_write a")).ID, a.Start(t, a2atest.Text("slow_write b")).ID
			w.awaitRuns("slow_write", 2)
			w.spoil(keyOf(t, w.server, victim), field, garbage)
			wantTurnLogged(t, a, victim, "lost")
			a.List(t, &a2a.ListTasksRequest{})
			testkit.Eventually(t, "only the bystander is unfinished", func() bool {
				return w.server.Do(t, "zcard", w.server.Keys(t, "*:due")[0]) == int64(1)
			})
			w.tools.Release()
			a2atest.WantAnswer(t, a.Await(t, bystander), "wrote b")
			a2atest.WantAnswer(t, a.Send(t, a2atest.TextIn("hit", "again")), "ok")
			storetest.Equal(t, len(w.tools.Runs("slow_write")), 2)
		})
	}
}
