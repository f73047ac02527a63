package task

import (
	"bytes"
	"encoding/json"
	"slices"
)

// stepList holds a log's steps. They are stored apart from its entries, as lines of JSON, so that reading
// a task does not load them.
type stepList struct {
	all []Step
	// encoded keeps stored lines as they were, with any field that this release does not know.
	encoded []byte
}

// Write implements io.Writer for the encoder.
func (s *stepList) Write(line []byte) (int, error) {
	s.encoded = append(s.encoded, line...)
	return len(line), nil
}

func (s *stepList) add(step Step) error {
	if s.all == nil {
		const usualSteps, usualBytes = 1, 160 // one model call
		s.all, s.encoded = make([]Step, 0, usualSteps), slices.Grow(s.encoded, usualBytes)
	}
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	stored := step
	if d := step.Decision; d != nil && d.Sealed != "" {
		stored.Decision = &Decision{Call: d.Call, Approved: d.Approved, Approval: d.Approval, Sealed: d.Sealed}
	}
	if err := encoder.Encode(&stored); err != nil {
		return err
	}
	s.all = append(s.all, step)
	return nil
}

// read decodes the stored lines that are wanted, and returns the first error among them.
func (s *stepList) read(stored []byte, wanted func(line []byte) bool) (firstErr error) {
	for line := range bytes.Lines(stored) {
		if !wanted(line) {
			continue
		}
		var step Step
		if err := json.Unmarshal(line, &step); err == nil {
			s.all = append(s.all, step)
		} else if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// sound reports whether every step refers to a call of the round that it is in, so that readers need not check.
func (s *stepList) sound() bool {
	var answered []bool
	outside := func(call int) bool { return call < 0 || call >= len(answered) || answered[call] }
	for i := range s.all {
		step := &s.all[i]
		if reply := step.Reply; reply != nil {
			if slices.Contains(answered, false) || len(reply.Targets) != len(reply.Message.Calls) {
				return false
			}
			answered = make([]bool, len(reply.Targets))
		}
		if slices.ContainsFunc(step.Run, outside) || slices.ContainsFunc(step.Question, outside) {
			return false
		}
		if step.Peer != nil && answered != nil && outside(step.Call) {
			return false
		}
		if step.Decision != nil && outside(step.Decision.Call) || step.Referral != nil && outside(step.Referral.Call) {
			return false
		}
		if result := step.Result; result != nil {
			if outside(result.Call) {
				return false
			}
			answered[result.Call] = true
		}
	}
	return true
}

// AddStep adds a step of the latest turn.
func (l *Log) AddStep(step Step) error {
	step.Turn = l.prompts - 1
	return l.steps.add(step)
}

// Steps returns the task's steps in order.
func (l *Log) Steps() []Step { return slices.Clip(l.steps.all) }

// EncodeSteps returns the stored form of the steps after the mark.
func (l *Log) EncodeSteps(from Mark) []byte { return slices.Clip(l.steps.encoded[from.stepBytes:]) }
