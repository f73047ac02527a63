package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"

	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/tools"
)

const (
	// lastWithHandshake is the last version of the protocol that starts with initialize. Later ones have
	// no sessions, and each request says who sends it.
	lastWithHandshake = "2025-11-25"

	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
	methodCall       = "tools/call"
	methodListen     = "subscriptions/listen"
	methodCancelled  = "notifications/cancelled" //nolint:misspell // the protocol's spelling
)

// transport carries messages to one server. The SDK's own cannot resume a session or leave one open,
// and they end a session, with all its calls, at the first message that they cannot take.
type transport interface {
	// call sends a request once, and passes its result to read, which must not keep it.
	call(ctx context.Context, r *request, read func(result []byte) error) error
	// send sends a message that gets no reply.
	send(ctx context.Context, r *request) error
}

// request is an encoded message, and what HTTP says beside it.
type request struct {
	id, method, version string
	header              http.Header
	body                []byte
	// tenant is empty for a request of the session itself.
	tenant string
	// meter counts the reply to a tool call, or a page of tools.
	meter *intake.Meter
	// textLimit bounds what the reply is decoded into.
	textLimit int
}

// weight is the memory that a reply of this size takes while it is decoded.
func (r *request) weight(size int) int { return size + (intake.Copies-1)*min(size, r.textLimit) }

// room counts a frame that can only be for this request.
func (r *request) room(ctx context.Context) room {
	return func(size int) error { return r.meter.Hold(ctx, r.weight(size)) }
}

// conn makes requests of one server. It is safe for concurrent use once the version is agreed.
type conn struct {
	pool      *Pool
	transport transport
	version   string
}

func (c *conn) sessionless() bool { return c.version > lastWithHandshake }

// newRequest gives a request an id of its own.
func (c *conn) newRequest(header http.Header, method string, params []byte) *request {
	return c.encode(header, strconv.FormatInt(c.pool.requestIDs.Add(1), 10), method, params)
}

// call sends a request, and tells the server if ctx ends before the reply.
func (c *conn) call(ctx context.Context, r *request, read func(result []byte) error) error {
	err := c.transport.call(ctx, r, read)
	if err == nil || ctx.Err() == nil || errors.Is(err, errNotSent) {
		return err
	}
	_, overHTTP := c.transport.(*streamable)
	if hangUpSaysIt := overHTTP && c.sessionless(); !hangUpSaysIt && r.method != methodInitialize && r.method != methodDiscover {
		notice := c.encode(r.header, "", methodCancelled, fmt.Appendf(nil, `{"requestId":%s}`, r.id))
		notice.tenant = r.tenant
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
			defer cancel()
			_ = c.transport.send(ctx, notice) // the call has failed either way
		}()
	}
	return context.Cause(ctx)
}

// encode makes a notification if the id is empty.
func (c *conn) encode(header http.Header, id, method string, params []byte) *request {
	body := append(make([]byte, 0, len(params)+96), `{"jsonrpc":"2.0"`...)
	if id != "" {
		body = append(append(body, `,"id":`...), id...)
	}
	body = strconv.AppendQuote(append(body, `,"method":`...), method)
	if len(params) > 0 {
		body = append(append(body, `,"params":`...), params...)
	}
	return &request{id: id, method: method, version: c.version, header: header, body: append(body, '}')}
}

// meta is the _meta of a request. It carries the trace too, since stdio has no headers.
func (c *conn) meta(ctx context.Context) sdk.Meta {
	carrier, meta := propagation.MapCarrier{}, sdk.Meta{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	for name, value := range carrier {
		meta[name] = value
	}
	if c.sessionless() {
		meta[sdk.MetaKeyProtocolVersion] = c.version
		meta[sdk.MetaKeyClientInfo] = c.pool.identity
		meta[sdk.MetaKeyClientCapabilities] = struct{}{}
	}
	return meta
}

// callTool leaves the SDK out, since it would scan each result about ten times.
func (c *conn) callTool(ctx context.Context, header http.Header, name string, invocation *tools.Invocation) (reply toolReply, err error) {
	arguments := invocation.Arguments
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = json.RawMessage("{}")
	}
	params, err := json.Marshal(&sdk.CallToolParamsRaw{Meta: c.meta(ctx), Name: name, Arguments: arguments})
	if err != nil {
		return reply, errors.Join(errNotSent, err)
	}
	r := c.newRequest(header, methodCall, params)
	r.tenant, r.meter, r.textLimit = invocation.Request.Tenant, intake.NewMeter(invocation.Request), c.pool.options.MaxReplyBytes
	defer r.meter.Close()
	err = c.call(ctx, r, func(result []byte) (err error) {
		reply, err = readToolReply(result, r.textLimit)
		return err
	})
	return reply, err
}
