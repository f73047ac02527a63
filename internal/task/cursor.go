package task

import (
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Cursor is a reader's place in a log, and the id of a stream's event. A replica that dies may have
// shown text that it never stored, and its successor then writes other things at those positions,
// so a cursor also names the lease that wrote what the reader saw last.
type Cursor struct {
	Token    uint64
	Position int64
}

// Append adds the cursor's text form to buffer.
func (c Cursor) Append(buffer []byte) []byte {
	return strconv.AppendInt(append(strconv.AppendUint(buffer, c.Token, 32), '-'), c.Position, 10)
}

// ParseCursor reads the text form. Anything else gives the zero Cursor, which no log honours.
func ParseCursor(text string) Cursor {
	tokenText, positionText, _ := strings.Cut(text, "-")
	token, tokenErr := strconv.ParseUint(tokenText, 32, 64)
	position, positionErr := strconv.ParseInt(positionText, 10, 64)
	if tokenErr != nil || positionErr != nil || position < 1 {
		return Cursor{}
	}
	return Cursor{Token: token, Position: position}
}

// after is the index of the first entry that ends after a position.
func (l *Log) after(position int64) int {
	return sort.Search(len(l.entries), func(i int) bool { return l.entries[i].End > position })
}

// End is the place after everything that clients can see so far.
func (l *Log) End() Cursor { return l.entries[l.after(l.end-1)].Cursor() }

// TurnStart is the place just after the latest prompt.
func (l *Log) TurnStart() Cursor { return l.entries[l.lastPrompt].Cursor() }

// Honours reports whether a reader at the cursor has seen exactly the start of this log.
func (l *Log) Honours(cursor Cursor) bool {
	if cursor.Position < 1 || cursor.Position > l.end {
		return false
	}
	entry := &l.entries[l.after(cursor.Position-1)]
	unread := int(entry.End - cursor.Position)
	return entry.Token == cursor.Token && (unread == 0 || utf8.RuneStart(entry.Text[len(entry.Text)-unread]))
}

// Trails reports whether the log may yet reach the cursor, as a copy read from the store does when
// the holder has shown text that it is about to store.
func (l *Log) Trails(cursor Cursor) bool {
	return cursor.Token == l.token && cursor.Position > l.end && !l.Settled()
}

// Since appends to batch the entries that clients see after an honoured position. It stops once it
// has about maxBytes, cutting text between characters if need be.
func (l *Log) Since(batch []Entry, position int64, maxBytes int) []Entry {
	for i := l.after(position); i < len(l.entries) && maxBytes >= utf8.UTFMax; i++ {
		entry := l.entries[i]
		if entry.length() == 0 {
			continue
		}
		if seen := position - (entry.End - entry.length()); seen > 0 {
			entry.Text, entry.Fresh = entry.Text[seen:], false
		}
		if cut := maxBytes; len(entry.Text) > cut {
			for !utf8.RuneStart(entry.Text[cut]) {
				cut--
			}
			entry.End -= int64(len(entry.Text) - cut)
			entry.Text = entry.Text[:cut]
			return append(batch, entry)
		}
		batch = append(batch, entry)
		maxBytes -= entry.size()
	}
	return batch
}
