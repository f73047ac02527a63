package config

import (
	"cmp"
	"slices"
)

// Aura's defaults.
const (
	defaultSafetyMargin     = 0.2
	maxSafetyMargin         = 0.95
	defaultExtractionTokens = 10_000
	defaultDepthBonus       = 6
	defaultMinTokens        = 5120
)

// defaultContextWindow is assumed of a model until its provider says that it has less.
const defaultContextWindow = 100_000

// Window is the model's context window in tokens.
func (l *LLM) Window() int { return cmp.Or(l.ContextWindow, defaultContextWindow) }

// Scratchpad is the [agent.scratchpad] table.
type Scratchpad struct {
	Enabled bool
	// SafetyMargin is the share of the window that requests leave free.
	SafetyMargin float64
	// MaxExtractionTokens bounds one read from the scratchpad.
	MaxExtractionTokens int
	// DepthBonus is how many more model calls a task may make once it has the scratchpad's tools.
	DepthBonus int
}

// Threshold is one entry of a server's scratchpad table.
type Threshold struct {
	Pattern string
	// MinTokens is the size from which the results of matching tools go to the scratchpad.
	MinTokens int
}

func readScratchpad(t *table) Scratchpad {
	margin := cmp.Or(t.number("context_safety_margin"), new(defaultSafetyMargin))
	if *margin > maxSafetyMargin {
		t.warn("context_safety_margin", "is a share of the window, such as 0.2; it is taken as 0.95, which leaves requests almost no room")
	}
	return Scratchpad{
		Enabled:             t.flag("enabled", true),
		SafetyMargin:        min(*margin, maxSafetyMargin),
		MaxExtractionTokens: t.count("max_extraction_tokens", defaultExtractionTokens, 0),
		DepthBonus:          t.count("turn_depth_bonus", defaultDepthBonus, 0),
	}
}

// readThresholds returns the entries in the order in which they are tried: the longest pattern first,
// and of two as long, the lower number.
func readThresholds(t *table) (thresholds []Threshold) {
	for _, pattern := range t.keys() {
		thresholds = append(thresholds, Threshold{pattern, t.table(pattern).count("min_tokens", defaultMinTokens, 0)})
	}
	slices.SortStableFunc(thresholds, func(a, b Threshold) int {
		return cmp.Or(cmp.Compare(len(b.Pattern), len(a.Pattern)), cmp.Compare(a.MinTokens, b.MinTokens))
	})
	return thresholds
}
