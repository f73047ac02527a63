// Package fallback decides which of an agent's models takes a call.
//
// A model that fails is left alone for a while, so that later calls lose no time on it. After that one real
// call at a time tries it again, which costs no request of our own making.
package fallback

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/content"
)

const (
	// A cooldown doubles with each probe that fails.
	firstCooldown, maxCooldown = 2 * time.Second, 30 * time.Second
	// maxRetryAfter bounds how long a provider can ask to be left alone.
	maxRetryAfter = 5 * time.Minute
)

// Chain is the health of some models, in the order in which they are preferred. It is safe for concurrent use.
type Chain struct {
	logger *slog.Logger
	// mu guards the members.
	mu      sync.Mutex
	members []member
}

type member struct {
	name string
	// cooldown is 0 while the model is up. Otherwise it rests until then.
	cooldown time.Duration
	until    time.Time
	probing  bool
}

func (m *member) available(now time.Time) bool {
	return m.cooldown == 0 || !m.probing && !now.Before(m.until)
}

// New returns a chain of models that are all up.
func New(names []string, logger *slog.Logger) *Chain {
	c := &Chain{logger: logger}
	for _, name := range names {
		c.members = append(c.members, member{name: name})
	}
	return c
}

// Try makes a call with one model after another, while they are down or refuse our key and mayGoOn agrees.
// hasFallback says that another model is ready, so this one is not worth retrying. If all that are ready fail,
// or a fallback rejects the request, the rest get a last chance, so that a broken fallback never makes things worse.
func (c *Chain) Try(call func(model int, hasFallback bool) error, mayGoOn func() bool) error {
	if len(c.members) == 1 {
		return call(0, false)
	}
	return c.tryEach(call, mayGoOn)
}

func (c *Chain) tryEach(call func(model int, hasFallback bool) error, mayGoOn func() bool) error {
	var reported error
	givenUp := make([]bool, len(c.members))
	for _, lastChance := range [...]bool{false, true} {
		for i := range c.members {
			taken, probe, hasFallback := c.take(i, lastChance)
			if !taken || givenUp[i] {
				continue
			}
			err := c.attempt(i, probe, lastChance, func() error { return call(i, hasFallback) })
			kind := failureIn(err).Kind
			if !isOutage(kind) && (kind != content.Rejected || i == 0) {
				return err
			}
			givenUp[i] = !hasFallback || kind != content.Unavailable
			// A transient failure is reported in preference to another, since it tells the caller that the task can be
			// sent again.
			if reported == nil || kind == content.Unavailable && failureIn(reported).Kind != content.Unavailable {
				reported = err
			}
			if !mayGoOn() {
				return reported
			}
		}
	}
	return reported
}

// failureIn is the zero Failure for any other error.
func failureIn(err error) content.Failure {
	if failure, ok := errors.AsType[*content.Failure](err); ok {
		return *failure
	}
	return content.Failure{}
}

func isOutage(kind content.Kind) bool { return kind == content.Unavailable || kind == content.Denied }

func (c *Chain) take(i int, lastChance bool) (taken, probe, hasFallback bool) {
	if lastChance {
		return true, false, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now, m := time.Now(), &c.members[i]
	if !m.available(now) {
		return false, false, false
	}
	m.probing = m.cooldown > 0
	return true, m.probing, slices.ContainsFunc(c.members[i+1:], func(later member) bool { return later.available(now) })
}

// attempt makes a call and notes what it says of the model. One that was cut off, or panicked, says nothing.
func (c *Chain) attempt(i int, probe, lastChance bool, call func() error) (err error) {
	answered := false
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		m := &c.members[i]
		m.probing = m.probing && !probe
		switch failure := failureIn(err); {
		case isOutage(failure.Kind) && (probe || m.cooldown == 0):
			m.cooldown = min(max(2*m.cooldown, firstCooldown), maxCooldown)
			rest := max(m.cooldown, min(failure.RetryAfter, maxRetryAfter))
			m.until = time.Now().Add(rest)
			c.logger.Warn("a model is passed over for a while", "model", m.name, "for", rest, "error", err)
		case answered && m.cooldown > 0 && (probe || lastChance): // a call that began before the outage says nothing new
			m.cooldown = 0
			c.logger.Info("a model is serving again", "model", m.name)
		}
	}()
	err = call()
	answered = err == nil
	return err
}
