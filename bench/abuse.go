package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/mock"
	"github.com/aura-gateway/aura/bench/rig"
)

var abuseHeader = []string{"Abuse", "What was seen", "Verdict"}

// abuse is a way to mistreat a server. Its check says what it saw, or why the server failed.
type abuse struct {
	name  string
	trial func(*bench) trial
	check func(*session) (string, error)
}

func abuseEntries() []entry {
	plain := func(*bench) trial { return model(nil) }
	slow := func(*bench) trial { return modelThat(mock.Behaviour{Pace: overloadTurn / overloadWords}, nil) }
	capped := func(*bench) trial {
		return trial{Setup: rig.Setup{
			Env:  cappedEnv,
			Args: []string{"--enable-grpc", "--memory-store-bytes", strconv.Itoa(memoryCap / 4)},
		}}
	}
	cappedModel := func(b *bench) trial {
		t := capped(b)
		t.Agent = rig.Model
		return t
	}
	onRedis := func(base func(*bench) trial) func(*bench) trial {
		return func(b *bench) trial { return base(b).withRedis() }
	}
	var entries []entry
	for _, a := range []abuse{
		{"5,000 open model streams, memory", plain, manyStreams},
		{"5,000 open model streams, Redis", onRedis(plain), manyStreams},
		{"Soak at half of saturation, memory", soakTrial, soak},
		{"Soak at half of saturation, Redis", onRedis(soakTrial), soak},
		{"Five times capacity, memory", slow, overload},
		{"Five times capacity, Redis", onRedis(slow), overload},
		{"Slow senders", capped, underCap(slowSenders)},
		{"Readers that never read, JSON-RPC", cappedModel, underCap(deafOverHTTP)},
		{"Readers that never read, gRPC", cappedModel, underCap(deafOverGRPC)},
		{"Bodies at and past each limit", capped, underCap(bodyLimits)},
		{"A tenant alone among idle ones, memory", sharedReplica, tenantAlone},
		{"A tenant alone among idle ones, Redis", onRedis(sharedReplica), tenantAlone},
	} {
		entries = append(entries, entry{a.name, a.cells})
	}
	return append(entries,
		siegeEntry("A calm tenant beside every hog, memory", sharedReplica),
		siegeEntry("A calm tenant beside every hog, Redis", onRedis(sharedReplica)))
}

func (a abuse) cells(b *bench) ([]string, error) {
	var seen string
	err := b.try(a.trial(b), "", func(s *session) (err error) {
		seen, err = a.check(s)
		return err
	})
	return []string{seen, "passed"}, err
}

func manyStreams(s *session) (string, error) {
	const count = 5000
	each, err := s.holdStreams(count, send(words(1)))
	if err != nil {
		return "", err
	}
	// Connections kept warm for the model have goroutines too, but far fewer than one a stream.
	var left float64
	_, err = s.await("the streams' goroutines to end", func() (done bool, err error) {
		left, err = s.Goroutines()
		return left < count/2, err
	})
	return fmt.Sprintf("all open at once at %s each, every answer right, %.0f goroutines left", formatBytes(each), left), err
}

// await polls until the condition holds, and says how long that took.
func (s *session) await(what string, holds func() (bool, error)) (time.Duration, error) {
	for start := time.Now(); time.Since(start) < load.Patience; time.Sleep(200 * time.Millisecond) {
		if done, err := holds(); done || err != nil {
			return time.Since(start).Round(time.Second), err
		}
	}
	return 0, fmt.Errorf("waited %s for %s", load.Patience, what)
}
