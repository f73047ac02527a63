package llm

import (
	"context"
	"encoding/hex"
	"errors"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/transcript"
)

// maxOverflows bounds the refused requests of one call. Each at least halves what can shrink, unless the
// provider says how much is needed.
const maxOverflows = 8

// model is one of an agent's models, with what the loop must know of it.
type model struct {
	provider.Model
	window transcript.Window
	price  content.Price
}

func newModel(api provider.Model, llm *config.LLM, margin float64) model {
	return model{
		Model:  api,
		window: transcript.Window{Model: llm.Model, Tokens: llm.Window(), MaxOutput: int(llm.MaxTokens), Margin: margin},
		price:  llm.Cost(),
	}
}

// nextReply asks the first model that serves.
func (r *run) nextReply(ctx context.Context) (reply *provider.Reply, err error) {
	if r.toolsOff() {
		r.transcript.WithdrawTools()
	}
	size := r.transcript.Memory()
	if r.request.Memory.Grow(size-r.heldBytes) != nil {
		return nil, task.ErrNoMemory
	}
	r.heldBytes = size
	r.shownBytes, r.input.StopRetries = 0, ctx.Done()
	err = r.chain.Try(func(i int, hasFallback bool) (err error) {
		r.window, r.input.HasFallback = r.models[i].window, hasFallback
		reply, err = r.replyThatFits(ctx, &r.models[i])
		return err
	}, func() bool { return r.mayCallAgain(ctx) })
	// A model that answered beside its calls may have nothing more to say, and one that was stopped may want only tools.
	if failure, ok := errors.AsType[*content.Failure](err); ok && failure.Kind == content.Empty && (len(r.texts) > 0 || r.stopped != "") {
		return &provider.Reply{}, nil
	}
	return reply, err
}

// mayCallAgain is false once a chat client has part of an answer, since its stream cannot take text back.
func (r *run) mayCallAgain(ctx context.Context) bool {
	return ctx.Err() == nil && (r.shownBytes == 0 || !r.request.Unstored)
}

// replyThatFits compacts the transcript as far as the model needs, by our estimate and then by its refusals.
func (r *run) replyThatFits(ctx context.Context, m *model) (*provider.Reply, error) {
	var refusal *content.Failure
	var refusedBytes int
	for overflows := 0; ; {
		if err := r.checkSpending(); err != nil {
			return nil, err
		}
		size, err := r.compact(ctx, m)
		if err == nil {
			err = r.checkSpending() // a summary may have spent the rest
		}
		if err == nil {
			size = r.transcript.Size()
			if refusal != nil && (refusal.Kind != content.Overflow || size >= refusedBytes) {
				if err := r.dropHistory(refusal); err != nil {
					return nil, err
				}
				size = r.transcript.Size()
			}
			var reply *provider.Reply
			reply, err = r.ask(ctx, m, size)
			if err == nil {
				return reply, nil
			}
			refusal, _ = errors.AsType[*content.Failure](err)
			refusedBytes = size
		}
		switch failure, known := errors.AsType[*content.Failure](err); {
		case !known || !r.mayCallAgain(ctx):
			return nil, err
		case failure.Kind == content.Overflow && overflows < maxOverflows:
			overflows++
			if err := r.lowerCeiling(ctx, m, size, failure); err != nil {
				return nil, err
			}
		case failure.Kind == content.Overflow || !r.transcript.RefusedBefore(failure.Kind):
			return nil, err
		}
	}
}

// lowerCeiling keeps later requests to a model smaller than one that it has refused.
func (r *run) lowerCeiling(ctx context.Context, m *model, size int, refusal *content.Failure) error {
	r.logger.WarnContext(ctx, "a request was too large for the model, so check its context_window", "model", m.window.Model, "task", r.request.ID, "error", refusal)
	return r.record(task.Step{Compaction: r.transcript.Lower(m.window, size, refusal)})
}

// dropHistory is for a request that would be refused again as it is. With no history to drop, the refusal stands.
func (r *run) dropHistory(refusal *content.Failure) error {
	compaction := r.transcript.DropHistory()
	if compaction == nil {
		return refusal
	}
	return r.record(task.Step{Compaction: compaction})
}

// compact makes the next request fit, if it does not. With an error it returns the size of its request for a summary.
func (r *run) compact(ctx context.Context, m *model) (requestBytes int, err error) {
	plan := r.transcript.Plan(m.window)
	if plan == nil {
		return 0, nil
	}
	if r.transcript.Crowded(m.window) {
		r.warnCrowded.Do(func() {
			r.logger.WarnContext(ctx, "the system prompt and the tools take most of the model's window; choose fewer with mcp_filter", "model", m.window.Model)
		})
	}
	if plan.Prompt != "" && r.spent() != "" {
		// The wrap-up does without the oldest steps. That is not recorded, so that a later turn can still summarize them.
		r.transcript.Apply(&task.Step{Compaction: plan.Compaction("")})
		return 0, nil
	}
	var summary string
	if plan.Prompt != "" {
		request := &provider.Request{
			System: plan.System, Messages: []content.Message{{Role: content.User, Text: plan.Prompt}},
			StopRetries: r.input.StopRetries, HasFallback: r.input.HasFallback,
		}
		requestBytes = len(plan.System) + transcript.SizeOf(&request.Messages[0])
		reply, err := r.call(ctx, m, request, requestBytes, func(string) error { return nil })
		failure, known := errors.AsType[*content.Failure](err)
		switch {
		case err == nil:
			summary = reply.Message.Text
		case !known || failure.Kind == content.Overflow || failure.Kind == content.Unavailable || failure.Kind == content.Denied:
			return requestBytes, err
		default:
			r.logger.WarnContext(ctx, "the model wrote no summary, so earlier steps are left out", "task", r.request.ID, "error", err)
		}
	}
	return 0, r.record(task.Step{Compaction: plan.Compaction(summary)})
}

// ask sends the transcript, and shows the reply's text as it comes.
func (r *run) ask(ctx context.Context, m *model, size int) (*provider.Reply, error) {
	if r.shownBytes > 0 {
		if err := r.takeBackText(); err != nil {
			return nil, err
		}
	}
	r.input.System, r.input.Messages, r.input.Tools = r.systemPrompt(), r.withInstructions(r.transcript.Messages()), r.offeredTools()
	if r.toolsOff() { // without its tools the request starts like no other
		r.input.CacheKey = ""
	} else if r.input.CacheKey == "" {
		r.input.CacheKey = r.cacheKey()
	}
	if r.input.Memo == nil && len(r.input.Tools) > 0 { // with no tools there is no next call
		r.input.Memo = new(provider.Memo)
	}
	r.breakDue, r.shownBytes = len(r.texts) > 0, 0
	return r.askForCall(ctx, m, size)
}

func (r *run) offeredTools() []provider.Tool {
	switch {
	case r.toolsOff():
		return nil
	case r.transcript.OffersScratchpad():
		return r.tools.withScratchpad
	}
	return r.tools.offered
}

// cacheKey stands for the conversation or, where each request of a chat client has a new one, for the agent.
func (r *run) cacheKey() string {
	sum := task.Digest(r.cfg.ID)
	if !r.request.Unstored {
		sum = task.Digest(r.cfg.ID, r.request.Tenant, r.request.User, r.request.ContextID)
	}
	return hex.EncodeToString(sum[:12])
}

// call makes one model call, between the steps that record its start and its usage. The turn records the usage
// of one that it cuts off.
func (r *run) call(ctx context.Context, m *model, request *provider.Request, size int, onText func(string) error) (*provider.Reply, error) {
	start, err := r.beginCall(ctx, m, size)
	if err != nil {
		return nil, err
	}
	reply, err := m.Stream(r.turn.Settling(), request, onText)
	return r.endCall(start, request != &r.input, reply, err)
}

func (r *run) beginCall(ctx context.Context, m *model, size int) (*task.ModelStart, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	start := &task.ModelStart{Model: m.window.Model, Bytes: size, Price: m.price, Repeats: r.modelStarts}
	return start, r.begin(task.Step{Start: start})
}

// endCall records what a call used, and passes on its reply or error.
func (r *run) endCall(start *task.ModelStart, summarizing bool, reply *provider.Reply, err error) (*provider.Reply, error) {
	failure, known := errors.AsType[*content.Failure](err)
	if err != nil && !known {
		return nil, err
	}
	used := &task.ModelUsage{Model: start.Model, Usage: start.Price.Apply(provider.Billed(reply, err))}
	switch unreported := used.Total() == 0; {
	case unreported && !known:
		used = start.Estimate(transcript.SizeOf(&reply.Message) - transcript.SizeOf(&content.Message{}))
	case unreported && !summarizing && r.shownBytes > 0:
		used = start.Estimate(r.shownBytes)
	case !known && !summarizing: // a request for a summary says little of the transcript's size
		used.RequestBytes, used.RequestTokens = start.Bytes, int(reply.Usage.Input)
	}
	if known {
		used.Failure = failure.Kind
	}
	if err := r.record(task.Step{Usage: used}); err != nil {
		return nil, err
	}
	r.quotaSpent = r.turn.Charge() // at once, so that a crash loses nothing and the next turn in the queue sees it
	return reply, err
}

// noteDroppedReasoning keeps reasoning that the provider refused out of later requests. kept is how many
// replies have been recorded since.
func (r *run) noteDroppedReasoning(reply *provider.Reply, kept int) error {
	if !reply.DroppedOpaque {
		return nil
	}
	return r.record(task.Step{Compaction: r.transcript.DropReasoning(kept)})
}
