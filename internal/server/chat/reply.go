package chat

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/wire"
)

// Completion writes a turn as OpenAI's API would. The agent's own tool calls are left out: the server runs
// them, and a client that saw them would try to as well.
type Completion struct {
	Stream       *gateway.Stream
	id, model    string
	created      int64
	includeUsage bool
	// mayCall says that the model was offered tools of the client's.
	mayCall  bool
	cutter   cutter
	header   http.Header
	metadata map[string]any
	// settled is the task once it has completed.
	settled *a2a.Task
	// sent holds the artifacts whose text has gone out, and latest is the last of them.
	sent   map[a2a.ArtifactID]bool
	latest a2a.ArtifactID
	// begun says that a chunk has given the role.
	begun bool
}

// report lists names in the reply's metadata, and in a header unless the stream has begun.
func (c *Completion) report(key, header string, names []string) {
	if len(names) == 0 {
		return
	}
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = url.QueryEscape(name)
	}
	list := strings.Join(escaped, ", ")
	c.metadata[key] = list
	c.header.Set(header, list)
}

func (c *Completion) reportOutages(artifact *a2a.Artifact) {
	c.report("tools_unavailable", UnavailableHeader, task.UnavailableSources(artifact))
}

// Wait returns once the turn has ended, with its error if it did not complete.
func (c *Completion) Wait(ctx context.Context) (err error) {
	c.settled, err = c.Stream.Wait(ctx)
	if err != nil {
		return err
	}
	for _, artifact := range c.settled.Artifacts {
		c.reportOutages(artifact)
	}
	return turnError(c.settled, c.Stream.Cause())
}

func (c *Completion) open(w *wire.Writer, object string) {
	w.ObjStart()
	w.RequiredText("id", c.id)
	w.RequiredText("object", object)
	w.IntField("created", c.created)
	w.RequiredText("model", c.model)
}

// WriteWhole writes the reply that Wait has waited for.
func (c *Completion) WriteWhole(w *wire.Writer) {
	c.open(w, "chat.completion")
	w.RawStr(`,"choices":[{"index":0,"logprobs":null,"message":{"role":"assistant","refusal":null`)
	text := c.cutter.next(task.Answer(c.settled), true)
	calls := c.calls()
	if text == "" && len(calls) > 0 {
		w.RawStr(`,"content":null`)
	} else {
		w.RequiredText("content", text)
	}
	writeCalls(w, calls, false)
	w.ObjEnd()
	w.RequiredText("finish_reason", c.finishReason())
	w.RawStr("}]")
	c.writeUsage(w)
	w.MapField("metadata", c.metadata)
	w.ObjEnd()
}

// calls are those that the client must run. They come after the text, so a stop string cuts them off too.
func (c *Completion) calls() []content.Call {
	if !c.mayCall || c.cutter.stopped {
		return nil
	}
	return task.ClientCalls(c.settled)
}

func writeCalls(w *wire.Writer, calls []content.Call, indexed bool) {
	if len(calls) == 0 {
		return
	}
	w.Key("tool_calls")
	var index int64
	wire.Array(w, calls, func(w *wire.Writer, call content.Call) {
		w.RawStr(`{"type":"function"`)
		if indexed {
			w.IntField("index", index)
			index++
		}
		w.RequiredText("id", call.ID)
		w.RawStr(`,"function":{`)
		w.RequiredText("name", call.Name)
		w.RequiredText("arguments", string(call.Arguments))
		w.RawStr("}}")
	})
}

func (c *Completion) writeUsage(w *wire.Writer) {
	usage := c.Stream.Usage()
	w.RawStr(`,"usage":{`)
	w.IntField("prompt_tokens", usage.Input)
	w.IntField("completion_tokens", usage.Output)
	w.IntField("total_tokens", usage.Input+usage.Output)
	w.ObjEnd()
}

func (c *Completion) finishReason() string {
	switch {
	case len(c.calls()) > 0:
		return "tool_calls"
	case c.settled.Metadata["truncated"] == true && !c.cutter.stopped:
		return "length"
	}
	return "stop"
}

// WriteChunks writes a batch of the stream's events.
func (c *Completion) WriteChunks(w *wire.Writer, events []follow.Event, last bool) error {
	for _, event := range events {
		if update, ok := event.Event.(*a2a.TaskArtifactUpdateEvent); ok {
			c.reportOutages(update.Artifact)
			c.writeArtifact(w, update)
		}
	}
	if !last {
		return nil
	}
	c.settled = c.Stream.Task()
	if err := turnError(c.settled, c.Stream.Cause()); err != nil {
		return err
	}
	var rest string
	if c.sent == nil { // the answer, if there is one, is data or is in the status message
		rest = task.Answer(c.settled)
	}
	rest = c.cutter.next(rest, true)
	if calls := c.calls(); rest != "" || len(calls) > 0 || !c.begun {
		c.writeDelta(w, rest, calls)
	}
	c.openChunk(w)
	w.RawStr(`{"index":0,"delta":{}`)
	w.RequiredText("finish_reason", c.finishReason())
	w.RawStr("}]")
	w.MapField("metadata", c.metadata)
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
func (c *Completion) writeArtifact(w *wire.Writer, update *a2a.TaskArtifactUpdateEvent) {
	id := update.Artifact.ID
	if id == task.FinalID && c.sent[task.ResponseID] || !update.Append && c.sent[id] {
		return
	}
	text := task.ArtifactText(update.Artifact)
	switch {
	case text == "":
		return
	case c.sent == nil:
		c.sent = map[a2a.ArtifactID]bool{}
	case id != c.latest:
		text = "\n" + text
	}
	c.sent[id], c.latest = true, id
	text = c.cutter.next(text, false)
	if text != "" {
		c.writeDelta(w, text, nil)
	}
}

func (c *Completion) writeDelta(w *wire.Writer, text string, calls []content.Call) {
	c.openChunk(w)
	w.RawStr(`{"index":0,"delta":{`)
	if !c.begun {
		c.begun = true
		w.RequiredText("role", "assistant")
	}
	if text != "" || len(calls) == 0 {
		w.RequiredText("content", text)
	}
	writeCalls(w, calls, true)
	w.RawStr("},\"finish_reason\":null}]}\n\n")
}

func (c *Completion) openChunk(w *wire.Writer) {
	w.RawStr("data: ")
	c.open(w, "chat.completion.chunk")
	w.RawStr(`,"choices":[`)
}
