package apicall

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

type scriptedAPI func(ctx context.Context, attempt *Attempt) error

func (s scriptedAPI) Call(ctx context.Context, _ *provider.Request, attempt *Attempt) error {
	return s(ctx, attempt)
}

// timeCall makes one call, and returns how long it took on the test's clock.
func timeCall(ctx context.Context, options Options, api scriptedAPI) (time.Duration, error) {
	options.Logger = slog.New(slog.DiscardHandler)
	start := time.Now()
	_, err := NewModel(api, &config.LLM{}, options).Stream(ctx, &provider.Request{}, func(string) error { return nil })
	return time.Since(start), err
}

func rateLimited(header http.Header) scriptedAPI {
	return func(context.Context, *Attempt) error {
		return responseFault(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header}, nil)
	}
}

func TestPausesBetweenAttempts(t *testing.T) {
	t.Parallel()
	// The test's clock starts at midnight on this day.
	const date = "Sat, 01 Jan 2000 00:00:20 GMT"
	for what, row := range map[string]struct {
		header      http.Header
		least, most time.Duration
	}{
		"backoff":      {nil, 2625 * time.Millisecond, 4375 * time.Millisecond},
		"junk":         {http.Header{"Retry-After": {"soon"}}, 2625 * time.Millisecond, 4375 * time.Millisecond},
		"seconds":      {http.Header{"Retry-After": {"7"}}, 21 * time.Second, 21 * time.Second},
		"milliseconds": {http.Header{"Retry-After": {"7"}, "Retry-After-Ms": {"20"}}, 60 * time.Millisecond, 60 * time.Millisecond},
		"date":         {http.Header{"Retry-After": {date}}, 20 * time.Second, 21 * time.Second},
		"too long":     {http.Header{"Retry-After": {"61"}}, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			if took, err := timeCall(t.Context(), Options{}, rateLimited(row.header)); err == nil || took < row.least || took > row.most {
				t.Errorf("%s: got %v after %v", what, err, took)
			}
		})
	}
}

func TestAPauseRespectsTheContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		api := rateLimited(http.Header{"Retry-After": {"30"}})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		if took, err := timeCall(ctx, Options{}, api); took != 0 || !strings.HasPrefix(err.Error(), RateLimited.Reason()) {
			t.Errorf("with a deadline inside the pause, got %v after %v", err, took)
		}
		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if took, err := timeCall(ctx, Options{}, api); took != time.Second || !errors.Is(err, context.Canceled) {
			t.Errorf("canceled in the pause, got %v after %v", err, took)
		}
	})
}

func TestTimesSilenceFromTheLastEvent(t *testing.T) {
	t.Parallel()
	const s = time.Second
	for what, row := range map[string]struct {
		first, inactivity time.Duration
		// gaps come before each event. The reply ends with the last.
		gaps   []time.Duration
		took   time.Duration
		silent bool
	}{
		"no limits":             {0, 0, []time.Duration{time.Hour, time.Hour}, 2 * time.Hour, false},
		"late first event":      {10 * s, 3 * s, []time.Duration{11 * s}, 10 * s, true},
		"steady events":         {10 * s, 3 * s, []time.Duration{9 * s, 2 * s, 2 * s, 2 * s}, 15 * s, false},
		"stall":                 {10 * s, 3 * s, []time.Duration{s, 2 * s, 2 * s, 4 * s}, 8 * s, true},
		"only the first limit":  {10 * s, 0, []time.Duration{s, time.Hour}, time.Hour + s, false},
		"only the later limits": {0, 3 * s, []time.Duration{time.Hour, 4 * s}, time.Hour + 3*s, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			options := Options{FirstChunkTimeout: row.first, InactivityTimeout: row.inactivity}
			took, err := timeCall(t.Context(), options, func(ctx context.Context, attempt *Attempt) error {
				for _, gap := range row.gaps {
					select {
					case <-time.After(gap):
						attempt.Heard()
					case <-ctx.Done():
						return ctx.Err()
					}
				}
				return attempt.Text([]byte("done"))
			})
			if took != row.took || (err != nil) != row.silent || err != nil && !strings.HasPrefix(err.Error(), Silent.Reason()) {
				t.Errorf("%s: got %v after %v", what, err, took)
			}
		})
	}
}

func TestStopRetriesEndsAPauseWithTheLastFailure(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		stop, start := make(chan struct{}), time.Now()
		time.AfterFunc(time.Second, func() { close(stop) })
		model := NewModel(rateLimited(http.Header{"Retry-After": {"30"}}), &config.LLM{}, Options{Logger: slog.New(slog.DiscardHandler)})
		_, err := model.Stream(t.Context(), &provider.Request{StopRetries: stop}, nil)
		failure, _ := errors.AsType[*content.Failure](err)
		if took := time.Since(start); took != time.Second || failure == nil || failure.RetryAfter != 30*time.Second {
			t.Errorf("got %#v after %v", err, took)
		}
	})
}

func TestWaitsOnlyBrieflyForTheTokensOfAFailedReply(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		took, err := timeCall(t.Context(), Options{}, func(ctx context.Context, attempt *Attempt) error {
			attempt.Fail(Filtered.Because("refused"))
			attempt.Heard()
			<-ctx.Done()
			return ctx.Err()
		})
		if took != usageGrace || !strings.HasPrefix(err.Error(), Filtered.Reason()) {
			t.Errorf("got %v after %v", err, took)
		}
	})
}
