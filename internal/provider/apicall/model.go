// Package apicall holds what calls to every model API share: retries, timeouts, size limits,
// the assembly of a reply and the wording of failures. A provider adds only its wire format.
package apicall

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/redact"
)

const (
	defaultRetryDelay    = 500 * time.Millisecond
	defaultMaxReplyBytes = 16 << 20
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
	// with the user's, never repeat a role, and hold no blank text without calls. Any Opaque
	// in them is this API's own, and the ids of other models' calls suit every API.
	Call(ctx context.Context, request *provider.Request, attempt *Attempt) error
}

type model struct {
	api     API
	cfg     *config.LLM
	options Options
	secrets *redact.Redactor
	// source is the Source of this model's messages.
	source string
	// startsInReasoning says that replies are expected to close a reasoning tag that they did not open.
	startsInReasoning atomic.Bool
}

// NewModel makes a model of an API.
func NewModel(api API, cfg *config.LLM, options Options) provider.Model {
	options.MaxReplyBytes = min(cmp.Or(options.MaxReplyBytes, defaultMaxReplyBytes), math.MaxInt/4) // it is multiplied
	options.RetryDelay = cmp.Or(options.RetryDelay, defaultRetryDelay)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	secrets := []string{cfg.APIKey}
	if base, err := url.Parse(cfg.BaseURL); err == nil {
		secrets = append(secrets, redact.Credentials(base, nil)...)
	}
	m := &model{api: api, cfg: cfg, options: options, secrets: redact.New(secrets...), source: sourceOf(cfg)}
	m.startsInReasoning.Store(templateOpensTag.MatchString(cfg.Model))
	return m
}

func (m *model) Stream(ctx context.Context, request *provider.Request, onText func(string) error) (*provider.Reply, error) {
	if err := m.refuseSampling(request.Sampling); err != nil {
		return nil, err
	}
	retries := retries{model: m, request: tidy(adopt(request, m.source))}
	for {
		attempt := &Attempt{model: m, request: retries.request, onText: onText, room: m.options.MaxReplyBytes}
		err := attempt.run(ctx)
		switch {
		case attempt.refused != nil:
			return nil, attempt.refused
		case err == nil:
			reply := attempt.reply()
			reply.Retried, reply.DroppedOpaque = retries.used, retries.droppedOpaque
			return reply, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		if err := m.awaitRetry(ctx, request, &retries, attempt, asFault(err)); err != nil {
			return nil, err
		}
	}
}

// awaitRetry pauses after a failed attempt, or returns the call's failure if there is to be no other.
func (m *model) awaitRetry(ctx context.Context, request *provider.Request, retries *retries, attempt *Attempt, fault *Fault) error {
	retries.used.Add(attempt.Usage)
	failure := fault.failure(m.secrets)
	failure.Usage = retries.used
	m.blameSampling(request.Sampling, failure)
	// Text that the caller has seen cannot be taken back.
	if attempt.HasText() || closed(request.StopRetries) {
		return failure
	}
	pause, again := retries.after(fault)
	if deadline, bounded := ctx.Deadline(); !again || bounded && pause > time.Until(deadline) {
		return failure
	}
	level := slog.LevelWarn
	if fault.deadConnection {
		level = slog.LevelDebug // it is routine: llama.cpp closes each connection after a stream, unannounced
	}
	m.options.Logger.Log(ctx, level, "retrying a model call",
		"provider", m.cfg.Provider, "model", m.cfg.Model, "attempt", retries.failures, "pause", pause, "error", failure)
	select {
	case <-time.After(pause):
		return nil
	case <-request.StopRetries:
		return failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *model) warn(message string, details ...any) {
	m.options.Logger.Warn(message, append([]any{"provider", m.cfg.Provider, "model", m.cfg.Model}, details...)...)
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
