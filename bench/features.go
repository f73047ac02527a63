package main

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/mock"
	"github.com/aura-gateway/aura/bench/rig"
)

// featureRows time what agents do beyond a plain answer, through each way in that has it and on each store.
func featureRows() (rows []row) {
	everyWay := append(slices.Clip(allBindings), load.MCP)
	for _, feature := range []struct {
		input
		ways []load.Binding
	}{
		{input{"%d rounds of 3 KB", 50, func(n int) trial { return investigating(commonWindow, investigateLogs(n, 3000)) }}, everyWay},
		{input{"A tool result of %d KB", 4000, func(n int) trial { return investigating(commonWindow, investigateLogs(1, n*1000)) }}, everyWay},
		{input{"A plan of %d tasks", 20, planOf}, everyWay},
		{input{"A JSON answer of %d rows", 5000, jsonAnswerOf}, everyWay},
		{input{"An attached log of %d KB", 1000, attachedLogOf}, allBindings},
		{input{"An approved call of %d words", 2000, approvedCallOf}, a2aBindings},
	} {
		sized := feature.trial
		feature.trial = func(size int) trial { return sized(size).over(4) }
		for _, way := range feature.ways {
			rows = append(rows, feature.rows(way)...)
		}
	}
	return rows
}

// repeating makes one call again and again.
func repeating(call load.Call) workload {
	return func(*session) (job, error) { return job{work: checked(call)}, nil }
}

func planOf(tasks int) trial {
	steps := slices.Repeat([]planStep{planTask("work 0s")}, tasks)
	return answeredBy(rig.Team, repeating(load.Call{Op: load.Send, Prompt: planPrompt(steps...), Answer: "ok"}))
}

func jsonAnswerOf(rows int) trial {
	list := make([]map[string]any, rows)
	for i := range list {
		list[i] = map[string]any{"pod": "checkout", "restarts": i}
	}
	answer, _ := json.Marshal(map[string]any{"rows": list}) // only maps, lists, strings and integers
	t := model(send(load.NewPrompt(string(answer))))
	t.Window = largeWindow
	t.AgentFields = `output_schema = '{"type": "object", "required": ["rows"], "properties": {"rows": {"type": "array", "items": ` +
		`{"type": "object", "required": ["pod", "restarts"], "properties": {"pod": {"type": "string"}, "restarts": {"type": "integer"}}}}}}'`
	return t
}

func attachedLogOf(kilobytes int) trial {
	const line = "12:00:07 warn checkout no idle connection in pool\n"
	log := strings.Repeat(line, kilobytes*1000/len(line))
	call := load.Call{Op: load.Send, Prompt: load.NewPrompt("Why?"), Answer: "ok", TextFile: base64.StdEncoding.EncodeToString([]byte(log))}
	t := answeredBy(rig.Obedient, repeating(call))
	t.Window, t.AgentFields = commonWindow, `input_modes = ["text/*"]`
	t.Env = []string{"DEFAULT_AGENT=" + rig.AgentName(0)} // gRPC calls name none
	return t
}

// approvedCallOf is two sends: one that ends in a question, and its answer.
func approvedCallOf(count int) trial {
	prompt, approve := words(count), load.NewPrompt("approve")
	t := modelThat(mock.Behaviour{CallTool: true}, func(*session) (job, error) {
		return job{work: func(_ int, client load.Client) error {
			task, err := expect(a2a.TaskStateInputRequired, client, load.Call{Op: load.Send, Prompt: prompt})
			if err == nil {
				_, err = load.Ask(client, load.Call{Op: load.Send, Task: task, Prompt: approve, Answer: prompt.Text})
			}
			return err
		}}, nil
	})
	t.Tools, t.Window, t.AskApproval = 1, largeWindow, true
	return t
}
