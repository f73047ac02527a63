package storetest

import (
	"testing"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func (turn *Turn) addSteps(steps string, whole bool) {
	write := turn.Next("text")
	write.Steps, write.Whole = []byte(steps), whole
	turn.write(write)
}

// addBlobs writes blobs whose data is their name, within ten bytes.
func (turn *Turn) addBlobs(names ...string) {
	write := turn.Next("")
	for _, name := range names {
		write.Blobs, write.MaxBlobBytes = append(write.Blobs, store.Blob{Name: name, Data: []byte(name)}), 10
	}
	turn.write(write)
}

func (r Replica) blobs(key task.Key, names ...string) (texts []string) {
	for _, data := range testkit.Must(r.Blobs(r.t.Context(), key, names))(r.t) {
		texts = append(texts, string(data))
	}
	return texts
}

var stepTests = map[string]func(*testing.T, Replica, Replica){
	"only a load, a claim and a history bring steps": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		turn.addSteps("a", false)
		turn.Append("none")
		turn.addSteps("b", false)
		loaded := testkit.Must(b.Load(t.Context(), turn.Key))(t)
		Equal(t, string(loaded.Steps), "ab")
		Equal(t, testkit.Must(b.Earlier(t.Context(), turn.Key, 1))(t), []*store.Record{loaded})
		for _, record := range []*store.Record{b.Get(turn.Key), b.Watch(turn.Key, 0), b.Page(store.Query{Caller: Alice, Limit: 1}).Records[0]} {
			Equal(t, record.Steps, nil)
		}
		b.Take(turn.Key, true).addSteps("whole", true)
		Equal(t, string(testkit.Must(a.Load(t.Context(), turn.Key))(t).Steps), "whole")
		Equal(t, string(loaded.Steps), "ab")
	},
	"blobs outlast their task, and the oldest make room": func(t *testing.T, a, b Replica) {
		first := a.Start(Message(Alice, "chat", "1"))
		first.addBlobs("one", "\x00\xff", "one")
		first.Finish("done")
		second := b.Start(Message(Alice, "chat", "2"))
		second.addBlobs("three")
		Equal(t, a.blobs(second.Key, "missing", "one", "\x00\xff", "three"), []string{"", "one", "\x00\xff", "three"})
		second.addBlobs("4")
		Equal(t, a.blobs(second.Key, "one", "\x00\xff", "three", "4"), []string{"", "\x00\xff", "three", "4"})
		second.addBlobs("larger than the limit")
		Equal(t, a.blobs(second.Key, "4", "larger than the limit"), []string{"", "larger than the limit"})
	},
	"blobs are the conversation's own, and need the lease": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		turn.addBlobs("secret")
		Equal(t, b.blobs(b.Start(Message(Alice, "other", "1")).Key, "secret"), []string{""})
		bob := task.Caller{Tenant: Alice.Tenant, User: "bob"}
		Equal(t, b.blobs(b.Start(Message(bob, "chat", "1")).Key, "secret"), []string{""})
		Is(t, ErrorOf(b.Blobs(t.Context(), task.Key{Caller: bob, ID: turn.ID}, []string{"secret"})), store.ErrNotFound)

		b.Take(turn.Key, true)
		late := turn.Next("")
		late.Blobs = []store.Blob{{Name: "late", Data: []byte("late")}}
		Is(t, turn.Try(late), store.ErrFenced)
		Equal(t, b.blobs(turn.Key, "secret", "late"), []string{"secret", ""})
	},
}
