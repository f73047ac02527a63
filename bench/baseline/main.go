// Command baseline is the server that the gateway is measured against: the official Go SDK's
// handler and JSON-RPC transport, emitting the gateway's events as cheaply as the SDK allows.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/redis/go-redis/v9"
)

var (
	address   = flag.String("addr", "127.0.0.1:8080", "where to listen")
	modelURL  = flag.String("model", "", "answer from this OpenAI-compatible base URL")
	peerURL   = flag.String("peer", "", "relay to this JSON-RPC endpoint")
	streaming = flag.Bool("streaming", false, "stream from the peer")
	redisAddr = flag.String("redis", "", "append events to the Redis at this address")
	untuned   = flag.Bool("untuned", false, "use the SDK's own store and materializer")
)

func main() {
	flag.Parse()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve() error {
	// net/http's default of two idle connections a host would make the baseline redial.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}
	executor := answering(echo)
	switch {
	case *modelURL != "":
		executor = answering(askModel(*modelURL, client))
	case *peerURL != "":
		var err error
		executor, err = relay(*peerURL, *streaming, client)
		if err != nil {
			return err
		}
	}
	return http.ListenAndServe(*address, a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor, storeOptions()...)))
}

func storeOptions() []a2asrv.RequestHandlerOption {
	if *untuned {
		// The SDK's store lists tasks only for a named user.
		oneUser := func(context.Context) (string, error) { return "user", nil }
		return []a2asrv.RequestHandlerOption{a2asrv.WithTaskStore(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{Authenticator: oneUser}))}
	}
	var store taskstore.Store = newMemoryStore()
	if *redisAddr != "" {
		store = &redisStore{newMemoryStore(), redis.NewClient(&redis.Options{Addr: *redisAddr, PoolSize: 64})}
	}
	return []a2asrv.RequestHandlerOption{a2asrv.WithTaskStore(store), a2asrv.WithUpdateMaterializer(taskstore.NewNoOpUpdateMaterializer())}
}
