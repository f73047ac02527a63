// Package sse reads server-sent events, as the HTML standard defines them, without allocating
// per event. It does not reconnect, so it ignores the retry field.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// Every open stream holds the line buffer, so it starts at the size of a typical token event.
	initialBuffer = 512
	// lineOverhead is room for a field's name and the line ending.
	lineOverhead = 16
)

var (
	// ErrTooLarge means that an event, or one line, passed the size cap.
	ErrTooLarge = errors.New("a server-sent event is too large")
	// ErrUnfinished means that the stream ended before the blank line that closes its last event.
	ErrUnfinished = errors.New("the stream ended in the middle of an event")
)

// Event is one event. Its slices are valid until the next call of Next.
type Event struct {
	// Name is empty for an event with no event field.
	Name []byte
	// ID is the last id that the stream gave, in this event or an earlier one.
	ID []byte
	// Data holds the data lines, joined by newlines.
	Data []byte
	// Error is the value of an error field. The standard has none, but llama.cpp has sent its
	// failures that way, so it makes an event even with no data.
	Error []byte
}

// Reader reads the events of one stream.
type Reader struct {
	lines    *bufio.Scanner
	maxBytes int
	event    Event
	hasData  bool
	started  bool
	// afterCR says that the last line ended in CR, so an LF that comes next belongs to it.
	afterCR bool
	// searched is how much of the pending line has no line ending. It keeps a long line that
	// arrives in small reads linear.
	searched int
}

// NewReader reads events whose data is at most maxEventBytes long.
func NewReader(source io.Reader, maxEventBytes int) *Reader {
	r := &Reader{lines: bufio.NewScanner(source), maxBytes: maxEventBytes}
	r.lines.Buffer(make([]byte, initialBuffer), maxEventBytes+lineOverhead)
	r.lines.Split(r.splitLine)
	return r
}

// Next returns the next event as soon as its closing line has arrived. At the end of the stream
// it returns io.EOF, or ErrUnfinished together with as much of the last event as there was.
// After any error the reader is spent.
func (r *Reader) Next() (Event, error) {
	r.event.Name, r.event.Data, r.event.Error, r.hasData = r.event.Name[:0], r.event.Data[:0], nil, false
	pending := false
	for r.lines.Scan() {
		line := r.lines.Bytes()
		if !r.started {
			line, r.started = bytes.TrimPrefix(line, []byte("\uFEFF")), true
		}
		switch {
		case len(line) == 0 && (r.hasData || len(r.event.Error) > 0):
			return r.event, nil
		case len(line) == 0: // an event with no data is dropped
			r.event.Name, pending = r.event.Name[:0], false
		case line[0] != ':':
			pending = true
			r.addField(line)
			if len(r.event.Data) > r.maxBytes {
				return Event{}, ErrTooLarge
			}
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Event{}, ErrTooLarge
	case err != nil:
		return Event{}, err
	case pending:
		return r.event, ErrUnfinished
	default:
		return Event{}, io.EOF
	}
}

func (r *Reader) addField(line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "data":
		if r.hasData {
			r.event.Data = append(r.event.Data, '\n')
		}
		r.event.Data, r.hasData = append(r.event.Data, value...), true
	case "event":
		r.event.Name = append(r.event.Name[:0], value...)
	case "error":
		r.event.Error = bytes.Clone(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			r.event.ID = append(r.event.ID[:0], value...)
		}
	}
}

// splitLine ends a line at a CR without waiting to see whether an LF follows, since that byte
// may not come until the next event.
func (r *Reader) splitLine(buffered []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if r.afterCR && len(buffered) > 0 && buffered[0] == '\n' {
		start = 1
	}
	from := max(start, r.searched)
	if length := lineLength(buffered[from:]); length >= 0 {
		end := from + length
		r.afterCR, r.searched = buffered[end] == '\r', 0
		return end + 1, buffered[start:end], nil
	}
	if atEOF && len(buffered) > start {
		r.searched = 0
		return len(buffered), buffered[start:], nil
	}
	r.searched = len(buffered)
	return 0, nil, nil
}

// lineLength is the index of the first CR or LF, or -1. IndexByte is several times faster than
// IndexAny; the window stops it from searching the whole buffer for an ending that is not in use.
func lineLength(text []byte) int {
	const window = 512
	for offset := 0; offset < len(text); offset += window {
		part := text[offset:min(offset+window, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return offset + cr
		}
		if lf >= 0 {
			return offset + lf
		}
	}
	return -1
}
