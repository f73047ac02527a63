package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/go-faster/jx"
)

// readers are large enough for a typical reply to take one system call.
var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}

func borrowReader(source io.Reader) *bufio.Reader {
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(source)
	return reader
}

func releaseReader(reader *bufio.Reader) {
	reader.Reset(nil)
	readers.Put(reader)
}

// eventStream is a stream of server-sent events, over all the connections that carry it. Unlike
// package sse it reads on after an event that is too large, and keeps what a reconnection needs.
type eventStream struct {
	limit  int
	room   room
	lastID string
	// retry is the wait before reconnecting that the server asked for.
	retry time.Duration
}

// read passes each event of a connection to handle, until that returns false or the connection ends.
// The frame is valid only during the call.
func (s *eventStream) read(body io.Reader, handle func(name string, data *frame) (more bool)) error {
	lines, data := borrowReader(body), borrowFrame(s.limit, s.room)
	defer releaseReader(lines)
	defer data.release()

	name, id := "message", s.lastID
	for {
		line, err := lines.ReadSlice('\n')
		field, value, hasValue := bytes.Cut(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte(":"))
		switch string(field) {
		case "data":
			if _, tooLong := data.Write(value); tooLong != nil {
				return tooLong
			}
			if errors.Is(err, bufio.ErrBufferFull) {
				err = data.readLine(lines)
			}
		case "event":
			name = string(bytes.TrimSpace(value))
		case "id":
			id = string(bytes.TrimSpace(value))
		case "retry":
			if milliseconds, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32); err == nil {
				s.retry = time.Duration(milliseconds) * time.Millisecond
			}
		}
		blank := err == nil && !hasValue && len(bytes.TrimSpace(field)) == 0
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		// Some servers close the stream without the blank line after its last event.
		if blank || errors.Is(err, io.EOF) && jx.Valid(data.data) {
			s.lastID = id
			if data.size > 0 && !handle(name, data) {
				return nil
			}
			name = "message"
			data.reset()
		}
		if err != nil {
			return err
		}
	}
}

// pause waits before a reconnection, and reports whether ctx has lasted.
func (s *eventStream) pause(ctx context.Context) bool {
	const shortest = 10 * time.Millisecond
	select {
	case <-time.After(max(cmp.Or(s.retry, time.Second), shortest)):
		return true
	case <-ctx.Done():
		return false
	}
}

// isMessage reports whether an event of this name holds JSON-RPC.
func isMessage(name string) bool { return name == "message" || name == "" }
