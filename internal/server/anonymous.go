package server

import (
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	anonymousLineBurst      = 200
	anonymousLinesPerSecond = 5
)

// anonymousLog rations the log lines of requests that have no caller, since anyone can send those.
type anonymousLog struct {
	lines   *rate.Limiter
	skipped atomic.Int64
	// guessers paces the warning that names an address with too many failed logins.
	guessers rate.Sometimes
}

func newAnonymousLog() *anonymousLog {
	return &anonymousLog{lines: rate.NewLimiter(anonymousLinesPerSecond, anonymousLineBurst), guessers: rate.Sometimes{Interval: 10 * time.Second}}
}

// ration returns a line's details, with a count of the lines left out before it, or nil to leave it out too.
func (l *anonymousLog) ration(details []any) []any {
	if !l.lines.Allow() {
		l.skipped.Add(1)
		return nil
	}
	if skipped := l.skipped.Swap(0); skipped > 0 {
		return append(details, "skipped", skipped)
	}
	return details
}
