// Package apicall holds what calls to every model API share: retries, timeouts, size limits,
// the assembly of a reply and the wording of failures. A provider adds only its wire format.
package apicall

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/redact"
)

const (
	maxAttempts          = 4
	defaultRetryDelay    = 500 * time.Millisecond
	defaultMaxReplyBytes = 16 << 20
	// A caller is better served by a failure than by a longer wait.
	maxRetryAfter = time.Minute
)

// Options are the settings that all models of a gateway share.
type Options struct {
	// Client sends every model request. It is required.
	Client *http.Client
	// FirstChunkTimeout bounds the wait for a reply's first event, and InactivityTimeout the
	// wait for each later one. Zero turns either off.
	FirstChunkTimeout, InactivityTimeout time.Duration
	// MaxReplyBytes bounds one call's text, tool calls and reasoning together. Zero means 16 MiB.
	MaxReplyBytes int
	// RetryDelay is the pause before the first retry; it then doubles. Zero means half a second.
	RetryDelay time.Duration
	// Logger is told of retries. Nil means the default logger.
	Logger *slog.Logger
}

// API is one wire format. It is safe for concurrent use.
type API interface {
	// Call sends the request once, under ctx and through a Client, and feeds the reply to the
	// attempt. It returns nil only if the API marked the reply as complete. The messages start
	// with the user's, never repeat a role, and hold no blank text without calls.
	Call(ctx context.Context, request *provider.Request, attempt *Attempt) error
}

type model struct {
	api     API
	cfg     *config.LLM
	options Options
	secrets *redact.Redactor
}

// NewModel makes a model of an API.
func NewModel(api API, cfg *config.LLM, options Options) provider.Model {
	options.MaxReplyBytes = min(cmp.Or(options.MaxReplyBytes, defaultMaxReplyBytes), math.MaxInt/4) // it is multiplied
	options.RetryDelay = cmp.Or(options.RetryDelay, defaultRetryDelay)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	return &model{api: api, cfg: cfg, options: options, secrets: redact.New(cfg.APIKey)}
}

func (m *model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	request = tidy(request)
	var pauses *backoff.ExponentialBackOff
	for count := 1; ; count++ {
		attempt := &Attempt{onText: onText, room: m.options.MaxReplyBytes}
		err := attempt.run(ctx, m.api, request, &m.options)
		switch {
		case attempt.refused != nil:
			return nil, attempt.refused
		case err == nil:
			return attempt.reply(), nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		fault := asFault(err)
		failure := fault.failure(m.secrets)
		switch {
		case attempt.HasText(), count == maxAttempts, closed(request.StopRetries): // text that the caller has seen cannot be taken back
			return nil, failure
		case fault.Kind == StaleThoughts:
			request = withoutThoughts(request)
			continue
		case !fault.transient, request.HasFallback && failure.Kind == content.Unavailable:
			return nil, failure
		}
		if pauses == nil {
			pauses = &backoff.ExponentialBackOff{
				InitialInterval: m.options.RetryDelay, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: maxRetryAfter,
			}
		}
		pause := cmp.Or(fault.retryAfter, pauses.NextBackOff())
		if deadline, bounded := ctx.Deadline(); pause > maxRetryAfter || bounded && pause > time.Until(deadline) {
			return nil, failure
		}
		m.options.Logger.WarnContext(ctx, "retrying a model call",
			"provider", m.cfg.Provider, "model", m.cfg.Model, "attempt", count, "pause", pause, "error", failure)
		select {
		case <-time.After(pause):
		case <-request.StopRetries:
			return nil, failure
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
