package redis_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

// large is enough to have a pipeline to itself.
const large = 1 << 20

var hog = task.Caller{Tenant: "hog"}

func several() bool { return true }

func padded(text string, size int) string { return text + strings.Repeat("x", size) }

func inBackground(operation func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- operation() }()
	return done
}

type scaleFunc func(bytes int) error

func (f scaleFunc) Weigh(bytes int) error { return f(bytes) }

func sentBy(t *testing.T, server *redistest.Server) int {
	return testkit.Must(strconv.Atoi(server.Info(t, "total_net_output_bytes")))(t)
}

func TestReadsAreWeighedBeforeTheyAreLoaded(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := open(t, redis.Options{URL: server.URL})
	storetest.ReadsAreWeighed(t, a, a)

	turn := a.Start(storetest.Message(hog, "chat", "m"))
	write := turn.Next(padded("", large))
	write.Blobs = []store.Blob{{Name: "blob", Data: make([]byte, large)}}
	storetest.Is(t, turn.Try(write), nil)
	steps := a.Start(storetest.Message(hog, "steps", "m"))
	write = steps.Next("")
	write.Steps = make([]byte, large)
	storetest.Is(t, steps.Try(write), nil)

	tooHeavy, before := errors.New("too heavy"), sentBy(t, server)
	ctx := store.WithScale(t.Context(), scaleFunc(func(int) error { return tooHeavy }))
	for _, err := range []error{
		storetest.ErrorOf(a.Read(ctx, turn.Key)),
		storetest.ErrorOf(a.Follow(ctx, turn.Key, 0)),
		storetest.ErrorOf(a.Follow(ctx, turn.Key, 1)),
		storetest.ErrorOf(a.List(ctx, &store.Query{Caller: hog, Limit: 2})),
		storetest.ErrorOf(a.Blobs(ctx, turn.Key, []string{"blob"})),
		storetest.ErrorOf(a.Load(ctx, steps.Key)),
		storetest.ErrorOf(a.Earlier(ctx, steps.Key, 1)),
	} {
		storetest.Is(t, err, tooHeavy)
	}
	if sent := sentBy(t, server) - before; sent >= large {
		t.Errorf("Redis sent %d bytes for reads that were refused", sent)
	}
}

// checkLeasesAndWrites takes a turn of some size through everything but a read.
func checkLeasesAndWrites(t *testing.T, r storetest.Replica, caller task.Caller, size int) task.Key {
	t.Helper()
	storetest.Is(t, r.Ping(t.Context()), nil)
	turn := r.Start(storetest.Message(caller, "other", string(task.NewID(0))))
	turn.Append(padded("", size))
	storetest.Is(t, r.RequestCancel(t.Context(), turn.Key), nil)
	storetest.Equal(t, turn.Standing(), store.Standing{Runnable: true, CancelRequested: true})
	turn.Lease = storetest.NewLease(turn.Key)
	testkit.Above(t, testkit.Must(r.Claim(t.Context(), turn.Lease, true))(t).Size(), size)
	return turn.Finish(padded("", size)).Key
}

func TestLeasesAndWritesWaitForNoRead(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	link := server.SlowLink(t)
	direct, a := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: link.URL, Shared: several})
	holdRead := func(size int) <-chan error {
		key := direct.Start(storetest.Message(hog, strconv.Itoa(size), "m")).Finish(padded(redistest.Marker, size)).Key
		done := inBackground(func() error { return storetest.ErrorOf(a.Read(t.Context(), key)) })
		testkit.Receive(t, link.Held)
		return done
	}
	largeRead := holdRead(large)
	a.Get(checkLeasesAndWrites(t, a, alice, 10))
	storetest.Equal(t, a.Page(store.Query{Caller: alice, Limit: 5}).Total, 1)

	smallRead := holdRead(10)
	checkLeasesAndWrites(t, a, hog, 10)
	checkLeasesAndWrites(t, a, hog, large)
	close(link.Pass)
	storetest.Is(t, errors.Join(testkit.Receive(t, largeRead), testkit.Receive(t, smallRead)), nil)
}

func TestALargeWriteHoldsUpNoSmallOneAndNoRead(t *testing.T) {
	t.Parallel()
	link := redistest.Start(t).SlowLink(t)
	a := open(t, redis.Options{URL: link.URL, Shared: several})
	stored := checkLeasesAndWrites(t, a, alice, large)
	turn := a.Start(storetest.Message(hog, "chat", "m"))
	write := inBackground(func() error { return turn.Try(turn.Next(padded(redistest.Marker, large))) })
	testkit.Receive(t, link.Held)
	a.Get(checkLeasesAndWrites(t, a, alice, 10))
	a.Get(stored)
	close(link.Pass)
	storetest.Is(t, testkit.Receive(t, write), nil)
}

func TestALargeReadPassesAnotherTenantsBacklog(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	link := server.SlowLink(t)
	direct, a := open(t, redis.Options{URL: server.URL}), open(t, redis.Options{URL: link.URL, Shared: several})
	const backlog = 100
	var weighed, readers sync.WaitGroup
	defer readers.Wait()
	ctx, abandon := context.WithCancel(store.WithScale(t.Context(), scaleFunc(func(int) error { weighed.Done(); return nil })))
	defer abandon()

	hogs := direct.Start(storetest.Message(hog, "chat", "m")).Finish(padded(redistest.Marker, large)).Key
	calm := direct.Start(storetest.Message(alice, "chat", "m")).Finish(padded("", large)).Key
	weighed.Add(backlog)
	for range backlog {
		readers.Go(func() { _, _ = a.Read(ctx, hogs) })
	}
	weighed.Wait()
	weighed.Add(1)
	read := inBackground(func() error { return storetest.ErrorOf(a.Read(ctx, calm)) })
	weighed.Wait()
	for ahead := 0; ahead < backlog/2; ahead++ {
		select {
		case <-link.Held:
			link.Pass <- struct{}{}
		case err := <-read:
			storetest.Is(t, err, nil)
			return
		}
	}
	t.Errorf("the read waited for %d of another tenant's", backlog/2)
}

func TestAReadThatTimesOutIsNoOutage(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	link := server.SlowLink(t)
	logger, log := logToFile(t)
	a := open(t, redis.Options{URL: link.URL, Timeout: 3 * time.Second, Logger: logger})
	key := open(t, redis.Options{URL: server.URL}).Start(storetest.Message(hog, "chat", "m")).Finish(padded(redistest.Marker, large)).Key
	storetest.Is(t, storetest.ErrorOf(a.Read(t.Context(), key)), store.ErrUnavailable)
	a.Get(checkLeasesAndWrites(t, a, alice, large))
	storetest.Equal(t, log(), "")
}

func TestEveryLaneGetsPastCutTLSConnections(t *testing.T) {
	t.Parallel()
	server := redistest.StartTLS(t)
	a := open(t, redis.Options{URL: server.URL, CAFile: server.CAFile})
	turn := a.Start(storetest.Message(alice, "chat", "m"))
	turn.Append(padded("", large))
	testkit.Eventually(t, "several connections are idle", func() bool {
		for _, done := range []<-chan error{
			inBackground(func() error { return a.Ping(t.Context()) }),
			inBackground(func() error { return storetest.ErrorOf(a.Read(t.Context(), turn.Key)) }),
			inBackground(func() error { return storetest.ErrorOf(a.Admit(t.Context(), storetest.Message(alice, "chat", "m"))) }),
		} {
			storetest.Is(t, testkit.Receive(t, done), nil)
		}
		return testkit.Must(strconv.Atoi(server.Info(t, "connected_clients")))(t) >= 5 // with the subscription and the test's own
	})
	server.Do(t, "client", "kill", "type", "normal")
	turn.Finish("done")
}
