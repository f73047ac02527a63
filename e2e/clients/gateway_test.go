package clients

import (
	"net/http"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const (
	bearerToken = "token-0123456789abcdef"
	// The model refuses one prompt, and breaks off its answer to another.
	refusedPrompt = "refuse this"
	cutPrompt     = "cut this short"
)

// gateway has two agents, alpha by default and beta. Each answers with its name and the prompt.
type gateway struct {
	*testkit.Server
	token string
	gates sync.Map
}

func startGateway(t *testing.T, token string) *gateway {
	g := &gateway{token: token}
	options := testkit.Options{Files: map[string]string{}, Args: []string{"--enable-a2a", "--config", "agents", "--default-agent", "alpha"}}
	if token != "" {
		options.Env = []string{"AURA_A2A_TOKEN=" + token}
	}
	for _, name := range []string{"alpha", "beta"} {
		model := modeltest.Start(t, func(call *modeltest.Call) { g.answer(name, call) })
		options.Files["agents/"+name+".toml"] = model.AgentTOML(name)
	}
	g.Server = testkit.Start(t, options)
	return g
}

func (g *gateway) answer(name string, call *modeltest.Call) {
	prompt := call.Prompt()
	if prompt == refusedPrompt {
		call.Fail(http.StatusBadRequest, "the model refuses")
		return
	}
	call.Text(name + ": ")
	if prompt == cutPrompt {
		call.Cut()
	}
	if gate, held := g.gates.Load(prompt); !held || call.Wait(gate.(chan struct{})) {
		call.Words(prompt)
	}
}

// hold gives a prompt whose answer stops after the agent's name, until release is called.
func (g *gateway) hold(t *testing.T) (prompt string, release func()) {
	prompt = "held for " + t.Name()
	gate := make(chan struct{})
	g.gates.Store(prompt, gate)
	return prompt, sync.OnceFunc(func() { close(gate) })
}
