package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/aura-gateway/aura/internal/intake"
)

// longestSkip is how many times its limit a frame may run on before its stream is given up.
const longestSkip = 16

// room is asked before a large frame grows to a size, and is told zero when the frame is done with.
type room func(size int) error

// frame collects one line, event or body. Past the limit, or with no room, it keeps only an outline, so
// that such a reply fails its own call and the stream goes on.
type frame struct {
	limit int
	room  room
	size  int
	// granted is the size that there is room for.
	granted int
	data    []byte
	outline outline
	// dropped is why the data was not kept.
	dropped error
}

// Write fails only for a frame that seems to have no end.
func (f *frame) Write(part []byte) (int, error) {
	f.size += len(part)
	if f.size > f.limit {
		f.dropped = errTooLarge
	} else if f.dropped == nil && f.size > max(f.granted, intake.SmallBytes) {
		f.granted = f.size + f.size/16
		f.dropped = f.room(f.granted)
	}
	if f.dropped == nil {
		f.data = append(f.data, part...)
		return len(part), nil
	}
	f.outline.add(f.data)
	f.outline.add(part)
	f.data = nil
	f.giveBack()
	if f.size/longestSkip > f.limit {
		return 0, errTooLarge
	}
	return len(part), nil
}

func (f *frame) giveBack() {
	if f.granted > 0 {
		f.granted = 0
		_ = f.room(0) // there is always room for nothing
	}
}

// readLine adds the rest of the current line, with its ending.
func (f *frame) readLine(source *bufio.Reader) error {
	for {
		part, readErr := source.ReadSlice('\n')
		if _, err := f.Write(part); err != nil {
			return err
		}
		if !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
	}
}

// readAll reads a body that holds nothing else, so it stops once the data is dropped.
func (f *frame) readAll(body io.Reader) error {
	source := borrowReader(body)
	defer releaseReader(source)
	for f.dropped == nil {
		if _, err := source.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		part, _ := source.Peek(source.Buffered())
		_, _ = f.Write(part) // an error is in dropped too
		_, _ = source.Discard(len(part))
	}
	return f.dropped
}

// messages returns none for a frame that is not JSON-RPC at all.
func (f *frame) messages() []message {
	problem := f.dropped
	if problem == nil {
		found, err := parseMessages(f.data)
		if err == nil {
			return found
		}
		f.outline.add(f.data)
		problem = fmt.Errorf("%w: it is not valid JSON", errUnreadable)
	}
	found, _ := parseMessages(f.outline.kept) // the id may have come before the flaw
	for i := range found {
		found[i].problem = problem
	}
	return found
}

// reset makes way for the next frame, which overwrites the messages of this one.
func (f *frame) reset() {
	const largestKept = 256 << 10
	if cap(f.data) > largestKept {
		f.data = nil
	}
	f.giveBack()
	*f = frame{limit: f.limit, room: f.room, data: f.data[:0]}
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func borrowFrame(limit int, room room) *frame {
	f := frames.Get().(*frame)
	f.limit, f.room = limit, room
	return f
}

func (f *frame) release() {
	f.reset()
	f.room = nil
	frames.Put(f)
}

// outline is the top level of a JSON document, with its nested values emptied and its strings cut
// short. It finds a message's id in constant memory, even if the rest is not valid.
type outline struct {
	kept              []byte
	depth             int
	inString, escaped bool
	stringLength      int
}

func (o *outline) add(part []byte) {
	const longestOutline, longestString = 4096, 64
	for _, c := range part {
		keep := o.depth <= 1
		switch {
		case o.escaped || o.inString && c == '\\':
			o.escaped, keep = !o.escaped, false
		case c == '"':
			o.inString, o.stringLength = !o.inString, 0
		case o.inString:
			o.stringLength++
			keep = keep && o.stringLength <= longestString
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
			keep = o.depth <= 1
		}
		if keep && len(o.kept) < longestOutline {
			o.kept = append(o.kept, c)
		}
	}
}
