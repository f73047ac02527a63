package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
)

// requestIDs change with every request and never say who is asking, so they do not split sessions.
var requestIDs = []string{"Baggage", "Traceparent", "Tracestate", "X-Amzn-Trace-Id", "X-Correlation-Id", "X-Request-Id"}

func withoutRequestIDs(header http.Header) http.Header {
	header = maps.Clone(header)
	for _, name := range requestIDs {
		delete(header, name)
	}
	return header
}

// source is one configured server.
type source struct {
	pool   *Pool
	cfg    config.MCPServer
	logger *slog.Logger
	// identifying are the outbound headers whose values pick the session.
	identifying []string
	listings    *lru.Cache[[sha256.Size]byte, []*tools.Tool]
}

// Source returns a server's tools. It does no I/O and needs no closing: its sessions idle out.
func (p *Pool) Source(cfg config.MCPServer) tools.Source {
	const distinctListings = 16
	cfg.Timeout = cmp.Or(cfg.Timeout, 5*time.Minute)
	s := &source{pool: p, cfg: cfg, logger: p.options.Logger.With("mcp_server", cfg.Name)}
	s.listings, _ = lru.New[[sha256.Size]byte, []*tools.Tool](distinctListings) // fails only for a size below 1
	for name := range cfg.Headers.FromRequest {
		if !slices.Contains(requestIDs, name) {
			s.identifying = append(s.identifying, name)
		}
	}
	return s
}

func (s *source) Name() string { return s.cfg.Name }

func (s *source) ForwardedHeaders() []string { return s.cfg.Headers.Forwarded() }

func (s *source) Tools(ctx context.Context, request *task.Request) ([]*tools.Tool, error) {
	header := s.cfg.Headers.For(request.Header)
	var found []*tools.Tool
	err := s.withSession(ctx, request.Caller, header, func(session *session) (again bool, err error) {
		var fresh bool
		if found, fresh = session.current(); fresh {
			return false, nil
		}
		err = session.do(ctx, &exchange{header: header}, s.pool.patience, session.relist)
		if err == nil {
			found, _ = session.current()
			return false, nil
		}
		if errors.Is(err, errTimeout) {
			s.pool.retire(session)
			return false, err
		}
		return true, err // listing has no effect, so it is always safe to repeat
	})
	if err != nil {
		return nil, &content.Failure{Reason: s.unavailable(err), Cause: errors.New(s.redact(err.Error(), header))}
	}
	return found, nil
}

func (s *source) caller(name string) func(context.Context, tools.Invocation) tools.Result {
	return func(ctx context.Context, invocation tools.Invocation) tools.Result {
		header := s.cfg.Headers.For(invocation.Request.Header)
		var (
			reply     *sdk.CallToolResult
			delivered bool
		)
		err := s.withSession(ctx, invocation.Request.Caller, header, func(session *session) (again bool, err error) {
			e := &exchange{header: header}
			err = session.do(ctx, e, s.cfg.Timeout, func(ctx context.Context) (err error) {
				reply, err = session.client.CallTool(ctx, &sdk.CallToolParams{Meta: traceMeta(ctx), Name: name, Arguments: invocation.Arguments})
				return err
			})
			if err == nil || ctx.Err() != nil {
				return false, err
			}
			session.changes.Add(1) // the next turn's listing then shows whether the session still works
			delivered = errors.Is(err, errTimeout) || !e.neverRan()
			return !delivered, err
		})
		switch {
		case err == nil:
			return resultOf(reply)
		case ctx.Err() != nil:
			return tools.Result{Text: "The call was canceled.", IsError: true}
		}
		s.logger.WarnContext(ctx, "MCP tool call failed", "tool", name, "task", invocation.Request.ID, "error", s.redact(err.Error(), header))
		if !delivered {
			return tools.Result{Text: s.unavailable(err) + " The tool did not run.", IsError: true}
		}
		return tools.Result{Text: s.callFailure(err, header), IsError: true}
	}
}

// traceMeta carries the trace in the message itself, since stdio has no headers.
func traceMeta(ctx context.Context) sdk.Meta {
	carrier, meta := propagation.MapCarrier{}, sdk.Meta{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for name, value := range carrier {
		meta[name] = value
	}
	return meta
}

// withSession uses the caller's session, and once more a new one if use asks for that.
func (s *source) withSession(ctx context.Context, caller task.Caller, header http.Header, use func(*session) (again bool, err error)) error {
	key := s.key(caller, header)
	try := func() (bool, error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		session, err := s.pool.acquire(ctx, key, header)
		if err != nil {
			return false, err
		}
		defer s.pool.release(session)
		if err := session.await(ctx); err != nil {
			return false, err
		}
		again, err := use(session)
		if again && ctx.Err() == nil {
			s.pool.retire(session)
		}
		return again, err
	}
	again, err := try()
	if again {
		_, err = try()
	}
	return err
}

func (s *source) key(caller task.Caller, header http.Header) sessionKey {
	key := sessionKey{source: s}
	if !s.cfg.Shared {
		key.caller = caller
	}
	if len(s.identifying) > 0 {
		values := make([]string, len(s.identifying))
		for i, name := range s.identifying {
			values[i] = header.Get(name)
		}
		key.headers = task.Digest(values...)
	}
	return key
}

func (s *source) unavailable(err error) string {
	switch {
	case errors.Is(err, errPoolFull):
		return fmt.Sprintf("The tool server %q cannot be used now, because all %d MCP sessions are busy.", s.cfg.Name, s.pool.options.MaxSessions)
	case errors.Is(err, errTimeout):
		return fmt.Sprintf("The tool server %q did not answer in time.", s.cfg.Name)
	}
	return fmt.Sprintf("The tool server %q is unavailable.", s.cfg.Name)
}
