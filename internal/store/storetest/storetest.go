// Package storetest holds the tests that every store passes, and the verbs they are written in.
package storetest

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

// Open returns two replicas' handles on a new, empty store, and closes them when the test ends.
type Open func(t *testing.T, leaseTTL time.Duration) (a, b store.Store)

// ShortLease is for tests that wait for a lease to lapse. The rest get one that never does.
const ShortLease = time.Second

// Run runs the suite.
func Run(t *testing.T, open Open) {
	for _, group := range []map[string]func(*testing.T, store.Store, store.Store){quotaTests, ledgerTests, purgeTests, webhookTests} {
		for name, test := range group {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				a, b := open(t, time.Hour)
				test(t, a, b)
			})
		}
	}
	for leaseTTL, groups := range map[time.Duration][]map[string]func(*testing.T, Replica, Replica){
		time.Hour:  {admissionTests, logTests, stepTests, listTests, leaseTests, weighTests, oversightTests, childTests, approvalTests},
		ShortLease: {lapseTests},
	} {
		for _, group := range groups {
			for name, test := range group {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					a, b := open(t, leaseTTL)
					test(t, NewReplica(t, a), NewReplica(t, b))
				})
			}
		}
	}
}

// Alice is the usual caller.
var Alice = task.Caller{Tenant: "acme", User: "alice"}

// Epoch is the usual status time.
var Epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func after(millis int) time.Time { return Epoch.Add(time.Duration(millis) * time.Millisecond) }

// NewLease returns a lease on a task with a token of its own.
func NewLease(key task.Key) store.Lease { return store.Lease{Key: key, Token: rand.Uint64() | 1} }

// Message is the admission of a new, ordered task, whose first chunk is the message id.
func Message(caller task.Caller, contextID, messageID string) *store.Admission {
	return &store.Admission{
		Lease:     NewLease(task.Key{Caller: caller, ID: task.NewID(task.ConversationOf(caller, contextID))}),
		MessageID: messageID, Agent: "helper", Ordered: true, MaxQueued: 1000, At: Epoch, Chunk: []byte(messageID),
	}
}

func followUp(turn *Turn, messageID string) *store.Admission {
	admission := Message(turn.Caller, "", messageID)
	admission.Lease, admission.AfterSeq = NewLease(turn.Key), turn.Seq
	return admission
}

// Equal fails the test unless the values are alike.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// Is fails the test unless err is want, which may be nil.
func Is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// ErrorOf drops the result of a call.
func ErrorOf[T any](_ T, err error) error { return err }

// Replica is a store handle with verbs that fail the test on any error.
type Replica struct {
	store.Store
	t     testing.TB
	woken *sync.Map
}

// NewReplica starts listening for the handle's wakes.
func NewReplica(t testing.TB, s store.Store) Replica {
	r := Replica{Store: s, t: t, woken: &sync.Map{}}
	s.OnWake(func(key task.Key) { r.woken.Store(key, true) })
	return r
}

// AwaitWake runs an action and waits until this replica is woken for a task.
func (r Replica) AwaitWake(key task.Key, action func()) {
	r.t.Helper()
	r.woken.Delete(key)
	action()
	testkit.Eventually(r.t, "a wake", func() bool {
		_, woken := r.woken.Load(key)
		return woken
	})
}

// Start admits a message that is not a retry.
func (r Replica) Start(admission *store.Admission) *Turn {
	r.t.Helper()
	admitted := r.admit(admission)
	Equal(r.t, admitted.Seen, "")
	return &Turn{Lease: admission.Lease, Admitted: admitted, Seq: admission.AfterSeq + 1, replica: r}
}

func (r Replica) admit(admission *store.Admission) store.Admitted {
	r.t.Helper()
	admitted, err := r.Admit(r.t.Context(), admission)
	Is(r.t, err, nil)
	return admitted
}

// Take claims a task.
func (r Replica) Take(key task.Key, force bool) *Turn {
	r.t.Helper()
	lease := NewLease(key)
	record, err := r.Claim(r.t.Context(), lease, force)
	Is(r.t, err, nil)
	Equal(r.t, record, testkit.Must(r.Load(r.t.Context(), key))(r.t))
	return &Turn{Lease: lease, Seq: record.Seq, replica: r}
}

// Get reads a task.
func (r Replica) Get(key task.Key) *store.Record {
	r.t.Helper()
	record, err := r.Read(r.t.Context(), key)
	Is(r.t, err, nil)
	return record
}

// Watch follows a task.
func (r Replica) Watch(key task.Key, afterSeq int64) *store.Record {
	r.t.Helper()
	record, err := r.Follow(r.t.Context(), key, afterSeq)
	Is(r.t, err, nil)
	return record
}

// Page lists tasks.
func (r Replica) Page(query store.Query) *store.Page {
	r.t.Helper()
	page, err := r.List(r.t.Context(), &query)
	Is(r.t, err, nil)
	return page
}

// Orphans returns the keys of the due tasks.
func (r Replica) Orphans() []task.Key {
	r.t.Helper()
	orphans, err := r.Due(r.t.Context(), 1000)
	Is(r.t, err, nil)
	var keys []task.Key
	for _, orphan := range orphans {
		keys = append(keys, orphan.Key)
	}
	return keys
}

// Turn is a lease and how far its holder has written.
type Turn struct {
	store.Lease
	store.Admitted
	Seq     int64
	replica Replica
}

// Next is the write that would append a chunk.
func (turn *Turn) Next(chunk string) *store.Write {
	return &store.Write{Lease: turn.Lease, Seq: turn.Seq + 1, Chunk: []byte(chunk), State: a2a.TaskStateWorking, At: Epoch}
}

// Try makes a write, and returns its error.
func (turn *Turn) Try(write *store.Write) error {
	return ErrorOf(turn.replica.Write(turn.replica.t.Context(), write))
}

func (turn *Turn) write(write *store.Write) (watched bool) {
	turn.replica.t.Helper()
	watched, err := turn.replica.Write(turn.replica.t.Context(), write)
	Is(turn.replica.t, err, nil)
	turn.Seq = write.Seq
	return watched
}

// Append adds a chunk and reports whether the task is watched.
func (turn *Turn) Append(chunk string) bool {
	turn.replica.t.Helper()
	return turn.write(turn.Next(chunk))
}

// Park waits for input.
func (turn *Turn) Park(wait time.Duration) *Turn {
	turn.replica.t.Helper()
	write := turn.Next("parked")
	write.State, write.Then, write.Wait = a2a.TaskStateInputRequired, store.Park, wait
	turn.write(write)
	return turn
}

func (turn *Turn) release() {
	turn.replica.t.Helper()
	write := turn.Next("")
	write.Then = store.Release
	turn.write(write)
}

// Finish completes the task with this as its whole log.
func (turn *Turn) Finish(log string) *Turn {
	turn.replica.t.Helper()
	return turn.finishAs(log, a2a.TaskStateCompleted, Epoch)
}

func (turn *Turn) finishAs(log string, state a2a.TaskState, at time.Time) *Turn {
	turn.replica.t.Helper()
	write := turn.Next(log)
	write.Whole, write.State, write.At, write.Then = true, state, at, store.Finish
	turn.write(write)
	return turn
}

// Standing renews the lease.
func (turn *Turn) Standing() store.Standing {
	turn.replica.t.Helper()
	standings, err := turn.replica.Renew(turn.replica.t.Context(), []store.Lease{turn.Lease})
	Is(turn.replica.t, err, nil)
	return standings[0]
}

// Log is a record's chunks as text.
func Log(record *store.Record) []string {
	var chunks []string
	for _, chunk := range record.Chunks {
		chunks = append(chunks, string(chunk))
	}
	return chunks
}
