package window_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"

	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

const needle = "FATAL out of memory on node-17"

func filler(size int) string {
	const line = "2027-01-04T10:00:00Z INFO request completed in 12 ms with status 200\n"
	return strings.Repeat(line, size/len(line))
}

func TestLargeResultsAreReadInPieces(t *testing.T) {
	t.Parallel()
	const pod = `{"name":"checkout","phase":"Running","node":"node-01"},`
	pods := strings.Repeat(pod, 1<<20/len(pod))
	g := start(t, modeltest.Start(t, mcptest.FollowPrompt).AgentTOML("sre")+textsTOML(t, map[string]string{
		"middle": filler(3_500_000) + needle + "\n" + filler(3_500_000),
		"end":    filler(2<<20) + needle,
		"pods":   `{"items":[` + pods + `{"node":"node-17"},` + pods + `{}]}`,
	}))

	pointer, found, _ := strings.Cut(g.answer(t, "a", `middle; grep {"file":"middle_0_1","pattern":"FATAL"}`), " | ")
	testkit.Contains(t, pointer, "[scratchpad: output saved to 'middle_0_1'")
	testkit.Lacks(t, pointer, needle)
	testkit.Contains(t, found, ":"+needle)

	_, found, _ = strings.Cut(g.answer(t, "b", fmt.Sprintf(`pods; get_in {"file":"pods_0_1","path":"items.%d.node"}`, 1<<20/len(pod))), " | ")
	testkit.Contains(t, found, "node-17")

	pointer = g.answer(t, "c", "end")
	if !strings.HasSuffix(pointer, needle) || len(pointer) > 5000 {
		t.Errorf("the pointer has %d bytes, and ends %q", len(pointer), pointer[len(pointer)-100:])
	}
}

const search = `grep {"file":"logs_0_1","pattern":"FATAL"}`

var logsWithNeedle = map[string]string{"logs": filler(50_000) + needle + "\n" + filler(50_000)}

func TestScratchpadFollowsItsConversationAndNoOther(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, mcptest.FollowPrompt)
	tools := textsTOML(t, map[string]string{"logs": logsWithNeedle["logs"], "other": filler(100_000)})
	files := map[string]string{
		"agents/sre.toml": model.AgentTOML("sre") + tools, "agents/intern.toml": model.AgentTOML("intern") + tools,
		"tenants.toml": tenantTOML("acme") + tenantTOML("rival"),
	}
	args := onRedis(t, "--config", "agents", "--default-agent", "sre", "--tenants", "tenants.toml")
	first, second := startWith(t, files, args...).as("acme"), startWith(t, files, args...).as("acme")

	first.answer(t, "c", "logs")
	testkit.Contains(t, second.answer(t, "c", search), needle)
	testkit.Contains(t, second.chat(t, false, "logs; "+search), needle)

	intern := second
	intern.URL += "/agents/intern"
	const missing = `The scratchpad has no file "logs_0_1".` // each first gets a pointer of its own, and with it the tools
	testkit.Contains(t, second.answer(t, "another", "other; "+search), missing)
	testkit.Contains(t, second.as("rival").answer(t, "c", "other; "+search), missing)
	testkit.Contains(t, intern.answer(t, "c", "other; "+search), missing)
	testkit.Contains(t, second.chat(t, false, "other; "+search), "The scratchpad has no file")
}

func TestScratchpadDropsItsOldestFiles(t *testing.T) {
	t.Parallel()
	var noise strings.Builder
	for noise.Len() < 100_000 {
		noise.WriteString(rand.Text() + "\n")
	}
	config := modeltest.Start(t, mcptest.FollowPrompt).AgentTOML("sre") + textsTOML(t, map[string]string{"logs": noise.String()})
	for name, args := range map[string][]string{"memory": nil, "redis": onRedis(t)} {
		t.Run(name, func(t *testing.T) {
			g := start(t, config, append(args, "--max-scratchpad-bytes", "250000")...)
			const prompt = `logs; logs; logs; head {"file":"logs_0_1","lines":1} & head {"file":"logs_0_2","lines":1}`
			for _, answer := range []string{g.answer(t, "c", prompt), g.chat(t, false, prompt)} {
				testkit.Contains(t, answer[max(len(answer)-500, 0):], "is no longer kept. Call its tool again", "1:"+noise.String()[:20])
			}
		})
	}
}

func TestResultsNeverReachTheCaller(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(call *modeltest.Call) {
		if len(call.ToolResults()) == 0 {
			mcptest.FollowPrompt(call)
			return
		}
		call.Text("Done.")
	})
	tools := textsTOML(t, map[string]string{"small": needle, "medium": filler(5000) + needle, "large": filler(500_000) + needle})
	g := start(t, model.AgentTOML("sre")+tools, "--max-output-bytes", "100000")
	const prompt = "small & medium & large"
	stream := g.Stream(t, a2atest.Text(prompt))
	id := stream.Task(t).ID
	shown := fmt.Sprintf("%s", stream.Rest(t)) + g.chat(t, true, prompt) + g.chat(t, false, prompt)
	for _, path := range []string{"/a2a/v1/tasks/" + string(id), "/a2a/v1/tasks?includeArtifacts=true"} {
		_, body := g.Fetch(t, http.MethodGet, path, "")
		testkit.Contains(t, body, "Done.")
		shown += body
	}
	testkit.Same(t, strings.Count(string(model.Await(t, 2).Body), needle), 3)
	testkit.Lacks(t, shown+g.Server.FinalLogs(t), needle)
}
