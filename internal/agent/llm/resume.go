package llm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
)

// maxStarts bounds the tries of a step that keeps being cut off, in case the step is the cause.
const maxStarts = 3

// restore rebuilds the progress of a task that was parked or moved, and brings its artifacts into
// line with it. It reports whether the task already has its answer.
func (r *run) restore(stored *a2a.Task) (answered bool, err error) {
	r.modelStarts = 1 // admission stands for the first
	var lastRound []*call
	childAskedIn := -1
	steps := r.turn.Steps()
	for i := range steps {
		step := &steps[i]
		r.apply(step)
		if step.Reply != nil {
			lastRound = r.round
			for _, t := range step.Reply.Targets {
				r.uniqueID(t.ID)
			}
		}
		// A message can only answer what was being asked when it came. If a child's question was withdrawn before
		// this task asked its own, a bare word may be meant for that one. The root has seen to that for a child.
		switch {
		case step.Turn >= r.request.Turn:
		case step.Ask != nil:
			r.questions, childAskedIn = nil, step.Turn
		case step.Question != nil && (childAskedIn != step.Turn || r.request.Parent != nil || task.NamesCalls(r.request.Message)):
			r.questions = r.open()
		}
	}
	artifacts := make(map[a2a.ArtifactID]*a2a.Artifact, len(stored.Artifacts))
	for _, artifact := range stored.Artifacts {
		artifacts[artifact.ID] = artifact
	}
	if artifacts[task.FinalID] != nil {
		return true, nil
	}

	// An artifact is written after its step, so the last ones may be missing.
	for _, c := range lastRound {
		if artifact := artifacts[c.artifactID()]; artifact != nil {
			c.shownParts = len(artifact.Parts)
		}
		if err := r.showCall(c); err != nil {
			return false, err
		}
	}
	return false, r.resumeModelCall(artifacts[task.ResponseID])
}

// resumeModelCall fails the turn if a model call is in doubt, or clears the way to make it again.
func (r *run) resumeModelCall(response *a2a.Artifact) error {
	if r.modelStarts > 0 && !r.mayRepeat(r.modelStarts) {
		return &content.Failure{Reason: "The turn was interrupted during a model call.", Kind: content.Interrupted}
	}
	if response == nil || response.Parts[0].Text() == r.keptText() {
		return nil
	}
	return r.takeBackText()
}

// resume fails the turn if a tool call is in doubt, and applies the answer to a request for approval.
func (r *run) resume(ctx context.Context) error {
	r.quotaSpent = r.turn.Charge()
	var doubtful []string
	for _, c := range r.open() {
		tool := r.tools.find(c.ToolRef)
		if c.starts == 0 || r.supervised(c) || tool != nil && tool.Repeatable && r.mayRepeat(c.starts) {
			continue
		}
		if followed, err := r.findLink(ctx, c, tool); err != nil {
			return err
		} else if !followed {
			doubtful = append(doubtful, c.made.Name)
		}
	}
	if len(doubtful) > 0 {
		return &content.Failure{Kind: content.Interrupted, Reason: fmt.Sprintf(
			"The turn was interrupted during a tool call, which may have taken effect: %s.", strings.Join(doubtful, ", "))}
	}
	// A call that goes on was approved before it started.
	r.questions = slices.DeleteFunc(r.questions, func(c *call) bool { return c.link != nil || r.supervised(c) })
	if err := r.applyRulings(); err != nil {
		return err
	}
	return r.applyDecisions()
}

func (r *run) mayRepeat(starts int) bool { return r.cfg.RetryInterrupted && starts < maxStarts }
