package server

import (
	"cmp"
	"maps"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/kagent"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

var streamHeaders = http.Header{
	"Content-Type":      {"text/event-stream"},
	"Cache-Control":     {"no-cache, no-transform"},
	"X-Accel-Buffering": {"no"},
}

// pump sends a stream as server-sent events, each batch in one write, and closes it. The reply begins
// with the first frame that encode writes, so until then an error is still a plain reply.
//
// Its callers keep their frames small. net/http writes the headers deep in the stack, and a few
// hundred bytes more would double each open stream's stack to 16 KiB.
func (x *roundTrip) pump(stream *gateway.Stream, encode func(w *wire.Writer, events []follow.Event, last bool) error) error {
	defer stream.Close()
	spill := func(start []byte) { _ = x.sendFrames(start, false) } // the last write then fails too
	for {
		events, last, err := stream.Next(x.ctx, x.server.Settings.KeepAlive)
		if err != nil {
			return err
		}
		w := wire.GetWriter(x.dialect)
		w.Spill = spill
		if len(events) == 0 {
			w.RawStr(": keep-alive\n\n")
		} else {
			err = encode(w, events, last)
		}
		if len(w.Buf) > 0 && (err == nil || x.streaming) {
			err = cmp.Or(x.sendFrames(w.Buf, !last), err)
		}
		w.Release()
		if err != nil || last {
			return err
		}
	}
}

// sendFrames need not flush the last ones, which then share a packet with the end of the reply.
func (x *roundTrip) sendFrames(frames []byte, flush bool) error {
	if !x.streaming {
		x.beginStream()
	}
	if err := x.write(frames); err != nil || !flush {
		return err
	}
	x.flush()
	return nil
}

func (x *roundTrip) beginStream() {
	x.streaming = true
	x.server.countStream(x.binding, 1)
	maps.Copy(x.Writer.Header(), streamHeaders)
	x.begin(http.StatusOK)
}

// forKagent reports whether the reply may be read by kagent.
func (x *roundTrip) forKagent() bool {
	return x.dialect == wire.V03 && x.server.Settings.KagentURL != ""
}

// forKagentChat reports whether the reply is a stream for kagent's chat, which reaches only the root route.
func (x *roundTrip) forKagentChat() bool {
	return x.wantsStream && x.forKagent() && !x.call.AgentInPath
}

func project(projection *kagent.Projection, events []follow.Event, stream *gateway.Stream) (projected []follow.Event) {
	for _, event := range events {
		for _, standIn := range projection.Events(event.Event, stream.Task) {
			projected = append(projected, follow.Event{Event: standIn})
		}
		projected[len(projected)-1].Cursor = event.Cursor
	}
	return projected
}

// stream sends A2A events.
func (x *roundTrip) stream(stream *gateway.Stream) error {
	var projection kagent.Projection
	return x.pump(stream, func(w *wire.Writer, events []follow.Event, last bool) error {
		if x.forKagentChat() {
			events = project(&projection, events, stream)
		}
		// A 0.3 client knows that a stream is over only from a status update marked final.
		if snapshot, ok := events[len(events)-1].Event.(*a2a.Task); ok && last && x.dialect == wire.V03 {
			events = append(events, follow.Event{Event: &a2a.TaskStatusUpdateEvent{
				TaskID: snapshot.ID, ContextID: snapshot.ContextID, Status: snapshot.Status,
			}})
		}
		for i, event := range events {
			if event.Cursor != (task.Cursor{}) {
				w.RawStr("id: ")
				w.Buf = append(event.Cursor.Append(w.Buf), '\n')
			}
			w.RawStr("data: ")
			x.envelop(w, "result", func(w *wire.Writer) { w.Event(event.Event, last && i == len(events)-1) })
			w.RawStr("\n\n")
		}
		return nil
	})
}
