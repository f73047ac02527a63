// Package peers offers another agent to a model as one tool that takes a text request. The agent
// is an A2A server, or another agent of this gateway.
package peers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/peer"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

var schema = json.RawMessage(`{"type":"object","properties":{"request":{"type":"string",` +
	`"description":"What to ask the agent. It cannot see this conversation, so include all that it needs."}},"required":["request"]}`)

var errCallTimedOut = errors.New("the call timed out")

type source struct {
	config config.ExternalAgent
	// client is nil for an agent of this gateway.
	client *peer.Client
	// offered is made again only when the description changes.
	offered atomic.Pointer[[]*tools.Tool]
}

// New returns the source of one [external_agents] entry. It is also an io.Closer.
func New(cfg config.ExternalAgent, options peer.Options) (tools.Source, error) {
	s := &source{config: cfg}
	if cfg.Peer != nil {
		var err error
		if s.client, err = peer.New(cfg.Peer, options); err != nil {
			return nil, fmt.Errorf("external agent %q: %w", cfg.Name, err)
		}
	}
	return s, nil
}

func (s *source) Name() string { return s.config.Name }

func (s *source) ForwardedHeaders() []string {
	if s.client == nil {
		return nil
	}
	return s.config.Peer.Headers.Forwarded()
}

func (s *source) Close() error {
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}

// Tools never waits for the peer, so one that is down costs only the calls made to it.
func (s *source) Tools(context.Context, *task.Request) ([]*tools.Tool, error) {
	description := s.config.Description
	if description == "" && s.client != nil {
		if profile := s.client.Profile(); profile != nil {
			description = profile.Description
		}
	}
	description = cmp.Or(description, "Ask the agent "+s.config.Name+" and get its answer.")
	offered := s.offered.Load()
	if offered == nil || (*offered)[0].Description != description {
		offered = &[]*tools.Tool{{Name: s.config.Name, Description: description, Schema: schema, Call: s.call}}
		s.offered.Store(offered)
	}
	return *offered, nil
}

func (s *source) call(ctx context.Context, invocation tools.Invocation) tools.Result {
	var arguments struct {
		Request string `json:"request"`
	}
	if json.Unmarshal(invocation.Arguments, &arguments) != nil || strings.TrimSpace(arguments.Request) == "" {
		return failed(`The argument "request" must be text that is not blank.`)
	}
	if s.config.Timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, s.config.Timeout, errCallTimedOut)
		defer stop()
	}
	// A conversation of its own also keeps a local agent from queueing behind the turn that calls it.
	request, scope := invocation.Request, "tool:"+s.config.Name
	message := &a2a.Message{
		ID: peer.MessageID(request, scope, invocation.ID), ContextID: peer.ContextID(request, scope),
		Role: a2a.MessageRoleUser, Parts: a2a.ContentParts{a2a.NewTextPart(arguments.Request)},
	}

	var settled *a2a.Task
	var err error
	if s.client == nil {
		settled, err = request.Delegate(ctx, s.config.Agent, message)
	} else {
		settled, err = ask(ctx, s.client, request, message)
	}
	switch failure, explained := errors.AsType[*content.Failure](err); {
	case errors.Is(context.Cause(ctx), errCallTimedOut) && (err != nil || settled.Status.State == a2a.TaskStateCanceled):
		return failed(fmt.Sprintf("The agent did not answer within %s.", s.config.Timeout))
	case explained:
		return failed(failure.Reason)
	case err != nil:
		return failed(err.Error())
	case s.client == nil:
		result := resultOf(settled)
		result.Delegated = task.UsageOf(settled.Metadata)
		return result
	default:
		return resultOf(settled)
	}
}

// resultOf counts a question as an answer, since the model can call again with what was missing.
func resultOf(settled *a2a.Task) tools.Result {
	switch state, answer := settled.Status.State, task.Answer(settled); {
	case state == a2a.TaskStateCanceled:
		return failed("The agent's task was canceled.")
	case state != a2a.TaskStateCompleted && !task.Parked(state):
		return failed(strings.TrimSpace("The agent did not complete the task. " + task.MessageText(settled.Status.Message)))
	case answer == "":
		return failed("The agent answered with no text.")
	default:
		return tools.Result{Text: answer}
	}
}

func failed(text string) tools.Result { return tools.Result{Text: text, IsError: true} }
