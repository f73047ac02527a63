package turn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/agent"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

var errBadArtifact = &content.Failure{Reason: "The agent produced an artifact with no id or with an empty part."}

// Request implements agent.Turn.
func (t *Turn) Request() *task.Request { return &t.request }

// Settling implements agent.Turn.
func (t *Turn) Settling() context.Context { return t.settling }

// Leaving implements agent.Turn.
func (t *Turn) Leaving() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.leaving.waitLocked()
}

// Task implements agent.Turn.
func (t *Turn) Task() *a2a.Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log.Task()
}

// Checkpoints implements agent.Turn.
func (t *Turn) Checkpoints() ([][]byte, int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.log.Checkpoints()
}

// Expect implements agent.Turn.
func (t *Turn) Expect(inputBytes int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unspent = unspent{inputBytes: inputBytes, logSize: t.log.Size()}
}

// unspent is a model call whose provider has yet to say what it used.
type unspent struct{ inputBytes, logSize int }

// chargeUnspentLocked leaves out a call that failed with no output, as one that was refused does.
func (t *Turn) chargeUnspentLocked(ending Ending) {
	if outputBytes := t.log.Size() - t.unspent.logSize; t.unspent.inputBytes > 0 && (outputBytes > 0 || ending != Failed) {
		t.report.Usage.Input += int64(1 + t.unspent.inputBytes/agent.BytesPerToken)
		t.report.Usage.Output += int64(outputBytes / agent.BytesPerToken)
	}
}

// Spend implements agent.Turn.
func (t *Turn) Spend(usage content.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.over.Load() {
		t.unspent = unspent{}
		t.report.Usage.Input += usage.Input
		t.report.Usage.Output += usage.Output
	}
}

// Text implements agent.Turn.
func (t *Turn) Text(id a2a.ArtifactID, name, delta string) error {
	return t.emit(func() { t.log.AddText(id, name, delta) })
}

// Artifact implements agent.Turn.
func (t *Turn) Artifact(update *a2a.TaskArtifactUpdateEvent) error {
	if update.Artifact == nil || update.Artifact.ID == "" || slices.Contains(update.Artifact.Parts, nil) {
		return errBadArtifact
	}
	return t.emit(func() { t.log.AddArtifact(update) })
}

// Progress implements agent.Turn.
func (t *Turn) Progress(message *a2a.Message, metadata map[string]any) error {
	return t.write(false, func() { t.log.AddStatus(t.newStatusLocked(a2a.TaskStateWorking, message, metadata)) })
}

// Record implements agent.Turn.
func (t *Turn) Record(checkpoint []byte) error {
	return t.write(true, func() { t.log.AddCheckpoint(checkpoint) })
}

// Begin implements agent.Turn.
func (t *Turn) Begin(checkpoint []byte) error {
	if err := context.Cause(t.working); err != nil {
		return err
	}
	select {
	case <-t.Leaving():
		return agent.ErrHandover
	default:
	}
	if err := t.write(false, func() { t.log.AddCheckpoint(checkpoint) }); err != nil {
		return err
	}
	if err := t.flush(false); err != nil {
		return err
	}
	return context.Cause(t.working) // the store may have kept us waiting
}

func (t *Turn) emit(add func()) error {
	return t.write(false, func() {
		if t.report.FirstOutput.IsZero() {
			t.report.FirstOutput = time.Now()
		}
		add()
	})
}

// write adds to the log, shows it to readers here, and has it stored soon or, if urgent, now.
func (t *Turn) write(urgent bool, add func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over.Load() {
		return t.stopped()
	}
	add()
	t.wakeReadersLocked()
	t.scheduleFlushLocked(urgent)
	if limit := t.runner.options.Limits.MaxOutputBytes; t.log.Size() > limit {
		return &content.Failure{Reason: fmt.Sprintf("The task's output passed the limit of %d bytes.", limit)}
	}
	return nil
}
