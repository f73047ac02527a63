package turn

import (
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// maxDoubtful bounds what an outage can pile up. The rest are found when their leases lapse.
const maxDoubtful = 1024

// Spec asks for a turn.
type Spec struct {
	Caller task.Caller
	Agent  agent.Agent
	// Prompt's At, Agent and Pinned are filled in by the Runner.
	Prompt *task.Prompt
	Header http.Header
	// Parked and Log are the task that a follow-up answers, as Load returned it.
	Parked *store.Record
	Log    *task.Log
	// Refusal, if it is set, is the answer unless the message turns out to be a retry.
	Refusal error
	// Ended, if it is set, is called when this replica is done with the turn, if one starts.
	Ended func()
}

// Admit starts a turn for a message and returns a follower of its task, which the caller must close. If the
// message is a retry, the task is the one that it started before. The turn outlives ctx.
func (r *Runner) Admit(ctx context.Context, spec Spec) (follower *follow.Follower, retry bool, err error) {
	if spec.Refusal == nil {
		spec.Refusal = r.reserve(originOf(spec.Prompt))
	}
	follower, retry, err = r.admitOrFind(ctx, &spec)
	if spec.Refusal == nil && (retry || err != nil) {
		r.release(nil)
	}
	return follower, retry, err
}

func (r *Runner) admitOrFind(ctx context.Context, spec *Spec) (*follow.Follower, bool, error) {
	t, log := r.prepare(ctx, spec, r.options.Store)
	admission := &store.Admission{
		Lease:       t.journal.lease,
		MessageID:   spec.Prompt.Message.ID,
		Fingerprint: fingerprint(t.report.Agent, spec.Prompt.Message),
		LookupOnly:  spec.Refusal != nil,
		AfterSeq:    t.journal.seq,
		Agent:       t.report.Agent,
		Ordered:     spec.Agent.Info().Ordered,
		MaxQueued:   r.options.Limits.MaxQueued,
		At:          spec.Prompt.At,
		Chunk:       log.Encode(t.journal.stored, nil),
	}
	t.journal.seq, t.journal.stored = t.journal.seq+1, log.Mark()
	for {
		// A caller that hangs up must not leave it unclear whether the turn was admitted.
		admitted, err := r.options.Store.Admit(t.base, admission)
		switch {
		case errors.Is(err, store.ErrUnavailable) && spec.Refusal == nil && spec.Parked == nil:
			r.doubt(t)
			return nil, false, err
		case err != nil:
			return nil, false, err
		case admitted.Seen == "" && spec.Refusal != nil:
			return nil, false, spec.Refusal
		case admitted.Seen == "":
			t.request.Ordinal = admitted.Ordinal
			if !admitted.Queued {
				t.startClock(spec.Prompt.At)
			}
			return r.launch(t, nil), false, nil
		case admitted.Changed:
			return nil, false, ErrReused
		}
		follower, err := r.followRetry(ctx, task.Key{Caller: spec.Caller, ID: admitted.Seen}, admission)
		if follower != nil || err != nil {
			return follower, true, err
		}
		admission.Supersedes = admitted.Seen
	}
}

// followRetry returns nothing if the earlier attempt did no work, so that the message may run now.
func (r *Runner) followRetry(ctx context.Context, key task.Key, admission *store.Admission) (*follow.Follower, error) {
	mayRunAgain := admission.AfterSeq == 0 && admission.Supersedes != key.ID
	follower, err := r.Hub.Follow(ctx, key)
	if errors.Is(err, store.ErrNotFound) && mayRunAgain {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	interruption := follower.InterruptionOf(admission.MessageID)
	if interruption == "" || interruption == task.Harmless && !mayRunAgain {
		return follower, nil
	}
	follower.Close()
	if interruption != task.InDoubt && mayRunAgain {
		return nil, nil
	}
	return nil, ErrInDoubt
}

// AdmitUnstored runs a turn that leaves nothing in the store, after these earlier exchanges. It is
// canceled when its follower is closed. The report may be read once it has settled.
func (r *Runner) AdmitUnstored(ctx context.Context, spec Spec, earlier []task.Exchange) (*follow.Follower, *Report, error) {
	if spec.Refusal == nil {
		spec.Refusal = r.reserve(fromCaller)
	}
	if spec.Refusal != nil {
		return nil, nil, spec.Refusal
	}
	t, _ := r.prepare(ctx, &spec, nil)
	t.earlier, t.request.Ordinal = earlier, len(earlier)
	t.startClock(spec.Prompt.At)
	return r.launch(t, func() { t.end(canceled) }), &t.report, nil
}

// prepare builds the turn that a message would start. The log may be read until the turn is launched.
func (r *Runner) prepare(ctx context.Context, spec *Spec, writer store.Writer) (*Turn, *task.Log) {
	prompt := spec.Prompt
	prompt.At, prompt.Agent, prompt.Pinned = now(), spec.Agent.Info().ID, r.options.Agents.Forwards(spec.Agent, spec.Header)

	lease := store.Lease{Key: task.Key{Caller: spec.Caller}, Token: newToken()}
	log := spec.Log
	var seq int64
	var stored task.Mark
	if spec.Parked == nil {
		lease.ID = task.NewID(task.ConversationOf(spec.Caller, prompt.ContextID))
		log = task.NewLog(lease.ID)
	} else {
		lease.ID, seq, stored = spec.Parked.ID, spec.Parked.Seq, log.Mark()
	}
	log.AddLease(lease.Token)
	log.AddPrompt(prompt)
	t := r.newTurn(ctx, spec.Agent, log, writer, lease)
	t.journal.seq, t.journal.stored = seq, stored
	t.request.Header, t.ended = spec.Header, spec.Ended
	return t, log
}

func (r *Runner) launch(t *Turn, onClose func()) *follow.Follower {
	t.open()
	r.start(t)
	return r.Hub.Join(t.request.Key, &t.feed, onClose)
}

// doubt remembers a turn that was refused but may be in the store, so that it is closed as unstarted
// and its retry can run. Left alone it would count as interrupted.
func (r *Runner) doubt(t *Turn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.doubtful) < maxDoubtful {
		r.doubtful = append(r.doubtful, t)
	}
}

// fingerprint covers what must stay the same in a retry. Stored data depends on the result.
func fingerprint(agentID string, message *a2a.Message) [16]byte {
	w := wire.GetWriter(wire.V1)
	defer w.Release()
	w.Text(agentID)
	w.Text(string(message.TaskID))
	for _, part := range message.Parts {
		if _, isText := part.Content.(a2a.Text); isText && part.MediaType != "" {
			// 0.3 cannot give text a media type, and a retry may come by another binding.
			part = &a2a.Part{Content: part.Content, Metadata: part.Metadata}
		}
		w.Parts(a2a.ContentParts{part})
	}
	sum := sha256.Sum256(w.Buf)
	return [16]byte(sum[:])
}

// newToken stays below 2^50, so that JSON and Lua numbers hold it exactly and event ids are short.
func newToken() uint64 { return 1 + rand.Uint64N(1<<50-1) }

// now has the precision of the wire and the store, so that a task reads the same from either.
func now() time.Time { return time.UnixMilli(time.Now().UnixMilli()).UTC() }
