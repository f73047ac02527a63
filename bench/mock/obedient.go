package mock

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

// Obey is a streaming OpenAI-compatible server that does what the last message says, and otherwise answers "ok".
//
//	say WORDS      repeats them
//	call TOOL TEXT passes the text through the tool, and repeats the result
//	write BYTES    answers with that many of the letter w
//	hold DURATION  begins an answer, and ends it that much later
func Obey(w http.ResponseWriter, r *http.Request) {
	asked, err := readRequest(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	verb, rest, _ := bytes.Cut(asked.last.text, []byte(" "))
	if asked.last.role == "tool" {
		verb, rest = []byte("say"), asked.last.text
	}
	out, reason := openStream(w), "stop"
	say := func(text []byte) { out.delta(`{"content":`, text, `}`) }
	switch string(verb) {
	case "say":
		for word := range bytes.SplitAfterSeq(rest, []byte(" ")) {
			say(word)
		}
	case "call":
		tool, text, _ := bytes.Cut(rest, []byte(" "))
		out.toolCall("call_1", string(tool), echoArguments(text))
		reason = "tool_calls"
	case "write":
		size, _ := strconv.Atoi(string(rest))
		for piece := range slices.Chunk(bytes.Repeat([]byte("w"), size), 10_000) {
			say(piece)
		}
	case "hold":
		say([]byte("ok"))
		out.flush()
		wait(r.Context(), string(rest))
	default:
		say([]byte("ok"))
	}
	out.end(reason, investigation.Tokens(asked.bytes), 1)
}

func wait(ctx context.Context, duration string) {
	length, _ := time.ParseDuration(duration) // a bad one waits for no time, which a row notices
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
