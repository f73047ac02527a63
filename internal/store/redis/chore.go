package redis

import "time"

const (
	// A step of a chore is about a quarter of a millisecond of Redis's time.
	leasesPerStep, shardsPerStep = 24, 6
	stepPause                    = 2 * time.Millisecond
	// mostPauses keeps a large chore to a small part of a beat.
	mostPauses = 100
)

// chore spaces out the scripts of a beat. Sent at once they keep Redis busy for tens of milliseconds, and each round
// trip of a request then waits behind many of them. No reply is awaited, so a slow network adds nothing.
type chore struct {
	// step is how much is queued between two pauses, and is 0 if there is no other tenant to make way for.
	step, queued int
}

// newChore is for so many leases or shards in all.
func (s *Store) newChore(total, step int) chore {
	if !s.options.Shared() {
		return chore{}
	}
	return chore{step: max(step, total/mostPauses)}
}

// before is called before so many more scripts are queued, and pauses if a step is full.
func (c *chore) before(more int) {
	if c.step > 0 && c.queued >= c.step {
		time.Sleep(stepPause * time.Duration(c.queued/c.step))
		c.queued %= c.step
	}
	c.queued += more
}
