package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/follow"
	"github.com/aura-gateway/aura/internal/panics"
	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

var (
	errBadArtifact = &content.Failure{Reason: "The agent produced an artifact with no id or with an empty part."}
	errBadMessage  = &content.Failure{Reason: "The agent produced a status message with an empty part."}
)

// checkStatus refuses what the log could not hold.
func checkStatus(message *a2a.Message, metadata map[string]any) error {
	switch {
	case message == nil:
		return task.CheckValues(nil, metadata)
	case slices.Contains(message.Parts, nil):
		return errBadMessage
	}
	return task.CheckValues(message.Parts, message.Metadata, metadata)
}

// Request implements agent.Turn.
func (t *Turn) Request() *task.Request { return &t.request }

// Settling implements agent.Turn.
func (t *Turn) Settling() context.Context { return t.clock.settling }

// Leaving implements agent.Turn.
func (t *Turn) Leaving() <-chan struct{} {
	return t.leaving.wait()
}

// Task implements agent.Turn.
func (t *Turn) Task() *a2a.Task { return follow.View(&t.feed, (*task.Log).Task) }

// Questions implements agent.Turn.
func (t *Turn) Questions() []a2a.TaskStatus { return follow.View(&t.feed, (*task.Log).Questions) }

// Text implements agent.Turn.
func (t *Turn) Text(id a2a.ArtifactID, name, delta string) error {
	return t.show(func(log *task.Log) {
		t.noteOutputLocked(len(delta))
		log.AddText(id, name, delta)
	})
}

// Artifact implements agent.Turn.
func (t *Turn) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	if update.Artifact == nil || update.Artifact.ID == "" || slices.Contains(update.Artifact.Parts, nil) {
		return errBadArtifact
	}
	if err := task.CheckValues(update.Artifact.Parts, update.Artifact.Metadata, update.Metadata); err != nil {
		return err
	}
	return t.show(func(log *task.Log) {
		t.noteOutputLocked(0)
		log.AddArtifact(update)
		t.journal.news = t.request.Parent != nil && (t.journal.news || update.Artifact.ID != task.ResponseID && update.Artifact.ID != task.FinalID)
	})
}

// Progress implements agent.Turn.
func (t *Turn) Progress(message *a2a.Message, metadata map[string]any) error {
	if err := checkStatus(message, metadata); err != nil {
		return err
	}
	return t.show(func(log *task.Log) { log.AddStatus(t.newStatus(log, a2a.TaskStateWorking, message, metadata)) })
}

func (t *Turn) noteOutputLocked(textBytes int) {
	t.gate.call.outputBytes += textBytes
	if t.report.FirstOutput.IsZero() {
		t.report.FirstOutput = time.Now()
	}
}

// addLocked changes the log, and then holds it to the output limit and counts its memory.
func (t *Turn) addLocked(add func(*task.Log)) error {
	var size int
	t.feed.Update(func(log *task.Log) {
		add(log)
		size = log.Size()
	})
	if limit := t.runner.options.Limits.MaxOutputBytes; size > limit {
		return &content.Failure{Reason: fmt.Sprintf("The task's output passed the limit of %d bytes.", limit)}
	}
	if size > t.gate.weighed {
		const stride = 16 << 10 // counting ahead means that most pieces of text need no look at the budget
		if t.request.Memory.Grow(size+stride-t.gate.weighed) != nil {
			return task.ErrNoMemory
		}
		t.gate.weighed = size + stride
	}
	return nil
}

// flush returns once the store has the log so far. It ends the turn if the lease is gone, the store is full or the log
// cannot be encoded.
func (t *Turn) flush() error { return t.flushStarting(time.Time{}) }

// flushStarting is flush that also records when a queued turn starts, unless that time is zero.
func (t *Turn) flushStarting(startedAt time.Time) error {
	switch err := panics.Catch(func() error { return t.journal.flush(t.base, startedAt) }); {
	case errors.Is(err, panics.Err):
		t.end(failure(err))
	case errors.Is(err, store.ErrFull):
		t.end(failure(&content.Failure{Kind: content.Exhausted, Reason: "The session store has no more room for this tenant.", Cause: err}))
	case err != nil:
		t.end(lostBy(err))
	}
	if t.gate.in(over) {
		return t.stopped()
	}
	return nil
}

func (t *Turn) flushInBackground() { _ = t.flush() } // a failure ends the turn
