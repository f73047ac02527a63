package knowledge

import (
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/google/go-cmp/cmp"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// obey is a model that calls the tool that the prompt names, as in `read_file {"path":"a"}`, and answers with its result.
func obey(call *modeltest.Call) {
	if results := call.ToolResults(); len(results) > 0 {
		call.Text(results...)
		return
	}
	tool, arguments, _ := strings.Cut(call.Prompt(), " ")
	call.ToolCall("call_1", tool, arguments)
}

type gateway struct {
	*testkit.Server
	client a2atest.Client
}

func start(t *testing.T, options testkit.Options) gateway {
	t.Helper()
	g := a2atest.Start(t, options)
	return gateway{g.Server, g.Client}
}

func (g gateway) ask(t *testing.T, prompt string) string {
	t.Helper()
	task := g.client.Send(t, a2atest.Text(prompt))
	a2atest.WantState(t, task, a2a.TaskStateCompleted)
	return a2atest.ArtifactText(task, "final")
}

func skill(name, body string) string {
	return "---\nname: " + name + "\ndescription: About " + name + ".\n---\n" + body
}

func skillsTOML(source string) string { return "\n[[agent.skills.local]]\nsource = '" + source + "'\n" }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
