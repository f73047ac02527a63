package peers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/internal/testkit"
	"github.com/aura-gateway/aura/internal/testkit/a2atest"
)

const kuruToken = "kuru-token-0123456789"

type object = map[string]any

// kuru enforces the ingress rules that Kuru documents. It is not Kuru.
type kuru struct {
	journal
	url string
	// session is shared by all callers, and maps a message id to its prompt.
	turn    sync.Mutex
	session map[string]string
}

func startKuru(t *testing.T) *kuru {
	k := &kuru{session: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", k.serveRPC)
	mux.HandleFunc("GET /.well-known/agent-card.json", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name":"Kuru","supportedInterfaces":[{"url":"http://%s/","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],
			"capabilities":{"streaming":false},"defaultInputModes":["text/plain"],
			"securitySchemes":{"bearer":{"httpAuthSecurityScheme":{"scheme":"bearer"}}},
			"securityRequirements":[{"schemes":{"bearer":{"list":[]}}}],"skills":[{"id":"conversation","name":"Talk","tags":[]}]}`, r.Host)
	})
	k.url = serve(t, mux.ServeHTTP) + "/"
	return k
}

type kuruRequest struct {
	JSONRPC, Method string
	ID              any
	Params          struct {
		Configuration map[string]any
		Message       struct {
			MessageID, ContextID, Role string
			TaskID                     json.RawMessage
			Parts                      []struct{ Text *string }
		}
	}
}

func (k *kuru) serveRPC(w http.ResponseWriter, r *http.Request) {
	var request kuruRequest
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 131072))
	switch {
	case r.Header.Get("Content-Type") != "application/json":
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case err != nil:
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	case json.Unmarshal(body, &request) != nil:
		w.WriteHeader(http.StatusBadRequest)
	case r.Header.Get("Authorization") != "Bearer "+kuruToken:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		response := object{"jsonrpc": "2.0", "id": request.ID}
		if answer, code := k.answer(&request, r.Header.Get("A2A-Version")); code != 0 {
			response["error"] = object{"code": code, "message": answer}
		} else {
			response["result"] = object{"message": object{
				"messageId": a2a.NewMessageID(), "role": "ROLE_AGENT", "contextId": request.Params.Message.ContextID,
				"parts": []object{{"text": answer}}, "metadata": object{"speaker": "kuru"},
			}}
		}
		_ = json.NewEncoder(w).Encode(response) // the gateway may have gone
	}
}

func (k *kuru) answer(request *kuruRequest, version string) (text string, code int) {
	message := &request.Params.Message
	var texts []string
	for _, part := range message.Parts {
		if part.Text == nil || strings.TrimSpace(*part.Text) == "" {
			return "only text parts are accepted", -32602
		}
		texts = append(texts, *part.Text)
	}
	_, push := request.Params.Configuration["pushNotificationConfig"]
	switch {
	case version != "" && version != "1.0":
		return "unsupported version", -32009
	case request.JSONRPC != "2.0" || request.ID == nil:
		return "invalid request", -32600
	case request.Method != "SendMessage":
		return "unknown method", -32601
	case message.TaskID != nil:
		return "tasks are not supported", -32001
	case push:
		return "push is not supported", -32003
	case message.Role != "ROLE_USER" || len(texts) == 0 || message.MessageID == "" || len(message.MessageID) > 256 || len(message.ContextID) > 256:
		return "invalid message", -32602
	}
	k.turn.Lock()
	defer k.turn.Unlock()
	prompt := strings.Join(texts, "\n")
	if earlier, used := k.session[message.MessageID]; used && earlier != prompt {
		return "the id was used for another request", -32603
	}
	k.session[message.MessageID] = prompt
	k.note(message.MessageID)
	return "Kuru heard: " + prompt, 0
}

func TestKuruGainsWhatItLacks(t *testing.T) {
	t.Parallel()
	peer := startKuru(t)
	const headers = "\nheaders = { Authorization = \"Bearer {{ env.KURU_A2A_TOKEN }}\" }"
	options := remotes{
		"kuru":    fmt.Sprintf("url = %q", peer.url) + headers,
		"by-card": fmt.Sprintf("card_url = %q", peer.url) + headers,
	}.options("--user-header", "X-User-Id")
	options.Env = []string{"KURU_A2A_TOKEN=" + kuruToken}
	gateway := testkit.Start(t, options)
	as := func(user, agentID string) a2atest.Client { return call(gateway, agentID).With("X-User-Id", user) }

	for _, binding := range a2atest.HTTP {
		for _, id := range []string{"kuru", "by-card"} {
			t.Run(id+"/from-"+string(binding), func(t *testing.T) {
				c := as("ann", id).On(binding)
				want(t, c.Send(t, say("hi")), a2a.TaskStateCompleted, "Kuru heard: hi")
				wantStreamed(t, c.Stream(t, say("hi")), "final", "Kuru heard: hi")
				want(t, c.Await(t, c.Start(t, say("hi")).ID), a2a.TaskStateCompleted, "Kuru heard: hi")
			})
		}
	}

	t.Run("a skill with no tags gets one", func(t *testing.T) {
		if _, card := as("ann", "by-card").Fetch(t, http.MethodGet, "/agents/by-card/.well-known/agent-card.json", ""); !strings.Contains(card, `"tags":["conversation"]`) {
			t.Errorf("got %s", card)
		}
	})

	t.Run("retries and equal ids", func(t *testing.T) {
		before := len(peer.all())
		longest := strings.Repeat("m", 256)
		withID := func(text string) *a2a.Message {
			message := say(text)
			message.ID, message.ContextID = longest, longest
			return message
		}
		ann, bob := as("ann", "kuru"), as("bob", "kuru")
		first := ann.Send(t, withID("mine"))
		want(t, first, a2a.TaskStateCompleted, "Kuru heard: mine")
		want(t, bob.Send(t, withID("his")), a2a.TaskStateCompleted, "Kuru heard: his")
		if again := ann.Send(t, withID("mine")); again.ID != first.ID {
			t.Error("a retry made another task")
		}
		wantRefusal(t, ann, withID("changed"), -32602)
		if ids := peer.all()[before:]; len(ids) != 2 || !strings.HasPrefix(ids[0], longest[:200]) {
			t.Errorf("the peer got %q", ids)
		}
	})

	t.Run("what Kuru refuses", func(t *testing.T) {
		c := as("ann", "kuru")
		wantFailure(t, c.Send(t, a2a.NewMessage(a2a.MessageRoleUser, a2a.NewDataPart(object{"a": 1}))), "only text parts are accepted")
		wantFailure(t, c.Send(t, say(strings.Repeat("x", 140_000))), "HTTP 413")
		image := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewFileURLPart("https://example.com/a.png", "image/png"))
		wantRefusal(t, as("ann", "by-card"), image, -32005)
	})

	t.Run("Kuru as the caller", func(t *testing.T) {
		_, body := as("kuru", "kuru").With("A2A-Version", "1.0").Fetch(t, http.MethodPost, "/agents/kuru",
			`{"jsonrpc":"2.0","id":"7","method":"SendMessage","params":{"configuration":{"acceptedOutputModes":["text/plain"],"returnImmediately":false},
			"message":{"messageId":"k1","contextId":"session:sender","role":"ROLE_USER","parts":[{"text":"hi"}]}}}`)
		// Kuru joins all the text that it finds, and fails on the mere presence of an error key.
		if strings.Count(body, "Kuru heard: hi") != 1 || !strings.Contains(body, "TASK_STATE_COMPLETED") || strings.Contains(body, `"error"`) {
			t.Errorf("got %s", body)
		}
	})
}
func TestKuruServesOnlyTheTenantThatItIsGrantedTo(t *testing.T) {
	t.Parallel()
	const granted, other = "research-key-0123456789", "another-key-0123456789"
	peer := startKuru(t)
	options := remotes{"kuru": fmt.Sprintf("url = %q\nheaders = { Authorization = \"Bearer %s\" }", peer.url, kuruToken)}.options("--tenants", "tenants.toml")
	options.Files["tenants.toml"] = fmt.Sprintf(`
		[tenants.research]
		api_keys = [%q]
		agents = ["kuru"]
		max_concurrent_tasks = 2
		[tenants.other]
		api_keys = [%q]`, granted, other)
	c := call(testkit.Start(t, options), "kuru")
	want(t, c.With("X-API-Key", granted).Send(t, say("hi")), a2a.TaskStateCompleted, "Kuru heard: hi")
	if _, refusal := c.With("X-API-Key", other).TrySend(t, a2atest.Waiting(say("hi"))); refusal == nil || len(peer.all()) != 1 {
		t.Errorf("another tenant got %v, and Kuru got %q", refusal, peer.all())
	}
}
