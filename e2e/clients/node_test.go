package clients

import (
	"encoding/json"
	"errors"
	"os/exec"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
)

// nodeErrors maps the error classes of both JavaScript SDKs.
var nodeErrors = map[string]error{
	"TaskNotFoundError":            a2a.ErrTaskNotFound,
	"TaskNotCancelableError":       a2a.ErrTaskNotCancelable,
	"UnsupportedOperationError":    a2a.ErrUnsupportedOperation,
	"ContentTypeNotSupportedError": a2a.ErrUnsupportedContentType,
}

// nodeLine is a line from e2e/node/client-driver.js. An empty one ends a call.
type nodeLine struct {
	Event       *a2a.StreamResponse
	LegacyEvent json.RawMessage
	Error       *struct{ Class, Message string }
}

func node(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "node", args...)
	cmd.Dir, cmd.Stderr = testkit.NodeDir(t), t.Output()
	return cmd
}

func nodeClient(script string, transport a2a.TransportProtocol) connect {
	return func(t *testing.T, baseURL, token string) client {
		cmd := node(t, script, baseURL+"/", token, string(transport))
		requests, lines := json.NewEncoder(testkit.Must(cmd.StdinPipe())(t)), json.NewDecoder(testkit.Must(cmd.StdoutPipe())(t))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it

		return func(r request) events {
			return func(yield func(a2a.Event, error) bool) {
				err := requests.Encode(r)
				for err == nil {
					var line nodeLine
					err = lines.Decode(&line)
					if err != nil {
						break
					}
					event, failure := line.result()
					if event == nil && failure == nil || !yield(event, failure) || failure != nil {
						return
					}
				}
				yield(nil, err)
			}
		}
	}
}

func (l nodeLine) result() (a2a.Event, error) {
	switch {
	case l.Event != nil:
		return l.Event.Event, nil
	case l.LegacyEvent != nil:
		return fromLegacy(legacy.UnmarshalEventJSON(l.LegacyEvent))
	case l.Error == nil:
		return nil, nil
	case nodeErrors[l.Error.Class] != nil:
		return nil, nodeErrors[l.Error.Class]
	default:
		return nil, errors.New(l.Error.Message)
	}
}
