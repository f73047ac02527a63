package server

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	// Many clients read no reply until they have sent the whole request, so a refused body is read to
	// its end, up to this many times the limit.
	discardedLimits = 4
	// pieceBytes is the most that is read or written at once.
	pieceBytes = 256 << 10
)

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readJSON returns the request's body, checked, or "{}" if it is empty and may be. The result is valid
// until releaseBody.
func (x *roundTrip) readJSON(mayBeEmpty bool) ([]byte, error) {
	x.body = bodies.Get().(*bytes.Buffer)
	if err := x.readBody(x.body, 0); err != nil {
		return nil, err
	}
	if mayBeEmpty && x.body.Len() == 0 {
		return []byte("{}"), nil
	}
	document, err := x.server.jsonBounds().Accept(x.body.Bytes())
	if err != nil {
		return nil, err
	}
	x.pace(len(document))
	return document, x.server.Weigh(&x.call, task.ValueWeight*wire.CountValues(document))
}

// readBody reads a body of which framing bytes do not count against the limit.
func (x *roundTrip) readBody(into *bytes.Buffer, framing int) (err error) {
	limit, announced := x.server.Settings.Limits.BodyBytes, x.Request.ContentLength
	x.bodyRoom = limit + framing
	if announced <= int64(x.bodyRoom) {
		err = x.server.Fits(&x.call, int(announced))
	} else {
		err = x.tooLarge()
	}
	if err == nil {
		_, err = into.ReadFrom((*weighedBody)(x))
	} else if announced > discardedLimits*int64(limit) || x.GetHeader("Expect") != "" {
		return err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, wire.ErrBusy), errors.Is(err, wire.ErrTooLarge):
		*into = bytes.Buffer{}
		x.call.Release()
		x.discardBody(discardedLimits * limit)
		return err
	default:
		return wire.Errorf(a2a.ErrParseError, "the body was cut short or came too slowly")
	}
}

func (x *roundTrip) discardBody(most int) {
	for ; most > 0; most -= pieceBytes {
		if _, err := io.CopyN(io.Discard, x.Request.Body, int64(min(most, pieceBytes))); err != nil {
			return // the refusal stands either way
		}
		x.pace(pieceBytes)
	}
}

func (x *roundTrip) pace(bytes int) { x.server.Pace(x.ctx, &x.call, bytes) }

func (x *roundTrip) tooLarge() error {
	return wire.Errorf(wire.ErrTooLarge, "the body is larger than %d bytes", x.server.Settings.Limits.BodyBytes)
}

// weighedBody counts bytes as they arrive, so that a sender cannot hold room that it only announces.
type weighedBody roundTrip

func (b *weighedBody) Read(into []byte) (int, error) {
	n, err := b.Request.Body.Read(into[:min(len(into), pieceBytes)])
	(*roundTrip)(b).pace(n)
	b.bodyRoom -= n
	if b.bodyRoom < 0 {
		return n, (*roundTrip)(b).tooLarge()
	}
	return n, cmp.Or(b.server.Weigh(&b.call, n), err)
}

func (s *Server) jsonBounds() wire.Bounds {
	return wire.Bounds{Depth: s.Settings.Limits.JSONDepth, Values: s.Settings.Limits.JSONValues}
}

// releaseBody lets a long wait or stream not hold on to its request.
func (x *roundTrip) releaseBody() {
	if x.body != nil {
		decoded := x.body.Len()
		x.body.Reset()
		bodies.Put(x.body)
		x.body = nil
		x.pace(decoded)
	}
}
