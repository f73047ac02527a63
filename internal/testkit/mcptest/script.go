package mcptest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aura-gateway/aura/internal/testkit/modeltest"
)

// FollowPrompt is a model that does what its prompt spells out. Rounds are separated by ";", and
// the parallel calls of a round by "&". A call is a tool's name, then its text or a JSON object.
// After the last round it answers with every result, joined by " | ".
//
//	echo a & echo b; write_note c
func FollowPrompt(call *modeltest.Call) {
	var results []string
	done := 0
	for _, message := range call.Messages {
		switch {
		case message.Role == "user": // the rounds before it are those of earlier turns
			results, done = nil, 0
		case message.Role == "tool":
			results = append(results, message.Content)
		case len(message.ToolCalls) > 0:
			done++
		}
	}
	rounds := strings.Split(call.Prompt(), ";")
	if done == len(rounds) {
		call.Text(strings.Join(results, " | "))
		return
	}
	for i, spelled := range strings.Split(rounds[done], "&") {
		name, arguments, _ := strings.Cut(strings.TrimSpace(spelled), " ")
		if !strings.HasPrefix(arguments, "{") {
			encoded, _ := json.Marshal(map[string]string{"text": arguments}) // strings always marshal
			arguments = string(encoded)
		}
		call.ToolCall(fmt.Sprintf("call_%d_%d", done+1, i+1), name, arguments)
	}
}
