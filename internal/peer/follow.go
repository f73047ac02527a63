package peer

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/config"
)

const (
	firstPause   = 25 * time.Millisecond
	longestPause = 2 * time.Second
	// outagePatience is how long a peer may be away before its task is given up.
	outagePatience = 10 * time.Second
	getTimeout     = 30 * time.Second
)

// follow reads the peer's task until it settles. Each round starts with a get, so that nothing
// depends on a subscription having begun or ended at the right moment.
func (e *Exchange) follow(ctx context.Context) error {
	pauses, subscribable := newPauses(), true
	for lastHeard := time.Now(); ; {
		err := e.poll(ctx)
		if err == nil && !e.settled() && subscribable {
			subscribable, err = e.watch(ctx)
		}
		switch {
		case err == nil && e.settled():
			return nil
		case err == nil:
			lastHeard = time.Now()
		case !transient(err):
			return err
		case time.Since(lastHeard) > outagePatience:
			return givenUp(err)
		}
		if err := pause(ctx, pauses); err != nil {
			return err
		}
	}
}

func newPauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: longestPause, Multiplier: 1.5, RandomizationFactor: 0.2}
}

func pause(ctx context.Context, pauses backoff.BackOff) error {
	select {
	case <-time.After(pauses.NextBackOff()):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (e *Exchange) poll(ctx context.Context) (err error) {
	if e.endpoint, err = e.client.endpoint(ctx); err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, getTimeout)
	defer stop()
	defer e.tally.lower(0)
	snapshot, err := e.endpoint.get(ctx, e.header(), e.link.TaskID)
	if err != nil {
		return err
	}
	return e.absorb(snapshot)
}

// watch relays a subscription for as long as it lasts, and reports whether another is worth trying.
// Deltas are of use only after a snapshot that they continue, which 0.3 does not promise.
func (e *Exchange) watch(ctx context.Context) (again bool, err error) {
	if !e.endpoint.streaming || e.endpoint.protocol == config.ProtocolLegacy {
		return false, nil
	}
	defer e.tally.lower(0)
	anchored := false
	for event, failure := range e.endpoint.subscribe(ctx, e.header(), e.link.TaskID) {
		if failure != nil { // the next get tells a finished task from a dead peer
			again = transient(failure)
			break
		}
		if _, isSnapshot := event.(*a2a.Task); !anchored && !isSnapshot {
			break
		}
		anchored, again = true, true
		if err = e.absorb(event); err != nil || e.settled() {
			break
		}
	}
	if err == nil && e.settled() {
		err = e.confirm(ctx)
	}
	return again, err
}

// confirm repairs what a peer lost or repeated between its snapshot and the events after it.
func (e *Exchange) confirm(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, getTimeout)
	defer stop()
	// The subscription's word stands if the peer has no newer one.
	if snapshot, _ := e.endpoint.get(ctx, e.header(), e.link.TaskID); snapshot != nil && snapshot.Status.State == e.outcome.State {
		return e.absorb(snapshot)
	}
	return nil
}

func transient(err error) bool {
	f, ok := errors.AsType[*fault](err)
	return ok && f.transient
}

func givenUp(err error) *fault {
	last, _ := errors.AsType[*fault](err)
	return &fault{reason: "The peer stopped answering before its task had finished", detail: last.reason + ": " + last.detail, lost: true}
}
