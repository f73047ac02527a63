package llm

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/aura-gateway/aura/internal/content"
)

// checkpoint is one stored change to a task's progress, with one field set. Adjacent releases read
// each other's checkpoints, so these types only ever gain fields.
type checkpoint struct {
	// Model says that a model call is about to start.
	Model bool `json:"model,omitempty"`
	// Reply ends a model call and opens a round. The last reply is stored as the final artifact.
	Reply *plannedReply `json:"reply,omitempty"`
	// Start lists the round's calls that are about to run.
	Start []int `json:"start,omitempty"`
	// Asked lists the round's calls that are shown for approval.
	Asked  []int       `json:"asked,omitempty"`
	Result *callResult `json:"result,omitempty"`
}

type plannedReply struct {
	Message      content.Message `json:"message"`
	InputTokens  int64           `json:"inputTokens"`
	OutputTokens int64           `json:"outputTokens"`
	// Targets has one entry for each of the message's calls.
	Targets []target `json:"targets"`
}

// target ties a call to the tool that its name meant when the model made it.
type target struct {
	// ID is unique within the task, which the model's own id need not be.
	ID string `json:"id"`
	toolRef
}

// toolRef names a tool as its source does. It is zero for a tool that does not exist.
type toolRef struct {
	Source string `json:"source,omitempty"`
	Tool   string `json:"tool,omitempty"`
}

type callResult struct {
	Call    int    `json:"call"`
	Text    string `json:"text"`
	IsError bool   `json:"isError,omitempty"`
}

// progress is the fold of a task's checkpoints.
type progress struct {
	// steps is the transcript after the prompt, and stepsSize is about its length in bytes.
	steps     []content.Message
	stepsSize int
	// texts are what the finished model calls said.
	texts   []string
	replies int
	usage   content.Usage
	// modelStarts counts the starts of the model call that has no reply yet.
	modelStarts int
	// round holds the last reply's calls until all of them have a result.
	round      []*call
	unanswered int
}

// call is one tool call of the open round.
type call struct {
	index int
	made  content.Call
	target
	starts   int
	asked    bool
	approved bool
	result   *callResult
	// shownParts is how many parts its artifact has.
	shownParts int
}

func (p *progress) apply(c *checkpoint) {
	if c.Model {
		p.modelStarts++
	}
	if c.Reply != nil {
		p.openRound(c.Reply)
	}
	for _, index := range c.Start {
		p.round[index].starts++
	}
	for _, index := range c.Asked {
		p.round[index].asked = true
	}
	if c.Result != nil {
		p.round[c.Result.Call].result = c.Result
		p.stepsSize += len(c.Result.Text)
		if p.unanswered--; p.unanswered == 0 {
			p.closeRound()
		}
	}
}

func (p *progress) openRound(reply *plannedReply) {
	p.modelStarts = 0
	p.replies++
	p.usage.Input += reply.InputTokens
	p.usage.Output += reply.OutputTokens
	p.steps = append(p.steps, reply.Message)
	p.stepsSize += sizeOf(&reply.Message)
	if reply.Message.Text != "" {
		p.texts = append(p.texts, reply.Message.Text)
	}
	p.unanswered = len(reply.Message.Calls)
	for i, made := range reply.Message.Calls {
		p.round = append(p.round, &call{index: i, made: made, target: reply.Targets[i]})
	}
}

// sizeOf is about the length of a model's message in bytes.
func sizeOf(message *content.Message) int {
	size := len(message.Text)
	for _, made := range message.Calls {
		size += len(made.Name) + len(made.Arguments)
	}
	return size
}

func (p *progress) closeRound() {
	results := make([]content.Result, len(p.round))
	for i, c := range p.round {
		results[i] = content.Result{CallID: c.made.ID, Name: c.made.Name, Text: c.result.Text, IsError: c.result.IsError}
	}
	p.steps = append(p.steps, content.Message{Role: content.ToolResults, Results: results})
	p.round = nil
}

// open returns the round's calls that have no result.
func (p *progress) open() []*call {
	return slices.DeleteFunc(slices.Clone(p.round), func(c *call) bool { return c.result != nil })
}

func indexesOf(calls []*call) []int {
	indexes := make([]int, len(calls))
	for i, c := range calls {
		indexes[i] = c.index
	}
	return indexes
}

// begin stores the checkpoint that must precede an outside call.
func (r *run) begin(c *checkpoint) error { return r.save(c, r.turn.Begin) }

// record stores a checkpoint without waiting.
func (r *run) record(c *checkpoint) error { return r.save(c, r.turn.Record) }

func (r *run) save(c *checkpoint, store func([]byte) error) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(c); err != nil {
		return err
	}
	if err := store(bytes.TrimSpace(encoded.Bytes())); err != nil {
		return err
	}
	r.apply(c)
	return nil
}
