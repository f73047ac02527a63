package aura_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// It is not parallel, so every new goroutine is its own.
func TestServeLeavesNoGoroutine(t *testing.T) {
	model, tools := modeltest.Start(t, mcptest.FollowPrompt), mcptest.Start(t, mcptest.Options{})
	config := writeFile(t, model.AgentTOML("helper")+tools.TOML("notes"))
	for name, store := range map[string][]string{"memory": nil, "redis": redisArgs(t)} {
		t.Run(name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			client, stop := serve(t, newExecutor(interview), append(store, "--config", config, "--default-agent", "coded",
				"--metrics-addr", "127.0.0.1:0", "--push-allow", "127.0.0.1")...)
			for _, binding := range a2atest.All {
				c := client.On(binding)
				c.Send(t, reply(c.Send(t, a2atest.Text("a")), "enough"))
				a2atest.WantAnswer(t, c.With("X-Aura-Model", "helper").Send(t, a2atest.Text("echo a")), "a")
			}
			subscriber := client.Subscribe(t, client.Send(t, a2atest.Text("left parked")).ID)
			stop()
			subscriber.Close()
			goleak.VerifyNone(t, before)
		})
	}
}
