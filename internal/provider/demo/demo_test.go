package demo_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/demo"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/testkit"
)

func conversation(prompt string) *provider.Request {
	return &provider.Request{Messages: []content.Message{
		{Role: content.User, Text: "earlier"}, {Role: content.Assistant, Text: "earlier"}, {Role: content.User, Text: prompt},
	}}
}

func TestSaysThePromptBackWordByWord(t *testing.T) {
	t.Parallel()
	for _, want := range [][]string{nil, {" \n"}, {"one"}, {"  one  ", "två\r\n\t", "三 "}} {
		prompt := strings.Join(want, "")
		var deltas []string
		reply, err := demo.Model{}.Stream(t.Context(), conversation(prompt), func(delta string) error {
			deltas = append(deltas, delta)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		words := int64(len(want))
		if !slices.Equal(deltas, want) || reply.Message.Text != prompt || reply.Usage != (content.Usage{Input: words, Output: words}) {
			t.Errorf("%q gave %q and %+v", prompt, deltas, reply)
		}
	}
}

func TestCallsTheToolThatThePromptNames(t *testing.T) {
	t.Parallel()
	for prompt, want := range map[string]string{
		`/read {"path": "a"}`: `read {"path": "a"} false`, "/read\r\n": "read {} false", "/read a.log": "read {} true", "/read [1]": "read {} true",
		"/write {}": "/write {}", "read {}": "read {}", "/": "/",
	} {
		request := conversation(prompt)
		request.Tools = []provider.Tool{{Name: "read"}}
		reply := testkit.Must(demo.Model{}.Stream(t.Context(), request, func(string) error { return nil }))(t)
		got := reply.Message.Text
		for _, call := range reply.Message.Calls {
			got += fmt.Sprintf("%s %s %t", call.Name, call.Arguments, call.Malformed)
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", prompt, got, want)
		}
	}
}

func TestAResultIsSaidBackAndNeverTakenForACommand(t *testing.T) {
	t.Parallel()
	request := conversation("/read")
	request.Tools = []provider.Tool{{Name: "read"}}
	request.Messages = append(request.Messages, content.Message{Role: content.ToolResults, Results: []content.Result{{Text: "/read {}"}}})
	reply := testkit.Must(demo.Model{}.Stream(t.Context(), request, func(string) error { return nil }))(t)
	if reply.Message.Text != "/read {}" || len(reply.Message.Calls) > 0 {
		t.Errorf("got %+v", reply.Message)
	}
}

func TestPausesBetweenWordsUntilTheContextEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), 1500*time.Millisecond, task.ErrTimedOut)
		defer cancel()
		var times []time.Duration
		_, err := demo.Model{Delay: time.Second}.Stream(ctx, conversation("a b c"), func(string) error {
			times = append(times, time.Since(start))
			return nil
		})
		times = append(times, time.Since(start))
		if !errors.Is(err, task.ErrTimedOut) || !slices.Equal(times, []time.Duration{0, time.Second, 1500 * time.Millisecond}) {
			t.Errorf("got %v, with words and the end at %v", err, times)
		}
	})
}

func TestStopsWhenTheTextIsRefused(t *testing.T) {
	t.Parallel()
	full, words := errors.New("full"), 0
	_, err := demo.Model{}.Stream(t.Context(), conversation("a b"), func(string) error { words++; return full })
	if !errors.Is(err, full) || words != 1 {
		t.Errorf("got %v after %d words", err, words)
	}
}
