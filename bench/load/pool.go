package load

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// Pool is a set of keep-alive connections, each driven by its own goroutine.
type Pool []Client

// Work is one operation on a pool's connection of that index.
type Work func(index int, client Client) error

// DialPool opens that many connections.
func (b Binding) DialPool(address string, size int) (Pool, error) {
	var pool Pool
	for range size {
		client, err := b.Dial(address)
		if err != nil {
			pool.Close()
			return nil, err
		}
		pool = append(pool, client)
	}
	return pool, nil
}

// Close closes every connection.
func (p Pool) Close() {
	for _, client := range p {
		_ = client.Close()
	}
}

// Once does the work once on each connection, all at the same time.
func (p Pool) Once(work Work) error {
	_, err := p.repeat(work, func(done int) bool { return done == 0 })
	return err
}

// Times does the work that many times in all.
func (p Pool) Times(count int, work Work) error {
	var begun atomic.Int64
	_, err := p.repeat(work, func(int) bool { return begun.Add(1) <= int64(count) })
	return err
}

// For repeats the work, at least once on each connection, until the time is up. It lets the last
// operations finish, so the count that it returns is exact.
func (p Pool) For(length time.Duration, work Work) (int, error) {
	end := time.Now().Add(length)
	return p.repeat(work, func(done int) bool { return done == 0 || time.Now().Before(end) })
}

// AtRate is For with the operations evenly spaced, at this many a second in all.
func (p Pool) AtRate(rate float64, length time.Duration, work Work) (int, error) {
	var begun atomic.Int64
	start := time.Now()
	return p.repeat(work, func(int) bool {
		due := time.Duration(float64(begun.Add(1)) / rate * float64(time.Second))
		time.Sleep(time.Until(start.Add(due)))
		return time.Since(start) < length
	})
}

// repeat stops every connection at the first error.
func (p Pool) repeat(work Work, more func(done int) bool) (int, error) {
	var (
		workers sync.WaitGroup
		total   atomic.Int64
		failure atomic.Pointer[error]
	)
	for i, client := range p {
		workers.Go(func() {
			for done := 0; failure.Load() == nil && more(done); done++ {
				if err := work(i, client); err != nil {
					failure.CompareAndSwap(nil, new(err))
					return
				}
				total.Add(1)
			}
		})
	}
	workers.Wait()
	if err := failure.Load(); err != nil {
		return 0, *err
	}
	if total.Load() == 0 {
		return 0, errors.New("no operation finished")
	}
	return int(total.Load()), nil
}

// Ask makes a call and checks its answer.
func Ask(client Client, call Call) (*Reply, error) {
	reply, err := client.Do(call)
	if err != nil {
		return nil, err
	}
	return reply, reply.Check(call)
}
