package store

import (
	"math"
	"time"
)

// Millis is how stores keep a time: Unix milliseconds, and 0 for the zero time.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// FromMillis reverses Millis. The result is in UTC.
func FromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// SinceMillis is the lowest stored status time that the query selects.
func (q *Query) SinceMillis() int64 {
	if q.Since.IsZero() {
		return math.MinInt64
	}
	return q.Since.Add(time.Millisecond - 1).UnixMilli()
}
