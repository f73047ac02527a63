package storetest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

var listTests = map[string]func(t *testing.T, a, b Replica){
	"every filter pages through exactly its tasks": func(t *testing.T, a, b Replica) {
		random := rand.New(rand.NewPCG(1, 2))
		var all []*store.Record
		for contextID, tasks := range map[string]int{"one": 1, "two": 2, "few": 7, "many": 40} {
			for i := range tasks {
				message := Message(Alice, contextID, strconv.Itoa(i))
				message.At = after(random.IntN(6))
				turn := a.Start(message)
				switch random.IntN(4) {
				case 0:
					turn.Park(time.Hour)
				case 1:
					turn.finishAs("failed", a2a.TaskStateFailed, after(random.IntN(6)))
				case 2:
					turn.finishAs("done", a2a.TaskStateCompleted, after(random.IntN(6)))
				}
				all = append(all, a.Get(turn.Key))
			}
		}
		a.Start(Message(task.Caller{Tenant: "acme", User: "bob"}, "many", "0"))
		slices.SortFunc(all, func(x, y *store.Record) int { return cmp.Or(y.At.Compare(x.At), cmp.Compare(y.ID, x.ID)) })

		for _, contextID := range []string{"", "one", "two", "few", "many", "none"} {
			for _, state := range []a2a.TaskState{"", a2a.TaskStateWorking, a2a.TaskStateInputRequired, a2a.TaskStateFailed, "*"} {
				for _, since := range []time.Time{{}, time.Unix(-1, 0), after(3), after(3).Add(time.Nanosecond), Epoch.AddDate(5000, 0, 0)} {
					query := store.Query{Caller: Alice, ContextID: contextID, State: state, Since: since, Limit: 1 + random.IntN(12)}
					checkPages(t, b, query, slices.DeleteFunc(slices.Clone(all), func(r *store.Record) bool { return !selects(query, r) }))
				}
			}
		}
	},

	"a page goes on after a task that has moved": func(t *testing.T, a, b Replica) {
		var turns []*Turn
		for i := range 3 {
			message := Message(Alice, strconv.Itoa(i), "m")
			message.At = after(i)
			turns = append(turns, a.Start(message))
		}
		first := b.Page(store.Query{Caller: Alice, Limit: 2})
		Equal(t, first.Next, store.Position{At: after(1), ID: turns[1].ID})
		turns[1].finishAs("done", a2a.TaskStateCompleted, after(10))
		Equal(t, b.Page(store.Query{Caller: Alice, Limit: 2, After: first.Next}), &store.Page{Total: 3, Records: []*store.Record{a.Get(turns[0].Key)}})
		Equal(t, b.Page(store.Query{Caller: Alice, ContextID: "2", Limit: 2, After: first.Next}), &store.Page{Total: 1})
	},
}

func selects(query store.Query, record *store.Record) bool {
	conversation, _ := record.Conversation()
	return (query.ContextID == "" || conversation == task.ConversationOf(query.Caller, query.ContextID)) &&
		(query.State == "" || record.State == query.State) && !record.At.Before(query.Since)
}

func checkPages(t *testing.T, r Replica, query store.Query, want []*store.Record) {
	t.Helper()
	for total := len(want); ; {
		expected := &store.Page{Total: total, Records: want[:min(query.Limit, len(want))]}
		want = want[len(expected.Records):]
		if len(want) > 0 {
			last := expected.Records[query.Limit-1]
			expected.Next = store.Position{At: last.At, ID: last.ID}
		}
		Equal(t, r.Page(query), expected)
		query.After = expected.Next
		if len(want) == 0 {
			return
		}
	}
}
