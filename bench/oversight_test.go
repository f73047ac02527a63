package main

import (
	"flag"
	"fmt"
	"log/slog"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/store/file"
	"github.com/aura-gateway/aura/internal/store/memory"
	"github.com/aura-gateway/aura/internal/store/redis"
	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

var crowd = flag.Int("tasks", 10_000, "how many tasks BenchmarkOversight stores, a hundred for each user")

// BenchmarkOversight prints a table for each store. Run it with -benchtime 1x.
func BenchmarkOversight(b *testing.B) {
	roomy := memory.Options{MaxBytes: 8 << 30}
	inProcess := func(b *testing.B, s store.Store) {
		defer s.Close()
		fmt.Println(b.Name())
		storetest.TimeOversight(b, s, storetest.Crowd(b, s, *crowd))
	}
	b.Run("memory", func(b *testing.B) { inProcess(b, memory.New(roomy)) })
	b.Run("file", func(b *testing.B) {
		inProcess(b, testkit.Must(file.Open(b.TempDir(), file.Options{Options: roomy}))(b))
	})
	b.Run("redis", func(b *testing.B) { overseeRedis(b, redistest.Start(b)) })
	b.Run("cluster", func(b *testing.B) { overseeRedis(b, redistest.StartCluster(b).Masters...) })
}

func overseeRedis(b *testing.B, masters ...*redistest.Server) {
	s := testkit.Must(redis.Open(b.Context(), redis.Options{URL: masters[0].URL, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler)}))(b)
	defer s.Close()
	fmt.Println(b.Name())
	id := storetest.Crowd(b, s, *crowd)
	for _, master := range masters {
		master.Do(b, "config", "set", "slowlog-log-slower-than", 1000, "slowlog-max-len", 100_000)
		master.Do(b, "slowlog", "reset")
	}
	storetest.TimeOversight(b, s, id)

	// The first request after an upgrade goes through every task. Here each is in the index already.
	for _, master := range masters {
		master.Client.HDel(b.Context(), "aura:{meta}:format", "cataloged") // only one of them has the key
	}
	began := time.Now()
	testkit.Must(s.Survey(b.Context(), &store.Survey{Limit: 1}))(b)
	fmt.Printf("  %-32s %9.1f ms\n", "first list after an upgrade", time.Since(began).Seconds()*1000)

	var longest goredis.SlowLog
	for _, master := range masters {
		for _, entry := range testkit.Must(master.Client.SlowLogGet(b.Context(), -1).Result())(b) {
			if entry.Duration > longest.Duration {
				longest = entry
			}
		}
	}
	fmt.Printf("  %-32s %9.1f ms  %.20q\n", "longest script, if over 1 ms", longest.Duration.Seconds()*1000, longest.Args)
}
