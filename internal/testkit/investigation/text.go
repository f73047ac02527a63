package investigation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

var (
	vocabulary = strings.Fields(`the pool of connections to payments ran dry after a deploy cut its size and retries from checkout
		then doubled load on every pod until one node was drained so roll back first raise limits later`)
	levels   = []string{"info", "info", "info", "warn", "error"}
	services = []string{"checkout", "payments", "inventory", "cart", "shipping"}
	events   = []string{
		"request completed", "upstream timed out while reading the response header", "retrying after a reset connection",
		"no idle connection in the pool", "cache miss, reading from the primary", "readiness probe failed",
	}
)

func pick(random *rand.Rand, choices []string) string { return choices[random.IntN(len(choices))] }

func prose(seed, words int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	text := make([]string, words)
	for i := range text {
		text[i] = pick(random, vocabulary)
	}
	return strings.Join(text, " ")
}

// logs is a JSON array with an entry on each line. The entries have random ids and timings, so that
// they compress no better than real logs do.
func logs(incident, page, size int) string {
	random := rand.New(rand.NewPCG(uint64(incident), uint64(page)))
	at := time.Date(2026, time.March, 3, 4, page, 0, 0, time.UTC)
	var text strings.Builder
	text.Grow(size + 256)
	for separator := "["; text.Len() < max(1, size); separator = ",\n" {
		at = at.Add(time.Duration(random.IntN(int(time.Second))))
		fmt.Fprintf(&text, `%s{"time":"%s","level":"%s","pod":"%s-7d9f8b-%d","trace_id":"%016x%016x","ms":%d,"message":"%s"}`,
			separator, at.Format(time.RFC3339Nano), pick(random, levels), pick(random, services), random.IntN(8),
			random.Uint64(), random.Uint64(), random.IntN(5000), pick(random, events))
	}
	text.WriteByte(']')
	return text.String()
}
