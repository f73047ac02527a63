// Package hitl asks an outside service whether a tool call may run, in the protocol of Aura's approval webhook.
//
// One POST is held open for the decision, and is never repeated. Anything but a sound decision is a Failure.
package hitl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/outbound"
	"github.com/aura-gateway/aura/internal/outbound/sendonce"
	"github.com/aura-gateway/aura/internal/task"
)

// maxReplyBytes has room for the longest reason with every character escaped.
const maxReplyBytes = 8 * task.MaxReasonBytes

// Failure is why there is no decision. Its Reason follows the words "the approval service", and is safe to show.
type Failure struct {
	Reason string
	Cause  error
}

func (f *Failure) Error() string {
	if f.Cause == nil {
		return "it " + f.Reason
	}
	return fmt.Sprintf("it %s: %v", f.Reason, f.Cause)
}

var errTimedOut = &Failure{Reason: "did not answer in time"}

// Webhook is safe for concurrent use.
type Webhook struct {
	cfg     *config.ApprovalWebhook
	timeout time.Duration
	client  *http.Client
}

// New returns an agent's webhook, or nil if it has none.
func New(agent *config.Agent) *Webhook {
	if agent.ApprovalWebhook == nil {
		return nil
	}
	return &Webhook{cfg: agent.ApprovalWebhook, timeout: agent.ApprovalTimeout, client: outbound.NewClient()}
}

// Ask returns the decision's id and the ruling. The error is a *Failure, or the cause with which ctx ended.
func (w *Webhook) Ask(ctx context.Context, request *task.Request, call Call) (id string, _ *task.Ruling, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, w.timeout, errTimedOut)
	defer cancel()
	id = uuid.Must(uuid.NewV7()).String() // crypto/rand never fails
	ruling, err := w.roundTrip(ctx, id, request, call)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return id, ruling, err
}

func (w *Webhook) roundTrip(ctx context.Context, id string, request *task.Request, call Call) (*task.Ruling, error) {
	body, err := encodeRequest(id, request, call)
	if err != nil {
		return nil, &Failure{"could not be asked", err}
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, w.cfg.URL, bytes.NewReader(body))
	if err != nil {
		return nil, &Failure{"could not be asked", withoutURL(err)}
	}
	post.Header = w.cfg.Headers.For(request.Header)
	post.Header.Set("Content-Type", "application/json")
	sign(w.cfg, post.Header, id, body, time.Now())
	response, err := sendonce.Do(w.client.Do, post)
	if err != nil {
		return nil, &Failure{"could not be reached", withoutURL(err)}
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, &Failure{Reason: fmt.Sprintf("answered with HTTP %d", response.StatusCode)}
	}
	reply, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, &Failure{"gave a reply that was cut short or too long", err}
	}
	if err := verify(w.cfg, response.Header, id, reply, time.Now()); err != nil {
		return nil, &Failure{"gave a reply whose signature is not valid", err}
	}
	ruling, err := task.ParseRuling(reply)
	if err != nil {
		return nil, &Failure{"gave a reply that is not a decision", err}
	}
	ruling.By = &audit.Person{Via: "webhook"}
	return &ruling, nil
}

// withoutURL drops the address from an error, since its path or query may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
