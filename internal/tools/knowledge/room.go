package knowledge

import (
	"errors"
	"fmt"

	"github.com/aura-gateway/aura/internal/content"
)

const bytesPerDimension = 4

var errNoRoom = errors.New("no memory for the index")

// reserve counts an index, with vectors of these dimensions, against the memory that all indexes share. Dimensions
// of 0 stand for the last that were seen, so that a folder which does not fit is refused without embedding again.
func (l *Library) reserve(x *index, dimensions int) error {
	needed := x.bytesAt(dimensions)
	l.mu.Lock()
	defer l.mu.Unlock()
	free := l.maxIndexBytes
	for _, pointer := range l.indexes {
		if other := pointer.Value(); other != nil && other != x {
			free -= other.reserved
		}
	}
	if needed > free {
		return noRoom(needed, free)
	}
	x.reserved = needed
	return nil
}

func noRoom(needed, free int64) error {
	return &content.Failure{
		Reason: "The store is too large for the gateway's memory.",
		Cause: fmt.Errorf("%w: it needs %d bytes, and %d are left of an eighth of GOMEMLIMIT; raise the memory limit, or use Qdrant",
			errNoRoom, needed, free),
	}
}

func (x *index) bytesAt(dimensions int) int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	if dimensions != 0 {
		x.dimensions = dimensions
	}
	return x.textBytes + int64(len(x.byText))*int64(x.dimensions)*bytesPerDimension
}
