package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
)

const (
	// pipelineBytes bounds a pipeline of several scripts, and so how long a tenant waits for its turn.
	pipelineBytes = 1 << 20
	// A tenant that is alone keeps nobody waiting, and deeper pipelines hide the time of a round trip.
	lonePipelineBytes = 8 << 20
)

var (
	errSilent = fmt.Errorf("%w: Redis is not answering", store.ErrUnavailable)
	errLate   = unavailable(context.DeadlineExceeded)
)

// lane carries one kind of script to one server. Those that arrive while a pipeline is in flight form
// the next ones, so load deepens pipelines and an idle lane adds no delay.
//
// go-redis has an AutoPipeliner, but it waits on timers, and gives a queued command no deadline:
// behind a frozen server, an admission refused long ago would still be sent.
type lane struct {
	server *server
	kind   kind

	mu      sync.Mutex
	waiting queue
	sending bool
}

// job is one run of a script or, if it has none, a plain command.
type job struct {
	route
	script   *script
	command  *goredis.Cmd
	deadline time.Time
	// abandoned is closed once nobody wants a read's reply. It is nil for any other script.
	abandoned <-chan struct{}
	done      chan struct{}
	// place and arrival belong to the queue.
	place, arrival int64
}

// pending is a script's reply to come. With no job it failed before it was queued.
type pending struct {
	job *job
	err error
}

func (s *server) submit(ctx context.Context, route route, script *script, shard *shard, arguments ...any) pending {
	words := append(make([]any, 0, 5+len(arguments)), "evalsha", script.hash, "2", shard.keys[0], shard.keys[1])
	return s.enqueue(ctx, &job{route: route, script: script, command: goredis.NewCmd(context.Background(), append(words, arguments...)...)})
}

func (s *server) enqueue(ctx context.Context, j *job) pending {
	j.deadline, j.done = time.Now().Add(s.options.Timeout), make(chan struct{})
	if j.kind == smallReads || j.kind == largeReads {
		j.abandoned = ctx.Done()
	}

	l := &s.lanes[j.kind]
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sending && s.silent.Load() {
		return pending{err: errSilent}
	}
	l.waiting.add(j)
	if !l.sending {
		l.sending = true
		go l.sendAll()
	}
	return pending{job: j}
}

func (l *lane) sendAll() {
	for {
		room := lonePipelineBytes
		if l.server.options.Shared() {
			room = pipelineBytes
		}
		l.mu.Lock()
		jobs := l.waiting.take(room)
		l.sending = jobs != nil
		l.mu.Unlock()
		if jobs == nil {
			return
		}
		now := time.Now()
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.dropIfUnwanted(now) })
		if len(jobs) == 0 {
			continue
		}
		l.server.report(l.kind, l.send(jobs))
		for _, j := range jobs {
			close(j.done)
		}
	}
}

func (j *job) dropIfUnwanted(now time.Time) bool {
	select {
	case <-j.abandoned:
	default:
		if now.Before(j.deadline) {
			return false
		}
	}
	j.command.SetErr(context.DeadlineExceeded)
	close(j.done)
	return true
}

// send runs a pipeline and returns the first failure in it. It gets a whole timeout, so that a job that
// has waited long does not fail the others.
func (l *lane) send(jobs []*job) error {
	ctx, cancel := context.WithTimeout(context.Background(), l.server.options.Timeout)
	defer cancel()
	if l.pipeline(ctx, jobs) == nil {
		return nil
	}
	// A server that is new or has restarted lacks the scripts, and EVAL teaches it them.
	var again []*job
	for _, j := range jobs {
		if goredis.HasErrorPrefix(j.command.Err(), "NOSCRIPT") {
			j.command = goredis.NewCmd(ctx, append([]any{"eval", j.script.source}, j.command.Args()[2:]...)...)
			again = append(again, j)
		}
	}
	_ = l.pipeline(ctx, again) // each command has its own error
	for _, j := range jobs {
		if err := j.command.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) pipeline(ctx context.Context, jobs []*job) error {
	pipeline := l.server.client.Pipeline()
	for _, j := range jobs {
		if err := pipeline.Process(ctx, j.command); err != nil {
			return err
		}
	}
	_, err := pipeline.Exec(ctx)
	return err
}

// wait returns the script's reply. One that is a string is a refusal, and becomes its error.
func (p pending) wait(ctx context.Context) (any, error) {
	if p.job == nil {
		return nil, p.err
	}
	select {
	case <-p.job.done:
	default: // a reply that has come counts even if ctx ended while waiting for another server
		late := time.NewTimer(time.Until(p.job.deadline))
		defer late.Stop()
		select {
		case <-p.job.done:
		case <-late.C:
			return nil, errLate
		case <-ctx.Done():
			return nil, unavailable(ctx.Err())
		}
	}
	reply, err := p.job.command.Result()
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
