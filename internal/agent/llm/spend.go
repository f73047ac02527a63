package llm

import "github.com/aura-gateway/aura/internal/agent"

// chargeStep is how many bytes of text may go uncharged, so that most deltas cost no charge.
const chargeStep = 256

// tab is the running estimate for a model call. Its real counts come last, and a canceled turn takes
// no more charges, so a caller could otherwise read answers free of its quota by canceling each one.
type tab struct {
	streamed, nextCharge int
	charged              agent.Usage
}

// chargeText counts text that is about to be shown.
func (r *run) chargeText(size int) {
	if r.tab.streamed += size; r.tab.streamed <= r.tab.nextCharge {
		return
	}
	estimate := agent.Usage{Input: r.tab.charged.Input, Output: int64(r.tab.streamed / bytesPerToken)}
	if r.tab.nextCharge == 0 {
		estimate.Input = int64(r.inputSize() / bytesPerToken)
	}
	r.tab.nextCharge = r.tab.streamed + chargeStep
	r.chargeTotal(estimate)
}

// chargeTotal corrects what the model call has cost so far.
func (r *run) chargeTotal(total agent.Usage) {
	r.turn.Spend(agent.Usage{Input: total.Input - r.tab.charged.Input, Output: total.Output - r.tab.charged.Output})
	r.tab.charged = total
}

func (r *run) inputSize() int {
	size := len(r.input.System) + r.tools.size + r.stepsSize
	for _, message := range r.input.Messages[:len(r.input.Messages)-len(r.steps)] {
		size += len(message.Text)
	}
	return size
}
