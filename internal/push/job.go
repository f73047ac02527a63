package push

import (
	"context"
	"errors"
	"time"

	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

const (
	// lookInterval is how often a running task is looked at. One that settles is seen at once.
	lookInterval = time.Second
	// parkedNap is the longest that a parked task's webhook sleeps, in case the wake for a follow-up is lost.
	parkedNap = time.Minute
	// The pause after a failure doubles from a second to maxBackoff, and the tries last about an hour.
	maxBackoff  = 5 * time.Minute
	maxFailures = 20
)

// job is one webhook in the hands of this replica.
type job struct {
	*Service
	state
	hook   *store.Hook
	worker *worker
	// ctx outlasts Close, so that the last try and the hand-back still happen.
	ctx   context.Context
	saved time.Time
}

func (s *Service) work(hook *store.Hook, taken *worker) {
	defer s.workers.release(taken)
	j := &job{Service: s, state: openStateOf(hook, s.keys), hook: hook, worker: taken, ctx: context.Background(), saved: time.Now()}
	err := j.run()
	// Whatever else went wrong, the lease lapses and the webhook is claimed again.
	if err != nil && !errors.Is(err, store.ErrFenced) && !errors.Is(err, store.ErrNotFound) {
		s.logger.Debug("a webhook was let go", "task", hook.Key.ID, "error", err)
	}
}

func (j *job) run() error {
	follower, err := j.runner.Hub.Follow(j.ctx, j.hook.Key)
	if err != nil {
		return errors.Join(err, j.giveWay())
	}
	defer follower.Close()
	for seen := (task.Cursor{}); ; {
		lastTry := j.life.Err() != nil
		log, err := j.look(follower, seen)
		if err != nil {
			return j.save(0, true)
		}
		if log != nil {
			if done, err := j.catchUp(log); done || err != nil {
				return err
			}
			seen = log.End()
		}
		if lastTry || j.worker.replaced.Load() {
			return j.save(0, true)
		}
		if j.workers.crowded(j.hook.Tenant) {
			return j.giveWay()
		}
		if time.Since(j.saved) > lease/3 {
			if err := j.save(lease, false); err != nil {
				return err
			}
		}
	}
}

// giveWay frees the worker for others, and has the webhook looked at again soon.
func (j *job) giveWay() error { return j.save(lookInterval, true) }

// look returns the log once the task settles or the interval is over, and nil if it has nothing new.
func (j *job) look(follower *follow.Follower, seen task.Cursor) (*task.Log, error) {
	ctx, cancel := context.WithTimeout(j.life, lookInterval)
	defer cancel()
	if _, err := follower.Wait(ctx); err != nil && !errors.Is(err, ctx.Err()) {
		return nil, err
	}
	return follower.LogIfPast(seen), nil
}

// catchUp delivers what the log has after the cursor, and reports whether the job is given up for now.
func (j *job) catchUp(log *task.Log) (done bool, err error) {
	for _, milestone := range log.Milestones(task.ParseCursor(j.Cursor)) {
		for _, body := range j.bodies(log, milestone) {
			j.BodyBytes = len(body)
			if !j.workers.grow(j.worker, len(body)) {
				return true, j.giveWay()
			}
			// This finds out about a deletion, and makes the lease outlast the call.
			if err := j.save(lease, false); err != nil {
				return true, err
			}
			if err := j.post(log, body); err != nil {
				return true, j.backOff(err)
			}
		}
		j.Cursor, j.Failures, j.BodyBytes = string(milestone.Cursor.Append(nil)), 0, 0
	}
	switch state := log.Status().State; {
	case state.Terminal():
		return true, j.retire()
	case task.Parked(state):
		return true, j.sleep(log.End())
	default:
		return false, nil
	}
}

func (j *job) backOff(cause error) error {
	j.Failures++
	j.logger.Warn("a webhook failed", "tenant", j.hook.Tenant, "task", j.hook.Key.ID, "failures", j.Failures, "giving_up", j.Failures >= maxFailures, "error", cause)
	if j.Failures >= maxFailures {
		return j.retire()
	}
	return j.save(min(time.Second<<(j.Failures-1), maxBackoff), true)
}

func (j *job) retire() error {
	j.secrets, j.Sealed = secrets{}, ""
	return j.save(store.Never, true)
}

// sleep releases the webhook of a parked task. It looks at the task once more, since a follow-up that came just before
// found no sleeping webhook to wake.
func (j *job) sleep(parkedAt task.Cursor) error {
	if err := j.save(parkedNap, true); err != nil {
		return err
	}
	record, err := j.store.Read(j.ctx, j.hook.Key)
	if err == nil && task.Decode(record.Stored()).End() != parkedAt {
		err = j.store.WakeHooks(j.ctx, j.hook.Key)
	}
	return err
}

func (j *job) save(dueIn time.Duration, release bool) error {
	j.hook.State, j.saved = j.encode(j.hook, j.keys), time.Now()
	return j.store.SaveHook(j.ctx, j.hook, dueIn, release)
}
