package storetest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/testkit"
)

var logTests = map[string]func(t *testing.T, a, b Replica){
	"a follower gets only what it lacks": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		for _, chunk := range []string{"2", "", "\x00\xff4"} {
			turn.Append(chunk)
		}
		for afterSeq, want := range [][]string{{"1", "2", "\x00\xff4"}, {"2", "\x00\xff4"}, {"\x00\xff4"}, {"\x00\xff4"}, nil} {
			record := b.Watch(turn.Key, int64(afterSeq))
			Equal(t, Log(record), want)
			Equal(t, record.Whole, afterSeq == 0)
			Equal(t, record.Seq, 4)
		}
		Equal(t, b.Watch(turn.Key, 5), b.Get(turn.Key))
	},

	"a whole write replaces the log and mends a gap": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		turn.Append("2")
		handedOut := b.Get(turn.Key)
		write := turn.Next("all")
		write.Seq = 9
		Is(t, turn.Try(write), store.ErrBehind)
		Equal(t, b.Get(turn.Key), handedOut)
		write.Whole = true
		turn.write(write)
		turn.Append("10")
		Equal(t, Log(b.Get(turn.Key)), []string{"all", "10"})
		Equal(t, b.Watch(turn.Key, 8), b.Get(turn.Key))
		Equal(t, Log(b.Watch(turn.Key, 9)), []string{"10"})
		Equal(t, Log(handedOut), []string{"1", "2"})
	},

	"a repeated write changes nothing": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		repeat := turn.Next("other")
		turn.Append("2")
		Is(t, turn.Try(repeat), nil)
		Equal(t, Log(b.Get(turn.Key)), []string{"1", "2"})
		repeat = turn.Next("other")
		turn.Finish("done")
		Is(t, turn.Try(repeat), nil)
		Equal(t, Log(b.Get(turn.Key)), []string{"done"})
	},

	"a finished task is final": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1")).finishAs("failed", a2a.TaskStateFailed, after(5))
		want := b.Get(turn.Key)
		Equal(t, []any{want.State, want.At, want.Seq}, []any{a2a.TaskStateFailed, after(5), int64(2)})
		Is(t, turn.Try(turn.Next("more")), store.ErrFenced)
		Is(t, ErrorOf(b.Claim(t.Context(), NewLease(turn.Key), true)), store.ErrHeld)
		Is(t, ErrorOf(b.Admit(t.Context(), followUp(turn, "2"))), store.ErrNotParked)
		Is(t, b.RequestCancel(t.Context(), turn.Key), nil)
		Equal(t, b.Watch(turn.Key, 0), want)
		Equal(t, turn.Standing(), store.Standing{})
		Equal(t, b.Orphans(), nil)
	},

	"holder and watcher wake each other": func(t *testing.T, a, b Replica) {
		turn := a.Start(Message(Alice, "chat", "1"))
		b.Get(turn.Key)
		Equal(t, turn.Append("2"), false)
		a.AwaitWake(turn.Key, func() { b.Watch(turn.Key, 0) })
		Equal(t, turn.Standing(), store.Standing{Runnable: true, Watched: true})
		b.AwaitWake(turn.Key, func() { Equal(t, turn.Append("3"), true) })

		other := a.Start(Message(Alice, "other", "1"))
		b.Watch(other.Key, 0)
		b.AwaitWake(other.Key, func() { other.Finish("done") })
	},

	"a log may be long and a chunk large": func(t *testing.T, a, b Replica) {
		turn, want := a.Start(Message(Alice, "chat", "0")), []string{"0"}
		for i := range 300 {
			want = append(want, strconv.Itoa(i))
			turn.Append(strconv.Itoa(i))
		}
		Equal(t, Log(b.Get(turn.Key)), want)
		large := strings.Repeat("x", 4<<20)
		testkit.SameText(t, Log(b.Get(turn.Finish(large).Key))[0], large)
	},

	"earlier tasks come highest first": func(t *testing.T, a, b Replica) {
		const tasks = 150
		var last *Turn
		for i := range tasks {
			last = a.Start(Message(Alice, "chat", strconv.Itoa(i))).Finish("answer " + strconv.Itoa(i))
		}
		for before := last.Ordinal; ; {
			records, err := b.Earlier(t.Context(), last.Key, before)
			Is(t, err, nil)
			Equal(t, len(records) == 0, before == 0)
			if before == 0 {
				break
			}
			for _, record := range records {
				before--
				Equal(t, record, b.Get(record.Key))
				Equal(t, Log(record), []string{"answer " + strconv.Itoa(before)})
			}
		}
		records, err := b.Earlier(t.Context(), last.Key, 10*tasks)
		Is(t, err, nil)
		Equal(t, records[0].Key, last.Key)
	},
}
