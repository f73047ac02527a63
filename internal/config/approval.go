package config

import (
	"regexp"
	"time"
)

const defaultApprovalTimeout = 24 * time.Hour

// notAToolPattern finds the marks of a regular expression, a list, a stray space or an invisible character,
// which would match no tool.
var notAToolPattern = regexp.MustCompile(`^$|^\pZ|\pZ$|[\p{Cc}\p{Cf}]|_\.\*|[\[\]{}()|^$+,\\]`)

func readApproval(t *table, a *Agent) {
	a.RequireApproval = t.texts("require_approval")
	for i, pattern := range a.RequireApproval {
		if notAToolPattern.MatchString(pattern) {
			t.fail("require_approval", "pattern %d would guard nothing: give one name to a pattern, with no stray space and only * and ? as wildcards", i+1)
		}
	}
	if t.present() && len(a.RequireApproval) == 0 {
		t.warn("require_approval", "names no tool, so none waits for approval")
	}

	route := t.table("route")
	if route.values["mode"] == "webhook" {
		route.fail("mode", `"webhook" is not supported; with "conversational" the caller approves on the task`)
		route.refused = true
	} else {
		route.choice("mode", "conversational")
	}
	if t.has("timeout_secs") && route.has("timeout_secs") {
		route.fail("timeout_secs", "is also set in [hitl]; keep one of them")
	}
	a.ApprovalTimeout = route.timeout(t.timeout(defaultApprovalTimeout))
}
