package llm

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/transcript"
)

func (r *run) showText(delta string) error {
	if len(r.schemas) > 0 || r.role.Steer != nil || r.chat.MustCall { // the caller gets only an answer that has been checked
		return nil
	}
	if r.breakDue && delta != "" {
		r.breakDue, delta = false, transcript.ParagraphBreak+delta
	}
	r.shownBytes += len(delta)
	return r.turn.Text(task.ResponseID, task.ResponseName, delta)
}

// keptText is what the finished model calls said to the caller.
func (r *run) keptText() string {
	if r.role.Steer != nil {
		return ""
	}
	return strings.Join(r.texts, transcript.ParagraphBreak)
}

// takeBackText removes the text of a model call that did not finish.
func (r *run) takeBackText() error {
	return r.turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{
		ID: task.ResponseID, Name: task.ResponseName, Parts: a2a.ContentParts{a2a.NewTextPart(r.keptText())},
	}})
}

func (r *run) showFinal(answer string) error {
	switch {
	case strings.TrimSpace(answer) != "":
	case r.keptText() != "":
		answer = r.keptText()
	case r.stopped != "":
		answer = "The task reached its limit of " + limitNames[r.stopped] + ", and the model gave no findings."
	}
	if r.role.Steer != nil {
		if err := r.turn.Text(task.ResponseID, task.ResponseName, answer); err != nil {
			return err
		}
	}
	return r.showFinalPart(a2a.Text(answer), "")
}

func (r *run) showFinalPart(answer a2a.PartContent, mediaType string) error {
	input, output := r.usage.Input, r.usage.Output
	return r.turn.Artifact(&a2a.TaskArtifactUpdateEvent{LastChunk: true, Artifact: &a2a.Artifact{
		ID: task.FinalID, Name: task.FinalName, Parts: a2a.ContentParts{{Content: answer, MediaType: mediaType}},
		Metadata: map[string]any{"input_tokens": input, "output_tokens": output, "total_tokens": input + output},
	}})
}

func (c *call) artifactID() a2a.ArtifactID { return a2a.ArtifactID("tool_call_" + c.ID) }

// showCall adds what the call's artifact lacks: a part for the call, then one for how it ended.
func (r *run) showCall(c *call) error {
	if c.shownParts == 0 {
		c.shownParts++
		if err := r.turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{
			ID: c.artifactID(), Name: c.made.Name, Parts: a2a.ContentParts{a2a.NewDataPart(task.CallData(c.shown()))},
			Metadata: map[string]any{"type": task.ToolCallType, "id": c.ID, "name": c.made.Name, "arguments": c.argumentsText()},
		}}); err != nil {
			return err
		}
	}
	if c.shownParts > 1 || c.result == nil {
		return nil
	}
	c.shownParts++
	ending := map[string]any{"id": c.ID, "name": c.made.Name, "isError": c.result.IsError}
	if c.denied {
		ending["denied"] = true
	}
	return r.turn.Artifact(&a2a.TaskArtifactUpdateEvent{Append: true, Artifact: &a2a.Artifact{
		ID: c.artifactID(), Name: c.made.Name, Parts: a2a.ContentParts{a2a.NewDataPart(ending)},
	}})
}

// shown is the call with the id that callers see.
func (c *call) shown() content.Call {
	made := c.made
	made.ID = c.ID
	return made
}

// argumentsText is the arguments on one line.
func (c *call) argumentsText() string {
	var line bytes.Buffer
	_ = json.Compact(&line, c.made.Arguments) // providers give only valid objects
	return line.String()
}

func (r *run) showOutages(outages []outage) error {
	sources := make([]any, len(outages))
	for i, o := range outages {
		sources[i] = map[string]any{"source": o.source, "reason": o.reason}
	}
	return r.turn.Artifact(&a2a.TaskArtifactUpdateEvent{Artifact: &a2a.Artifact{
		ID: task.OutagesID, Name: "Tools Unavailable",
		Parts:    a2a.ContentParts{a2a.NewDataPart(map[string]any{"unavailable": sources})},
		Metadata: map[string]any{"type": task.OutagesID},
	}})
}
