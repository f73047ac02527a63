package share

import (
	"cmp"
	"sync/atomic"
)

// Scale counts part of a footprint, so that this part can be given back by itself: for example a page that is read from
// the store and then dropped. It is a store.Scale, and its methods are safe for concurrent use.
type Scale struct {
	Footprint *Footprint
	// UnderWay says that the bytes are for work that has begun, which may use the room that new work leaves.
	UnderWay bool
	// Refusal, if it is set, is returned in place of ErrNoRoom.
	Refusal error

	bytes atomic.Int64
}

// Weigh counts more, unless the tenant has no room.
func (s *Scale) Weigh(bytes int) error {
	count := s.Footprint.Weigh
	if s.UnderWay {
		count = s.Footprint.Grow
	}
	if err := count(bytes); err != nil {
		return cmp.Or(s.Refusal, err)
	}
	s.bytes.Add(int64(bytes))
	return nil
}

// Set replaces what was weighed with what is really held, which is never refused.
func (s *Scale) Set(bytes int) { s.Footprint.Force(bytes - int(s.bytes.Swap(int64(bytes)))) }

// Drop gives back all that was weighed.
func (s *Scale) Drop() { s.Set(0) }
