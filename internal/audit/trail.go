package audit

import (
	"errors"
	"slices"
	"sync"
)

var errClosed = errors.New("the turn is over")

// Trail writes the lines of one turn. A call's result and the turn's end can come at the same moment, and the
// trail sees to it that only one of them ends the call. It is safe for concurrent use.
type Trail struct {
	log *Log

	// mu is held for reading during a write, so that Close sees every start.
	mu     sync.RWMutex
	closed bool
	// callsMu guards open, which has the starts that lack an end, and ended.
	callsMu sync.Mutex
	open    []Line
	ended   map[string]bool
}

// Trail returns a new trail, or nil for a nil Log.
func (l *Log) Trail() *Trail {
	if l == nil {
		return nil
	}
	return &Trail{log: l}
}

// Write adds a line. Once the trail is closed it fails, so that nothing more is done.
func (t *Trail) Write(line Line) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.closed {
		return errClosed
	}
	err := t.log.Write(line)
	t.callsMu.Lock()
	defer t.callsMu.Unlock()
	switch {
	case line.Event == ToolStart && err == nil:
		t.open = append(t.open, line)
	case line.Event == ToolEnd:
		t.open = slices.DeleteFunc(t.open, func(start Line) bool { return start.Call == line.Call })
		if t.ended == nil {
			t.ended = map[string]bool{}
		}
		t.ended[line.Call] = true
	}
	return err
}

// Close ends the calls that this trail started as CutOff, except those that go on elsewhere. Then it writes
// those of the ends whose calls have none yet.
func (t *Trail) Close(goOn []string, ends []Line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	var cutOff []Line
	for _, line := range t.open {
		if !slices.Contains(goOn, line.Call) {
			line.Event, line.Outcome = ToolEnd, CutOff
			cutOff = append(cutOff, line)
		}
	}
	ends = slices.DeleteFunc(ends, func(end Line) bool {
		return t.ended[end.Call] || slices.ContainsFunc(t.open, func(start Line) bool { return start.Call == end.Call })
	})
	t.open = nil
	for _, line := range append(cutOff, ends...) {
		_ = t.log.Write(line) // the call is over, and the log reports its own failure
	}
}
