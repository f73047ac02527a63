package file

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

const sectorBytes = 512

// The two users differ only in a byte that is not UTF-8.
var callers = []task.Caller{alice, {Tenant: "other", User: "\xff"}, {Tenant: "other", User: "\xfe"}}

// script makes random operations. Its model is a memory store, which never crashes.
type script struct {
	t      *testing.T
	random *rand.Rand
	model  store.Store
	leases []store.Lease
	blobs  []string
}

func (c *script) content() []byte {
	content := make([]byte, []int{0, 10, 300, pieceBytes, 40_000}[c.random.IntN(5)])
	for i := range content {
		content[i] = byte(i * len(c.leases))
	}
	return content
}

// next returns an operation, which gives the same answer on every store in the same state.
func (c *script) next() func(store.Store) any {
	ctx, pick := c.t.Context(), c.random.IntN
	if len(c.leases) == 0 || pick(4) == 0 {
		message := storetest.Message(callers[pick(len(callers))], strconv.Itoa(pick(3)), strconv.Itoa(pick(8)))
		c.leases = append(c.leases, message.Lease)
		return func(s store.Store) any { return fmt.Sprint(s.Admit(ctx, message)) }
	}
	lease := &c.leases[max(0, len(c.leases)-1-pick(5))]
	var seq int64
	if record, err := c.model.Read(ctx, lease.Key); err == nil {
		seq = record.Seq
	}
	switch pick(10) {
	case 0:
		*lease = storetest.NewLease(lease.Key)
		return func(s store.Store) any { return storetest.ErrorOf(s.Claim(ctx, *lease, true)) }
	case 1:
		return func(s store.Store) any { return s.RequestCancel(ctx, lease.Key) }
	case 2:
		hook := &store.Hook{Lease: *lease, ID: strconv.Itoa(pick(2)), State: strconv.Itoa(pick(100))}
		return func(s store.Store) any { return s.PutHook(ctx, hook, time.Hour) }
	case 3:
		return func(s store.Store) any { return s.DeleteHook(ctx, lease.Key, "0") }
	case 4:
		followUp := storetest.Message(lease.Caller, "", fmt.Sprint("follow-up ", c.random.Int()))
		followUp.Lease, followUp.AfterSeq = *lease, max(seq, 1)
		return func(s store.Store) any { return fmt.Sprint(s.Admit(ctx, followUp)) }
	case 5:
		charge := storetest.Charge(lease.Caller, store.DayOf(time.Now()))
		charge.Input = int64(pick(100))
		return func(s store.Store) any { return fmt.Sprint(s.Charge(ctx, charge)) }
	}
	write := &store.Write{
		Lease: *lease, Seq: seq + 1, Whole: pick(3) == 0, Chunk: c.content(), Steps: c.content(), Wait: time.Hour,
		State: []a2a.TaskState{a2a.TaskStateWorking, a2a.TaskStateCompleted}[pick(2)], At: storetest.Epoch.Add(time.Duration(pick(9)) * time.Second),
		Then: []store.Disposition{store.Keep, store.Keep, store.Release, store.Park, store.Finish}[pick(5)],
	}
	if pick(2) == 0 {
		c.blobs = append(c.blobs, strconv.Itoa(len(c.blobs)))
		write.Blobs, write.MaxBlobBytes = []store.Blob{{Name: c.blobs[len(c.blobs)-1], Data: append(c.content(), '.')}}, 50_000
	}
	return func(s store.Store) any { return storetest.ErrorOf(s.Write(ctx, write)) }
}

// view is all that a store shows.
func (c *script) view(s store.Store) (seen []string) {
	ctx := c.t.Context()
	note := func(values ...any) { seen = append(seen, fmt.Sprint(values...)) }
	digest := func(parts ...[]byte) string {
		return fmt.Sprintf("%x", task.Digest(string(bytes.Join(parts, []byte("|")))))
	}
	for _, caller := range callers {
		for _, listed := range testkit.Must(s.List(ctx, &store.Query{Caller: caller, Limit: 1000}))(c.t).Records {
			record := testkit.Must(s.Load(ctx, listed.Key))(c.t)
			note(listed.Key, digest(listed.Chunks...), digest(record.Steps), digest(testkit.Must(s.Blobs(ctx, listed.Key, c.blobs))(c.t)...))
			record.Chunks, record.Steps = nil, nil
			note(*record)
			for _, hook := range testkit.Must(s.Hooks(ctx, listed.Key))(c.t) {
				note(*hook)
			}
		}
	}
	note(s.Renew(ctx, c.leases))
	note(s.Spent(ctx, callers[0], store.DayOf(time.Now())))
	return seen
}

// tear returns the file as a loss of power during one commit could leave it. Until the commit's pages are synced,
// each of their sectors is old, new or garbage. After that, its root is half written.
func (c *script) tear(before, after []byte) (torn []byte, inRoot bool) {
	const roots = 2 * pageBytes
	torn = append(slices.Clone(before), make([]byte, len(after)-len(before))...)
	inRoot = c.random.IntN(2) == 0
	for at := roots; at < len(after); at += sectorBytes {
		sector, written := torn[at:at+sectorBytes], after[at:at+sectorBytes]
		switch fate := c.random.IntN(3); {
		case inRoot || fate == 0:
			copy(sector, written)
		case fate == 1 && !bytes.Equal(sector, written):
			copy(sector, bytes.Repeat([]byte{0xa5}, sectorBytes))
		}
	}
	if inRoot {
		const allButTheChecksum = 72
		copy(torn[:allButTheChecksum], after)
		copy(torn[pageBytes:pageBytes+allButTheChecksum], after[pageBytes:])
	}
	return torn, inRoot
}

// FuzzRecovery crashes a store between operations and during them, and carries on with what is left.
func FuzzRecovery(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		t.Parallel()
		c := &script{t: t, random: rand.New(rand.NewPCG(seed, 0)), model: memory.New(memory.Options{})}
		s, _ := open(t, t.TempDir(), quiet)
		restart := func(image []byte) *bytes.Buffer {
			storetest.Is(t, s.Close(), nil)
			logs := &bytes.Buffer{}
			s, _ = open(t, folderWith(t, image), loggingTo(logs))
			storetest.Equal(t, c.view(s), c.view(c.model))
			return logs
		}
		for range 150 {
			operation := c.next()
			switch c.random.IntN(20) {
			case 0:
				restart(image(t, s))
			case 1:
				before := image(t, s)
				operation(s)
				after := image(t, s)
				torn, inRoot := c.tear(before, after)
				if logs := restart(torn); inRoot && !bytes.Equal(before, after) {
					says(t, logs, "last write was torn")
				}
			}
			storetest.Equal(t, fmt.Sprint(operation(s)), fmt.Sprint(operation(c.model)))
		}
		restart(image(t, s))
	})
}
