package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
)

var errSilent = fmt.Errorf("%w: Redis is not answering", store.ErrUnavailable)

// lane carries every script for one server. Those that arrive while a pipeline is in flight form
// the next one, so load deepens pipelines and an idle lane adds no delay.
//
// go-redis has an AutoPipeliner, but it waits on timers, and gives a queued command no deadline:
// behind a frozen server, an admission refused long ago would still be sent.
type lane struct {
	client  goredis.UniversalClient
	timeout time.Duration
	logger  *slog.Logger

	mu      sync.Mutex
	next    *batch
	sending bool
	// silent says that the last pipeline timed out. Only one at a time then waits to find out more.
	silent bool
	// failedAt is the latest failure of an outage that is not yet over. It belongs to the sender.
	failedAt time.Time
}

type batch struct {
	deadline time.Time
	commands []goredis.Cmder
	scripts  []*script
	done     chan struct{}
}

// pending is a script's reply to come. With no batch it failed before it was queued.
type pending struct {
	batch *batch
	index int
	err   error
}

func (l *lane) submit(script *script, shard *shard, arguments []any) pending {
	words := append(make([]any, 0, 5+len(arguments)), "evalsha", script.hash, "2", shard.keys[0], shard.keys[1])
	command := goredis.NewCmd(context.Background(), append(words, arguments...)...)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silent && l.sending {
		return pending{err: errSilent}
	}
	if l.next == nil {
		l.next = &batch{deadline: time.Now().Add(l.timeout), done: make(chan struct{})}
	}
	b := l.next
	b.commands, b.scripts = append(b.commands, command), append(b.scripts, script)
	if !l.sending {
		l.sending = true
		go l.sendAll()
	}
	return pending{batch: b, index: len(b.commands) - 1}
}

func (l *lane) sendAll() {
	for silent := false; ; {
		runtime.Gosched() // lets goroutines that are ready to run join the batch
		l.mu.Lock()
		b := l.next
		l.next, l.sending, l.silent = nil, b != nil, silent
		l.mu.Unlock()
		if b == nil {
			return
		}
		err := l.send(b)
		silent = timedOut(err)
		close(b.done)
		l.report(err)
	}
}

// send runs a batch and returns the first failure in it.
func (l *lane) send(b *batch) error {
	ctx, cancel := context.WithDeadline(context.Background(), b.deadline)
	defer cancel()
	if l.pipeline(ctx, b.commands) == nil {
		return nil
	}
	// A server that is new or has restarted lacks the scripts, and EVAL teaches it them.
	var again []goredis.Cmder
	for i, command := range b.commands {
		if goredis.HasErrorPrefix(command.Err(), "NOSCRIPT") {
			b.commands[i] = goredis.NewCmd(ctx, append([]any{"eval", b.scripts[i].source}, command.Args()[2:]...)...)
			again = append(again, b.commands[i])
		}
	}
	_ = l.pipeline(ctx, again) // each command has its own error
	for _, command := range b.commands {
		if err := command.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) pipeline(ctx context.Context, commands []goredis.Cmder) error {
	pipeline := l.client.Pipeline()
	if err := pipeline.BatchProcess(ctx, commands...); err != nil {
		return err
	}
	_, err := pipeline.Exec(ctx)
	return err
}

// report keeps an outage to two log lines. A Redis that refuses only writes still answers some
// batches, so an outage is over only when a few beats have passed without a failure.
func (l *lane) report(err error) {
	if errors.Is(err, goredis.ErrClosed) {
		return
	}
	if cluster, ok := l.client.(*goredis.ClusterClient); ok && err != nil {
		cluster.ReloadState(context.Background()) // a replica may have taken the server's place
	}
	switch inOutage := !l.failedAt.IsZero(); {
	case err != nil:
		if !inOutage {
			l.logger.Warn("Redis is unavailable", "error", err)
		}
		l.failedAt = time.Now()
	case inOutage && time.Since(l.failedAt) > 2*store.BeatInterval:
		l.logger.Info("Redis is available again")
		l.failedAt = time.Time{}
	}
}

// wait returns the script's reply. One that is a string is a refusal, and becomes its error.
func (p pending) wait(ctx context.Context) (any, error) {
	if p.batch == nil {
		return nil, p.err
	}
	select {
	case <-p.batch.done:
	default: // a reply that has come counts even if ctx ended while waiting for another lane
		select {
		case <-p.batch.done:
		case <-ctx.Done():
			return nil, unavailable(ctx.Err())
		}
	}
	reply, err := p.batch.commands[p.index].(*goredis.Cmd).Result()
	if err != nil {
		return nil, unavailable(err)
	}
	if word, refused := reply.(string); refused {
		return nil, refusal(word)
	}
	return reply, nil
}

func timedOut(err error) bool {
	networkErr, ok := errors.AsType[net.Error](err)
	return ok && networkErr.Timeout()
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", store.ErrUnavailable, cause) }
