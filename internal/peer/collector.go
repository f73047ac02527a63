package peer

import (
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// Collector is the part of a Sink that keeps an answer in memory, up to the limit on one reply, for a reader that
// is given its text and not its artifacts.
type Collector struct {
	log   *task.Log
	limit int
	keep  func(bytes int) error
}

// NewCollector returns a collector that tells keep how much it holds. See Dispatch.Keep.
func (c *Client) NewCollector(keep func(bytes int) error) *Collector {
	log := task.NewLog("")
	log.AddPrompt(&task.Prompt{Message: &a2a.Message{}})
	return &Collector{log: log, limit: c.options.MaxReplyBytes, keep: keep}
}

// Task implements Sink.
func (c *Collector) Task() *a2a.Task { return c.log.Task() }

// Artifact implements Sink.
func (c *Collector) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	c.log.AddArtifact(update)
	if c.log.Size() > c.limit {
		return &content.Failure{Reason: fmt.Sprintf("The peer's answer passed the limit of %d bytes.", c.limit)}
	}
	return c.keep(c.log.Size())
}

// Progress implements Sink, and drops what it is given.
func (c *Collector) Progress(*a2a.Message, map[string]any) error { return nil }

// Settled is the task that was collected, in the state that its dispatch ended in.
func (c *Collector) Settled(outcome task.Outcome) *a2a.Task {
	settled := c.Task()
	settled.Status = a2a.TaskStatus{State: outcome.State, Message: outcome.Message}
	return settled
}
