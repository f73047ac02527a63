package registry_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/testkit"
)

const attempts = 4

func TestNamesHTTPErrorsAndRetriesOnlyTransientOnes(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		for _, row := range []struct {
			status   int
			message  string
			want     *apicall.Kind
			requests int
		}{
			{401, "Bad key " + apiKey, apicall.Unauthorized, 1},
			{403, "Access denied", apicall.Unauthorized, 1},
			{400, "API key not valid.", apicall.Unauthorized, 1},
			{402, "Add credits", apicall.NoCredit, 1},
			{429, "insufficient_quota", apicall.NoCredit, 1},
			{429, "Slow down", apicall.RateLimited, attempts},
			{400, "context_length_exceeded", apicall.Overflow, 1},
			{400, "prompt is too long: 9 tokens > 8 maximum", apicall.Overflow, 1},
			{400, "Input is too long for requested model.", apicall.Overflow, 1},
			{400, "The input token count (9) exceeds the maximum", apicall.Overflow, 1},
			{400, "The prompt is longer than the maximum model length of 8", apicall.Overflow, 1},
			{400, "This model's maximum prompt length is 8", apicall.Overflow, 1},
			{400, "tool_use_failed", apicall.BadCall, attempts},
			{402, "openrouter_in_flight_budget", apicall.RateLimited, attempts},
			{409, "Conflict", apicall.Unavailable, attempts},
			{424, "The model failed", apicall.Unavailable, attempts},
			{400, "content_filter", apicall.Filtered, 1},
			{404, "No such model", apicall.UnknownModel, 1},
			{400, "Unknown field, sent with " + apiKey, apicall.Rejected, 1},
			{500, "Crashed while reading " + apiKey, apicall.Unavailable, attempts},
			{529, strings.Repeat("Overloaded ", 10000), apicall.Unavailable, attempts},
			{307, "Moved", apicall.Unreadable, 1},
		} {
			f := serve(t, name, func(x *roundTrip) {
				x.line.Header().Set("Location", "/elsewhere")
				x.fail(row.status, row.message)
			})
			if cause := f.wantFailure(row.want, row.requests); len(cause) > 1000 || !strings.Contains(cause, fmt.Sprint("status ", row.status)) {
				t.Errorf("the cause is %q", cause)
			}
		}
	})
}

func TestRetriesUntilTextHasBegun(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		f := serve(t, name, func(x *roundTrip) {
			switch x.number {
			case 1:
				x.fail(http.StatusServiceUnavailable, "Busy")
			case 2:
				x.overloaded()
			case 3:
				x.call("lost", "add", `{}`)
				panic(http.ErrAbortHandler)
			default:
				x.answer("at last")
			}
		})
		reply := f.reply()
		wantCalls(t, reply)
		if reply.Message.Text != "at last" || len(f.deltas) != 1 || strings.Count(f.logs.String(), "retrying") != 3 {
			t.Errorf("got %q as %q, and the log %s", reply.Message.Text, f.deltas, &f.logs)
		}
	})
}

func TestFailsVisiblyOnceTextHasBegun(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(x *roundTrip) { x.text("half"); x.overloaded() }).wantFailure(apicall.Unavailable, 1)
		serve(t, name, func(x *roundTrip) { x.text("half"); panic(http.ErrAbortHandler) }).wantFailure(apicall.Cut, 1)
		serve(t, name, func(x *roundTrip) { x.text("half"); x.call("a", "add", `{}`) }).wantFailure(apicall.Cut, 1)
	})
}

// halfWriter passes on only the first half of each write.
type halfWriter struct{ http.ResponseWriter }

func (w halfWriter) Write(p []byte) (int, error) { return w.ResponseWriter.Write(p[:len(p)/2]) }

func TestFailsWhenTheStreamEndsInsideAnEvent(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(x *roundTrip) {
			x.text("half")
			x.line.ResponseWriter = halfWriter{x.line.ResponseWriter}
			x.overloaded()
		}).wantFailure(apicall.Cut, 1)
	})
}

func TestFailsWhenNoConnectionHolds(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(*roundTrip) { panic(http.ErrAbortHandler) }).wantFailure(apicall.Unreachable, attempts)
	})
}

func TestFailsOnAWebPage(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(x *roundTrip) { x.line.write("text/html", "<p>Sign in</p>") }).wantFailure(apicall.Unreadable, 1)
	})
}

func TestGivesUpWhenAskedToWaitTooLong(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(x *roundTrip) {
			x.line.Header().Set("Retry-After", "3600")
			x.fail(http.StatusTooManyRequests, "Slow down")
		}).wantFailure(apicall.RateLimited, 1)
	})
}

func TestTheServerMayOverruleAStatusOnRetrying(t *testing.T) {
	t.Parallel()
	failing := func(status int, retry string) *fixture {
		return serve(t, "openai", func(x *roundTrip) {
			x.line.Header().Set("X-Should-Retry", retry)
			x.fail(status, "Failed")
		})
	}
	failing(http.StatusBadGateway, "false").wantFailure(apicall.Unavailable, 1)
	failing(http.StatusBadRequest, "true").wantFailure(apicall.Rejected, attempts)
}

// Ollama has no filter.
func TestReportsAContentFilter(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		serve(t, name, func(x *roundTrip) { x.end(filtered) }).wantFailure(apicall.Filtered, 1)
	}, "ollama")
}

func TestFailsOnSilence(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		mute := serve(t, name, func(x *roundTrip) { x.awaitClientGone() })
		mute.options.FirstChunkTimeout = 20 * time.Millisecond
		// The timeout may strike before the request has arrived, so requests are not counted.
		if _, err := mute.stream(t.Context()); err == nil || !strings.HasPrefix(err.Error(), apicall.Silent.Reason()) {
			t.Errorf("got %v", err)
		}

		stalled := serve(t, name, func(x *roundTrip) {
			x.text("half")
			for deadline := time.Now().Add(testkit.Patience); x.request.Context().Err() == nil && time.Now().Before(deadline); {
				x.keepAlive()
				time.Sleep(2 * time.Millisecond)
			}
		})
		stalled.options.InactivityTimeout = 20 * time.Millisecond
		stalled.wantFailure(apicall.Silent, 1)
	})
}

func TestBoundsAReply(t *testing.T) {
	eachProvider(t, func(t *testing.T, name string) {
		piece := strings.Repeat("x", 400)
		for what, send := range map[string]func(x *roundTrip){
			"text":        func(x *roundTrip) { x.text(piece) },
			"reasoning":   func(x *roundTrip) { x.think(piece, "") },
			"arguments":   func(x *roundTrip) { x.call("", "add", `{"x":"`+piece+`"}`) },
			"empty calls": func(x *roundTrip) { x.call("", "add") },
			"one event":   func(x *roundTrip) { x.text(strings.Repeat(piece, 500)) },
		} {
			t.Run(what, func(t *testing.T) {
				f := serve(t, name, func(x *roundTrip) {
					for count := 0; count < 20 && x.request.Context().Err() == nil; count++ {
						send(x)
					}
					x.end(complete)
				})
				f.options.MaxReplyBytes = 1000
				f.wantFailure(apicall.TooLarge, 1)
			})
		}
		exact := serve(t, name, func(x *roundTrip) { x.answer(piece) })
		exact.options.MaxReplyBytes = len(piece)
		if got := exact.reply().Message.Text; got != piece {
			t.Errorf("at the limit, got %q", got)
		}
	})
}

func TestFailsOnErrorsOfOneAPI(t *testing.T) {
	t.Parallel()
	raw := func(contentType, text string) func(*roundTrip) {
		return func(x *roundTrip) { x.line.write(contentType, text) }
	}
	event := func(data string) func(*roundTrip) { return raw("text/event-stream", "data: "+data+"\n\n") }
	exception := func(kind, message string) func(*roundTrip) {
		return func(x *roundTrip) { bedrockSpeaker{x.line}.frame("exception", kind, object{"message": message}) }
	}
	for what, row := range map[string]struct {
		provider string
		script   func(*roundTrip)
		want     *apicall.Kind
		requests int
	}{
		"refusal":           {"openai", event(`{"choices":[{"delta":{"refusal":"No."}}]}`), apicall.Filtered, 1},
		"not JSON":          {"openai", event(`{"choices":oops}`), apicall.Unreadable, 1},
		"not a stream":      {"openai", raw("application/json", `{"choices":[]}`), apicall.Unreadable, 1},
		"error with a code": {"openrouter", event(`{"error":{"code":429,"message":"Slow down"}}`), apicall.RateLimited, attempts},
		"error with a type": {"anthropic", event(`{"type":"error","error":{"type":"invalid_request_error"}}`), apicall.Rejected, 1},
		"blocked prompt":    {"gemini", event(`{"promptFeedback":{"blockReason":"SAFETY"}}`), apicall.Filtered, 1},
		"malformed call":    {"gemini", event(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), apicall.BadCall, attempts},
		"pause in the body": {"gemini", func(x *roundTrip) {
			x.line.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(x.line, `{"error":{"code":429,"details":[{"retryDelay": "900s"}]}}`)
		}, apicall.RateLimited, 1},
		"throttling": {"bedrock", exception("throttlingException", "Slow down"), apicall.RateLimited, attempts},
		"validation": {"bedrock", exception("validationException", "Input is too long"), apicall.Overflow, 1},
	} {
		t.Run(what, func(t *testing.T) { serve(t, row.provider, row.script).wantFailure(row.want, row.requests) })
	}
}
