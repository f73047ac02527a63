package peer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"

	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/sse"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	eventStream   = "text/event-stream"
	maxErrorBytes = 64 << 10
	// drainPatience is how long a finished stream gets to end, so that its connection can be reused.
	drainPatience = 25 * time.Millisecond
)

// replyBounds leave room for a peer to wrap the deepest data that a caller may send, and to store a
// part for each token.
var replyBounds = wire.Bounds{Depth: 256, Values: 500_000}

// call makes a request that has one reply, and has read decode its result.
func (b *httpBinding) call(ctx context.Context, header http.Header, op *operation, read func(*wire.Reader)) error {
	response, err := b.open(ctx, header, op, "application/json")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return b.readReply(ctx, response, read)
}

func (b *httpBinding) readReply(ctx context.Context, response *http.Response, read func(*wire.Reader)) error {
	response.Body = &countedBody{ReadCloser: response.Body, ctx: ctx, tally: tallyOf(ctx)}
	body, err := readBody(response, b.options.MaxReplyBytes)
	if err != nil {
		return err
	}
	return b.decode(ctx, wire.NewReader(b.dialect, nil), body, read)
}

// listen makes a request whose reply is a stream.
func (b *httpBinding) listen(ctx context.Context, header http.Header, op *operation) events {
	return func(yield func(a2a.Event, error) bool) {
		response, err := b.open(ctx, header, op, eventStream)
		if err != nil {
			yield(nil, err)
			return
		}
		defer response.Body.Close()
		var event a2a.Event
		read := func(r *wire.Reader) { event = r.Event() }
		if !strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), eventStream) {
			err := b.readReply(ctx, response, read) // an error known at the start is a plain reply
			yield(event, err)
			return
		}
		body := &countedBody{ReadCloser: response.Body, ctx: ctx, tally: tallyOf(ctx)}
		frames, reader := sse.NewReader(body, b.options.MaxReplyBytes), wire.NewReader(b.dialect, nil)
		for {
			frame, err := frames.Next()
			switch {
			case errors.Is(err, io.EOF):
				return
			case errors.Is(err, sse.ErrTooLarge):
				err = tooLarge(b.options.MaxReplyBytes)
			case err != nil:
				err = broken(err)
			case len(frame.Data) == 0 || string(frame.Name) == "ping":
				body.eventDone(len(frame.Data))
				continue
			default:
				err = b.decode(ctx, reader, frame.Data, read)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if update, isStatus := event.(*a2a.TaskStatusUpdateEvent); isStatus && b.endsUnsettled(update, frame.Data) {
				event = finalUpdate{update}
			}
			if !yield(event, nil) {
				drain(response.Body)
				return
			}
			body.eventDone(len(frame.Data))
		}
	}
}

// endsUnsettled reads 0.3's final flag, for which the SDK's event has no field.
func (b *httpBinding) endsUnsettled(update *a2a.TaskStatusUpdateEvent, frame []byte) (final bool) {
	if state := update.Status.State; b.dialect != wire.V03 || state.Terminal() || task.Parked(state) {
		return false
	}
	r := wire.NewReader(wire.V03, frame)
	readEnvelope(r, func(r *wire.Reader) {
		r.Object(func(key []byte) {
			isFlag := string(key) == "final"
			final = string(r.Raw()) == "true" && isFlag || final
		})
	})
	return final
}

func drain(body io.ReadCloser) {
	impatience := time.AfterFunc(drainPatience, func() { body.Close() })
	defer impatience.Stop()
	_, _ = io.CopyN(io.Discard, body, maxErrorBytes) // at worst the connection is not reused
}

func readBody(response *http.Response, limit int) ([]byte, error) {
	var body []byte
	var err error
	switch length := response.ContentLength; {
	case length > int64(limit):
		return nil, tooLarge(limit)
	case length >= 0 && length <= intake.SmallBytes: // a larger one takes memory only as it is counted
		body = make([]byte, length)
		_, err = io.ReadFull(response.Body, body)
	default:
		body, err = io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	}
	if err != nil {
		return nil, broken(err)
	}
	if len(body) > limit {
		return nil, tooLarge(limit)
	}
	return body, nil
}

// decode has read decode the result in a reply or in one event of a stream.
func (b *httpBinding) decode(ctx context.Context, r *wire.Reader, document []byte, read func(*wire.Reader)) error {
	document, err := replyBounds.Accept(document)
	if err != nil {
		return malformed(err.Error())
	}
	if err := tallyOf(ctx).holdDecoded(ctx, document); err != nil {
		return err
	}
	r.Reset(document)
	if b.rest {
		read(r)
	} else {
		readEnvelope(r, read)
	}
	if r.Err() == nil {
		return nil
	}
	switch code, message, found := errorIn(document); {
	case !found:
		return malformed(r.Err().Error())
	case b.rest:
		return refusedOverHTTP(code, message)
	default:
		return refusedOverRPC(code, message)
	}
}

func readEnvelope(r *wire.Reader, read func(*wire.Reader)) {
	var answered, ours bool
	r.Object(func(key []byte) {
		switch string(key) {
		case "result":
			answered = true
			read(r)
		case "id":
			ours = string(r.Raw()) == rpcID
		case "error":
			r.Failf("the reply holds an error")
		default:
			r.Skip()
		}
	})
	if !answered || !ours {
		r.Failf("expected a JSON-RPC result with the request's id")
	}
}

// errorIn finds the error object, which has a code and a message on both JSON-RPC and REST.
func errorIn(document []byte) (code int, message string, found bool) {
	r := wire.NewReader(wire.V1, document)
	r.Object(func(key []byte) {
		if string(key) != "error" || r.Next() != jx.Object {
			r.Skip()
			return
		}
		r.Object(func(key []byte) {
			switch string(key) {
			case "code":
				code, found = r.Int(), true
			case "message":
				message = r.Str()
			default:
				r.Skip()
			}
		})
	})
	return code, message, found
}

// refusalIn explains a response whose status is not a success. Its body is often not A2A at all.
func refusalIn(response *http.Response) *fault {
	body, _ := readBody(response, maxErrorBytes)
	body, _ = replyBounds.Accept(body)
	_, message, _ := errorIn(body)
	return refusedOverHTTP(response.StatusCode, message)
}
