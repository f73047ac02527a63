package task

import (
	"encoding/json"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
)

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
		// Format 1 has no checkpoint for the first try of a task's first call.
		start := &ModelStart{Repeats: 1}
		if n := len(l.steps.all); n > 0 {
			start.Repeats = 0
			if previous := l.steps.all[n-1].Start; previous != nil {
				start.Repeats = previous.Repeats + 1
			}
		}
		return l.AddStep(Step{Start: start})
	case c.Reply != nil:
		used := &ModelUsage{Usage: content.Usage{Input: c.Reply.InputTokens, Output: c.Reply.OutputTokens}}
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
