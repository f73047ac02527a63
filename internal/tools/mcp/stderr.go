package mcp

import (
	"bytes"
	"strings"
	"unicode"
)

const (
	// loggedStderrBytes is how much of a dead server's last output is logged.
	loggedStderrBytes = 2048
	// keptStderrBytes is more, since a secret must be whole to be redacted.
	keptStderrBytes = 16 << 10
)

// stderrTail keeps the end of what a child writes to its stderr. It is read once the writing is over.
type stderrTail struct {
	kept []byte
	cut  bool
}

func (t *stderrTail) Write(part []byte) (int, error) {
	t.kept = append(t.kept, part...)
	if len(t.kept) > 2*keptStderrBytes {
		t.kept, t.cut = append(t.kept[:0], t.kept[len(t.kept)-keptStderrBytes:]...), true
	}
	return len(part), nil
}

func (t *stderrTail) redactedBy(s *source) string {
	kept := t.kept
	if t.cut { // the first word may be the rest of a secret
		kept = bytes.TrimLeftFunc(kept, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	text := s.redact(string(kept), nil)
	return strings.TrimSpace(strings.ToValidUTF8(text[max(0, len(text)-loggedStderrBytes):], ""))
}
