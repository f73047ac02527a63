package redis

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/task"
)

const (
	// quietLimit is how long the subscription may be silent before it is pinged.
	quietLimit       = 3 * time.Second
	resubscribePause = 100 * time.Millisecond
)

// OnWake implements store.Coordinator.
func (s *Store) OnWake(wake func(task.Key)) { s.onWake.Store(&wake) }

// deliverWakes runs until Close. go-redis subscribes again after a failed connection.
func (s *Store) deliverWakes(life context.Context) {
	for life.Err() == nil {
		reply, err := s.receive(life)
		if message, ok := reply.(*goredis.Message); ok {
			key, named := parseTaskName(message.Payload)
			if wake := s.onWake.Load(); named && wake != nil {
				(*wake)(key)
			}
		} else if err != nil {
			select {
			case <-time.After(resubscribePause):
			case <-life.Done():
			}
		}
	}
}

// receive fails a connection that does not answer a ping. PubSub.Channel waits for no answer, so
// after a failover it would go on listening to a master whose machine has gone.
func (s *Store) receive(ctx context.Context) (any, error) {
	reply, err := s.subscription.ReceiveTimeout(ctx, quietLimit)
	if !timedOut(err) {
		return reply, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	if err := s.subscription.Ping(ctx); err != nil {
		return nil, err
	}
	return s.subscription.Receive(ctx)
}
