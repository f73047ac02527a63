package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aura-gateway/aura/bench/mock"
)

// Server is the program being measured.
type Server int

// The gateway, and the two forms of the baseline.
const (
	Gateway Server = iota
	TunedSDK
	DefaultSDK
)

// Agent is what answers. Each of them repeats its prompt.
type Agent int

// The agents. Stalled is the demo provider with a minute between words.
const (
	Demo Agent = iota
	Stalled
	Model
	Relay
	StreamingRelay
)

// Setup describes the servers of a measurement. The zero value is the gateway's demo agent with
// default settings.
type Setup struct {
	Server Server
	Agent  Agent
	Model  mock.Behaviour
	Redis  bool

	// The rest applies to the gateway alone.
	Agents, Tools, Tenants int
	Args, Env              []string
	// Pprof serves profiles, which moves the metrics to a listener of their own.
	Pprof bool
}

// AgentName is the id of the gateway's agent of that index.
func AgentName(i int) string { return "agent-" + strconv.Itoa(i) }

// TenantKey is the API key of the tenant of that index.
func TenantKey(i int) string { return "benchmark-api-key-" + strconv.Itoa(i) }

func (r *Rig) startBaseline(core string, args ...string) (*Process, error) {
	address, _, err := freeAddress()
	if err != nil {
		return nil, err
	}
	return r.launch(core, address, nil, append([]string{filepath.Join(r.machine.Bin, "baseline"), "-addr", address}, args...)...)
}

func (r *Rig) baselineArgs() []string {
	args := []string{
		"-model=" + r.modelURL,
		"-peer=" + r.peerURL,
		"-streaming=" + strconv.FormatBool(r.Agent == StreamingRelay),
		"-untuned=" + strconv.FormatBool(r.Server == DefaultSDK),
	}
	if r.Redis {
		args = append(args, "-redis="+r.redis.Options().Addr)
	}
	return args
}

func (r *Rig) startGateway() (*Process, error) {
	address, port, err := freeAddress()
	if err != nil {
		return nil, err
	}
	command := append([]string{filepath.Join(r.machine.Bin, "aura-web-server"), "--enable-a2a", "--port", port, "--config", "agents"}, r.Args...)
	files := map[string]string{}
	for i := range max(1, r.Agents) {
		files["agents/"+AgentName(i)+".toml"] = r.agentFile(AgentName(i))
	}
	if r.Tenants > 0 {
		files["tenants.toml"] = tenantsFile(r.Tenants)
		command = append(command, "--tenants", "tenants.toml")
	}
	r.metricsAddress = address
	if r.Pprof {
		if r.metricsAddress, _, err = freeAddress(); err != nil {
			return nil, err
		}
		command = append(command, "--pprof", "--metrics-addr", r.metricsAddress)
	}
	env := r.Env
	if r.Redis {
		env = append([]string{"AURA_SESSION_STORE=redis", "AURA_SESSION_STORE_URL=redis://" + r.redis.Options().Addr}, env...)
	}
	if err := os.Mkdir(filepath.Join(r.dir, "agents"), 0o750); err != nil {
		return nil, err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	return r.launch(r.machine.serverCore, address, env, command...)
}

func (r *Rig) agentFile(name string) string {
	file := fmt.Sprintf("[agent]\nname = %q\n", name)
	if r.peerURL != "" {
		return file + fmt.Sprintf("[agent.remote]\nurl = %q\nstreaming = %t\n", r.peerURL, r.Agent == StreamingRelay)
	}
	file += "system_prompt = \"Repeat the prompt.\"\n[agent.llm]\nmodel = \"echo\"\n"
	switch r.Agent {
	case Model:
		file += fmt.Sprintf("provider = \"openai\"\napi_key = \"unused\"\nbase_url = %q\n", r.modelURL)
	case Stalled:
		file += "provider = \"demo\"\ndelay_ms = 60_000\n"
	default:
		file += "provider = \"demo\"\n"
	}
	if r.Tools > 0 {
		file += fmt.Sprintf("[mcp.servers.echo]\ntransport = \"http_streamable\"\nurl = %q\n", r.toolsURL)
	}
	return file
}

// tenantsFile sets every quota, too high to be reached.
func tenantsFile(count int) string {
	var file strings.Builder
	for i := range count {
		fmt.Fprintf(&file, "[tenants.tenant-%d]\napi_keys = [%q]\n", i, TenantKey(i))
		file.WriteString("requests_per_minute = 100_000_000\nmax_concurrent_tasks = 10_000\ntokens_per_day = 1_000_000_000\n")
	}
	return file.String()
}
