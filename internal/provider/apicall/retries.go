package apicall

import (
	"cmp"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
)

const (
	maxAttempts = 4
	// A caller is better served by a failure than by a longer wait.
	maxRetryAfter = time.Minute
	// maxDeadConnections is how many attempts may be lost to the pool without being counted.
	maxDeadConnections = 4

	askForAnswer = "Your last reply was empty. Go on with the task, or give your answer."
)

// retries decides what follows each failed attempt of one call.
type retries struct {
	// used is what the failed attempts were billed.
	used  content.Usage
	model *model
	// request is what the next attempt sends.
	request       *provider.Request
	droppedOpaque bool

	failures, deadConnections, emptyReplies int
	pauses                                  *backoff.ExponentialBackOff
}

// after reports whether there is another attempt, and the pause before it.
func (r *retries) after(fault *Fault) (pause time.Duration, again bool) {
	r.failures++
	switch {
	case fault.deadConnection && r.deadConnections < maxDeadConnections:
		r.deadConnections++
		if r.deadConnections == maxDeadConnections {
			// Whatever broke so many pooled connections, such as a firewall that forgot them, has broken the rest too.
			r.model.options.Client.CloseIdleConnections()
		}
		return 0, true
	case r.failures-r.deadConnections >= maxAttempts:
		return 0, false
	case fault.Kind == StaleThoughts:
		return 0, r.dropOpaque()
	case fault.Kind == NoAnswer:
		return 0, r.askAgain()
	case !fault.transient, r.request.HasFallback && fault.Kind.class == content.Unavailable:
		return 0, false
	}
	if r.pauses == nil {
		r.pauses = &backoff.ExponentialBackOff{
			InitialInterval: r.model.options.RetryDelay, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: maxRetryAfter,
		}
	}
	pause = cmp.Or(fault.retryAfter, r.pauses.NextBackOff())
	return pause, pause <= maxRetryAfter
}

// dropOpaque takes the reasoning out of the request, and reports whether it had any.
func (r *retries) dropOpaque() bool {
	if !slices.ContainsFunc(r.request.Messages, hasOpaque) {
		return false
	}
	bare := *r.request
	bare.Messages = slices.Clone(bare.Messages)
	for i := range bare.Messages {
		clearOpaque(&bare.Messages[i])
	}
	r.request, r.droppedOpaque = &bare, true
	return true
}

// askAgain prepares the retry of an empty reply. One may be chance, so the same request is sent. After two, the model
// takes its turn to be over, and only a new message changes that.
func (r *retries) askAgain() bool {
	r.emptyReplies++
	if r.emptyReplies == 2 {
		asking := *r.request
		asking.Messages = append(slices.Clip(asking.Messages), content.Message{Role: content.User, Text: askForAnswer})
		r.request = tidy(&asking)
	}
	return r.emptyReplies <= 2
}
