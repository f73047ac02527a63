// Package turn runs agents' turns under leases, and takes over those that lose their replica.
//
// The replica that holds a task keeps its log in memory, and publishes it to readers. Text is written
// to the store behind; admissions, the starts of steps and settled states are written through.
package turn

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/seal"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

var (
	// ErrReused refuses a message id that was seen with other content.
	ErrReused = errors.New("message id reused")
	// ErrInDoubt refuses the retry of a turn that was cut off after it may have done work.
	ErrInDoubt = errors.New("turn was interrupted")
	// ErrEvicted refuses the retry of a turn whose task was dropped to make room.
	ErrEvicted = errors.New("task was evicted")
)

// Limits bound turns.
type Limits struct {
	Timeout, Settle time.Duration
	MaxQueued       int
	MaxOutputBytes  int
	// MaxBlobBytes bounds a conversation's blobs, as they are stored.
	MaxBlobBytes int
	// MaxTreeTasks bounds a root together with every task that is started below it.
	MaxTreeTasks int
}

// Options are what a Runner needs. All are required but Observers, Audit and SealKeys.
type Options struct {
	Store     store.Store
	Agents    *agent.Catalog
	Admission *admission.Controller
	Limits    Limits
	Logger    *slog.Logger
	// Grant returns the agent that a caller's task delegates to, if the caller could send it the message.
	Grant     func(caller task.Caller, agentID string, hops int, message *a2a.Message) (agent.Agent, error)
	Observers []Observer
	Audit     *audit.Log
	SealKeys  seal.Keys
}

// Runner is one replica's share of the work.
type Runner struct {
	// Hub leads readers to tasks.
	Hub     *follow.Hub
	options Options
	workers workers
	made    time.Time

	// mu guards the fields from here to elsewhere.
	mu    sync.Mutex
	turns map[task.Key]*Turn
	// running counts turns, and admissions that may become turns.
	running int
	// idle is closed, if it is set, when running falls to zero.
	idle chan struct{}
	// doubtful are turns whose admission failed in a way that may have stored it.
	doubtful []doubtfulTurn
	// elsewhere holds the agents whose turns another replica takes over.
	elsewhere map[string]bool

	// These are the stages of a shutdown, in order: new turns are refused, model calls in flight are handed over, and
	// every turn that is left is given up.
	draining, movingCalls, closing atomic.Bool
	// life ends at Close.
	life    context.Context
	endLife context.CancelFunc
}

// NewRunner returns a runner that has yet to be started.
func NewRunner(options Options) *Runner {
	r := &Runner{options: options, made: time.Now(), turns: map[task.Key]*Turn{}, Hub: follow.NewHub(options.Store, options.Admission.Memory)}
	r.workers.next = make(chan *Turn)
	r.life, r.endLife = context.WithCancel(context.Background())
	return r
}

// Start begins renewing leases and taking over orphaned turns, until Close.
func (r *Runner) Start() {
	r.options.Store.OnWake(r.wake)
	// Each has its own goroutine, so that a slow search for orphans cannot cost this replica its leases.
	go r.EveryBeat(r.renewOnce)
	go r.EveryBeat(r.recoverOnce)
	go r.EveryBeat(r.CancelErased)
	go r.EveryBeat(r.options.Admission.HoldSlots)
}

// EveryBeat runs a bounded chore now and then once a beat, and returns at Close.
func (r *Runner) EveryBeat(runOnce func(context.Context)) {
	ticker := time.NewTicker(store.BeatInterval)
	defer ticker.Stop()
	for {
		ctx, cancel := context.WithTimeout(r.life, store.LeaseTTL/3)
		runOnce(ctx)
		cancel()
		select {
		case <-ticker.C:
		case <-r.life.Done():
			return
		}
	}
}

// Running is how many turns this replica holds.
func (r *Runner) Running() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running
}

// enter counts work that a drain must wait for.
func (r *Runner) enter() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running++
}

// enterUnlessDraining is enter for a caller's message. A replica that drains takes only the turns that its present
// work leads to, such as children.
func (r *Runner) enterUnlessDraining() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draining.Load() {
		return follow.ErrShuttingDown
	}
	r.running++
	return nil
}

// register shows a turn that has its lease to readers and to the beat.
func (r *Runner) register(t *Turn) {
	r.Hub.Publish(t.request.Key, &t.feed) // first, since whoever finds the turn may end it and withdraw the feed
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turns[t.request.Key] = t
}

// leave undoes enter for a turn, or with nil for an admission that made none.
func (r *Runner) leave(t *Turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t != nil && r.turns[t.request.Key] == t { // a follow-up may have taken the key already
		delete(r.turns, t.request.Key)
	}
	r.running--
	if r.running == 0 && r.idle != nil {
		close(r.idle)
		r.idle = nil
	}
}

func (r *Runner) lookup(key task.Key) *Turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turns[key]
}

func (r *Runner) allTurns() []*Turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.turns))
}

// Load reads a task and its steps from the store, for a follow-up. A waiting task that is unreadable is failed.
func (r *Runner) Load(ctx context.Context, key task.Key) (*store.Record, *task.Log, error) {
	record, err := r.options.Store.Load(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	log := task.Decode(record.Stored())
	if log.Damage() != nil && task.Parked(record.State) {
		record.State, err = a2a.TaskStateFailed, r.takeOver(context.WithoutCancel(ctx), key, true, nil)
	}
	return record, log, err
}
