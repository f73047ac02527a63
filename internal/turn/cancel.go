package turn

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// holderPatience is how long a task's holder gets to cancel it. The holder is asked first because
	// it has text that is not stored yet; one that does not answer is dead or frozen.
	holderPatience = 1500 * time.Millisecond
	cancelAttempts = 4
)

// Cancel ends a task as canceled, unless it finishes first, and returns it once it is terminal. The footprint
// is as for follow.Hub.FollowFor.
func (r *Runner) Cancel(ctx context.Context, key task.Key, header http.Header, footprint *share.Footprint) (*a2a.Task, error) {
	// A task that has to be read from the store is read after the cancel, which so needs neither time nor room for it.
	follower := r.Hub.JoinLive(key)
	err := r.askToCancel(ctx, key, false, header)
	if follower == nil && err == nil {
		follower, err = r.Hub.FollowFor(ctx, key, footprint)
	}
	if follower != nil {
		defer follower.Close()
	}
	if err != nil {
		return nil, err
	}
	for attempt := range cancelAttempts {
		if attempt > 0 {
			if err := r.askToCancel(ctx, key, true, header); err != nil {
				return nil, err
			}
		}
		patience, stop := context.WithTimeout(ctx, holderPatience)
		err := follower.Await(patience, func(log *task.Log) bool { return log.Status().State.Terminal() })
		stop()
		if err == nil {
			return follower.Task(), nil
		} else if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w: the cancel was not stored in time", store.ErrUnavailable)
}

func (r *Runner) askToCancel(ctx context.Context, key task.Key, force bool, header http.Header) error {
	own := r.lookup(key)
	if own != nil && !own.gate.in(over) {
		go own.end(canceled)
		return nil
	}
	if err := r.options.Store.RequestCancel(ctx, key); err != nil || own != nil {
		return err
	}
	return r.takeOver(context.WithoutCancel(ctx), key, force, header)
}
