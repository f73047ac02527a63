package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/aura-gateway/aura/internal/config"
	"github.com/aura-gateway/aura/internal/testkit/mcptest"
	"github.com/aura-gateway/aura/internal/tools"
)

func redirecting(status int, to func(*http.Request) string) func(http.ResponseWriter, *http.Request, mcptest.Request) bool {
	return func(w http.ResponseWriter, r *http.Request, _ mcptest.Request) bool {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, to(r), status)
		}
		return r.URL.Path == "/mcp"
	}
}

func TestRedirectOnTheSameOriginIsFollowed(t *testing.T) {
	t.Parallel()
	onEachServer(t, func(t *testing.T, options mcptest.Options) {
		for status, to := range map[int]func(*http.Request) string{
			http.StatusTemporaryRedirect: func(r *http.Request) string { return "http://" + r.Host + "/mcp/?" + r.URL.RawQuery },
			http.StatusPermanentRedirect: func(r *http.Request) string { return "/mcp/?" + r.URL.RawQuery },
		} {
			options.Intercept = redirecting(status, to)
			server := mcptest.Start(t, options)
			cfg := server.Config("s")
			cfg.URL = strings.Replace(cfg.URL, "//", "//ann:secret@", 1)
			wantText(t, use(t, newPool(t, Options{}).Source(cfg), from("ann"), "write_note", "a"), "wrote a")
			wantCount(t, "runs", len(server.Runs("write_note")), 1)
			for _, r := range server.Requests() {
				if got := r.Header.Get("Authorization"); got != "Basic YW5uOnNlY3JldA==" {
					t.Errorf("%s has the credentials %q", r.Method, got)
				}
			}
		}
	})
}

func TestOtherRedirectsAreRefused(t *testing.T) {
	t.Parallel()
	other := mcptest.Start(t, mcptest.Options{})
	for _, c := range []struct {
		status   int
		to, want string
	}{
		{http.StatusTemporaryRedirect, other.URL, "another origin"},
		{http.StatusPermanentRedirect, "/mcp", "more than 5 times"},
		{http.StatusFound, "/mcp/", "HTTP 302"},
	} {
		server := mcptest.Start(t, mcptest.Options{Intercept: redirecting(c.status, func(*http.Request) string { return c.to })})
		if failure := failureOf(t, newPool(t, Options{}).Source(server.Config("s"))); !strings.Contains(failure.Error(), c.want) {
			t.Errorf("got %v, want %q", failure, c.want)
		}
	}
	wantCount(t, "requests to the other origin", len(other.Requests()), 0)
}

func TestDiscoverThatIsNeverAnsweredIsWaitedForOnce(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{Intercept: func(_ http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
		if seen.Method == methodDiscover {
			<-r.Context().Done()
		}
		return seen.Method == methodDiscover
	}})
	pool := newPool(t, Options{})
	pool.discoverPatience = brief
	source := pool.Source(server.Config("s"))
	for _, user := range []string{"ann", "bob"} {
		wantText(t, use(t, source, from(user), "echo", user), user)
	}
	if probes := len(server.Requests(methodDiscover)); probes > 1 {
		t.Errorf("got %d probes", probes)
	}
}

func TestSlowServerOfOnlyTheNewestProtocolIsStillReached(t *testing.T) {
	t.Parallel()
	var warm atomic.Bool
	server := mcptest.Start(t, mcptest.Options{Stateless: true, Intercept: func(w http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
		switch {
		case seen.Method == methodInitialize:
			warm.Store(true)
			w.WriteHeader(http.StatusBadRequest)
		case !warm.Load():
			<-r.Context().Done()
		default:
			return false
		}
		return true
	}})
	pool := newPool(t, Options{})
	pool.discoverPatience = brief
	wantText(t, use(t, pool.Source(server.Config("s")), from("ann"), "echo", "hi"), "hi")
}

// replyTo fills in the id of the request for $ID.
func replyTo(r *http.Request, reply string) string {
	var request struct{ ID json.RawMessage }
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &request)
	return strings.ReplaceAll(reply, "$ID", string(request.ID))
}

// startScripted answers a call of "fail" with its text. The first line is the media type.
func startScripted(t *testing.T) *turn {
	server := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
		if seen.Tool != "fail" {
			return false
		}
		var arguments mcptest.Arguments
		_ = json.Unmarshal([]byte(seen.Arguments), &arguments)
		media, body, _ := strings.Cut(arguments.Text, "\n")
		w.Header().Set("Content-Type", media)
		fmt.Fprint(w, replyTo(r, body))
		return true
	}})
	return startTurn(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))
}

func TestReadsEachFormOfReply(t *testing.T) {
	t.Parallel()
	ann := startScripted(t)
	for _, reply := range []string{
		"Application/JSON; charset=utf-8\n" + strings.Replace(sunny, "$ID", `"$ID"`, 1),
		"text/event-stream\n\uFEFFdata:" + sunny + "\r\n\r\n",
		"text/event-stream\n: ping\n\nevent: other\ndata: {}\n\ndata: [DONE]\n\nid: 1\ndata:\n\nevent: message\ndata: " + sunny,
		"text/event-stream\n:" + strings.Repeat(" ", 40_000) + "\ndata: " + strings.Replace(sunny, ",", ",\ndata: ", 1) + "\n\n",
	} {
		wantText(t, ann.call("fail", reply), "sunny")
	}
}

func TestUnreadableReplyFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	ann := startScripted(t)
	for reply, want := range map[string]string{
		"text/html\n<html></html>":                                                                 `the type "text/html"`,
		"application/json\n":                                                                       "not a JSON-RPC reply",
		"application/json\n{\"ok\":1}":                                                             "not a JSON-RPC reply",
		"application/json\n" + sunny[:40]:                                                          "could not be read",
		"application/json\n" + `{"jsonrpc":"2.0","id":$ID,"result":null}`:                          "no result",
		"application/json\n" + `{"jsonrpc":"2.0","id":$ID,"result":{"answer":"sunny"}}`:            "neither content nor",
		"application/json\n" + `{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"no way"}}`: "no way",
		"text/event-stream\ndata: " + sunny[:40]:                                                   "failed before it replied",
	} {
		wantError(t, ann.call("fail", reply), want)
		wantText(t, ann.call("echo", "next"), "next")
	}
}

func TestReplyIsFetchedAfterTheServerClosesItsStream(t *testing.T) {
	t.Parallel()
	var (
		reply   atomic.Value
		fetches atomic.Int64
	)
	server := mcptest.Start(t, mcptest.Options{Intercept: func(w http.ResponseWriter, r *http.Request, seen mcptest.Request) bool {
		last := r.Header.Get("Last-Event-ID")
		if seen.Method != methodCall && last == "" {
			return false
		}
		w.Header().Set("Content-Type", mediaEvents)
		switch {
		case last == "":
			reply.Store(replyTo(r, sunny))
			fmt.Fprint(w, "id: first\nretry: 1\ndata:\n\nid: cut\ndata: {\"jsonrpc\"")
		case fetches.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		case last == "first":
			fmt.Fprint(w, "id: second\n\n")
		case last == "second":
			fmt.Fprintf(w, "data: %s\n\n", reply.Load())
		}
		return true
	}})
	wantText(t, use(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"), "write_note", ""), "sunny")
	wantCount(t, "calls", len(server.Requests(methodCall)), 1)
}

func TestServersOwnRequestsAreAnswered(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{config.TransportStreamable, config.TransportSSE} {
		server := mcptest.Start(t, mcptest.Options{Transport: transport})
		server.MCP.AddTool(&sdk.Tool{Name: "ask", InputSchema: json.RawMessage(mcptest.Schema)}, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			text := fmt.Sprint("ping gave ", request.Session.Ping(ctx, nil))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
		})
		wantText(t, use(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"), "ask", ""), "ping gave <nil>")
	}
	sampling := message{method: "sampling/createMessage", id: []byte(`"a"`)}
	if got, want := string(sampling.answer()), `{"jsonrpc":"2.0","id":"a","error":{"code":-32601,"message":"method not found"}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The SDK's server refuses a call whose headers differ from its arguments.
func TestMarkedArgumentsAreRepeatedInHeaders(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Options{Stateless: true})
	server.Add(&sdk.Tool{Name: "query", InputSchema: json.RawMessage(`{"type":"object","properties":{
		"text":{"type":"string","x-mcp-header":"Text"}, "times":{"type":"integer","x-mcp-header":"Times"},
		"options":{"type":"object","properties":{"dry":{"type":"boolean","x-mcp-header":"Dry"}}}}}`)}, mcptest.Say("got "))
	query := listed(t, newPool(t, Options{}).Source(server.Config("s")), from("ann"))["query"]
	texts := []string{"plain", "", " padded ", "two\nlines", "世界", "=?base64?YQ==?="}
	for _, text := range texts {
		quoted, _ := json.Marshal(text)
		arguments := fmt.Appendf(nil, "{\"text\": %s,\n\"times\": 12000000000, \"options\": {\"dry\": true}}", quoted)
		wantText(t, query.Call(t.Context(), tools.Invocation{Request: from("ann"), Arguments: arguments}), "got "+text)
	}
	wantCount(t, "calls", len(server.Requests(methodCall)), len(texts))
}
