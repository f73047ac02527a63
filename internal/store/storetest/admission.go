package storetest

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

var admissionTests = map[string]func(t *testing.T, a, b Replica){
	"an admitted task is working on every replica": func(t *testing.T, a, b Replica) {
		Is(t, a.Ping(t.Context()), nil)
		turn := a.Start(Message(Alice, "chat", "hello"))
		Equal(t, turn.Admitted, store.Admitted{})
		Equal(t, b.Get(turn.Key), &store.Record{
			Key: turn.Key, Agent: "helper", State: a2a.TaskStateWorking, At: Epoch, StartedAt: Epoch,
			Seq: 1, Whole: true, Chunks: [][]byte{[]byte("hello")},
		})
	},

	"a retry leads to the first task and stores nothing": func(t *testing.T, a, b Replica) {
		first := a.Start(Message(Alice, "chat", "m"))
		retry := Message(Alice, "chat", "m")
		Equal(t, b.admit(retry), store.Admitted{Seen: first.ID})
		first.Finish("done")
		Equal(t, b.admit(retry), store.Admitted{Seen: first.ID})
		retry.Fingerprint[15]++
		Equal(t, b.admit(retry), store.Admitted{Seen: first.ID, Changed: true})
		Is(t, ErrorOf(b.Read(t.Context(), retry.Key)), store.ErrNotFound)
		Equal(t, b.Start(Message(Alice, "another chat", "m")).Ordinal, 0)
	},

	"a repeated admission gets its first answer": func(t *testing.T, a, _ Replica) {
		head := a.Start(Message(Alice, "chat", "1"))
		second := Message(Alice, "chat", "2")
		turn := a.Start(second)
		head.Finish("done")
		Equal(t, a.admit(second), store.Admitted{Queued: true, Ordinal: 1})
		Equal(t, Log(a.Get(turn.Key)), []string{"2"})
	},

	"simultaneous retries start one turn": func(t *testing.T, a, b Replica) {
		var group sync.WaitGroup
		leadsTo := make([]a2a.TaskID, 50)
		for i := range leadsTo {
			group.Go(func() {
				message := Message(Alice, "chat", "m")
				admitted, err := []Replica{a, b}[i%2].Admit(t.Context(), message)
				leadsTo[i] = admitted.Seen
				if err == nil && admitted.Seen == "" {
					leadsTo[i] = message.ID
				}
			})
		}
		group.Wait()
		page := a.Page(store.Query{Caller: Alice, Limit: 10})
		Equal(t, page.Total, 1)
		for _, id := range leadsTo {
			Equal(t, id, page.Records[0].ID)
		}
	},

	"a lookup stores nothing": func(t *testing.T, a, b Replica) {
		message := Message(Alice, "chat", "m")
		lookup := *message
		lookup.LookupOnly = true
		Equal(t, a.admit(&lookup), store.Admitted{})
		Equal(t, b.Page(store.Query{Caller: Alice, Limit: 1}).Total, 0)
		a.Start(message)
		Equal(t, b.admit(&lookup), store.Admitted{Seen: message.ID})
	},

	"a task is superseded once": func(t *testing.T, a, b Replica) {
		first := a.Start(Message(Alice, "chat", "m")).Finish("unstarted")
		second, third := Message(Alice, "chat", "m"), Message(Alice, "chat", "m")
		second.Supersedes, third.Supersedes = first.ID, first.ID
		Equal(t, a.admit(second), store.Admitted{Ordinal: 1})
		Equal(t, b.admit(third), store.Admitted{Seen: second.ID})
		Equal(t, Log(b.Get(first.Key)), []string{"unstarted"})
	},

	"ordered turns run in order of arrival": func(t *testing.T, a, b Replica) {
		first, second := a.Start(Message(Alice, "chat", "1")), b.Start(Message(Alice, "chat", "2"))
		third, fourth := a.Start(Message(Alice, "chat", "3")), b.Start(Message(Alice, "chat", "4"))
		Equal(t, fourth.Admitted, store.Admitted{Queued: true, Ordinal: 3})
		Equal(t, a.Get(second.Key).StartedAt, time.Time{})

		third.Finish("canceled while queued")
		Equal(t, []bool{first.Standing().Runnable, second.Standing().Runnable, fourth.Standing().Runnable}, []bool{true, false, false})
		b.AwaitWake(second.Key, func() { first.Finish("done") })
		Equal(t, []bool{second.Standing().Runnable, fourth.Standing().Runnable}, []bool{true, false})

		start := second.Next("")
		start.StartedAt = after(7)
		second.write(start)
		second.Append("text")
		Equal(t, a.Get(second.Key).StartedAt, after(7))
		b.AwaitWake(fourth.Key, func() { second.Park(time.Hour) })
		Equal(t, fourth.Standing().Runnable, true)
		Equal(t, a.Start(followUp(second, "5")).Admitted, store.Admitted{Queued: true, Ordinal: 1})
		Equal(t, a.Get(second.Key).StartedAt, time.Time{})
	},

	"an unordered turn neither waits nor holds up": func(t *testing.T, a, _ Replica) {
		for i, ordered := range []bool{false, true, false} {
			message := Message(Alice, "chat", strconv.Itoa(i))
			message.Ordered, message.MaxQueued = ordered, 0
			turn := a.Start(message)
			Equal(t, turn.Admitted, store.Admitted{Ordinal: i})
			Equal(t, turn.Standing(), store.Standing{Runnable: true})
		}
	},

	"a full queue refuses new turns but not retries": func(t *testing.T, a, b Replica) {
		message := func(id string) *store.Admission {
			admission := Message(Alice, "chat", id)
			admission.MaxQueued = 2
			return admission
		}
		head := a.Start(message("1"))
		a.Start(message("2"))
		a.Start(message("3"))
		Is(t, ErrorOf(b.Admit(t.Context(), message("4"))), store.ErrQueueFull)
		Equal(t, b.admit(message("1")).Seen, head.ID)
		head.Finish("done")
		Equal(t, b.Start(message("4")).Admitted, store.Admitted{Queued: true, Ordinal: 3})
	},

	"one follow-up resumes a parked task": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "ask"))
		Is(t, ErrorOf(b.Admit(t.Context(), followUp(turn, "early"))), store.ErrNotParked)
		stale := followUp(turn, "stale")
		turn.Park(time.Hour)
		Is(t, ErrorOf(b.Admit(t.Context(), stale)), store.ErrNotParked)

		a.Watch(turn.Key, 0)
		a.AwaitWake(turn.Key, func() { b.Start(followUp(turn, "yes")) })
		Is(t, ErrorOf(a.Admit(t.Context(), followUp(turn, "no"))), store.ErrNotParked)
		Equal(t, a.admit(followUp(turn, "yes")), store.Admitted{Seen: turn.ID})
		Equal(t, Log(a.Get(turn.Key)), []string{"ask", "parked", "yes"})
		Equal(t, a.Get(turn.Key).State, a2a.TaskStateWorking)
		Is(t, turn.Try(turn.Next("late")), store.ErrFenced)

		unknown := &Turn{Lease: Message(Alice, "chat", "").Lease, Seq: 2}
		Is(t, ErrorOf(a.Admit(t.Context(), followUp(unknown, "lost"))), store.ErrNotFound)
	},

	"hostile names stay apart": func(t *testing.T, a, b Replica) {
		names := []string{"", "a", "a:", ":a", "a:a", "1:a", "{a}", "}{", "*", "a\r\nb", "\x00", "\xff\xfe", `"\/`, "é😀", strings.Repeat("x", 256)}
		var turns []*Turn
		for _, tenant := range names {
			for _, user := range names[:8] {
				message := Message(task.Caller{Tenant: tenant, User: user}, tenant, user)
				message.Agent = tenant
				turns = append(turns, a.Start(message))
			}
		}
		for _, turn := range turns {
			Equal(t, turn.Admitted, store.Admitted{})
			page := b.Page(store.Query{Caller: turn.Caller, ContextID: turn.Tenant, Limit: 5})
			Equal(t, page, &store.Page{Total: 1, Records: []*store.Record{a.Get(turn.Key)}})
			Equal(t, page.Records[0].Agent, turn.Tenant)
			turn.release()
		}
		due := map[task.Key]bool{}
		for _, key := range b.Orphans() {
			due[key] = true
		}
		for _, turn := range turns {
			if !due[turn.Key] {
				t.Errorf("%v is not among the due tasks %v", turn.Key, due)
			}
		}
		for i, name := range names {
			Equal(t, a.Start(Message(Alice, "chat", name)).Ordinal, i)
		}
	},

	"nobody else can touch a task": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "m"))
		for _, key := range []task.Key{
			{Caller: task.Caller{Tenant: "acme", User: "bob"}, ID: turn.ID},
			{Caller: task.Caller{Tenant: "acme"}, ID: turn.ID},
			{Caller: task.Caller{Tenant: "acmeal", User: "ice"}, ID: turn.ID},
			{Caller: Alice, ID: a2a.TaskID(strings.ToUpper(string(turn.ID)))},
			{Caller: Alice, ID: turn.ID + ":1"},
			{Caller: Alice, ID: "*"},
			{Caller: Alice},
		} {
			stranger := &Turn{Lease: store.Lease{Key: key, Token: turn.Token}, Seq: 1, replica: b}
			Is(t, ErrorOf(b.Read(t.Context(), key)), store.ErrNotFound)
			Is(t, ErrorOf(b.Follow(t.Context(), key, 0)), store.ErrNotFound)
			Is(t, ErrorOf(b.Claim(t.Context(), stranger.Lease, true)), store.ErrNotFound)
			Is(t, b.RequestCancel(t.Context(), key), store.ErrNotFound)
			Is(t, stranger.Try(stranger.Next("x")), store.ErrFenced)
			Equal(t, stranger.Standing(), store.Standing{Lost: true})
			earlier, err := b.Earlier(t.Context(), key, 10)
			Is(t, err, nil)
			Equal(t, earlier, nil)
		}
		Equal(t, turn.Standing(), store.Standing{Runnable: true})
	},
}
