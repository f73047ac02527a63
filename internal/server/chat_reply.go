package server

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// completion writes a turn as an OpenAI chat completion. Tool calls are left out: the server runs
// them, and a client that saw them would try to as well.
type completion struct {
	id, model    string
	created      int64
	stream       *gateway.Stream
	includeUsage bool
	// sent holds the artifacts whose text has gone out, and latest is the last of them.
	sent   map[a2a.ArtifactID]bool
	latest a2a.ArtifactID
}

func (c *completion) open(w *wire.Writer, object string) {
	w.ObjStart()
	w.RequiredText("id", c.id)
	w.RequiredText("object", object)
	w.IntField("created", c.created)
	w.RequiredText("model", c.model)
}

func (c *completion) writeWhole(w *wire.Writer, settled *a2a.Task, session string) {
	c.open(w, "chat.completion")
	w.RawStr(`,"choices":[{"index":0,"logprobs":null,"message":{"role":"assistant","refusal":null`)
	w.RequiredText("content", task.Answer(settled))
	w.ObjEnd()
	w.RequiredText("finish_reason", finishReason(settled))
	w.RawStr("}]")
	c.writeUsage(w)
	w.MapField("metadata", map[string]any{"chat_session_id": session})
	w.ObjEnd()
}

func (c *completion) writeUsage(w *wire.Writer) {
	usage := c.stream.Usage()
	w.RawStr(`,"usage":{`)
	w.IntField("prompt_tokens", usage.Input)
	w.IntField("completion_tokens", usage.Output)
	w.IntField("total_tokens", usage.Input+usage.Output)
	w.ObjEnd()
}

func finishReason(settled *a2a.Task) string {
	if settled.Metadata["truncated"] == true {
		return "length"
	}
	return "stop"
}

func (c *completion) writeChunks(w *wire.Writer, events []follow.Event, last bool) error {
	for _, event := range events {
		if update, ok := event.Event.(*a2a.TaskArtifactUpdateEvent); ok {
			c.writeArtifact(w, update)
		}
	}
	if !last {
		return nil
	}
	settled := c.stream.Task()
	if err := turnError(settled); err != nil {
		return err
	}
	if c.sent == nil { // the answer, if there is one, is in the status message
		c.writeDelta(w, task.Answer(settled))
	}
	c.openChunk(w)
	w.RawStr(`{"index":0,"delta":{}`)
	w.RequiredText("finish_reason", finishReason(settled))
	w.RawStr("}]")
	if c.includeUsage { // OpenAI then gives the usage a chunk of its own
		w.RawStr("}\n\n")
		c.openChunk(w)
		w.ArrEnd()
	}
	c.writeUsage(w)
	w.RawStr("}\n\ndata: [DONE]\n\n")
	return nil
}

// writeArtifact sends text that is new. A chat stream cannot take anything back, so the final copy of
// a streamed answer, and any replaced artifact, is left out.
func (c *completion) writeArtifact(w *wire.Writer, update *a2a.TaskArtifactUpdateEvent) {
	id := update.Artifact.ID
	if id == task.FinalID && c.sent[task.ResponseID] || !update.Append && c.sent[id] {
		return
	}
	text := task.ArtifactText(update.Artifact)
	if text == "" {
		return
	}
	if c.sent != nil && id != c.latest {
		text = "\n" + text
	}
	c.writeDelta(w, text)
	c.sent[id], c.latest = true, id
}

func (c *completion) writeDelta(w *wire.Writer, text string) {
	c.openChunk(w)
	w.RawStr(`{"index":0,"delta":{`)
	if c.sent == nil {
		c.sent = map[a2a.ArtifactID]bool{}
		w.RequiredText("role", "assistant")
	}
	w.RequiredText("content", text)
	w.RawStr("},\"finish_reason\":null}]}\n\n")
}

func (c *completion) openChunk(w *wire.Writer) {
	w.RawStr("data: ")
	c.open(w, "chat.completion.chunk")
	w.RawStr(`,"choices":[`)
}
