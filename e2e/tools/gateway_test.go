// Package tools_test runs tool-calling turns through the built binary.
package tools_test

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

func startGateway(t *testing.T, config string, args ...string) (*testkit.Server, a2atest.Client) {
	t.Helper()
	g := a2atest.Start(t, testkit.Options{
		Files: map[string]string{"config.toml": config},
		Args:  args,
		Env:   []string{"GATEWAY_SECRET=never-inherited"},
	})
	return g.Server, g.Client
}

// answer runs a turn that must complete.
func answer(t *testing.T, client a2atest.Client, prompt string) string {
	t.Helper()
	task := client.Send(t, a2atest.Text(prompt))
	a2atest.WantState(t, task, a2a.TaskStateCompleted)
	return a2atest.ArtifactText(task, "final")
}

// dataOf returns the data parts of a task's artifact.
func dataOf(task *a2a.Task, id a2a.ArtifactID) (data []any) {
	for _, artifact := range task.Artifacts {
		for _, part := range artifact.Parts {
			if artifact.ID == id {
				data = append(data, part.Data())
			}
		}
	}
	return data
}

type object = map[string]any
