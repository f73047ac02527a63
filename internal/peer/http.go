package peer

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/wire"
)

// httpBinding is JSON-RPC of either version, or REST.
type httpBinding struct {
	options  Options
	location *url.URL
	dialect  wire.Dialect
	rest     bool
	tenant   string
}

// operation is one call, as each HTTP binding spells it.
type operation struct {
	// rpcMethods are indexed by dialect.
	rpcMethods  [2]string
	verb        string
	path, query string
	// params writes the JSON-RPC parameters, which are also the body of a REST POST.
	params func(*wire.Writer)
	// once marks a call that must not arrive twice.
	once bool
}

func (b *httpBinding) sending(rpcMethods [2]string, path string, request *a2a.SendMessageRequest) *operation {
	addressed := *request
	addressed.Tenant = b.tenant
	params := func(w *wire.Writer) { w.SendRequest(&addressed) }
	return &operation{rpcMethods: rpcMethods, verb: http.MethodPost, path: path, params: params, once: true}
}

func (b *httpBinding) onTask(rpcMethods [2]string, verb string, id a2a.TaskID, action string) *operation {
	return &operation{rpcMethods: rpcMethods, verb: verb, path: "/tasks/" + url.PathEscape(string(id)) + action, params: b.oneParam("id", string(id))}
}

func (b *httpBinding) oneParam(name, value string) func(*wire.Writer) {
	return func(w *wire.Writer) {
		w.ObjStart()
		w.TextField("tenant", b.tenant)
		w.RequiredText(name, value)
		w.ObjEnd()
	}
}

func (b *httpBinding) send(ctx context.Context, header http.Header, request *a2a.SendMessageRequest) (event a2a.Event, err error) {
	op := b.sending([2]string{"SendMessage", "message/send"}, "/message:send", request)
	err = b.call(ctx, header, op, func(r *wire.Reader) { event = r.Event() })
	return event, err
}

func (b *httpBinding) stream(ctx context.Context, header http.Header, request *a2a.SendMessageRequest) events {
	return b.listen(ctx, header, b.sending([2]string{"SendStreamingMessage", "message/stream"}, "/message:stream", request))
}

func (b *httpBinding) subscribe(ctx context.Context, header http.Header, id a2a.TaskID) events {
	return b.listen(ctx, header, b.onTask([2]string{"SubscribeToTask", "tasks/resubscribe"}, http.MethodPost, id, ":subscribe"))
}

func (b *httpBinding) get(ctx context.Context, header http.Header, id a2a.TaskID, history int) (found *a2a.Task, err error) {
	op := b.onTask([2]string{"GetTask", "tasks/get"}, http.MethodGet, id, "")
	if history > 0 {
		op.query = "historyLength=" + strconv.Itoa(history)
		op.params = func(w *wire.Writer) {
			w.ObjStart()
			w.TextField("tenant", b.tenant)
			w.RequiredText("id", string(id))
			w.IntField("historyLength", int64(history))
			w.ObjEnd()
		}
	}
	err = b.call(ctx, header, op, func(r *wire.Reader) { found = r.Task() })
	return found, err
}

func (b *httpBinding) cancel(ctx context.Context, header http.Header, id a2a.TaskID) error {
	return b.call(ctx, header, b.onTask([2]string{"CancelTask", "tasks/cancel"}, http.MethodPost, id, ":cancel"), (*wire.Reader).Skip)
}

func (b *httpBinding) list(ctx context.Context, header http.Header, contextID string) (tasks []*a2a.Task, err error) {
	op := &operation{
		rpcMethods: [2]string{"ListTasks"}, params: b.oneParam("contextId", contextID),
		verb: http.MethodGet, path: "/tasks", query: "contextId=" + url.QueryEscape(contextID),
	}
	err = b.call(ctx, header, op, func(r *wire.Reader) {
		r.Object(func(key []byte) {
			if string(key) == "tasks" {
				r.Array(func() { tasks = append(tasks, r.Task()) })
			} else {
				r.Skip()
			}
		})
	})
	return tasks, err
}

// encode returns the operation's HTTP method, URL and body.
func (b *httpBinding) encode(op *operation) (verb, target string, body []byte) {
	w := wire.GetWriter(b.dialect)
	defer w.Release()
	if b.rest {
		verb, target = op.verb, b.restURL(op)
		if verb == http.MethodPost {
			op.params(w)
		}
	} else {
		verb, target = http.MethodPost, b.location.String()
		w.RawStr(`{"jsonrpc":"2.0","id":` + rpcID)
		w.RequiredText("method", op.rpcMethods[b.dialect])
		w.Key("params")
		op.params(w)
		w.ObjEnd()
	}
	// The transport may still be reading the body after the response has come, so it gets a copy.
	return verb, target, append(body, w.Buf...)
}

func (b *httpBinding) restURL(op *operation) string {
	target, query, _ := strings.Cut(b.location.String(), "?")
	target = strings.TrimSuffix(target, "/")
	if b.tenant != "" {
		target += "/" + url.PathEscape(b.tenant)
	}
	target += op.path
	query = strings.Trim(query+"&"+op.query, "&")
	if query != "" {
		target += "?" + query
	}
	return target
}
