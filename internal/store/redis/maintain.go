package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
)

const (
	// formatVersion changes only when the previous release could not share the data.
	formatVersion, previousFormat = "2", "1"
	// sweepBatch keeps one sweep script to about a millisecond.
	sweepBatch = 128
	// keptRecheck is how often the sweep looks at a task that has no TTL, in case it has gained one.
	keptRecheck = 24 * time.Hour
)

var errPreviousRelease = errors.New("is in use by a release that writes stored format " + previousFormat +
	", which cannot share it with this one: stop all of its replicas, and then start these")

// awaitFormat is agreeOnFormat that gives the last announcements of stopped replicas time to lapse.
func (s *Store) awaitFormat(ctx context.Context, wantedShards int) (int, error) {
	for deadline := time.Now().Add(s.options.LeaseTTL); ; {
		count, err := s.agreeOnFormat(ctx, wantedShards)
		if !errors.Is(err, errPreviousRelease) || time.Now().After(deadline) {
			return count, err
		}
		select {
		case <-time.After(store.BeatInterval / 4):
		case <-ctx.Done():
			return 0, err
		}
	}
}

// agreeOnFormat returns the number of shards, which the first replica to use a prefix decides.
func (s *Store) agreeOnFormat(ctx context.Context, wantedShards int) (int, error) {
	reply, err := s.run(ctx, upkeep, formatScript, s.meta, formatVersion, wantedShards, previousFormat).row(ctx)
	if err != nil {
		return 0, err
	}
	if reply.text(0) == previousFormat {
		return 0, fmt.Errorf("the Redis prefix %q %w", s.options.Prefix, errPreviousRelease)
	}
	count, err := strconv.Atoi(reply.text(1))
	if reply.text(0) != formatVersion || err != nil || count < 1 || count > len(shardTags) {
		return 0, fmt.Errorf("the Redis prefix %q holds stored format %q with %q shards, and this release reads format %q: use the release that wrote it, or another prefix",
			s.options.Prefix, reply.text(0), reply.text(1), formatVersion)
	}
	return count, nil
}

func (s *Store) warnOfEviction(ctx context.Context) {
	check := func(ctx context.Context, server *goredis.Client) error {
		info := server.InfoMap(ctx, "memory")
		if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
			s.options.Logger.Warn("Redis may evict tasks when it is short of memory: set maxmemory-policy to noeviction", "policy", policy)
		}
		return info.Err()
	}
	var err error
	switch client := s.client.(type) {
	case *goredis.ClusterClient:
		err = client.ForEachMaster(ctx, check)
	case *goredis.Client:
		err = check(ctx, client)
	}
	if err != nil {
		s.options.Logger.Info("could not check that Redis's maxmemory-policy is noeviction", "error", err)
	}
}

func (s *Store) maintain(ctx context.Context) {
	ticker := time.NewTicker(min(store.BeatInterval, s.options.LeaseTTL))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		// A Redis that came back empty gets the format again. The lanes report outages.
		if _, err := s.agreeOnFormat(ctx, len(s.shards)); err != nil && !errors.Is(err, store.ErrUnavailable) {
			s.options.Logger.Error("the stored format changed", "error", err)
		}
		for more := true; more; {
			more = s.sweepOnce(ctx)
		}
		if s.options.Shared() {
			s.measureAll(ctx)
		}
	}
}

// sweepOnce reports whether any shard may have more to sweep.
func (s *Store) sweepOnce(ctx context.Context) bool {
	return slices.ContainsFunc(s.runEverywhere(ctx, upkeep, sweepScript, sweepBatch, s.recheckMillis()), func(p pending) bool {
		swept, _ := p.wait(ctx)
		return swept == int64(sweepBatch)
	})
}

func (s *Store) recheckMillis() int64 { return cmp.Or(s.options.TaskTTL, keptRecheck).Milliseconds() }
