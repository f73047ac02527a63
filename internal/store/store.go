// Package store is the contract between the gateway and the place that keeps tasks.
//
// A store holds, per task, a small header, a log made of opaque chunks, and opaque steps. Per
// conversation it holds blobs, which go when the conversation does. It decides who
// may write (leases), whether a message is a retry, and whose turn it is in a conversation.
// A child is kept in its parent's conversation, so that one atomic step can change both, and they go together.
// The store never looks inside a chunk. Every method is atomic and safe for concurrent use, and
// every mutation may be repeated with the same arguments after an unclear failure.
// Chunks passed in or handed out are never modified by either side.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
)

var (
	// ErrNotFound means that the caller has no such task.
	ErrNotFound = errors.New("task not found")
	// ErrNotParked refuses a follow-up to a task that is not waiting for one at that Seq.
	ErrNotParked = errors.New("task is not waiting for input")
	// ErrQueueFull refuses a turn in a conversation that already has MaxQueued waiting.
	ErrQueueFull = errors.New("conversation queue is full")
	// ErrFull refuses a new task, a large follow-up, a webhook or a write that keeps its lease, because the store has no
	// room for that tenant and nothing that it may drop. Nothing was stored. Leases, cancels, claims, small
	// follow-ups and writes that give up a lease are never refused for lack of room.
	ErrFull = errors.New("store is full")
	// ErrFenced refuses a write whose lease is no longer the task's, or whose task is gone.
	ErrFenced = errors.New("lease lost")
	// ErrBehind refuses an append because earlier writes are missing, as after a failover.
	// The writer answers with a Whole write.
	ErrBehind = errors.New("store is behind the writer")
	// ErrHeld refuses a claim on a task that is finished or not yet due.
	ErrHeld = errors.New("task cannot be claimed")
	// ErrUnavailable wraps every failure to reach the store. The operation may have happened.
	ErrUnavailable = errors.New("store unavailable")
)

const (
	// BeatInterval is how often a replica calls Renew, Announce and Due.
	BeatInterval = time.Second
	// LeaseTTL is how long a lease lasts after it was granted or renewed. A Write does not renew it.
	LeaseTTL = 8 * time.Second
	// SmallFollowUp is the largest chunk of a follow-up that a full store takes, so that a decision always gets through.
	SmallFollowUp = 4 << 10
	// PageBytes is about as much as one page of a List need hold.
	PageBytes = 32 << 20
)

// Store is everything that the gateway needs of a backend.
type Store interface {
	Writer
	Reader
	Coordinator
	Quotas
	Ledger
	Webhooks
	Oversight
	Approvals
	ApproverKeys

	// Backend is the name shown by /health: "memory", "file" or "redis".
	Backend() string
	// Ping reports whether the store can take writes now.
	Ping(ctx context.Context) error
	Close() error
}

// Writer changes tasks.
type Writer interface {
	// Admit checks for a retry and, if the message is new, starts a turn under its lease.
	// A refusal stores nothing.
	Admit(ctx context.Context, admission *Admission) (Admitted, error)
	// Write extends or replaces a log under its lease, and wakes the task's watchers. It
	// reports whether there are any, so that the writer can stop batching.
	Write(ctx context.Context, write *Write) (watched bool, err error)
}

// Reader looks at tasks. Each method passes the size of what it returns to Weigh, and does so before
// loading anything large.
type Reader interface {
	// Read returns a task with its whole log.
	Read(ctx context.Context, key task.Key) (*Record, error)
	// Load is Read with the task's steps.
	Load(ctx context.Context, key task.Key) (*Record, error)
	// Blobs returns the data of the named blobs of key's conversation, with nil for each that it does not have.
	Blobs(ctx context.Context, key task.Key, names []string) ([][]byte, error)
	// Follow is Read for a follower that has the log up to afterSeq (0: nothing). It returns
	// only the later chunks when it can. It also makes this replica a watcher of the task until
	// the task finishes, and wakes the lease holder if the task had no watcher before.
	Follow(ctx context.Context, key task.Key, afterSeq int64) (*Record, error)
	// List returns tasks that are not children, by status time, newest first, and then by id, descending. It may end a
	// page early, at the task whose log takes it past PageBytes.
	List(ctx context.Context, query *Query) (*Page, error)
	// Earlier returns the tasks of key's conversation and Thread whose Ordinal is below before, highest
	// first, with their steps. It may stop early to bound its reply, but returns at least one if any exists.
	Earlier(ctx context.Context, key task.Key, before int) ([]*Record, error)
}

// Coordinator keeps replicas informed of each other.
type Coordinator interface {
	// OnWake sets the function told that something changed for a task that this replica holds
	// or watches. Wakes may be lost, repeated or spurious: they only save waiting for the next
	// poll. The function must not block, and is called with no store lock held.
	OnWake(wake func(task.Key))
	// Renew extends the leases that are still held, lapsed or not, and reports on each in order.
	// On a partial failure it returns the error too, and the zero Standing for those it missed.
	Renew(ctx context.Context, leases []Lease) ([]Standing, error)
	// RequestCancel marks an unfinished task as to be canceled and wakes its holder. A task
	// with no holder becomes due at once. A finished task is left as it is, with no error.
	RequestCancel(ctx context.Context, key task.Key) error
	// Due lists about limit unfinished tasks that need a holder, longest overdue first: the lease
	// lapsed, the holder released it, its wait ran out, or a child has news for it. After an outage of the store
	// no lease counts as lapsed until its holder has had LeaseTTL to renew it.
	Due(ctx context.Context, limit int) ([]Orphan, error)
	// Claim moves a due task to a new lease and returns it as Load does. With force it
	// takes any unfinished task. The previous holder is fenced and woken. The state and the place
	// in the conversation's queue stay as they are. A scale that refuses the task does not undo the lease.
	Claim(ctx context.Context, lease Lease, force bool) (*Record, error)
	// Announce says which agents' turns this replica takes over during the next few beats, and
	// returns the agents that other replicas take over.
	Announce(ctx context.Context, agents []string) (elsewhere []string, err error)
}

// Lease is the right to write one task. The holder picks a random, non-zero Token, which
// stays unique even if the store loses writes.
type Lease struct {
	task.Key
	Token uint64
}

// Admission asks to start a turn. The task is then in the working state.
type Admission struct {
	Lease
	// MessageID names the turn within the conversation that the task id carries.
	MessageID string
	// Fingerprint stands for the request's content. It is stored with MessageID.
	Fingerprint [16]byte
	// Supersedes, if MessageID now leads to that task, makes it count as unseen.
	Supersedes a2a.TaskID
	// NewContext says that the gateway made up the context id, so the sender cannot repeat the message.
	NewContext bool
	// LookupOnly stops after the retry check, and stores nothing.
	LookupOnly bool
	// AfterSeq is 0 for a new task. Otherwise the task must be parked with exactly this Seq,
	// and no cancel requested.
	AfterSeq int64
	Agent    string
	// Ordered puts the turn at the end of its conversation's queue. It leaves the queue when
	// it parks or finishes, which wakes the holder of the next one.
	Ordered bool
	// MaxQueued is how many turns may wait behind the one at the head.
	MaxQueued int
	// Parent is the lease of a new child's parent. If it is not held, the child is refused with ErrFenced.
	Parent Lease
	// Thread is a number that a child shares with the children that are its history. It is 0 for other tasks.
	Thread uint64
	// Deferred says that the turn waits for a place on its replica, and so has not started.
	Deferred bool
	// At becomes the status time and, unless the turn is queued or deferred, StartedAt.
	At time.Time
	// Chunk is appended to the log, with Seq AfterSeq+1.
	Chunk []byte
}

// Admitted is the store's answer to an Admission. Repeating an admission with the same
// Token gives the first answer again and not a retry.
type Admitted struct {
	// Seen is the task that MessageID already leads to. If it is set, nothing was stored.
	Seen a2a.TaskID
	// Evicted says that Seen was dropped to make room, and only the record of its message is left.
	Evicted bool
	// Changed says that the message was seen with another Fingerprint.
	Changed bool
	// Queued says that the turn must wait until Renew reports it Runnable.
	Queued bool
	// Ordinal is how many tasks the conversation had before this one.
	Ordinal int
}

// Disposition is what becomes of the lease after a Write.
type Disposition int

const (
	// Keep holds on to the lease.
	Keep Disposition = iota
	// Release gives the lease up and makes the task due at once. It keeps its place in the queue.
	Release
	// Suspend gives the lease up, and keeps the place in the queue. The task is due after Wait, or as soon as a
	// cancel has been requested or a child has had news since it was claimed.
	Suspend
	// Park gives the lease up until a follow-up arrives, and leaves the queue. The task is due after Wait, or at once
	// if a cancel was requested.
	Park
	// ParkParent is Park for a task with open children, whose news makes it due too.
	ParkParent
	// Finish ends the task for good and starts its conversation's expiry, if nothing else in it
	// is unfinished.
	Finish
)

// Write is one change to a log.
type Write struct {
	Lease
	// Seq numbers a task's writes. One at or below the stored Seq, under the token that made
	// the last write or claim, is a repeat: it succeeds and changes nothing, even after the lease
	// was given up. A gap gives ErrBehind, unless the write is Whole.
	Seq int64
	// Whole says that Chunk and Steps are the entire log, and replace what was written before.
	Whole bool
	// Chunk and Steps may be empty.
	Chunk, Steps []byte
	// Blobs join the conversation's. Its oldest are then dropped while it has more than MaxBlobBytes of
	// them, but never the newest. A name that is in use keeps its data.
	Blobs        []Blob
	MaxBlobBytes int
	// State and At are the task's status after the write. At has millisecond precision.
	State a2a.TaskState
	At    time.Time
	// StartedAt, if not zero, records that a queued turn is about to start.
	StartedAt time.Time
	// News says that the task's parent should look at it. A write that parks or finishes a child always does.
	News bool
	Then Disposition
	Wait time.Duration
}

// HasNews reports whether the write is news for the task's parent.
func (w *Write) HasNews() bool {
	return w.News || w.Then == Park || w.Then == ParkParent || w.Then == Finish
}

// Standing is the state of one lease. It is zero for a lease that its holder gave up, so that a
// Renew racing with the holder's last Write does not look like a takeover.
type Standing struct {
	// Lost says that the task has another holder, or is gone. The other fields are then false.
	Lost bool
	// Runnable says that no earlier turn of the conversation is in the way.
	Runnable        bool
	CancelRequested bool
	Watched         bool
}

// Orphan is a task that needs a holder.
type Orphan struct {
	task.Key
	Agent   string
	Overdue time.Duration
}

// Record is a stored task.
type Record struct {
	task.Key
	Agent string
	State a2a.TaskState
	At    time.Time
	// StartedAt is when the latest turn was cleared to call its agent; zero while it is queued.
	StartedAt       time.Time
	Ordinal         int
	CancelRequested bool
	// Seq is the number of the last write.
	Seq int64
	// Whole says that Chunks start at the beginning of the log. Only Follow leaves it false.
	Whole bool
	// Chunks leaves out the empty ones.
	Chunks [][]byte
	// Steps is set only by Load, Claim and Earlier.
	Steps []byte
}

// Stored is the record as package task decodes it.
func (r *Record) Stored() task.Stored {
	return task.Stored{ID: r.ID, Agent: r.Agent, State: r.State, At: r.At, Chunks: r.Chunks, Steps: r.Steps}
}

// Size is the length of the chunks and steps together.
func (r *Record) Size() (bytes int) {
	for _, chunk := range r.Chunks {
		bytes += len(chunk)
	}
	return bytes + len(r.Steps)
}

// Query selects a caller's tasks. Zero fields select everything.
type Query struct {
	Caller task.Caller
	// ContextID selects one conversation.
	ContextID string
	State     a2a.TaskState
	// Since is the earliest status time, inclusive.
	Since time.Time
	// After is the last task of the previous page. It need not exist any more.
	After Position
	// Limit is at least 1.
	Limit int
}

// Position is a place in the order of List.
type Position struct {
	At time.Time
	ID a2a.TaskID
}

// Page is one page of a List.
type Page struct {
	Records []*Record
	// Total counts the tasks that match, on all pages.
	Total int
	// Next is the After of the next page, and zero on the last one.
	Next Position
}
