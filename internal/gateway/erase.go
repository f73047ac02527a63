package gateway

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	cancelsAtOnce = 32
	eraseRounds   = 8

	chatPatience, chatPoll = 3 * store.BeatInterval, store.BeatInterval / 20
)

var errStillSending = wire.Errorf(wire.ErrBusy, "new tasks keep arriving, so the erasure is not complete; stop their sender, and erase again")

// EraseAsOperator erases a tenant that the call's operator manages, or one of its users.
func (g *Gateway) EraseAsOperator(ctx context.Context, call *Call, owner task.Caller, wholeTenant bool) (conversations int, err error) {
	scope := store.Scope{Caller: owner, WholeTenant: wholeTenant}
	if err := g.ActFor(call, tenancy.Operate, tenancy.Target{Owner: scope.Caller}); err != nil {
		return 0, err
	}
	return g.erase(ctx, call, scope)
}

// EraseConversation erases one of the caller's conversations.
func (g *Gateway) EraseConversation(ctx context.Context, call *Call, contextID string) (conversations int, err error) {
	if contextID == "" { // such a scope would be all of the caller's
		return 0, nil
	}
	return g.erase(ctx, call, store.Scope{Caller: call.Caller, ContextID: contextID})
}

// erase goes round until it finds no conversation. A task that was admitted during one round may have been charged
// or referred behind it, and the next round removes that.
func (g *Gateway) erase(ctx context.Context, call *Call, scope store.Scope) (conversations int, err error) {
	for range eraseRounds {
		found, err := g.eraseOnce(ctx, call, scope)
		if err != nil {
			return conversations, explain(err, "")
		} else if found == 0 {
			g.awaitChats(ctx, scope)
			return conversations, explain(g.Store.Purge(ctx, scope), "")
		}
		conversations += found
	}
	return conversations, errStillSending
}

// eraseOnce cancels before it erases, so that tools and peers are stopped and quotas are freed.
func (g *Gateway) eraseOnce(ctx context.Context, call *Call, scope store.Scope) (conversations int, err error) {
	if err := g.Store.AnonymizeUsage(ctx, scope); err != nil { // this is also how replicas learn to end their chats
		return 0, err
	}
	if scope.ContextID == "" {
		g.Runner.CancelErased(ctx)
	}
	if err := g.cancelAll(ctx, call, scope); err != nil {
		return 0, err
	}
	if err := store.EraseApprovals(ctx, g.Store, scope); err != nil {
		return 0, err
	}
	return g.Store.Erase(ctx, scope)
}

// awaitChats gives other replicas time to end a user's chats, each of which writes to the user's quota as it ends.
func (g *Gateway) awaitChats(ctx context.Context, scope store.Scope) {
	if scope.WholeTenant || scope.ContextID != "" {
		return
	}
	for giveUp := time.Now().Add(chatPatience); time.Now().Before(giveUp); time.Sleep(chatPoll) {
		if usage, err := g.Store.Usage(ctx, store.UserAccount(scope.Caller)); err != nil || usage.Running == 0 {
			return
		}
	}
}

// cancelAll cancels the scope's unfinished tasks, which cancel their children. The newest go first, so that few
// queued turns get to start. A task that starts meanwhile loses its lease in the erasure.
func (g *Gateway) cancelAll(ctx context.Context, call *Call, scope store.Scope) error {
	header := call.safeHeader()
	for _, state := range store.States {
		if state.Terminal() {
			continue
		}
		for survey := (store.Survey{Scope: &scope, State: state, Limit: maxPageSize}); ; {
			page, err := g.Store.Survey(ctx, &survey)
			if err != nil {
				return err
			}
			var cancels errgroup.Group
			cancels.SetLimit(cancelsAtOnce)
			for _, record := range page.Records {
				cancels.Go(func() error {
					// A task that cannot be canceled, because it is damaged or too large to read, must still be erased.
					if _, err := g.Runner.Cancel(ctx, record.Key, header, nil); err != nil && !errors.Is(err, store.ErrNotFound) {
						g.Logger.WarnContext(ctx, "a task could not be canceled before its erasure", "task", record.ID, "error", err)
					}
					return ctx.Err()
				})
			}
			if err := cancels.Wait(); err != nil {
				return err
			}
			if page.Next.ID == "" {
				break
			}
			survey.After = page.Next
		}
	}
	return nil
}
