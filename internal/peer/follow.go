package peer

import (
	"context"
	"errors"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	firstPause   = 25 * time.Millisecond
	longestPause = 2 * time.Second
	// outagePatience is how long a peer may be away before its task is given up.
	outagePatience = 10 * time.Second
	getTimeout     = 30 * time.Second
	// abandonedPatience is how long a task may stay as it is once the peer has said that it is done with it.
	abandonedPatience = 4 * time.Second
)

var errAbandoned = &fault{reason: "The peer stopped work without finishing its task"}

// follow reads the peer's task until it settles. Each round starts with a get, so that nothing
// depends on a subscription having begun or ended at the right moment.
func (d *Dispatch) follow(ctx context.Context) error {
	pauses, subscribable := newPauses(), true
	for lastHeard, lastChanged := time.Now(), time.Now(); ; {
		changes := d.changes
		err := d.poll(ctx)
		if err == nil && !d.settled() && subscribable {
			subscribable, err = d.watch(ctx)
		}
		if d.changes != changes {
			lastChanged = time.Now()
		}
		switch {
		case err == nil && d.settled():
			return nil
		case d.abandoned && (err != nil && !transient(err) || time.Since(lastChanged) > abandonedPatience):
			return errAbandoned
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

func (d *Dispatch) poll(ctx context.Context) (err error) {
	d.endpoint, err = d.client.endpoint(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, getTimeout)
	defer stop()
	defer d.tally.lower(0)
	snapshot, err := d.endpoint.get(ctx, d.header(), d.link.TaskID, 0)
	if err != nil {
		return err
	}
	d.heard = heard{} // a stream that was cut may have given only part of an answer, so the stored task decides
	if snapshot.Status.State == a2a.TaskStateCompleted && d.endpoint.streaming && !d.request.FollowUp() {
		if err := d.withdrawMissing(snapshot); err != nil {
			return err
		}
	}
	return d.absorb(snapshot)
}

// withdrawMissing empties the artifacts that were streamed and that the finished task does not have.
func (d *Dispatch) withdrawMissing(snapshot *a2a.Task) error {
	stored := make(map[a2a.ArtifactID]bool, len(snapshot.Artifacts))
	for _, artifact := range snapshot.Artifacts {
		stored[artifact.ID] = true
	}
	for _, artifact := range d.held().Artifacts {
		// A gateway behind us stores as final what it streamed as response, and final hides response.
		hidden := artifact.ID == task.ResponseID && stored[task.FinalID]
		if stored[artifact.ID] || hidden || substanceIn(artifact) == nothing {
			continue
		}
		if err := d.withdraw(artifact.ID); err != nil {
			return err
		}
	}
	return nil
}

// watch relays a subscription for as long as it lasts, and reports whether another is worth trying.
// Deltas are of use only after a snapshot that they continue, which 0.3 does not promise.
func (d *Dispatch) watch(ctx context.Context) (again bool, err error) {
	if !d.endpoint.streaming || d.endpoint.protocol == config.ProtocolLegacy {
		return false, nil
	}
	defer d.tally.lower(0)
	anchored := false
	for event, failure := range d.endpoint.subscribe(ctx, d.header(), d.link.TaskID) {
		if failure != nil { // the next get tells a finished task from a dead peer
			again = transient(failure)
			break
		}
		if _, isSnapshot := event.(*a2a.Task); !anchored && !isSnapshot {
			break
		}
		anchored, again = true, true
		err = d.absorb(event)
		if err != nil || d.settled() {
			break
		}
	}
	if err == nil && d.settled() {
		err = d.confirm(ctx, 0)
	}
	return again, err
}

// confirm reads a settled task again, to repair what its events lost or repeated.
func (d *Dispatch) confirm(ctx context.Context, history int) error {
	ctx, stop := context.WithTimeout(ctx, getTimeout)
	defer stop()
	// If the peer gives no newer state, what its events said stands.
	if snapshot, _ := d.endpoint.get(ctx, d.header(), d.link.TaskID, history); snapshot != nil && snapshot.Status.State == d.outcome.State {
		return d.absorb(snapshot)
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
