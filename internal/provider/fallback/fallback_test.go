package fallback

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/content"
)

var (
	down     = &content.Failure{Kind: content.Unavailable, Reason: "down"}
	denied   = &content.Failure{Kind: content.Denied, Reason: "denied"}
	rejected = &content.Failure{Kind: content.Rejected, Reason: "rejected"}
	filtered = &content.Failure{Kind: content.Filtered, Reason: "filtered"}
	overflow = &content.Failure{Kind: content.Overflow, Reason: "overflow"}
)

func newChain(models int) *Chain { return New(make([]string, models), slog.New(slog.DiscardHandler)) }

func always() bool { return true }

// try has each model end as given. It checks the calls, which are written a, b, c, in capitals if the model
// may use its retries, and then the error.
func try(t *testing.T, c *Chain, want string, outcomes ...error) {
	t.Helper()
	var got strings.Builder
	err := c.Try(func(model int, hasFallback bool) error {
		names := "ABC"
		if hasFallback {
			names = "abc"
		}
		got.WriteByte(names[model])
		return outcomes[model]
	}, always)
	if err != nil {
		got.WriteString(" " + err.Error())
	}
	if got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

// hold starts a call of the first model, which ends with what the returned function is given.
func hold(c *Chain) (end func(error)) {
	outcome := make(chan error)
	go func() { _ = c.Try(func(int, bool) error { return <-outcome }, func() bool { return false }) }()
	synctest.Wait()
	return func(err error) {
		outcome <- err
		synctest.Wait()
	}
}

func TestWhichModelsTakeACall(t *testing.T) {
	t.Parallel()
	for want, outcomes := range map[string][]error{
		"a":                  {nil, nil},
		"A down":             {down},
		"aB":                 {down, nil},
		"abC":                {denied, down, nil},
		"aBA down":           {down, down},
		"aB down":            {denied, down},
		"aB denied":          {denied, denied},
		"a rejected":         {rejected, nil},
		"a filtered":         {filtered, nil},
		"a overflow":         {overflow, nil},
		"a context canceled": {context.Canceled, nil},
		"ab filtered":        {down, filtered, nil},
		"abCA down":          {down, rejected, denied},
	} {
		try(t, newChain(len(outcomes)), want, outcomes...)
	}
}

func TestCooldownDoublesUntilAProbeSucceeds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newChain(2)
		for _, seconds := range []time.Duration{2, 4, 8, 16, 30, 30} {
			try(t, c, "aB", down, nil)
			time.Sleep(seconds*time.Second - 1)
			try(t, c, "B", nil, nil)
			time.Sleep(time.Nanosecond)
		}
		try(t, c, "a", nil, nil)
		try(t, c, "aB", down, nil)
		time.Sleep(firstCooldown)
		try(t, c, "a", nil, nil)
	})
}

func TestRetryAfterIsHeededUpToALimit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for asked, rest := range map[time.Duration]time.Duration{time.Minute: time.Minute, time.Hour: maxRetryAfter} {
			c := newChain(2)
			endEarlierCall := hold(c)
			try(t, c, "aB", &content.Failure{Kind: content.Unavailable, RetryAfter: asked}, nil)
			endEarlierCall(nil)
			time.Sleep(rest - 1)
			try(t, c, "B", nil, nil)
			time.Sleep(time.Nanosecond)
			try(t, c, "a", nil, nil)
		}
	})
}

func TestOneCallProbesAtATime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := newChain(2)
		endEarlierCall := hold(c)
		try(t, c, "aB", down, nil)
		endEarlierCall(down) // the same outage, so the cooldown stays as it is
		time.Sleep(firstCooldown)
		endProbe := hold(c)
		time.Sleep(time.Hour)
		try(t, c, "B", nil, nil)
		endProbe(context.Canceled)
		try(t, c, "a", nil, nil)
	})
}

func TestRestingModelStandsInForABrokenFallback(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for _, fault := range []error{down, denied, rejected} {
			c := newChain(2)
			try(t, c, "aB", down, nil)
			try(t, c, "BA", nil, fault)
			if c.members[0].cooldown != 0 {
				t.Errorf("a model that answered still rests for %v", c.members[0].cooldown)
			}
		}
	})
}
