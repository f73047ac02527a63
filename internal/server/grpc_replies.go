package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/semaphore"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// replyRoom bounds the bytes of large gRPC messages that their readers have yet to take. Unlike JSON, a
// message cannot be encoded in pieces.
type replyRoom struct {
	*semaphore.Weighted
	size int64
	// patience is long enough for a stalled reader to be dropped.
	patience time.Duration
}

func newReplyRoom(size int) *replyRoom {
	return &replyRoom{semaphore.NewWeighted(int64(size)), int64(size), writePatience + 5*time.Second}
}

// unsentReplies is one call's share of the room.
type unsentReplies struct {
	room *replyRoom
	// A send waits for as long as its caller does, since its reply may be the only news of work that was done.
	isSend bool

	mu sync.Mutex
	// shares has an entry for each message that has not been flushed, oldest first.
	shares []int64
	closed bool
}

// awaitRoom waits until a message of these events may be converted and encoded.
func awaitRoom[E a2a.Event](ctx context.Context, events ...E) error {
	weight := 0
	for _, event := range events {
		weight += task.Weight(event)
	}
	return grpcCallIn(ctx).replies.admit(ctx, weight)
}

func (u *unsentReplies) admit(ctx context.Context, weight int) error {
	share := min(int64(weight-gateway.UncountedBytes), u.room.size)
	if share <= 0 {
		share = 0
	} else if err := u.await(ctx, share); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed {
		u.room.Release(share)
		return errGone
	}
	u.shares = append(u.shares, share)
	return nil
}

func (u *unsentReplies) await(ctx context.Context, share int64) error {
	waiting := ctx
	if !u.isSend {
		var stop func()
		waiting, stop = context.WithTimeout(ctx, u.room.patience)
		defer stop()
	}
	if u.room.Acquire(waiting, share) != nil {
		return cmp.Or(ctx.Err(), wire.Errorf(wire.ErrBusy, "the server is sending as many large replies as it has memory for"))
	}
	return nil
}

// flushed gives back the oldest message's share. The gRPC server flushes after each message.
func (u *unsentReplies) flushed() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.release(min(1, len(u.shares)))
}

func (u *unsentReplies) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.closed = true
	u.release(len(u.shares))
}

func (u *unsentReplies) release(count int) {
	for _, share := range u.shares[:count] {
		if share > 0 { // so that small messages take no lock that all calls share
			u.room.Release(share)
		}
	}
	u.shares = append(u.shares[:0], u.shares[count:]...)
}
