package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aura-gateway/aura/bench/mock"
	"github.com/aura-gateway/aura/internal/testkit/claudetest"
)

const dataDir = "data"

// Server is the program being measured.
type Server int

// The gateway, the two forms of the baseline, and Eino's ReAct agent.
const (
	Gateway Server = iota
	TunedSDK
	DefaultSDK
	Eino
)

// Agent is what answers.
type Agent int

// The agents. Stalled is the demo provider with a minute between words. Investigator and Claude follow
// the investigation's script, as OpenAI and as Anthropic. Obedient does what its prompt says, and adds
// ToolAgent and ChattyAgent. The others repeat their prompt.
const (
	Demo Agent = iota
	Stalled
	Model
	Relay
	StreamingRelay
	Investigator
	Claude
	Obedient
	// Team is a coordinator with one Worker, whose model is mock.Plan.
	Team
)

// Worker is the name of Team's worker.
const Worker = "worker"

// ToolAgent has FreeTool, GuardedTool, which needs approval, and mock.SlowTool, over HTTP. ChattyAgent has
// FreeTool on a stdio server that floods its output.
const (
	ToolAgent   = "tools"
	ChattyAgent = "chatty"
	FreeTool    = "echo_0"
	GuardedTool = "echo_1"
)

// Fallback says whether the agent has two models, and which of them answers.
type Fallback int

// The model that does not answer gives 503.
const (
	NoFallback Fallback = iota
	FirstUp
	FirstDown
)

const (
	systemPrompt = "Repeat the prompt."
	// turnDepth is more than any investigation needs.
	turnDepth = 200
)

// Setup describes the servers of a measurement. The zero value is the gateway's demo agent with
// default settings.
type Setup struct {
	Server Server
	Agent  Agent
	Model  mock.Behaviour
	Redis  bool
	// RedisBytes is its maxmemory, and 0 for none.
	RedisBytes int
	// RedisSyncs has it sync each write to its disk before it replies.
	RedisSyncs bool
	// LogTools offers the investigation's tools.
	LogTools bool
	// Window is the model's, in tokens. The gateway is told of it, and the investigators enforce it.
	Window int
	// WholeTranscript makes Investigator refuse a transcript that has been shortened.
	WholeTranscript bool

	// The rest applies to the gateway alone.
	Agents, Tools, Tenants int
	Args, Env              []string
	Fallback               Fallback
	NoCaching              bool
	FileStore              bool
	// AgentFields are more lines for each agent's table.
	AgentFields string
	// AskApproval makes every tool need it.
	AskApproval bool
	// Trigger names one that each agent has, or is empty.
	Trigger string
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

func (r *Rig) startEino() (*Process, error) {
	if err := r.machine.buildEino(); err != nil {
		return nil, err
	}
	address, _, err := freeAddress()
	if err != nil {
		return nil, err
	}
	return r.launch(r.machine.serverCore, address, nil, filepath.Join(r.machine.Bin, "eino"),
		"-addr", address, "-model", r.modelURL, "-tools", r.toolsURL, "-system", systemPrompt, "-depth", strconv.Itoa(turnDepth))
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
	if r.Agent == Obedient {
		if err := r.addToolAgents(files); err != nil {
			return nil, err
		}
	}
	if r.FileStore {
		command = append(command, "--data-dir", dataDir)
	}
	if r.Tenants > 0 {
		files["tenants.toml"] = tenantsFile(r.Tenants)
		command = append(command, "--tenants", "tenants.toml")
	}
	r.metricsAddress = address
	if r.Pprof {
		r.metricsAddress, _, err = freeAddress()
		if err != nil {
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
	file += fmt.Sprintf("system_prompt = %q\n%s\n", systemPrompt, r.AgentFields)
	if r.LogTools {
		file += fmt.Sprintf("turn_depth = %d\n", turnDepth)
	}
	file += "[agent.llm]\n" + r.modelTable(r.modelURL)
	if r.fallbackURL != "" {
		file += "[[agent.fallback]]\n" + r.modelTable(r.fallbackURL)
	}
	if r.toolsURL != "" {
		file += toolServerTable(r.toolsURL)
	}
	if r.AskApproval {
		file += "[hitl]\nrequire_approval = [\"*\"]\n"
	}
	if r.Trigger != "" {
		file += "[triggers." + r.Trigger + "]\nprompt = \"Look.\"\n"
	}
	if r.Agent == Team {
		file += "[hitl]\nrequire_approval = []\n[orchestration]\nenabled = true\n[orchestration.worker." + Worker + "]\ndescription = \"Works.\"\npreamble = \"Work.\"\n"
	}
	return file
}

func toolServerTable(url string) string {
	return fmt.Sprintf("[mcp.servers.echo]\ntransport = \"http_streamable\"\nurl = %q\n", url)
}

func (r *Rig) addToolAgents(files map[string]string) error {
	url, err := r.ServeAt("/mcp", mock.ToolsWithSlow(2))
	files["agents/tools.toml"] = r.agentFile(ToolAgent) + toolServerTable(url) + fmt.Sprintf("[hitl]\nrequire_approval = [%q]\n", GuardedTool)
	files["agents/chatty.toml"] = r.agentFile(ChattyAgent) + fmt.Sprintf(
		"[mcp.servers.chatty]\ntransport = \"stdio\"\ntimeout_secs = 20\ncmd = [\"taskset\"]\nargs = [\"--cpu-list\", %q, \"%s\"]\n",
		r.machine.loadCore, strings.Join(WhenIdle(filepath.Join(r.machine.Bin, "chatty"), FreeTool), `", "`))
	return err
}

func (r *Rig) modelTable(url string) string {
	const hosted = "provider = %q\nmodel = %q\napi_key = \"unused\"\nbase_url = %q\n"
	table := "provider = \"demo\"\nmodel = \"echo\"\n"
	switch r.Agent {
	case Model, Investigator, Obedient, Team:
		table = fmt.Sprintf(hosted, "openai", "echo", url)
	case Claude:
		table = fmt.Sprintf(hosted, "anthropic", claudetest.Model, url)
	case Stalled:
		table += "delay_ms = 60_000\n"
	}
	if r.Window > 0 {
		table += fmt.Sprintf("context_window = %d\n", r.Window)
	}
	if r.NoCaching {
		table += "prompt_caching = false\n"
	}
	return table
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
