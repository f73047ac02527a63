package task

import (
	"strings"
	"sync"
)

// joinedTexts holds the texts that runs of entries add up to. A run only grows, so all folds of a log
// share one copy, however many readers hold a snapshot.
type joinedTexts struct {
	// mu lets a log that no longer changes be folded by several readers at once.
	mu   sync.Mutex
	runs map[int]*strings.Builder
}

// join returns before and after as one text, which is how the run begins.
func (j *joinedTexts) join(run int, before, after string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	text, length := j.runs[run], len(before)+len(after)
	if text == nil {
		if j.runs == nil {
			j.runs = map[int]*strings.Builder{}
		}
		text = new(strings.Builder)
		j.runs[run] = text
		text.Grow(length)
		text.WriteString(before)
	}
	if text.Len() < length {
		text.WriteString(after[text.Len()-len(before):])
	}
	return text.String()[:length]
}
