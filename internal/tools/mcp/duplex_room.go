package mcp

import (
	"github.com/aura-gateway/aura/internal/intake"
	"github.com/aura-gateway/aura/internal/share"
)

// All calls share one stream, on which a reply may name its request only at its end. While it is being read, its
// memory is counted against any waiting call (the payer), and afterwards it is handed to the right one. Waiting for
// memory holds up every call. So while calls of several tenants wait, the reader does not wait for memory, and counts
// a frame only once it is whole.

// room is that of the frame being read.
func (d *duplex) room(size int) error {
	if size == 0 {
		d.setPayer(nil)
		return nil
	}
	var awaited bool
	err := intake.Await(d.session.life, func() bool {
		payer, several := d.choosePayer()
		awaited = payer != nil
		if !awaited || several {
			d.setPayer(nil)
			return true
		}
		d.setPayer(payer)
		return payer.meter.TryHold(payer.weight(size))
	})
	if !awaited {
		return errUnasked
	}
	return err
}

// handOver counts a whole frame against the call that it answers.
func (d *duplex) handOver(call *awaited, size int) error {
	if d.payer != call {
		d.setPayer(nil)
	}
	d.payer = nil
	var held bool
	_ = intake.Await(d.session.life, func() bool { // held says how it ended
		held = call.meter.TryHold(call.weight(size))
		if held {
			return true
		}
		other, several := d.choosePayer()
		return several || other != nil && d.differ(other, call)
	})
	if !held {
		return share.ErrNoRoom
	}
	return nil
}

func (d *duplex) setPayer(call *awaited) {
	if d.payer != nil && d.payer != call {
		d.payer.meter.TryHold(0)
	}
	d.payer = call
}

// choosePayer keeps to the payer for as long as it waits, and prefers a request that has a meter. It returns
// nil if no reply is expected, and reports whether the requests are those of several tenants.
func (d *duplex) choosePayer() (payer *awaited, several bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, call := range d.pending {
		if call.method == methodListen { // it lasts as long as the session
			continue
		}
		several = several || payer != nil && d.differ(payer, call)
		if payer == nil || call.meter != nil && (payer.meter == nil || call == d.payer) {
			payer = call
		}
	}
	return payer, several
}

// differ counts a request of the session itself, such as for its tools, as another tenant's if it may serve one.
func (d *duplex) differ(a, b *awaited) bool {
	return d.session.source.cfg.Shared && a.tenant != b.tenant
}
