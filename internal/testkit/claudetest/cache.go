package claudetest

import (
	"crypto/sha256"
	"time"
)

const (
	// lookBack is how many blocks a breakpoint searches for an entry, counting its own.
	lookBack = 20
	// minCached is the fewest tokens that Claude Sonnet caches. Other models need from 512 to 4,096.
	minCached = 1024
)

// Prices, as multiples of that of a plain input token.
const (
	readPrice       = 0.1
	shortWritePrice = 1.25
	longWritePrice  = 2
)

// Input is input tokens, by what they cost.
type Input struct {
	Plain, Read int
	// ShortWrite and LongWrite were cached for five minutes and for an hour.
	ShortWrite, LongWrite int
}

// Tokens is all of them, and so what the same requests would be billed with no cache.
func (in Input) Tokens() int { return in.Plain + in.Read + in.ShortWrite + in.LongWrite }

// Billed is their cost, in plain input tokens.
func (in Input) Billed() float64 {
	return float64(in.Plain) + readPrice*float64(in.Read) + shortWritePrice*float64(in.ShortWrite) + longWritePrice*float64(in.LongWrite)
}

func (in Input) plus(more Input) Input {
	return Input{in.Plain + more.Plain, in.Read + more.Read, in.ShortWrite + more.ShortWrite, in.LongWrite + more.LongWrite}
}

type entry struct {
	used time.Time
	ttl  time.Duration
}

// cache has an entry for each prefix that has ended at a breakpoint.
type cache map[[sha256.Size]byte]entry

// use reads the longest cached prefix that a breakpoint can see, and writes at each breakpoint.
func (c cache) use(p prompt, now time.Time) Input {
	var in Input
	for i, block := range p {
		if block.ttl > 0 {
			in.Read = max(in.Read, c.read(p[max(0, i+1-lookBack):i+1], now))
		}
	}
	for _, block := range p {
		if block.ttl == 0 || block.tokens < minCached {
			continue
		}
		c[block.hash] = entry{now, block.ttl}
		written := max(0, block.tokens-in.Tokens())
		if block.ttl == longTTL {
			in.LongWrite += written
		} else {
			in.ShortWrite += written
		}
	}
	in.Plain = p.tokens() - in.Tokens()
	return in
}

// read gives the size of the longest of the prefixes that is cached, and renews its entry.
func (c cache) read(prefixes []prefix, now time.Time) (tokens int) {
	for i := len(prefixes) - 1; i >= 0; i-- {
		hash := prefixes[i].hash
		if e, found := c[hash]; found && now.Sub(e.used) < e.ttl {
			c[hash] = entry{now, e.ttl}
			return prefixes[i].tokens
		}
	}
	return 0
}
