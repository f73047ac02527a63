package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

// longestSkip is how many times its limit a frame may run on before its stream is given up.
const longestSkip = 16

// frame collects one line, event or body. Past the limit it keeps only an outline, so that a reply
// which is too large fails its own call and the stream goes on.
type frame struct {
	limit   int
	size    int
	data    []byte
	outline outline
}

// Write fails only for a frame that seems to have no end.
func (f *frame) Write(part []byte) (int, error) {
	f.size += len(part)
	if f.size <= f.limit {
		f.data = append(f.data, part...)
		return len(part), nil
	}
	f.outline.add(f.data)
	f.outline.add(part)
	f.data = nil
	if f.size/longestSkip > f.limit {
		return 0, errTooLarge
	}
	return len(part), nil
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

// readAll reads a body that holds nothing else, so it stops at the limit.
func (f *frame) readAll(body io.Reader) error {
	buffer := bytes.NewBuffer(f.data)
	_, err := buffer.ReadFrom(io.LimitReader(body, int64(f.limit)+1))
	f.data, f.size = buffer.Bytes(), buffer.Len()
	if f.size > f.limit {
		return errTooLarge
	}
	return err
}

// messages returns none for a frame that is not JSON-RPC at all.
func (f *frame) messages() []message {
	problem := errTooLarge
	if f.size <= f.limit {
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
	*f = frame{limit: f.limit, data: f.data[:0]}
}

var frames = sync.Pool{New: func() any { return new(frame) }}

func borrowFrame(limit int) *frame {
	f := frames.Get().(*frame)
	f.limit = limit
	return f
}

func (f *frame) release() {
	f.reset()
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
