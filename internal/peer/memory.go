package peer

import (
	"context"
	"io"

	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// tally counts what a dispatch holds against its turn's memory. The bindings find it in their context, and
// one that has none counts nothing.
type tally struct {
	meter *intake.Meter
	// kept is what the sink holds, and reply what is being read or decoded.
	kept, reply int
}

type tallyKey struct{}

func tallyOf(ctx context.Context) *tally {
	if t, found := ctx.Value(tallyKey{}).(*tally); found {
		return t
	}
	return &tally{}
}

// counting returns a context in which replies are counted, until stop is called.
func (d *Dispatch) counting(ctx context.Context) (_ context.Context, stop func()) {
	d.tally.meter = intake.NewMeter(d.request)
	return context.WithValue(ctx, tallyKey{}, &d.tally), d.tally.meter.Close
}

// Keep is for a sink whose memory nothing else counts. It says how much the sink now holds, and waits briefly
// for room. The sink returns its error.
func (d *Dispatch) Keep(ctx context.Context, bytes int) error {
	d.tally.kept = bytes
	return d.tally.hold(ctx, d.tally.reply)
}

func (t *tally) hold(ctx context.Context, reply int) error {
	t.reply = reply
	if t.meter.Hold(ctx, t.kept+reply) != nil {
		return errNoMemory
	}
	return nil
}

// holdDecoded adds the values of a document that has been read, since each takes more than its text.
func (t *tally) holdDecoded(ctx context.Context, document []byte) error {
	return t.hold(ctx, t.reply+task.ValueWeight*wire.CountValues(document))
}

// holdArrived counts a reply that gRPC has read whole. It does not wait for room, since the reply is in memory
// already.
func (t *tally) holdArrived(size int) error {
	t.reply = size
	if !t.meter.TryHold(t.kept + size) {
		return errNoMemory
	}
	return nil
}

// lower gives back what was counted of a reply, except so many bytes.
func (t *tally) lower(bytes int) {
	t.reply = min(t.reply, bytes)
	t.meter.TryHold(t.kept + t.reply)
}

// countedBody counts a response's body as it is read.
type countedBody struct {
	io.ReadCloser
	ctx   context.Context
	tally *tally
	// read is the size of the current reply or event so far, and largest that of any before it.
	read, largest int
}

func (b *countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer[:min(len(buffer), intake.SmallBytes)])
	b.read += n
	if refusal := b.tally.hold(b.ctx, max(intake.Copies*b.read, b.buffers())); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// buffers is what the reader of a stream keeps between events.
func (b *countedBody) buffers() int { return 2 * b.largest }

// eventDone starts the count of a stream's next event.
func (b *countedBody) eventDone(size int) {
	b.read, b.largest = 0, max(b.largest, size)
	b.tally.lower(b.buffers())
}
