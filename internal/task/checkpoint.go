package task

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
)

// unrecordedModel stands for the model in usage that format 1 stored, which does not name it.
const unrecordedModel = "unknown"

// refusalReasons are the words in which format 1 recorded that a provider refused a request.
var refusalReasons = map[string]content.Kind{
	"The conversation is too long for the model's context window.":  content.Overflow,
	"The model or its provider's content filter refused to answer.": content.Filtered,
	"The model provider rejected the request.":                      content.Rejected,
}

// addRefusal gives a failed task of format 1 the step that says its prompt was refused, if it was. Such a task has
// no steps. One that shows a tool call got past its prompt, and the results that were refused are not replayed.
func (l *Log) addRefusal(stored *Stored) {
	kind := refusalReasons[MessageText(l.status.Message)]
	if kind == "" || !inFormat1(stored) {
		return
	}
	for i := range l.entries {
		if strings.HasPrefix(string(l.entries[i].artifactID()), "tool_call_") {
			return
		}
	}
	l.steps.all = append(l.steps.all, Step{Usage: &ModelUsage{Model: unrecordedModel, Failure: kind}})
}

// inFormat1 reports whether format 1 wrote the whole of a finished log, whose leases are then bare numbers.
func inFormat1(stored *Stored) bool {
	return len(stored.Steps) == 0 && !slices.ContainsFunc(stored.Chunks, func(chunk []byte) bool {
		return bytes.HasPrefix(chunk, []byte(`{"lease":{`))
	})
}

// checkpoint is what stored format 1 kept of a step, among the entries of an unfinished task.
type checkpoint struct {
	Model bool `json:"model"`
	Reply *struct {
		Reply
		InputTokens  int64 `json:"inputTokens"`
		OutputTokens int64 `json:"outputTokens"`
	} `json:"reply"`
	Start       []int       `json:"start"`
	Asked       []int       `json:"asked"`
	Result      *ToolResult `json:"result"`
	PeerTask    a2a.TaskID  `json:"peerTask"`
	PeerContext string      `json:"peerContext"`
}

// addCheckpoint adds the steps that a checkpoint stands for. The next write of the whole log stores them
// in its place. An executor's checkpoints stand for none, since they repeat a status.
func (l *Log) addCheckpoint(stored []byte) error {
	var c checkpoint
	if err := json.Unmarshal(stored, &c); err != nil {
		return err
	}
	switch {
	case c.Model:
		// The first try of a task's first call stores no step.
		start := &ModelStart{Repeats: 1}
		if n := len(l.steps.all); n > 0 {
			start.Repeats = 0
			if previous := l.steps.all[n-1].Start; previous != nil {
				start.Repeats = previous.Repeats + 1
			}
		}
		return l.AddStep(Step{Start: start})
	case c.Reply != nil:
		used := &ModelUsage{Model: unrecordedModel, Usage: content.Usage{Input: c.Reply.InputTokens, Output: c.Reply.OutputTokens}}
		if err := l.AddStep(Step{Usage: used}); err != nil {
			return err
		}
		return l.AddStep(Step{Reply: &c.Reply.Reply})
	case c.PeerTask != "" || c.PeerContext != "":
		return l.AddStep(Step{Peer: &PeerTask{TaskID: c.PeerTask, ContextID: c.PeerContext}})
	case c.Start != nil || c.Asked != nil || c.Result != nil:
		return l.AddStep(Step{Run: c.Start, Question: c.Asked, Result: c.Result})
	}
	return nil
}
