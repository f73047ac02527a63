package config

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	defaultTurnDepth = 5
	// defaultCallTimeout is half the default turn timeout, so the model still hears of a call that hung.
	defaultCallTimeout = 5 * time.Minute
	maxIDBytes         = 256
)

func readAgent(doc *document) (*Agent, error) {
	root := doc.root
	t := root.table("agent")
	a := &Agent{File: doc.file, Revision: doc.digest}
	if _, misplaced := root.values["tenants"]; misplaced {
		root.fail("tenants", "this is a tenants file; pass it with --tenants and keep it out of the agents' folder")
		root.refused = true
		return nil, doc.finish()
	}
	if _, legacy := root.values["llm"]; legacy {
		root.known["llm"] = true
		root.fail("llm", "the top-level [llm] table is no longer read; rename it to [agent.llm]")
	}
	if root.require("agent") && t.present() {
		readIdentity(t, a)
	}
	llm, remote := t.table("llm"), t.table("remote")
	switch {
	case llm.present() && remote.present():
		t.fail("remote", "an agent has [agent.llm] or [agent.remote], not both")
		a.Remote = readPeer(remote)
	case t.present() && !llm.present() && !remote.present():
		t.fail("llm", "is required, unless the agent has [agent.remote]")
	}
	if remote.present() && !llm.present() {
		a.Remote = readPeer(remote)
		refuseModelKeys(root, t)
	} else {
		readModelAgent(root, t, llm, a)
	}
	a.Triggers = readTriggers(root.table("triggers"))
	if err := doc.finish(); err != nil {
		return nil, err
	}
	return a, nil
}

func readIdentity(t *table, a *Agent) {
	a.Name = t.word("name")
	a.ID = a.Name
	idKey := "name"
	if t.has("alias") {
		idKey, a.ID = "alias", t.word("alias")
	}
	if !usableAsID(a.ID) {
		t.fail(idKey, `cannot be the agent's id, which goes in URLs and headers: set an alias of at most %d bytes `+
			`with no control character, other than "." or ".."`, maxIDBytes)
	}
	a.Description = t.text("description")
	a.ModelOwner = t.text("model_owner")
	a.Hidden = t.flag("hidden", false)
	if t.has("created_at") {
		a.CreatedAt = time.UnixMilli(t.integer("created_at", 0, 0, maxExactInteger))
		if a.CreatedAt.UTC().Year() == 1970 {
			t.warn("created_at", "is read as a day in 1970; it counts milliseconds, not seconds")
		}
	}
}

// usableAsID refuses dot segments because proxies and clients rewrite them even when escaped.
func usableAsID(id string) bool {
	return len(id) <= maxIDBytes && id != "." && id != ".." && utf8.ValidString(id) && !strings.ContainsFunc(id, unicode.IsControl)
}

func readModelAgent(root, t, llm *table, a *Agent) {
	if llm.present() {
		a.LLM = readLLM(llm)
		if cmp.Or(a.LLM.Provider, ProviderDemo) != ProviderDemo {
			t.require("system_prompt")
		}
	}
	a.SystemPrompt = t.text("system_prompt")
	a.TurnDepth = t.count("turn_depth", defaultTurnDepth, 0)
	a.MCPFilter = t.texts("mcp_filter")
	a.RetryInterrupted = t.flag("retry_interrupted", false)
	a.MaxTaskTokens = t.integer("max_task_tokens", 0, 1, maxExactInteger)
	a.Fallbacks = readFallbacks(t)
	a.MaxTaskUSD = readDollarBudget(t, a)
	a.InputModes, a.FileModes = readInputModes(t, a.Models())
	a.OutputSchema = readOutputSchema(t)
	a.NudgeLastTurn = t.flag("nudge_last_turn", false)
	a.NudgeTurnsRemaining = t.count("nudge_turns_remaining", 0, 0)
	a.Scratchpad = readScratchpad(t.table("scratchpad"))
	readMCP(root.table("mcp"), a)
	a.ExternalAgents = readExternalAgents(root, a.MCPServers)
	a.Knowledge = readKnowledge(root, t)
	if a.MaxTaskUSD > 0 && a.Knowledge.Unpriced() != nil {
		t.fail("max_task_usd", "needs a price in each embedding_model")
	}
	readApproval(root.table("hitl"), a)
	a.Team = readTeam(root, a)
	readClientTools(t, a)
	root.text("memory_dir") // Aura's, for a folder that this server does not need
	if len(t.texts("context")) > 0 {
		t.warn("context", "has no effect: put the text in system_prompt")
	}
}

func readClientTools(t *table, a *Agent) {
	a.ClientTools, a.ClientToolFilter = t.flag("enable_client_tools", false), t.texts("client_tool_filter")
	if a.ClientTools && a.Team != nil {
		a.ClientTools = false
		t.warn("enable_client_tools", "has no effect with orchestration, whose workers cannot reach the client")
	}
}

// refuseModelKeys explains the keys that someone might expect to steer or guard a peer.
func refuseModelKeys(root, agent *table) {
	refuse := func(t *table, keys ...string) {
		for _, key := range keys {
			if _, found := t.values[key]; found {
				t.known[key] = true
				t.fail(key, "has no effect with [agent.remote], where the peer runs the model and its tools; remove it")
			}
		}
	}
	refuse(agent, "system_prompt", "turn_depth", "mcp_filter", "retry_interrupted", "max_task_tokens", "max_task_usd", "fallback", "input_modes", "output_schema", "skills",
		"enable_client_tools", "client_tool_filter")
	refuse(root, "mcp", "external_agents", "hitl", "orchestration", "vector_stores", "tools")
}
