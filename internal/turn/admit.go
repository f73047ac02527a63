package turn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/admission"
	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// Spec asks for a turn.
type Spec struct {
	Caller task.Caller
	Agent  agent.Agent
	// Prompt's At, Agent, Pinned and Sealed are filled in by the Runner.
	Prompt *task.Prompt
	// Blobs hold the prompt's Files.
	Blobs  []content.Blob
	Header http.Header
	// Chat goes with an unstored turn.
	Chat *task.Chat
	// Memory is the request's footprint.
	Memory *share.Footprint
	// NewContext says that the gateway made up the context id, so the message cannot be a retry.
	NewContext bool
	// Parked and Log are the task that a follow-up answers, as Load returned it.
	Parked *store.Record
	Log    *task.Log
	// child is set if the message starts one.
	child *task.Child
}

// Message names the spec's message for admission.
func (s *Spec) Message() admission.Message {
	first := s.Prompt
	if s.Parked != nil {
		first = s.Log.FirstPrompt()
	}
	message := messageOf(s.Caller, first)
	message.TextBytes = len(task.MessageText(s.Prompt.Message))
	return message
}

// messageOf names every turn of a task by its first prompt, so that an answer has the place in the quota that
// the task's other children still hold.
func messageOf(caller task.Caller, prompt *task.Prompt) admission.Message {
	message := admission.Message{Caller: caller, ContextID: prompt.ContextID, ID: prompt.Message.ID}
	if prompt.Parent != nil {
		message.RootSlot = prompt.Parent.Slot
	}
	return message
}

// admission is the part of an admission that the retry check needs.
func (s *Spec) admission() *store.Admission {
	a := &store.Admission{
		Lease:     store.Lease{Key: task.Key{Caller: s.Caller}, Token: newToken()},
		MessageID: s.Prompt.Message.ID, NewContext: s.NewContext,
		Agent: s.Agent.Info().ID, Fingerprint: fingerprint(s.Agent.Info().ID, s.Prompt.Message),
	}
	if s.Parked == nil {
		a.ID = task.NewID(task.ConversationOf(s.Caller, s.Prompt.ContextID))
	} else {
		a.ID, a.AfterSeq = s.Parked.ID, s.Parked.Seq
	}
	return a
}

// RetryOr answers a retry without starting anything: it returns a follower of the task that the message started
// before, which the caller must close. If the message is new, or may run again, it returns the refusal, which may be nil.
func (r *Runner) RetryOr(ctx context.Context, spec *Spec, refusal error) (follower *follow.Follower, retry bool, err error) {
	if spec.NewContext {
		return nil, false, refusal
	}
	lookup := spec.admission()
	lookup.LookupOnly = true
	_, follower, err = r.admitOrFind(ctx, lookup, spec.Memory)
	if follower != nil {
		return follower, true, nil
	}
	return nil, false, cmp.Or(err, refusal)
}

// Admit starts a turn for a message and returns a follower of its task, which the caller must close. If the
// message is a retry, the task is the one that it started before. The turn outlives ctx. Admit takes over the
// reservation.
//
// The prompt is encoded before the store is asked, so that one round trip both looks for a retry and starts the turn.
func (r *Runner) Admit(ctx context.Context, spec *Spec, reservation *admission.Reservation) (follower *follow.Follower, retry bool, err error) {
	if err := r.enterUnlessDraining(); err != nil {
		reservation.Release(ctx, admission.Unused)
		return r.RetryOr(ctx, spec, err)
	}
	request := spec.admission()
	t := r.stage(ctx, spec, request)
	admitted, follower, err := r.admitOrFind(ctx, request, spec.Memory)
	if follower == nil && err == nil {
		follower = r.launch(t, reservation, admitted, spec.Prompt.At, nil)
		if len(spec.Blobs) > 0 {
			t.storeFiles(ctx)
		}
		return follower, false, nil
	}
	if errors.Is(err, store.ErrUnavailable) && spec.Parked == nil {
		r.doubt(doubtfulTurn{t, request, spec.Message(), spec.Memory})
	}
	reservation.Release(ctx, admission.Unused)
	r.leave(nil)
	return follower, follower != nil, err
}

// admitOrFind returns a follower if the message is a retry, and otherwise the store's answer.
func (r *Runner) admitOrFind(ctx context.Context, request *store.Admission, footprint *share.Footprint) (store.Admitted, *follow.Follower, error) {
	for {
		// A caller that hangs up must not leave it unclear whether the turn was admitted.
		admitted, err := r.options.Store.Admit(context.WithoutCancel(ctx), request)
		switch {
		case err != nil || admitted.Seen == "":
			return admitted, nil, err
		case admitted.Changed:
			return admitted, nil, ErrReused
		case admitted.Evicted:
			return admitted, nil, ErrEvicted
		}
		follower, err := r.followRetry(ctx, task.Key{Caller: request.Caller, ID: admitted.Seen}, request, footprint)
		if follower != nil || err != nil {
			return admitted, follower, err
		}
		request.Supersedes = admitted.Seen
	}
}

// followRetry returns nothing if the earlier attempt did no work, so that the message may run now.
func (r *Runner) followRetry(ctx context.Context, key task.Key, request *store.Admission, footprint *share.Footprint) (*follow.Follower, error) {
	mayRunAgain := request.AfterSeq == 0 && request.Supersedes != key.ID
	follower, err := r.Hub.FollowFor(ctx, key, footprint)
	if errors.Is(err, store.ErrNotFound) { // it went between the two reads
		return nil, ErrEvicted
	} else if err != nil {
		return nil, err
	}
	interruption := follower.InterruptionOf(request.MessageID)
	if interruption == "" || interruption == task.Harmless && !mayRunAgain {
		return follower, nil
	}
	follower.Close()
	if interruption != task.InDoubt && mayRunAgain {
		return nil, nil
	}
	return nil, ErrInDoubt
}

// stage builds the turn of a stored task, and completes the admission that would start it.
func (r *Runner) stage(ctx context.Context, spec *Spec, request *store.Admission) *Turn {
	t, log := r.prepare(ctx, spec, r.options.Store, request.Lease)
	t.journal.blobs = t.pack(spec.Blobs)
	request.Ordered, request.MaxQueued = spec.Agent.Info().Ordered && spec.Prompt.Parent == nil, r.options.Limits.MaxQueued
	request.At, request.Chunk = spec.Prompt.At, log.Encode(t.journal.stored, nil)
	t.journal.seq, t.journal.stored = t.journal.seq+1, log.Mark()
	return t
}

// prepare builds the turn that a message would start. The log may be read until the turn is launched.
func (r *Runner) prepare(ctx context.Context, spec *Spec, writer store.Writer, lease store.Lease) (*Turn, *task.Log) {
	prompt := spec.Prompt
	prompt.At, prompt.Agent = now(), spec.Agent.Info().ID
	r.sealHeaders(spec, lease.Key, writer != nil)

	log := spec.Log
	var seq int64
	var stored task.Mark
	if spec.Parked == nil {
		log = task.NewLog(lease.ID)
	} else {
		seq, stored = spec.Parked.Seq, log.Mark()
	}
	log.AddLease(lease.Token)
	log.AddPrompt(prompt)
	t := r.newTurn(ctx, spec.Agent, log, writer, lease)
	t.journal.seq, t.journal.stored, t.request.Header = seq, stored, spec.Header
	return t, log
}

// launch runs a turn that was admitted at that time, and returns its first follower.
func (r *Runner) launch(t *Turn, reservation *admission.Reservation, admitted store.Admitted, at time.Time, onClose func()) *follow.Follower {
	t.setReservation(reservation)
	t.request.Ordinal = admitted.Ordinal
	if !admitted.Queued {
		t.startClock(at)
	}
	follower := r.Hub.Join(t.request.Key, &t.feed, onClose)
	t.open()
	r.start(t)
	return follower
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
