// Package files_test sends files to the built binary, and asks it for JSON.
package files_test

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
	"github.com/aura-gateway/aura/internal/testkit/redistest"
)

type object = map[string]any

const (
	allModes = `input_modes = ["application/json", "text/*", "image/*", "application/pdf"]`
	pdf      = "%PDF-1.7\n<</Type /Page>>\xff"
	needle   = "FATAL out of memory on node-17"
)

// png starts like an image, and is noise after that.
func png(size int) string {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(noise)
	return "\x89PNG\r\n\x1a\n" + string(noise)
}

// logOf has the needle in its middle.
func logOf(size int) string {
	const line = "2027-01-04T10:00:00Z INFO request completed in 12 ms with status 200\n"
	half := strings.Repeat(line, size/2/len(line))
	return half + needle + "\n" + half
}

func dataURL(mediaType, data string) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString([]byte(data))
}

func file(name, mediaType, data string) *a2a.Part {
	return &a2a.Part{Filename: name, MediaType: mediaType, Content: a2a.Raw(data)}
}

// message has the text, unless that is empty, and then the parts.
func message(contextID, text string, parts ...*a2a.Part) *a2a.Message {
	m := a2atest.TextIn(contextID, text)
	if text == "" {
		m.Parts = nil
	}
	m.Parts = append(m.Parts, parts...)
	return m
}

type gateway struct{ a2atest.Gateway }

func start(t *testing.T, config string, args ...string) gateway {
	t.Helper()
	return startWith(t, map[string]string{"config.toml": config}, args...)
}

func startWith(t *testing.T, files map[string]string, args ...string) gateway {
	t.Helper()
	return gateway{a2atest.Start(t, testkit.Options{Files: files, Args: append([]string{"--enable-grpc"}, args...)})}
}

func onRedis(t *testing.T) []string {
	return []string{"--session-store", "redis", "--session-store-url", redistest.Start(t).URL}
}

// chat sends contents that are the user's and the assistant's in turn, with any other members of the request.
func (g gateway) chat(t *testing.T, request object, contents ...any) (status int, body string) {
	t.Helper()
	var messages []object
	for i, content := range contents {
		messages = append(messages, object{"role": [...]string{"user", "assistant"}[i%2], "content": content})
	}
	request["model"], request["messages"] = "sre", messages
	response, body := g.Fetch(t, http.MethodPost, "/v1/chat/completions", asJSON(t, request))
	return response.StatusCode, body
}

func asJSON(t *testing.T, value any) string { return string(testkit.Must(json.Marshal(value))(t)) }

func answerOf(t *testing.T, task *a2a.Task) string {
	t.Helper()
	a2atest.WantState(t, task, a2a.TaskStateCompleted)
	return a2atest.ArtifactText(task, "final")
}
